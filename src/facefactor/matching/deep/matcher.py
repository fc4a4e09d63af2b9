"""Rank a roster's people for a face, by one pass over the enrolled vectors."""

from collections.abc import Sequence

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.matching.deep.chance import FITTED
from facefactor.matching.deep.looks import Looks
from facefactor.matching.embedding import Embedded, Embedding
from facefactor.matching.method import Ranking, Roster
from facefactor.networks.sface import SIZE
from facefactor.networks.weights import Weights

KNOWN, STRANGER = 1e-3, 0.1
"""Between these stranger's chances, further looks might change the answer."""
CLEAR = 0.8
"""Below this quality, a picture that came cropped is often just badly aligned."""
TIE = 0.05
"""Two people's scores that are this close might change places."""
LOOKALIKE = 1e-3
"""Under this stranger's chance, an enrolled photo seems to show somebody else."""
NETWORK_WEIGHT = 19
"""The network's say, against the weights of the caller's own views."""
STRANGERS = 0.1, 0.09
"""The mean and standard deviation of strangers' z, which puts those views on its scale."""


class DeepMatcher:
    """The deep method, ready to answer for one roster."""

    def __init__(self, weights: Weights, roster: Roster, embeddings: Sequence[Embedding]) -> None:
        self.vectors = roster.templates[:, :SIZE]
        """(photos, 128): the enrolled photos' unit vectors."""
        self.quality = roster.templates[:, SIZE].copy()
        self._weights, self._people = weights, roster.people
        self._count = int(roster.people.max()) + 1
        self._views = [
            Embedded(embedding, vectors, roster.people)
            for embedding, vectors in zip(embeddings, roster.views, strict=True)
        ]

    def rank(self, faces: Sequence[Face], top: int, claim: int | None = None) -> list[Ranking]:
        viewed = [view.embedding.vectors(faces) for view in self._views]
        return [
            self._rank_face(face, own, top, claim)
            for face, *own in zip(faces, *viewed, strict=True)
        ]

    def rank_vectors(
        self, vectors: Array, quality: Array, top: int, claim: int | None = None
    ) -> list[Ranking]:
        """As `rank`, for unit vectors from `Deep.embed` or fused from several of them."""
        probes = zip(vectors, quality.tolist(), strict=True)
        return [self._ranking(self._z(*probe), probe[1], top, claim) for probe in probes]

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        return [self._lookalikes(photo) for photo in photos]

    def _rank_face(self, face: Face, viewed: list[Array], top: int, claim: int | None) -> Ranking:
        nearness = [view.nearness(one) for view, one in zip(self._views, viewed, strict=True)]
        looks = Looks(self._weights, face)
        for look in looks.glance, looks.study:
            vector, quality = look()
            z = self._with_views(self._z(vector, quality), nearness)
            ranking = self._ranking(z, quality, max(top, 2), claim)
            if _is_sure(ranking, doubtful=face.is_whole and quality < CLEAR):
                break
        return Ranking(ranking.people[:top], ranking.scores[:top], ranking.stranger_chance)

    def _lookalikes(self, photo: int) -> list[int]:
        quality = float(self.quality[photo])
        z = self._z(self.vectors[photo], quality)
        best = self._by_person(z)
        others = [one for one in _highest(best, 4).tolist() if one != self._people[photo]]
        return [one for one in others if self._chance(z, best, quality, one, len(z)) < LOOKALIKE]

    def _z(self, vector: Array, quality: float) -> Array:
        """With each photo. Unlike a matrix product, `vecdot` rounds the same on any threads."""
        return FITTED.z(np.vecdot(self.vectors, vector.astype(np.float32)), quality, self.quality)

    def _with_views(self, z: Array, nearness: list[Array]) -> Array:
        """The weighted mean of the network's opinion and those of the views that have one."""
        if not nearness:
            return z
        opinions = np.array([z, *(STRANGERS[0] + STRANGERS[1] * near for near in nearness)])
        weights = np.array([NETWORK_WEIGHT, *(view.embedding.weight for view in self._views)])
        shares = weights[:, None] * np.isfinite(opinions)
        mean: Array = np.average(np.nan_to_num(opinions), axis=0, weights=shares)
        return mean.astype(np.float32)

    def _ranking(self, z: Array, quality: float, top: int, claim: int | None) -> Ranking:
        best = self._by_person(z)
        people = _highest(best, top) if claim is None else np.array([claim])
        tries = len(z) if claim is None else int(np.count_nonzero(self._people == claim))
        return Ranking(
            people, np.tanh(best[people]), self._chance(z, best, quality, people[0], tries)
        )

    def _by_person(self, z: Array) -> Array:
        best = np.full(self._count, -np.inf, z.dtype)
        np.maximum.at(best, self._people, z)
        return best

    def _chance(self, z: Array, best: Array, quality: float, person: int, tries: int) -> float:
        """What is no face matches nobody, whether it is the probe or the enrolled photo."""
        own = np.flatnonzero(self._people == person)
        if not (quality and self.quality[own[z[own].argmax()]]):
            return 1.0
        return FITTED.stranger_chance(best, person, tries)


def _is_sure(ranking: Ranking, *, doubtful: bool) -> bool:
    if ranking.stranger_chance < KNOWN:
        return len(ranking.scores) < 2 or bool(ranking.scores[0] - ranking.scores[1] > TIE)
    return ranking.stranger_chance > STRANGER and not doubtful


def _highest(values: Array, count: int) -> Array:
    """The indices of the highest values, in order. Of equal ones, the first comes first."""
    count = min(count, len(values))
    chosen = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return chosen[np.argsort(-values[chosen], kind="stable")[:count]]
