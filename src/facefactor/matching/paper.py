"""The paper's recogniser: 2DFA with quartimax and two factors, then the nearest neighbour.

The paper names every stranger. Its distances cannot say who is one, since their scale depends on
the gallery. So `paper_check` then judges the nearest face, and never changes the ranking.
"""

from collections.abc import Sequence

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array
from facefactor.linalg.index import Index
from facefactor.linalg.rotation import rotate
from facefactor.matching.method import Model, Ranking, Roster, Sample, Templates
from facefactor.matching.paper_check import Check, thumbnails
from facefactor.matching.patches.shortlist import best_of_each

SHAPE = 112, 92
FACTORS = 2
LOOKALIKE = 0.002
"""The stranger's chance under which an enrolled photo is said to resemble somebody else."""


class Paper:
    key = "2dfa 2"
    sample_size = 200
    batch_size = 128
    fitted = True
    embeddings = ()

    def fit(self, sample: Sample) -> Model:
        stack = _stack(sample.faces)
        if (
            np.ptp(stack, axis=0).max() == 0
        ):  # One picture has no variance, so set it against black.
            stack = np.stack([stack[0], 0 * stack[0]])
        moments = factors.image_moments(stack, unit_columns=True)
        loadings = factors.loadings(*factors.spectrum(moments.scatter, moments.count), FACTORS)
        weights = factors.score_weights(rotate(loadings, "quartimax").loadings)
        return {"mean": moments.mean, "weights": weights}

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        return _encode(model, faces)

    def matcher(self, roster: Roster) -> "PaperMatcher":
        return PaperMatcher(roster)


class PaperMatcher:
    def __init__(self, roster: Roster) -> None:
        self._model, self._people = roster.model, roster.people
        self._photos_each = np.bincount(roster.people)
        self._index = Index(roster.templates)
        self._check = Check(roster)

    def rank(
        self, faces: Sequence[Face], top: int, claim: int | None = None, judge: bool = True
    ) -> list[Ranking]:
        index, most = self._index, int(self._photos_each.max())
        eligible = None if claim is None else np.flatnonzero(self._people == claim)
        if eligible is not None:
            index = Index(index.vectors[eligible])
        probes = _encode(self._model, faces)
        distances, photos = index.search(probes.vectors, min(len(index), top * most))
        photos = photos if eligible is None else eligible[photos]
        chances = self._check.chances(probes, photos[:, 0], len(index))
        rankings = []
        for found, score, chance in zip(self._people[photos], -distances, chances, strict=True):
            best = slice(top) if most == 1 else best_of_each(found, score)[:top]
            rankings.append(Ranking(found[best], score[best], chance))
        return rankings

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        """Whoever would come first if the photo's own person were not enrolled, if they match."""
        if len(self._photos_each) == 1 or not len(photos):
            return [[] for _ in photos]
        probes, owners = self._check.enrolled(np.array(photos)), self._people[list(photos)]
        _, near = self._index.search(probes.vectors, int(self._photos_each[owners].max()) + 1)
        nearest = near[np.arange(len(near)), (self._people[near] != owners[:, None]).argmax(axis=1)]
        chances = self._check.chances(probes, nearest, len(self._people))
        return [
            [person] if chance < LOOKALIKE else []
            for person, chance in zip(self._people[nearest].tolist(), chances, strict=True)
        ]


def _encode(model: Model, faces: Sequence[Face]) -> Templates:
    stack = _stack(faces)
    scores = factors.project(stack, model["mean"], model["weights"], unit_columns=True)
    return Templates(scores.reshape(len(faces), -1), thumbnails(stack))


def _stack(faces: Sequence[Face]) -> Array:
    return np.array([face.grey(SHAPE) for face in faces], np.float32)
