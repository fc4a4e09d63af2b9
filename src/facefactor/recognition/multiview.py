"""The default recogniser: 2DFA picks a shortlist, and several views look at it closely."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.recognition import appearance, calibration, fusion, shortlist
from facefactor.recognition.enrolled import Enrolled
from facefactor.recognition.matcher import Ranking

SHORTLIST = 40
KEPT = 4096
"""So many photos' patches stay in memory, at 18 KB each."""


class Multiview:
    def __init__(self, enrolled: Enrolled) -> None:
        self._enrolled, self._people = enrolled, enrolled.people
        self._model = enrolled.model(
            "multiview", lambda: appearance.fit(enrolled.faces(enrolled.sample))
        )
        self._templates = enrolled.templates("multiview", self._encode)
        self._patches = lru_cache(KEPT)(self._read_patches)

    def rank(self, faces: Sequence[Face], top: int, claim: int | None = None) -> list[Ranking]:
        return [self._rank(face, top, claim) for face in faces]

    def _rank(self, face: Face, top: int, claim: int | None) -> Ranking:
        maps = appearance.look(self._model, face)
        rough = self._templates @ shortlist.scores(self._model, maps)
        if claim is not None:
            rough[self._people == claim] += 2
        photos = np.array(shortlist.best_photos(rough, self._people, SHORTLIST))
        packed = np.array([self._patches(photo) for photo in photos.tolist()])
        comparisons = appearance.compare(self._model, maps, packed)
        likeness = fusion.likeness(comparisons)
        best = best_of_each(self._people[photos], likeness)
        people = self._people[photos[best]]
        scores = fusion.scores([one.of(best) for one in comparisons])
        order = (
            np.argsort(-scores, kind="stable") if claim is None else np.flatnonzero(people == claim)
        )
        tries = len(self._people) if claim is None else int(np.sum(self._people == claim))
        chance = calibration.MULTIVIEW.chance(scores[order[0]], len(people), tries)
        if likeness[best[order[0]]] < fusion.FACE_LIKE:
            chance = 1.0
        people, scores = people[order], scores[order]
        if claim is None and top > len(people):
            rest = best_of_each(self._people, rough)
            rest = rest[~np.isin(self._people[rest], people)]
            people = np.r_[people, self._people[rest]]
            scores = np.r_[scores, scores[-1] + rough[rest] - 1]
        return Ranking(people[:top], scores[:top], chance)

    def _encode(self, faces: Sequence[Face]) -> Array:
        return np.array(
            [shortlist.scores(self._model, appearance.look(self._model, f)) for f in faces]
        )

    def _read_patches(self, photo: int) -> Array:
        [face] = self._enrolled.faces([photo])
        return appearance.pack(self._model, appearance.look(self._model, face))


def best_of_each(people: Array, scores: Array) -> Array:
    """The index of each person's best score, best first."""
    order = np.argsort(-scores, kind="stable")
    best: Array = order[np.sort(np.unique(people[order], return_index=True)[1])]
    return best
