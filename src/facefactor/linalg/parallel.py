"""Run a function over many items, on this machine's cores or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from facefactor.errors import FaceFactorError

Item = TypeVar("Item")
Shared = TypeVar("Shared")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Shared, Item], Result],
    items: Iterable[Item],
    *,
    shared: Shared,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Yield ``function(shared, item)`` in order, with only a few items in hand at a time.

    The work runs in threads, or on the Dask cluster at the address ``scheduler``, where
    ``shared`` goes to each worker once.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 and scheduler is None:
        yield from (function(shared, item) for item in first)
        return
    pool = _cluster(function, shared, scheduler) if scheduler else _threads(function, shared)
    with pool as (submit, width):
        running: deque[Any] = deque()
        for item in chain(first, items):
            running.append(submit(item))
            if len(running) > 2 * width:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _threads(function: Callable[..., Any], shared: Any) -> Iterator[tuple[Callable[..., Any], int]]:
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    # Every core is busy already, so BLAS's own threads would only get in the way.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores()) as pool:
        yield partial(pool.submit, function, shared), cores()


@contextmanager
def _cluster(
    function: Callable[..., Any], shared: Any, address: str
) -> Iterator[tuple[Callable[..., Any], int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise FaceFactorError("A scheduler needs Dask: install the extra `dask`.") from error
    from dask.delayed import delayed

    with Client(address, set_as_default=False) as client:
        # As a task, unlike scattered data, it can be sent again if its worker dies.
        held = client.compute(delayed(shared, traverse=False))
        yield partial(client.submit, function, held, pure=False), sum(client.nthreads().values())
