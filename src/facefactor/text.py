"""Keep users' text from being taken for commands by a terminal or a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO
from unicodedata import category, normalize

UNSAFE = "Cc", "Cs", "Zl", "Zp"
"""Unicode's control characters, lone surrogates, and line and paragraph separators."""


def printable(text: object) -> str:
    """Spell out control characters, so that a file name cannot steer the terminal."""
    whole = str(text)
    if whole.isprintable():
        return whole
    return "".join(ascii(c)[1:-1] if category(c) in UNSAFE else c for c in whole)


def folded(name: str) -> str:
    """A name without capitals, accents, invisible marks or odd spaces, for finding near misses."""
    letters = normalize("NFKD", name.casefold())
    if not letters.isascii():
        letters = "".join(c for c in letters if category(c) not in ("Mn", "Cf"))
    return " ".join(letters.replace("_", " ").split())


def quoted(word: object) -> str:
    """A path or name as it could be typed in a command."""
    text = printable(word)
    return text if re.fullmatch(r"[\w./:\\@+-]+", text) else f'"{text}"'


def counted(count: int, one: str, many: str | None = None) -> str:
    """A number and its noun, such as "2 photos"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Write rows, with an apostrophe before any text that a spreadsheet would run as a formula."""
    csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
