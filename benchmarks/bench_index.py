"""`Index` against faiss's flat index and scikit-learn's brute force, on 2DFA templates."""

import cv2
import faiss
import numpy as np
from harness import compare, data, show
from sklearn.neighbors import NearestNeighbors

from facefactor import FactorAnalysis2D, Index
from facefactor.datasets import load_images, make_faces


def run():
    sets = "orl", "umist", "yaleb", "lfw158"
    photos = np.concatenate([load_images(data(name), shape=(112, 92)).images for name in sets])
    model, rng = FactorAnalysis2D().fit(photos), np.random.default_rng(0)
    real = np.concatenate([model.transform(jittered(photos, 1000, rng)) for _ in range(1001)])
    yield from searches("100,000 real", real[1000:101_000], real[:1000])
    yield from searches("1,000,000 real", real[1000:], real[:1000])

    images = make_faces(10_100, 10)[0]
    made = FactorAnalysis2D().fit_transform(images).astype(np.float32)
    made = rng.permutation(made)
    yield from searches("100,000 synthetic", made[1000:], made[:1000])


def jittered(photos, count, rng):
    """Photos drawn at random, each shifted, turned and stretched a little."""
    warps = np.eye(2, 3) + rng.normal(size=(count, 2, 3)) * [0.03, 0.03, 3]
    chosen = photos[rng.integers(len(photos), size=count)]
    border = {"borderMode": cv2.BORDER_REPLICATE}
    return np.float32(
        [cv2.warpAffine(*p, (92, 112), **border) for p in zip(chosen, warps, strict=True)]
    )


def searches(name, vectors, queries):
    ours, flat = Index(vectors), faiss.IndexFlatL2(vectors.shape[1])
    flat.add(vectors)
    brute = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(vectors)
    for some, label in [(queries[:1], "1 query"), (queries, "1,000 queries")]:
        yield compare(
            f"`Index`, 5 nearest of {name} templates, {label}",
            lambda some=some: ours.search(some, 5),
            {
                "faiss flat": lambda some=some: flat.search(some, 5),
                "scikit-learn": lambda some=some: brute.kneighbors(some),
            },
            lambda a, b: f"{np.mean(a[1] == b[1]):.2%} of neighbours agree",
            goal=3,
        )


if __name__ == "__main__":
    show(run())
