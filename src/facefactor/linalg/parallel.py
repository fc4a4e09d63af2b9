"""Run a function over many items, on this machine's cores or on a Dask cluster."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

from facefactor.errors import FaceFactorError
from facefactor.linalg.arrays import blocks

Item = TypeVar("Item")
Shared = TypeVar("Shared")
Result = TypeVar("Result")

_CORES_FREE = threading.Lock()
"""Held while a map has threads running. One that starts meanwhile is a plain loop."""
_COUNTING = threading.RLock()  # The garbage collector may close a dropped map at any point.
_limits: list[Any] = []
"""One entry for each caller inside `one_blas_thread`. The first knows how to lift the limit."""


def parallel_map(
    function: Callable[[Shared, Item], Result],
    items: Iterable[Item],
    *,
    shared: Shared,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Yield ``function(shared, item)`` in order, with only a few items in hand at a time.

    The work runs in threads, or on the Dask cluster at the address ``scheduler``, where
    ``shared`` goes to each worker once. While threads are in use, which is until the last result is
    taken or the iterator is dropped, BLAS keeps to one thread.
    """
    items = iter(items)
    first = list(islice(items, 2))
    items = chain(first, items)
    if scheduler:
        with _cluster(function, shared, scheduler) as (submit, width):
            yield from _in_order(submit, items, width)
        return
    if len(first) < 2 or cores() == 1 or not _CORES_FREE.acquire(blocking=False):
        yield from (function(shared, item) for item in items)
        return
    try:
        from concurrent.futures import ThreadPoolExecutor

        with one_blas_thread(), ThreadPoolExecutor(cores()) as pool:
            yield from _in_order(partial(pool.submit, partial(function, shared)), items, cores())
    finally:
        _CORES_FREE.release()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread, until the last of any callers that overlap is done.

    Its own threads change the rounding, and spin after each product on cores that ours need.
    """
    with _COUNTING:
        _limits.append(None if _limits else _blas("scipy.linalg" in sys.modules).limit(limits=1))
    try:
        yield
    finally:
        with _COUNTING:
            if limit := _limits.pop():
                limit.restore_original_limits()


def cores() -> int:
    """How many cores to use: all that this process may, or ``OMP_NUM_THREADS``."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(limit))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def shares(count: int) -> list[slice]:
    """Cut ``range(count)`` into a slice for each core."""
    return blocks(count, 1, -(-count // cores()))


def _in_order(submit: Callable[[Item], Any], items: Iterable[Item], width: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) > 2 * width:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


@cache
def _blas(with_scipy: bool) -> Any:
    """Finding the libraries is slow, so it is done again only once SciPy has brought its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _cluster(
    function: Callable[..., Any], shared: Any, address: str
) -> Iterator[tuple[Callable[..., Any], int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise FaceFactorError("A scheduler needs Dask: install the extra `dask`.") from error
    from dask.delayed import delayed
    from distributed.comm.addressing import get_address_host

    try:
        get_address_host(address)
    except ValueError as error:
        raise FaceFactorError(f"{address}: not a scheduler's address ({error})") from error
    with Client(address, set_as_default=False) as client:
        # As a task, unlike scattered data, it can be sent again if its worker dies.
        held = client.compute(delayed(shared, traverse=False))
        yield (
            partial(client.submit, function, held, pure=False),
            max(1, sum(client.nthreads().values())),
        )
