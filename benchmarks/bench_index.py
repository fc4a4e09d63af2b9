"""`Index` against faiss's flat index and scikit-learn's brute force.

Each library's BLAS kernel is in its row. If one has picked a kernel older than the processor, such
as Prescott, run again with OPENBLAS_CORETYPE set to NumPy's.
"""

from pathlib import Path

import cv2
import faiss
import numpy as np
from harness import compare, data, show
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info

from facefactor import FactorAnalysis2D, Index
from facefactor.datasets import load_images


def run():
    sets = "orl", "umist", "yaleb"
    photos = np.concatenate([load_images(data(name), shape=(112, 92)).images for name in sets])
    model, rng = FactorAnalysis2D().fit(photos), np.random.default_rng(0)
    real = np.concatenate([model.transform(jittered(photos, 1000, rng)) for _ in range(101)])
    yield from searches("2DFA templates", real[1000:], real[:1000])

    # Like a network's embeddings, these have no few directions that hold most of the variance.
    even = rng.standard_normal((51_000, 512), np.float32)
    yield from searches("random 512-d vectors", even[1000:], even[:1000])


def jittered(photos, count, rng):
    """Photos drawn at random, each shifted, turned and stretched a little."""
    warps = np.eye(2, 3) + rng.normal(size=(count, 2, 3)) * [0.03, 0.03, 3]
    chosen = photos[rng.integers(len(photos), size=count)]
    border = {"borderMode": cv2.BORDER_REPLICATE}
    return np.float32(
        [cv2.warpAffine(*p, (92, 112), **border) for p in zip(chosen, warps, strict=True)]
    )


def kernel(owner):
    """That of the BLAS in a package's wheel."""
    pools = [pool for pool in threadpool_info() if owner in Path(pool["filepath"]).parent.name]
    return next((pool["architecture"] for pool in pools if "architecture" in pool), "unknown")


def searches(name, vectors, queries):
    ours, flat = Index(vectors), faiss.IndexFlatL2(vectors.shape[1])
    flat.add(vectors)
    brute = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(vectors)
    for some, label in [(queries[:1], "1 query"), (queries, "1,000 queries")]:
        yield compare(
            f"`Index`, 5 nearest of {len(vectors):,} {name}, {label}",
            lambda some=some: ours.search(some, 5),
            {
                f"faiss flat ({kernel('faiss')})": lambda some=some: flat.search(some, 5),
                f"scikit-learn ({kernel('scipy')})": lambda some=some: brute.kneighbors(some),
            },
            lambda a, b: (
                f"{np.mean(a[1] == b[1]):.2%} of neighbours agree; ours on {kernel('numpy')}"
            ),
            seconds=1,
        )


if __name__ == "__main__":
    show(run())
