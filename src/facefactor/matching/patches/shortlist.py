"""A few hundred 2DFA scores per face, which pick the photos that deserve a closer look."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from facefactor.images.filters import pool
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array, unit_length
from facefactor.matching.method import Model
from facefactor.matching.patches.views import VIEWS, mirrored

LENGTH = 40
FACTORS = 80
RIDGE = 0.01
"""Added to every variance, as a share of the largest, since the scores divide by them."""
PHOTOS_EACH = 3
"""So that one much-photographed person cannot fill the list."""


def sketch(maps: Sequence[Array]) -> Array:
    """The matrix that 2DFA sees: half of a face made symmetric, one upright strip to a row."""
    halves = [
        (features + mirrored(view, features))[1:-1, 1 : features.shape[1] // 2]
        for view, features in zip(VIEWS, maps, strict=True)
        if view.either_side
    ]
    strips = pool(np.concatenate(halves, axis=2).transpose(2, 1, 0), 0.7, 2).transpose(1, 0, 2)
    return strips.reshape(len(strips), -1)


def fit_factors(sketches: Array) -> Model:
    """The mean sketch, and the weights that give its scores. Rotating them lowers the recall."""
    moments = factors.image_moments(sketches, unit_columns=False)
    values, vectors = factors.spectrum(moments.scatter, moments.count, np.float32)
    loadings = factors.loadings(values + RIDGE * values[0] + 1e-6, vectors, FACTORS)
    weights = factors.score_weights(loadings)
    return {"mean": moments.mean.astype(np.float32), "weights": weights.astype(np.float32)}


def scores(model: Model, maps: Sequence[Array]) -> Array:
    """A face's scores as one unit vector, in which every strip counts alike."""
    strips = factors.project(
        sketch(maps)[None], model["mean"], model["weights"], unit_columns=False
    )
    return unit_length(unit_length(strips).ravel())


def best_photos(likeness: Array, people: Array) -> list[int]:
    """The `LENGTH` most alike photos, with at most `PHOTOS_EACH` of anyone, best first."""
    chosen: list[int] = []
    taken: Counter[int] = Counter()
    for photo in _descending(likeness, 4 * LENGTH):
        person = people.item(photo)
        taken[person] += 1
        if taken[person] <= PHOTOS_EACH:
            chosen.append(photo)
            if len(chosen) == LENGTH:
                break
    return chosen


def best_of_each(people: Array, scores: Array) -> Array:
    """The index of each person's best score, best first."""
    order = np.argsort(-scores, kind="stable")
    best: Array = order[np.sort(np.unique(people[order], return_index=True)[1])]
    return best


def _descending(values: Array, likely: int) -> Iterable[int]:
    """Indices by falling value. Only the first ``likely`` are sorted until more are asked for."""
    cut = np.partition(values, -likely)[-likely] if likely < len(values) else -np.inf
    for part in (values >= cut, values < cut):
        indices = np.flatnonzero(part)
        yield from indices[np.argsort(-values[indices], kind="stable")].tolist()
