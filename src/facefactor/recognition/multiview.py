"""The default recogniser: 2DFA picks a shortlist, and several views look at it closely."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.recognition import appearance, calibration, fusion, shortlist
from facefactor.recognition.embeddings import Embedded, Embedding
from facefactor.recognition.enrolled import Enrolled, Model
from facefactor.recognition.matcher import Ranking

KEY = "multiview"
KEPT = 4096
"""So many photos' patches stay in memory, at 13 KB each."""
NEARNESS = 0.2
"""An embedding's say in the shortlist, where 2DFA's cosines spread by about 0.1."""


class Multiview:
    def __init__(self, enrolled: Enrolled, embeddings: Sequence[Embedding] = ()) -> None:
        self._enrolled, self._people = enrolled, enrolled.people
        self._model = enrolled.model(KEY, self._fit)
        self._templates = enrolled.templates(KEY, self._encode)
        self._embedded = [Embedded(embedding, enrolled) for embedding in embeddings]
        self._patches = lru_cache(KEPT)(self._read_patches)

    def rank(self, faces: Sequence[Face], top: int, claim: int | None = None) -> list[Ranking]:
        vectors = [view.embedding.vectors(faces) for view in self._embedded]
        return [
            self._rank(face, own, top, claim) for face, *own in zip(faces, *vectors, strict=True)
        ]

    def _rank(self, face: Face, vectors: list[Array], top: int, claim: int | None) -> Ranking:
        maps = appearance.look(self._model, face)
        nearness = [view.nearness(v) for view, v in zip(self._embedded, vectors, strict=True)]
        rough = self._templates @ shortlist.scores(self._model, maps)
        rough = rough + NEARNESS * sum(map(np.nan_to_num, nearness))
        claimed = None if claim is None else self._people == claim
        if claimed is not None:
            rough[claimed] += np.ptp(rough) + 1
        photos = np.array(shortlist.best_photos(rough, self._people))
        people, scores, surprise, rivals = self._compare(maps, nearness, photos)

        order = np.argsort(-scores, kind="stable")
        if claim is not None:
            order = np.flatnonzero(people == claim)
        tries = len(self._people) if claimed is None else int(claimed.sum())
        chance = calibration.chance(surprise[order[0]], rivals, tries)
        people, scores = people[order], scores[order]
        if claim is None and top > len(people):  # the rest follow in the shortlist's own order
            rest = shortlist.best_of_each(self._people, rough)
            rest = rest[~np.isin(self._people[rest], people)]
            people = np.r_[people, self._people[rest]]
            scores = np.r_[scores, scores[-1] - 1 + rough[rest] - rough[rest[0]]]
        return Ranking(people[:top], scores[:top], chance)

    def _compare(
        self, maps: list[Array], nearness: list[Array], photos: Array
    ) -> tuple[Array, Array, Array, int]:
        """The people in these photos, with the two arrays of `fusion.verdict`.

        Last comes how many people they were set among, counting those of the background.
        """
        owners = self._people[photos]
        background = self._model["background"][: shortlist.LENGTH - len(photos)]
        packed = np.vstack([*map(self._patches, photos.tolist()), background])
        comparisons = appearance.compare(self._model, maps, packed)
        likeness = fusion.likeness(comparisons)
        best = _by_person(owners, likeness[: len(photos)])
        cohort = np.r_[best, len(photos) : len(packed)]
        local = fusion.scores([one.of(cohort) for one in comparisons])[: len(best)]
        opinions = [
            (view.embedding.weight, view.scores(near, photos[_by_person(owners, near[photos])]))
            for view, near in zip(self._embedded, nearness, strict=True)
        ]
        return (
            owners[best],
            *fusion.verdict(local, likeness[best], len(cohort), opinions),
            len(cohort),
        )

    def _fit(self) -> Model:
        return appearance.fit(
            self._enrolled.faces(self._enrolled.sample), self._enrolled.background()
        )

    def _encode(self, faces: Sequence[Face]) -> tuple[Array, Array]:
        seen = [appearance.look(self._model, face) for face in faces]
        return (
            np.array([shortlist.scores(self._model, maps) for maps in seen]),
            np.array([appearance.pack(self._model, maps) for maps in seen]),
        )

    def _read_patches(self, photo: int) -> Array:
        if stored := self._enrolled.details(KEY, photo):
            return np.frombuffer(stored, np.int8)
        return np.asarray(self._encode(self._enrolled.faces([photo]))[1][0])


def _by_person(people: Array, scores: Array) -> Array:
    """The index of each person's best score, in the order of their numbers."""
    best = shortlist.best_of_each(people, scores)
    ordered: Array = best[np.argsort(people[best])]
    return ordered
