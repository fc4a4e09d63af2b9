"""A few hundred 2DFA scores per face, which pick the photos that deserve a closer look."""

from collections import Counter

import numpy as np

from facefactor.images.filters import pool
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array, descending, unit_length
from facefactor.matching.patches.views import CELLS, ORIENTATIONS

LENGTH = 40
"""The most photos on a shortlist. More would take longer, and seldom hold a better match."""
PHOTOS_EACH = 3
"""The most photos of one person on it, so that a much-photographed person cannot fill it."""
STRIPS = (CELLS[1] // 2 - 1) // 2
"""The number of upright strips in half of a face, each two cells wide."""
FACTORS = 80
"""The number of scores for each strip."""
SAMPLE = 200
"""The factors are fitted on so many photos, which takes a few milliseconds."""
RIDGE = 0.01
"""Added to every variance, as a share of the largest, since the scores divide by them."""
_MIRRORED = np.arange(2 * ORIENTATIONS).reshape(2, -1)[:, -np.arange(ORIENTATIONS)].ravel()
"""The order of the texture's channels in a mirror image."""


def sketch(texture: Array) -> Array:
    """What 2DFA sees, flattened: half of a face made symmetric, one upright strip to a row."""
    middle = CELLS[1] // 2
    half = texture[1:-1, 1:middle] + texture[1:-1, -2 : middle - 1 : -1, _MIRRORED]
    return pool(half.transpose(2, 1, 0), 0.7, 2).transpose(1, 0, 2).ravel()


class Shortlister:
    """The 2DFA of a gallery's sketches. Rotating the factors would lower the recall."""

    def __init__(self, sketches: Array) -> None:
        moments = factors.image_moments(_matrices(sketches[:SAMPLE]), unit_columns=False)
        values, vectors = factors.spectrum(moments.scatter, moments.count, np.float32)
        loadings = factors.loadings(values + RIDGE * values[0] + 1e-6, vectors, FACTORS)
        self._mean = moments.mean.astype(np.float32)
        self._weights = factors.score_weights(loadings).astype(np.float32)
        self.enrolled = self.scores(sketches)

    def scores(self, sketches: Array) -> Array:
        """Each face's scores as one unit vector, in which every strip counts alike."""
        strips = (_matrices(sketches) - self._mean).reshape(-1, len(self._weights)) @ self._weights
        return unit_length(unit_length(strips).reshape(len(sketches), -1))


def best_photos(similarity: Array, people: Array, length: int) -> Array:
    """The most similar photos, best first, with at most `PHOTOS_EACH` of anyone."""
    for count in 4 * length, len(similarity):  # The first few are nearly always enough.
        chosen: list[int] = []
        taken: Counter[int] = Counter()
        for photo in descending(similarity, count).tolist():
            person = people.item(photo)
            taken[person] += 1
            if taken[person] <= PHOTOS_EACH:
                chosen.append(photo)
                if len(chosen) == length:
                    return np.array(chosen)
    return np.array(chosen)


def best_of_each(people: Array, scores: Array) -> Array:
    """The index of each person's best score, best first."""
    order = np.argsort(-scores, kind="stable")
    best: Array = order[np.sort(np.unique(people[order], return_index=True)[1])]
    return best


def _matrices(sketches: Array) -> Array:
    return sketches.reshape(len(sketches), STRIPS, -1)
