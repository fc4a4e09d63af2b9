"""Use every core for work that holds the GIL, as dlib's does."""

import itertools
import multiprocessing
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cache
from typing import TypeVar

from facefactor.linalg.parallel import cores

Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_IT = 8
"""So many items take about as long as starting the workers."""
IDLE_SECONDS = 10
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}

_seen = itertools.count(1)
_starting = threading.Lock()


def process_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``function`` of each item: here for a program's first few items, then in worker processes."""
    seen = max((next(_seen) for _ in items), default=0)
    # A Dask worker is a daemon: it may not have children, and its cluster fills the cores anyway.
    if seen <= WORTH_IT or cores() == 1 or multiprocessing.current_process().daemon:
        return [function(item) for item in items]
    with _starting:
        workers = _workers()
    return list(workers.map(function, items))


@cache
def _workers() -> Executor:
    # Unlike multiprocessing, loky neither forks under our threads nor reruns the user's script.
    from loky import ProcessPoolExecutor

    workers: Executor = ProcessPoolExecutor(cores(), timeout=IDLE_SECONDS, env=ONE_THREAD)
    return workers
