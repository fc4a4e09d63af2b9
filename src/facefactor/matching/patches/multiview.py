"""The recogniser without weights: 2DFA picks a shortlist, and several views look at it closely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.matching import calibration
from facefactor.matching.embedding import Embedded, Embedding
from facefactor.matching.method import Model, Ranking, Roster, Sample, Templates
from facefactor.matching.patches import appearance, fusion, shortlist

NEARNESS = 0.2
"""An embedding's say in the shortlist, where 2DFA's cosines spread by about 0.1."""


@dataclass(frozen=True)
class Multiview:
    embeddings: Sequence[Embedding] = ()

    key = "multiview 1"
    sample_size = appearance.SAMPLE
    fitted = True

    def fit(self, sample: Sample) -> Model:
        return appearance.fit(sample.faces, sample.background)

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        seen = [appearance.look(model, face) for face in faces]
        return Templates(
            np.array([shortlist.scores(model, maps) for maps in seen]),
            np.array([appearance.pack(model, maps) for maps in seen]),
        )

    def matcher(self, roster: Roster) -> "MultiviewMatcher":
        return MultiviewMatcher(roster, self.embeddings)


class MultiviewMatcher:
    def __init__(self, roster: Roster, embeddings: Sequence[Embedding]) -> None:
        self._model, self._people = roster.model, roster.people
        self._templates, self._details = roster.templates, roster.details
        self._embedded = [
            Embedded(embedding, vectors, roster.people)
            for embedding, vectors in zip(embeddings, roster.views, strict=True)
        ]

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        return [[] for _ in photos]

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
        own = [np.frombuffer(self._details[photo], np.int8) for photo in photos.tolist()]
        packed = np.vstack([*own, background])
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


def _by_person(people: Array, scores: Array) -> Array:
    """The index of each person's best score, in the order of their numbers."""
    best = shortlist.best_of_each(people, scores)
    ordered: Array = best[np.argsort(people[best])]
    return ordered
