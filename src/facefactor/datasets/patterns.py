"""Globs with fields in braces, such as ``{label}_*.png``, that read facts from a file's path."""

import re

FIELD = re.compile(r"\{(\w*)\}")


def read_fields(name: str, pattern: str) -> list[tuple[str, str]] | None:
    """Each field and its text, or None unless the pattern matches the end of the path."""
    parts = FIELD.split(pattern)
    globs = (re.escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]") for part in parts[::2])
    found = re.search(f"(?:^|/){'([^/]+)'.join(globs)}$", name, re.IGNORECASE)
    return found and list(zip(parts[1::2], found.groups(), strict=True))
