"""Rank a roster's people for a face, by one pass over the enrolled vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.matching.deep.chance import FITTED, fisher_z
from facefactor.matching.deep.looks import Looks
from facefactor.matching.embedding import Embedded, Embedding
from facefactor.matching.method import Ranking, Roster
from facefactor.networks.sface import SIZE
from facefactor.networks.weights import Weights

KNOWN, STRANGER = 1e-3, 0.1
"""Between these stranger's chances, further looks might change the answer."""
TIE = 0.05
"""Two people's scores that are this close might change places."""
LENIENCE = 0.5
"""People are put in order as if their photos were this much better. The whole discount is right
for strangers, but would hand a poor probe to whoever has the sharpest photo."""
HUBS, COHORT, FEW = 2, 1000, 100
"""A poor probe drifts towards the photos that are like everybody, so these lose some score. They
are found against a cohort of so many photos, which counts half if it has only a few people."""
LOOKALIKE = 1e-3
"""Under this stranger's chance, an enrolled photo seems to show somebody else."""
LISTED = 3
"""The most lookalikes of one photo."""
NETWORK_WEIGHT = 19
"""The network's say, against the weights of the caller's own views."""
STRANGERS = 0.1, 0.09
"""The mean and standard deviation of strangers' z, which puts those views on its scale."""


@dataclass(frozen=True, eq=False)
class _Likeness:
    """One face's discounted z with each photo, each person's best photo, and the background."""

    photos: Array
    people: Array
    scores: Array
    """What people are put in order by."""
    background: Array
    is_face: bool


class DeepMatcher:
    """The deep method, ready to answer for one roster."""

    def __init__(self, weights: Weights, roster: Roster, embeddings: Sequence[Embedding]) -> None:
        self.vectors = roster.templates[:, :SIZE]
        """(photos, 128): the enrolled photos' unit vectors."""
        self.quality = roster.templates[:, SIZE].copy()
        self._weights, self._people = weights, roster.people
        self._background = roster.model["background"]
        self._hubness = _hubness(self.vectors, roster.people)
        self._count = int(roster.people.max()) + 1
        self._views = [
            Embedded(embedding, vectors, roster.people)
            for embedding, vectors in zip(embeddings, roster.views, strict=True)
        ]

    def rank(
        self, faces: Sequence[Face], top: int, claim: int | None = None, judge: bool = True
    ) -> list[Ranking]:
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
        return [self._ranking(self._compare(*probe), top, claim) for probe in probes]

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        return [self._lookalikes(photo) for photo in photos]

    def _rank_face(self, face: Face, viewed: list[Array], top: int, claim: int | None) -> Ranking:
        nearness = [view.nearness(one) for view, one in zip(self._views, viewed, strict=True)]
        looks = Looks(self._weights, face)
        ranking = self._ranking(self._compare(*looks.glance(), nearness), max(top, 2), claim)
        if not _is_sure(ranking, looks):
            ranking = self._ranking(self._compare(*looks.study(), nearness), top, claim)
        return Ranking(ranking.people[:top], ranking.scores[:top], ranking.stranger_chance)

    def _lookalikes(self, photo: int) -> list[int]:
        likeness = self._compare(self.vectors[photo], float(self.quality[photo]))
        return [
            person
            for person in _highest(likeness.scores, 1 + LISTED).tolist()
            if person != self._people[photo]
            and self._chance(likeness, person, len(self._people)) < LOOKALIKE
        ]

    def _compare(self, vector: Array, quality: float, nearness: Sequence[Array] = ()) -> _Likeness:
        # Unlike a matrix product, vecdot rounds the same on any number of threads.
        vector = vector.astype(np.float32)
        z = fisher_z(np.vecdot(self.vectors, vector))
        if nearness:
            z = self._with_views(z, nearness)
        photos = FITTED.discounted(z, quality, self.quality)
        scores = FITTED.discounted(z, quality, np.minimum(self.quality + LENIENCE, 1))
        scores -= HUBS * (1 - quality) * self._hubness
        z = fisher_z(np.vecdot(self._background[:, :SIZE], vector))
        background = FITTED.discounted(z, quality, self._background[:, SIZE])
        return _Likeness(photos, self._best(photos), self._best(scores), background, quality > 0)

    def _best(self, by_photo: Array) -> Array:
        by_person = np.full(self._count, -np.inf, by_photo.dtype)
        np.maximum.at(by_person, self._people, by_photo)
        return by_person

    def _with_views(self, z: Array, nearness: Sequence[Array]) -> Array:
        """The weighted mean of the network's opinion and those of the views that have one."""
        opinions = np.array([z, *(STRANGERS[0] + STRANGERS[1] * near for near in nearness)])
        weights = np.array([NETWORK_WEIGHT, *(view.embedding.weight for view in self._views)])
        shares = weights[:, None] * np.isfinite(opinions)
        mean: Array = np.average(np.nan_to_num(opinions), axis=0, weights=shares)
        return mean.astype(np.float32)

    def _ranking(self, likeness: _Likeness, top: int, claim: int | None) -> Ranking:
        if claim is None:
            people, tries = _highest(likeness.scores, top), len(self._people)
        else:
            people, tries = np.array([claim]), int(np.count_nonzero(self._people == claim))
        scores = np.tanh(likeness.scores[people])
        return Ranking(people, scores, self._chance(likeness, people[0], tries))

    def _chance(self, likeness: _Likeness, person: int, tries: int) -> float:
        """What is no face matches nobody, whether it is the probe or the enrolled photo."""
        own = np.flatnonzero(self._people == person)
        if not (likeness.is_face and self.quality[own[likeness.photos[own].argmax()]]):
            return 1.0
        return FITTED.stranger_chance(likeness.people, person, tries, likeness.background)


def _hubness(vectors: Array, people: Array) -> Array:
    """How much more like everybody each photo is than the others are, shrunk if people are few."""
    cohort = vectors[np.unique(people[:COHORT], return_index=True)[1]]
    likeness = np.vecdot(vectors, cohort.sum(axis=0) / (len(cohort) + FEW))
    return np.asarray(likeness - likeness.mean())


def _is_sure(ranking: Ranking, looks: Looks) -> bool:
    if ranking.stranger_chance < KNOWN:
        return len(ranking.scores) < 2 or bool(ranking.scores[0] - ranking.scores[1] > TIE)
    return ranking.stranger_chance > STRANGER and not looks.is_misaligned()


def _highest(values: Array, count: int) -> Array:
    """The indices of the highest values, in order. Of equal ones, the first comes first."""
    count = min(count, len(values))
    chosen = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return chosen[np.argsort(-values[chosen], kind="stable")[:count]]
