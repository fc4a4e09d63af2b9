"""Share the process with its host: the number of cores, BLAS's threads, and ``fork``.

These belong to the whole process, so this is the one module that counts the calls under way.
Once they have ended, it holds nothing.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

FORK_PATIENCE = 10
"""The seconds that a fork waits for other threads' work."""


@dataclass
class _Calls:
    """How many threads are in `no_fork`, waiting to fork, and in `one_blas_thread`."""

    changed: threading.Condition = field(default_factory=threading.Condition)
    working: int = 0
    forking: int = 0
    limiting: int = 0
    limit: Any = None


_calls = _Calls()
_nested = ContextVar("nested", default=False)
_thread = threading.local()


def cores() -> int:
    """How many threads to use: ``OMP_NUM_THREADS``, or one for each core that we may run on."""
    if limit := thread_limit():
        return limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_alone() -> bool:
    """Whether no other caller's work is under way in this process."""
    return _calls.working <= _nested.get()


def thread_limit() -> int | None:
    """What ``OMP_NUM_THREADS`` says, if it is set."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdecimal() else None


@contextmanager
def no_fork() -> Iterator[None]:
    """Make another thread's ``fork`` wait for this block.

    A child inherits the locks of SQLite, BLAS, OpenCV and ONNX Runtime as they are, but not the
    threads that would release them.
    """
    if _nested.get():
        yield
        return
    calls = _calls
    with calls.changed:
        calls.changed.wait_for(lambda: not calls.forking)
        calls.working += 1
    token = _nested.set(True)
    try:
        yield
    finally:
        _nested.reset(token)
        with calls.changed:
            calls.working -= 1
            calls.changed.notify_all()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread, until the last of any callers that overlap is done.

    Its own threads change the rounding, and spin after each product on cores that ours need.
    """
    libraries = _blas("scipy.linalg" in sys.modules)
    if (outer := getattr(_thread, "limited", None)) is libraries:
        yield  # Setting a limit again would take as long as matching a face by 2DFA.
        return
    with no_fork():
        calls, (process_wide, per_thread, neither) = _calls, libraries
        # threadpoolctl ties a limit to the thread that set it until a ``with`` ends, hence these
        # empty ones: the caller who lifts the limit may not be the one who set it.
        with calls.changed:
            if not calls.limiting:
                with neither.limit():
                    calls.limit = process_wide.limit(limits=1)
            calls.limiting += 1
        try:
            with per_thread.limit(limits=1):
                _thread.limited = libraries
                yield
        finally:
            _thread.limited = outer
            with calls.changed:
                calls.limiting -= 1
                if not calls.limiting:
                    with neither.limit():
                        calls.limit.restore_original_limits()


@cache
def _blas(with_scipy: bool) -> tuple[Any, Any, Any]:
    """The libraries whose limit holds for the whole process, those for one thread, and none.

    Finding them is slow, so it is done again only once SciPy has brought its own.
    """
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    process_wide = blas.select(threading_layer="pthreads")
    per_thread = [
        one.filepath for one in blas.lib_controllers if one not in process_wide.lib_controllers
    ]
    return process_wide, blas.select(filepath=per_thread), blas.select(filepath=[])


def _before_fork() -> None:
    with _calls.changed:
        _calls.forking += 1
        if not _nested.get():  # A view that forks would wait for itself.
            _calls.changed.wait_for(lambda: not _calls.working, FORK_PATIENCE)


def _in_parent() -> None:
    with _calls.changed:
        _calls.forking -= 1
        _calls.changed.notify_all()


def _in_child() -> None:
    global _calls
    _calls = _Calls()


if hasattr(os, "register_at_fork"):
    # Handlers run last to first. These modules take locks in theirs, which work under way needs.
    import concurrent.futures.thread  # noqa: F401

    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
