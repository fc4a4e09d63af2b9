"""Put the library's messages into the page's words."""

import re

from facefactor import Gallery
from facefactor.text import printable

COMMAND_LINE_ADVICE = re.compile(r"(?:; |, and |\. )(?:(?!; |, and |\. ).)*(?:(?<=\s)--[a-z]|`).*")
"""The clause that names an option or a command, and all that follows it."""


def reason(gallery: Gallery, error: object) -> str:
    """A message without the gallery's path, and without advice that only a terminal can follow."""
    message = str(error).replace(f"{gallery.label}: ", "")
    return printable(COMMAND_LINE_ADVICE.sub("", message)).rstrip(".")


def sentence(gallery: Gallery, error: object) -> str:
    """As `reason`, to stand alone. A file's name at its start keeps its spelling."""
    text = reason(gallery, error)
    text = text if ": " in text else text[:1].upper() + text[1:]
    return text if text.endswith("?") else f"{text}."
