"""The user's cache folder. Everything in it can be lost, and is then made or fetched again."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path:
    """Raises `OSError` if the user has no home folder, as in many containers."""
    from platformdirs import user_cache_path

    # Without a home, platformdirs raises, or in its older versions leaves the "~" in the path.
    with suppress(RuntimeError):
        if not (folder := user_cache_path("facefactor", appauthor=False)).parts[0].startswith("~"):
            return folder
    raise OSError("there is no home folder for the cache")


def checksum(path: Path) -> str:
    """A file's SHA-256, which is noted in the cache and taken again only if the file changes."""
    status = path.stat()
    stamp = path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    note = Path("checksums", short_hash(stamp))
    with suppress(OSError, ValueError):
        digest, seal = (cache_folder() / note).read_text("ascii").split()
        if seal == short_hash(digest):  # A damaged note must not condemn a sound file.
            return digest
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):
        write_whole(cache_folder() / note, f"{digest} {short_hash(digest)}".encode())
    return digest


def short_hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def write_whole(path: Path, content: bytes, finish: Callable[[Path], None] | None = None) -> None:
    """Write a file so that no reader, and no crash, ever meets a part of it.

    ``finish`` is given the new file just before that takes the name.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with part.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if finish:
            finish(part)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
