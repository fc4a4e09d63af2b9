"""Any function from a face to a vector, as one more view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.errors import GalleryError
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array

SAMPLE = 200
"""The distances between strangers are measured among so many photos."""
FEWEST_PEOPLE = 5
"""Among fewer people, there is no telling how far apart strangers lie."""
PROBE_RIVAL = 0.35
"""The share of the probe's nearness to its best other person that is taken off a score. Networks
crowd the faces of groups that they saw little of, and most false matches are in such crowds."""
PHOTO_RIVAL = 0.3
"""The share of the enrolled photo's nearness to its best other person that is taken off too."""
REMOTENESS = 0.5
"""Taken off a score for each standard deviation by which the probe lies further from the whole
gallery than a stranger does, since such a crowd is far from most other faces."""


@dataclass(frozen=True)
class Embedding:
    """A function whose vectors lie near each other for one person, and what is known about it.

    It abstains by returning zeros. If it has a ``key``, its vectors are stored under that
    name. If it has a ``batch`` method, that is given several faces at once.
    """

    function: Callable[[Face], Array]
    strangers: tuple[float, float] | None = None
    """The mean and standard deviation of the distance between two people. By default, they are
    measured on the gallery."""
    weight: float = 1.0
    """How far it is trusted, against 1 for all of `multiview`'s views, or 19 for `deep`."""
    symmetric: bool = False
    """Whether a mirror image should give the same vector, so that the two can be averaged."""

    @property
    def key(self) -> str | None:
        """What its vectors are stored under. Without one, nothing shows when they are stale."""
        key = getattr(self.function, "key", None)
        return f"view {key}{' mirrored' * self.symmetric}" if key else None

    def vectors(self, faces: Sequence[Face]) -> Array:
        """(faces, size) in float32."""
        batch = getattr(self.function, "batch", None)
        return _table(batch(faces) if batch else [self.function(face) for face in faces])

    def templates(self, faces: Sequence[Face]) -> Array:
        """The vectors of enrolled faces, which are worth twice the work."""
        if not self.symmetric:
            return self.vectors(faces)
        both = self.vectors([*faces, *map(Face.mirrored, faces)]).reshape(2, len(faces), -1)
        mean: Array = both.sum(axis=0) / np.maximum(both.any(axis=2).sum(axis=0), 1)[:, None]
        return mean.astype(np.float32)


class Embedded:
    """A gallery's photos in one embedding."""

    def __init__(self, embedding: Embedding, vectors: Array, people: Array) -> None:
        self.embedding, self._vectors = embedding, vectors
        self._known = np.asarray(self._vectors.any(axis=1))
        self._squares = np.vecdot(self._vectors, self._vectors)
        sample = np.flatnonzero(self._known[:SAMPLE])
        self._strangers = embedding.strangers or _spread(self._vectors[sample], people[sample])

    def nearness(self, vector: Array) -> Array:
        """How much nearer than a stranger each photo is, in their spread. NaN means no opinion."""
        if self._strangers is None or not vector.any():
            return np.full(len(self._vectors), np.nan)
        if vector.shape != self._vectors.shape[1:]:
            raise GalleryError("a view returned vectors of different sizes")
        squares = self._squares - 2 * np.vecdot(self._vectors, vector) + vector @ vector
        return np.where(self._known, self._standard(squares), np.nan)

    def scores(self, nearness: Array, photos: Array) -> Array:
        """How well each of these photos, all of different people, stands up to its rivals."""
        own, vectors, squares = nearness[photos], self._vectors[photos], self._squares[photos]
        if np.isnan(own).all():
            return own
        between = self._standard(squares[:, None] + squares - 2 * vectors @ vectors.T)
        rivals = ~np.eye(len(photos), dtype=bool) & self._known[photos]
        of_probe = np.where(rivals, own, 0).max(axis=1)
        of_photo = np.where(rivals, between, 0).max(axis=1)
        remote = max(0, -np.nansum(nearness) / (self._known.sum() + 10))  # a few photos say little
        scores: Array = own - PROBE_RIVAL * of_probe - PHOTO_RIVAL * of_photo - REMOTENESS * remote
        return scores

    def _standard(self, squares: Array) -> Array:
        assert self._strangers
        mean, spread = self._strangers
        standard: Array = (mean - np.sqrt(np.maximum(squares, 0))) / spread
        return standard


def _spread(vectors: Array, people: Array) -> tuple[float, float] | None:
    """The distances between different people, with a spread that is wider if they are few."""
    count = len(set(people.tolist()))
    if count < FEWEST_PEOPLE:
        return None
    distances = np.concatenate(
        [
            np.linalg.norm(vectors[people < person] - vector, axis=1)
            for vector, person in zip(vectors, people, strict=True)
        ]
    )
    mean = float(distances.mean())
    return (mean, max(float(distances.std()), 0.03 * mean) * (1 + 4 / count)) if mean else None


def _table(vectors: Sequence[Array]) -> Array:
    rows = [np.asarray(vector, np.float32).ravel() for vector in vectors]
    if not all(np.isfinite(row).all() for row in rows):  # None arrives here as NaN
        raise GalleryError("a view returned no finite vector; to abstain, it should return zeros")
    if len({len(row) for row in rows}) > 1:
        raise GalleryError("a view returned vectors of different sizes")
    return np.array(rows)
