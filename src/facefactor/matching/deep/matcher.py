"""Rank a roster's people for a face, taking more looks at it if the first was badly aligned."""

from collections.abc import Sequence

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import on_idle_cores
from facefactor.matching.deep.looks import Looks
from facefactor.matching.embedding import Embedded, Embedding
from facefactor.matching.known import Known
from facefactor.matching.method import Ranking, Roster
from facefactor.matching.rule import LOG_ODDS
from facefactor.networks.weights import Weights

SURE_CHANCE = 0.01
"""A face with a lower stranger's chance gets no further looks, however badly it is aligned."""
LOOKALIKE = 1e-3
"""Under this stranger's chance, an enrolled photo seems to show somebody else."""
MAX_LOOKALIKES = 3
"""The most people who are named as the lookalikes of one photo."""
NETWORK_WEIGHT = 19
"""The network's say, against the weights of the caller's own views."""
DEVIATIONS_TO_1_IN_11 = 1.335
"""One normal value in 11 lies so many standard deviations above the median."""


class DeepMatcher:
    """The deep method, ready to answer for one roster."""

    def __init__(
        self, weights: Weights, known: Known, roster: Roster, embeddings: Sequence[Embedding]
    ) -> None:
        self._weights, self.known, self._roster = weights, known, roster
        self._views = [
            Embedded(embedding, vectors, roster.people)
            for embedding, vectors in zip(embeddings, roster.views, strict=True)
        ]

    def rank(
        self, faces: Sequence[Face], top: int, claim: int | None = None, judge: bool = True
    ) -> list[Ranking]:
        viewed = [view.embedding.vectors(faces) for view in self._views]
        each = zip(faces, *viewed, strict=True)
        return on_idle_cores(lambda one: self._rank_face(one[0], one[1:], top, claim), each)

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        return [self._lookalikes(photo) for photo in photos]

    def _rank_face(
        self, face: Face, viewed: Sequence[Array], top: int, claim: int | None
    ) -> Ranking:
        def rank(template: Array) -> Ranking:
            probe = self.known.rule.faces(template[None])
            likeness = self.known.compare(probe, opinions)
            return self.known.rank(likeness, top, claim)

        opinions = [self._opinion(view, one) for view, one in zip(self._views, viewed, strict=True)]
        looks = Looks(self._weights, face)
        ranking = rank(looks.one())
        is_sure = ranking.stranger_chance < SURE_CHANCE
        return ranking if is_sure or not looks.is_misaligned() else rank(looks.three())

    def _opinion(self, view: Embedded, vector: Array) -> tuple[float, Array]:
        """A view's weight against the network's, and its z with each photo on the same scale."""
        median, high = np.interp([0, 1], LOG_ODDS, self.known.rule.calibration.strangers)
        z = median + (high - median) / DEVIATIONS_TO_1_IN_11 * view.nearness(vector)
        return view.embedding.weight / NETWORK_WEIGHT, z

    def _lookalikes(self, photo: int) -> list[int]:
        known, owner = self.known, self._roster.people[photo]
        likeness = known.compare(known.rule.faces(self._roster.templates[photo : photo + 1]))
        nearest = known.rank(likeness, 1 + MAX_LOOKALIKES).people.tolist()
        alike = []
        for person in (person for person in nearest if person != owner):
            if known.chance(likeness, person, len(known.named.sets)) >= LOOKALIKE:
                break
            alike.append(person)
        return alike
