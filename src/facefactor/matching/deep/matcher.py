"""Rank a roster's people for a face."""

from collections.abc import Sequence
from math import expm1
from typing import TYPE_CHECKING

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.matching.deep.chance import pair_chance
from facefactor.matching.method import Ranking, Roster

if TYPE_CHECKING:
    from facefactor.matching.deep.method import Deep


class DeepMatcher:
    def __init__(self, method: "Deep", roster: Roster) -> None:
        self._method, self._people = method, roster.people
        self.vectors, self.quality = roster.templates[:, :128], roster.templates[:, 128]

    def rank(self, faces: Sequence[Face], top: int, claim: int | None = None) -> list[Ranking]:
        return self.rank_vectors(*self._method.embed(faces), top, claim)

    def rank_vectors(
        self, vectors: Array, quality: Array, top: int, claim: int | None = None
    ) -> list[Ranking]:
        """As `rank`, for unit vectors from `Deep.embed` or fused from several of them."""
        return [self._rank(*probe, top, claim) for probe in zip(vectors, quality, strict=True)]

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        return [[] for _ in photos]

    def _rank(self, vector: Array, quality: float, top: int, claim: int | None) -> Ranking:
        cosines = np.vecdot(self.vectors, vector)
        photos = np.argsort(-cosines, kind="stable")
        if claim is not None:
            photos = photos[self._people[photos] == claim]
        best = photos[np.sort(np.unique(self._people[photos], return_index=True)[1])[:top]]
        chance = pair_chance(cosines[best[0]], quality, self.quality[best[0]])
        return Ranking(self._people[best], cosines[best], -expm1(-len(photos) * chance))
