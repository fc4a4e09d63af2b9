"""Where a picture comes from: a path, an open file or memory. Every file is opened here."""

import errno
import hashlib
import io
import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, Union
from urllib.parse import quote

from facefactor.errors import ImageError
from facefactor.linalg.arrays import Array
from facefactor.text import printable

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = Union[str, os.PathLike[str], bytes, IO[bytes], "Image", Array]
"""A path, a file's bytes, an open binary file, a Pillow image, or a grey or RGB(A) array."""

MAX_BYTES = 2**30
"""The most that is read into memory from one file."""
MAX_PATH = 4096
"""Longer text is no path, but perhaps a photo in base64, which no answer should repeat."""
MAX_QUOTED = 200
"""The most characters of a name or a cause that a message quotes."""


class Content(bytes):
    """A file's bytes, which remember its name, or why it could not be read."""

    filename: str | None = None
    problem: str | None = None


def in_memory(source: Source, *, paths: bool = False) -> Source:
    """An open file as `Content`, which can be read twice and pickled; anything else as it is.

    With ``paths``, a path is read too, for a worker that cannot see this machine's files. No error
    is raised until the picture is read, so that one bad file does not stop a batch.
    """
    is_path = isinstance(source, str | os.PathLike)
    if not (hasattr(source, "read") or (paths and is_path)):
        return source
    try:
        with open_file(source) as file:
            content = Content(_read_all(file))
    except Exception as error:  # A caller's stream may raise any type.
        content = Content()
        content.problem = _cause(error, "unreadable file")
    content.filename = path_of(source)
    return content


def is_file(source: object) -> bool:
    """Whether it is a file or its bytes, and not a picture that is decoded already."""
    return isinstance(source, str | os.PathLike | bytes | bytearray | memoryview)


def path_of(source: object) -> str | None:
    """The path or file name that a source came with."""
    for name in source, getattr(source, "filename", None), getattr(source, "name", None):
        if isinstance(name, str | os.PathLike) and 0 < len(path := os.fsdecode(name)) <= MAX_PATH:
            return path
    return None


def file_digest(source: Source) -> bytes:
    """The SHA-256 of a file, by which a gallery knows it wherever it is. Raises `ImageError`."""
    with blaming(source, "unreadable file"), open_file(source) as file:
        return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload,no-any-return]


def describe(source: object) -> str:
    """What to call a source in a message: one line, even if the "path" is a photo in base64."""
    return _shorten(printable(path_of(source) or "the image"))


@contextmanager
def blaming(source: Source, fault: str = "damaged or unreadable image") -> Iterator[None]:
    """Turn any failure into an `ImageError` of one line, which names the source and the cause."""
    try:
        yield
    except Exception as error:  # On damaged data, decoders raise almost any type.
        # The original is dropped, because a traceback would quote its whole input.
        raise ImageError(f"{describe(source)}: {_cause(error, fault)}") from None


def open_file(source: Source) -> IO[bytes]:
    """A seekable file at its start, for the caller to close. A source that is open stays open."""
    if isinstance(source, Content) and source.problem:
        raise ImageError(source.problem)
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source))
    if hasattr(source, "read"):
        return io.BytesIO(_read_all(source))  # type: ignore[arg-type]
    raise ImageError(
        f"expected a path, a binary file, bytes, an image or an array, got {type(source).__name__}"
    )


def _open_path(path: Path) -> IO[bytes]:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ImageError("expected a file, got a folder")
    if not stat.S_ISREG(status.st_mode):
        raise ImageError("not a regular file")  # Reading a pipe could wait for ever.
    if not status.st_size:  # It is not opened, as it may be a gallery in its first transaction.
        raise ImageError("the file is empty")
    if _is_database(path, status.st_size):
        raise ImageError("not an image, but a gallery or another database")
    return path.open("rb")


def _is_database(path: Path, size: int) -> bool:
    """Whether the file is SQLite's, found out without opening it ourselves.

    Closing any descriptor of a file drops all of this process's POSIX locks on it. SQLite alone
    can look safely, because it puts off closing a file until its other connections have let go.
    """
    owner, _, role = str(path).rpartition("-")
    if role in ("journal", "wal", "shm") and Path(owner).is_file():
        return True
    if size % 512:  # A database is a whole number of pages, which nearly no photo is.
        return False
    path = path.resolve()
    if os.path.lexists(f"{path}-journal"):  # The header is not written until the first commit.
        return True
    try:
        address = f"file:{quote(bytes(path), safe='')}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def _read_all(file: IO[bytes]) -> bytes:
    """From the start, as Pillow does, so that a buffer just written to needs no rewinding."""
    if isinstance(file, io.TextIOBase):
        raise ImageError('expected a file opened in binary mode ("rb")')
    position = file.tell() if hasattr(file, "seekable") and file.seekable() else None
    if position:
        file.seek(0)
    content = io.BytesIO()
    while block := file.read(2**20):
        content.write(block)
        if content.tell() > MAX_BYTES:
            raise ImageError(f"over the limit of {MAX_BYTES // 2**20:,} MB for a file in memory")
    if position is not None:
        file.seek(position)
    return content.getvalue()


def _cause(error: Exception, fault: str) -> str:
    if isinstance(error, ImageError):
        return str(error)
    if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        return "too long for a path; if it is base64, decode it to bytes"
    detail = _shorten(" ".join(str(getattr(error, "strerror", None) or error).split()))
    return detail if isinstance(error, OSError) and error.errno else f"{fault} ({detail})"


def _shorten(text: str) -> str:
    return text if len(text) <= MAX_QUOTED else f"{text[:50]}…{text[-100:]}"
