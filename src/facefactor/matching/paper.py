"""The paper's recogniser: 2DFA, then the nearest neighbour.

The paper names every stranger. Its distances cannot say who is one, since their scale depends on
the gallery. So `multiview` judges the paper's first choice, and never changes the ranking.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import ClassVar, get_args

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array, descending
from facefactor.linalg.rotation import RotationName, rotate
from facefactor.matching.embedding import Embedding
from facefactor.matching.method import Model, Ranking, Roster, Sample, Templates
from facefactor.matching.patches.multiview import Multiview
from facefactor.matching.patches.shortlist import best_of_each

SHAPE = 112, 92
"""The rows and columns of pixels that a face is scaled to, as in the paper's ORL photos."""
CHECK = Multiview()
"""The method that judges the first choice. Its templates are stored beside the paper's scores."""


@dataclass(frozen=True)
class Paper:
    """The defaults did best on the paper's ORL photos, and promax at 11 on its Yale photos."""

    rotation: RotationName = "quartimax"
    components: int = 2

    sample_size: ClassVar[int] = 200
    batch_size: ClassVar[int] = CHECK.batch_size
    fitted: ClassVar[bool] = True
    embeddings: ClassVar[Sequence[Embedding]] = ()

    def __post_init__(self) -> None:
        if self.rotation not in get_args(RotationName):
            raise ValueError(
                f"Expected a rotation in {get_args(RotationName)}, got {self.rotation!r:.60}."
            )
        is_whole = isinstance(self.components, Integral) and not isinstance(self.components, bool)
        if not (is_whole and 1 <= self.components <= SHAPE[1]):
            raise ValueError(
                f"Expected a whole number of components from 1 to {SHAPE[1]}, "
                f"got {self.components!r:.60}."
            )

    @property
    def key(self) -> str:
        return f"2dfa 3, {self.rotation} at {self.components}, checked by {CHECK.key}"

    def fit(self, sample: Sample) -> Model:
        stack = np.array([face.grey(SHAPE) for face in sample.faces], np.float32)
        if not np.ptp(stack, axis=0).any():  # One picture has no variance, so set it against black.
            stack = np.stack([stack[0], 0 * stack[0]])
        moments = factors.image_moments(stack, unit_columns=True)
        values, vectors = factors.spectrum(moments.scatter, moments.count, np.float32)
        loadings = factors.loadings(values, vectors, self.components)
        weights = factors.score_weights(rotate(loadings, self.rotation).loadings)
        learned = {"weights": weights, "offset": moments.mean @ weights}
        return CHECK.fit(sample) | {name: one.astype(np.float32) for name, one in learned.items()}

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        """Each vector is the paper's scores, followed by the check's own vector."""
        check, scores = CHECK.encode(model, faces), [_scores(model, face) for face in faces]
        return Templates(np.hstack([scores, check.vectors]), check.details)

    def matcher(self, roster: Roster) -> "PaperMatcher":
        return PaperMatcher(roster)


class PaperMatcher:
    def __init__(self, roster: Roster) -> None:
        scores, rest = np.hsplit(roster.templates, [roster.model["offset"].size])
        self._model, self._people = roster.model, roster.people
        self._most_photos = int(np.bincount(roster.people).max())
        # In float32, |x|² − 2q·x + |q|² would lose the smallest distances to cancellation.
        self._enrolled = scores.astype(np.float64)
        self._squares = np.vecdot(self._enrolled, self._enrolled)
        self._check = CHECK.matcher(replace(roster, templates=rest))

    def rank(
        self, faces: Sequence[Face], top: int, claim: int | None = None, judge: bool = True
    ) -> list[Ranking]:
        rankings = []
        for face in faces:
            people, distances = self._nearest(face, top, claim)
            is_claim = claim is not None
            chance = self._check.stranger_chance(face, int(people[0]), is_claim) if judge else 1.0
            rankings.append(Ranking(people, -distances, chance))
        return rankings

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        return self._check.lookalikes(photos)

    def _nearest(self, face: Face, top: int, claim: int | None) -> tuple[Array, Array]:
        """Equation 7: the nearest people, and the squared distance to each one's nearest photo."""
        probe = _scores(self._model, face).astype(np.float64)
        distances = self._squares - self._enrolled @ (2 * probe) + probe @ probe
        if claim is not None:
            return np.array([claim]), distances[self._people == claim].min(keepdims=True)
        photos = descending(-distances, top * self._most_photos)
        if self._most_photos > 1:
            photos = photos[best_of_each(self._people[photos], -distances[photos])[:top]]
        return self._people[photos], distances[photos]


def _scores(model: Model, face: Face) -> Array:
    """Equations 2 and 6: a face's factor scores, flattened."""
    image = factors.scale_columns(face.grey(SHAPE).astype(np.float32)[None])[0]
    scores: Array = (image @ model["weights"] - model["offset"]).ravel()
    return scores
