"""A 2DFA fit on a million images, on a cluster of two processes on this machine."""

import resource
import time

import dask.array as da
import numpy as np
from distributed import Client
from harness import Result, show

from facefactor import FactorAnalysis2D
from facefactor.datasets import make_faces


def run(count=1_000_000):
    """Each chunk is the same 1,000 faces, rolled by its own number of pixels."""
    faces = make_faces(200, 5)[0]
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:

        def fit(count):
            chunks = (1000,) * (count // 1000), (112,), (92,)
            images = da.map_blocks(rolled, faces_once, chunks=chunks, meta=faces[:0])
            start = time.perf_counter()
            return FactorAnalysis2D(11).fit(images), time.perf_counter() - start

        faces_once = client.scatter(faces, broadcast=True)
        fit(10_000)
        (small, tenth), (large, whole) = fit(count // 10), fit(count)
        peak = max(client.run(resident_peak).values())
    gap = np.abs(large.loadings_ - small.loadings_).max()
    answers = f"loadings within {gap:.0e}; the peak is the largest worker's resident memory"
    work = f"2DFA fit on Dask, {large.moments_.count:,} images"
    yield Result(work, whole, "10 × a fit on a tenth", 10 * tenth, None, peak, answers)


def rolled(faces, block_id):
    return np.roll(faces, block_id[0] % 10, axis=2)


def resident_peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


if __name__ == "__main__":
    show(run())
