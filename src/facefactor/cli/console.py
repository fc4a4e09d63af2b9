"""Talking to the terminal. Results go to stdout; progress and messages go to stderr."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import click

from facefactor.errors import FaceFactorError, NotEnrolledError
from facefactor.text import counted, printable

T = TypeVar("T")


def note(message: object) -> None:
    """Print one line to stderr."""
    click.echo(printable(message), file=sys.stderr)


def note_empty(found: Mapping[Path, Sized]) -> bool:
    """Name the folders in which no photo was found, and say whether there were any."""
    empty = [folder for folder, photos in found.items() if not len(photos)]
    for folder in empty:
        note(f"{folder}: no photos in this folder")
    return bool(empty)


def note_passed_over(passed_over: Iterable[Path]) -> None:
    """Count, in one line, the files that look like pictures but were not read."""
    if not (files := list(passed_over)):
        return
    counts = Counter(file.suffix.lower() or "without a suffix" for file in files)
    kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common(5))
    what = counted(len(files), "file of a kind", "files of kinds")
    note(f"Skipped {what} that this command does not read ({kinds}), such as {files[0]}")


def note_skipped(skipped: Mapping[Path, str]) -> None:
    """Say what was left out, in one line for each reason."""
    for reason, count in Counter(skipped.values()).items():
        paths = [str(path) for path in skipped if skipped[path] == reason]
        more = f" and {count - 3:,} more" if count > 3 else ""
        note(f"Skipped as {reason}: {', '.join(paths[:3])}{more}")


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a progress bar if there are several and stderr is a terminal."""
    if total in (0, 1) or not sys.stderr.isatty():
        yield from items
        return
    from rich.progress import Progress

    with Progress(console=_console(), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=label)


@cache
def _console() -> Any:
    """One for all bars, so that a video's stacks under its folder's."""
    from rich.console import Console

    return Console(stderr=True, soft_wrap=True)


@contextmanager
def reporting_errors(*, not_enrolled: int = 1) -> Iterator[None]:
    """End a command that cannot go on with one line and status 2, instead of a traceback.

    A name or ID that is not in the gallery is one failed input, so its status is ``not_enrolled``.
    """
    try:
        yield
    except BrokenPipeError:
        raise  # Click ends quietly when a reader such as `head` has had enough.
    except KeyboardInterrupt:
        sys.exit(130)  # Click's 1 would mean "different" from `verify` and `compare`.
    except (FaceFactorError, OSError) as error:
        note(f"Error: {re.sub(r'^.Errno [0-9]+. ', '', str(error))}")
        sys.exit(not_enrolled if isinstance(error, NotEnrolledError) else 2)
