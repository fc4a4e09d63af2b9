"""Run a function over many items, on this machine's cores or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import chain, islice
from math import ceil
from typing import Any, TypeVar

from facefactor.errors import FaceFactorError
from facefactor.linalg.arrays import blocks
from facefactor.linalg.threads import cores, is_alone, one_blas_thread

Item = TypeVar("Item")
Shared = TypeVar("Shared")
Result = TypeVar("Result")

_in_pool = ContextVar("in_pool", default=False)


def parallel_map(
    function: Callable[[Shared, Item], Result],
    items: Iterable[Item],
    *,
    shared: Shared,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Yield ``function(shared, item)`` in order, with only a few items in hand at a time.

    The work runs in this call's own threads, or on the Dask cluster at the address ``scheduler``,
    where ``shared`` goes to each worker once. A map within a map is a plain loop.
    """
    items = iter(items)
    first = list(islice(items, 2))
    items = chain(first, items)
    if scheduler:
        with _cluster(function, shared, scheduler) as (submit, width):
            yield from _in_order(submit, items, width)
        return
    if len(first) < 2 or cores() == 1 or _in_pool.get():
        yield from (function(shared, item) for item in items)
        return

    def task(item: Item) -> Result:
        _in_pool.set(True)
        with one_blas_thread():  # for a task only, so that a half-read map holds no limit
            return function(shared, item)

    pool = ThreadPoolExecutor(cores())
    try:
        yield from _in_order(
            lambda item: pool.submit(copy_context().run, task, item), items, cores()
        )
    finally:
        pool.shutdown(cancel_futures=True)


def on_idle_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Share out the steps of one photo, unless other callers are using the cores already."""
    if not is_alone():
        return list(map(function, items))
    return list(parallel_map(lambda _, item: function(item), items, shared=None))


def shares(count: int) -> list[slice]:
    """Cut ``range(count)`` into a slice for each core."""
    return blocks(count, 1, ceil(count / cores()))


def _in_order(submit: Callable[[Item], Any], items: Iterable[Item], width: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) > 3 * width:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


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
