"""The paper's recogniser: 2DFA with quartimax and two factors, then the nearest neighbour.

The paper names every stranger. Its distances cannot say who is one, since their scale depends on
the gallery. So the nearest face is then checked by how well the two faces' scores correlate.
"""

from collections.abc import Sequence

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array, unit_length
from facefactor.linalg.index import Index
from facefactor.linalg.rotation import rotate
from facefactor.matching import calibration
from facefactor.matching.method import Model, Ranking, Roster, Sample, Templates
from facefactor.matching.patches.shortlist import best_of_each

SHAPE = 112, 92
FACTORS = 2
FACE_LIKE = 0.8
"""Pictures of other things stay under this agreement."""
USUAL_CROWDING = 0.55
"""How well an enrolled face may agree with its nearest stranger before the bar is raised."""
FEWEST_PEOPLE = 5


class Paper:
    key = "2dfa 1"
    sample_size = 200
    fitted = True
    embeddings = ()

    def fit(self, sample: Sample) -> Model:
        return _fit(sample.faces, sample.people)

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        return Templates(_scores(model, faces))

    def matcher(self, roster: Roster) -> "PaperMatcher":
        return PaperMatcher(roster)


class PaperMatcher:
    def __init__(self, roster: Roster) -> None:
        self._model, self._people = roster.model, roster.people
        self._photos_each = np.bincount(roster.people)
        self._index = Index(roster.templates)

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        return [[] for _ in photos]

    def rank(self, faces: Sequence[Face], top: int, claim: int | None = None) -> list[Ranking]:
        index, people, most = self._index, self._people, int(self._photos_each.max())
        if claim is not None:
            index, people = Index(index.vectors[people == claim]), people[people == claim]
        scores = _scores(self._model, faces)
        distances, photos = index.search(scores, min(len(index), top * most))

        agreement = _agreement(self._model, scores, index.vectors[photos[:, 0]])
        rivals = min(len(self._photos_each), calibration.PAPER.people[-1]) if claim is None else 1
        surprise = calibration.PAPER.surprise(agreement - self._model["crowding"], rivals)
        surprise[agreement < FACE_LIKE] = -np.inf
        rankings = []
        for found, score, surprising in zip(people[photos], -distances, surprise, strict=True):
            best = slice(top) if most == 1 else best_of_each(found, score)[:top]
            chance = calibration.chance(surprising, rivals, len(index))
            rankings.append(Ranking(found[best], score[best], chance))
        return rankings


def _fit(faces: Sequence[Face], people: Array) -> Model:
    stack = _stack(faces)
    moments = factors.image_moments(stack, unit_columns=True)
    if np.ptp(stack, axis=0).max() == 0:  # one picture has no variance, so set it against black
        moments = factors.image_moments(np.stack([stack[0], 0 * stack[0]]), unit_columns=True)
    loadings = factors.loadings(*factors.spectrum(moments.scatter, moments.count), FACTORS)
    weights = factors.score_weights(rotate(loadings, "quartimax").loadings)
    model = {"mean": moments.mean, "weights": weights}
    return model | {"crowding": np.array(_crowding(model, _scores(model, faces), people))}


def _crowding(model: Model, scores: Array, people: Array) -> float:
    """How much more than usual the enrolled people agree with each other, as strangers will too."""
    if len(set(people.tolist())) < FEWEST_PEOPLE:
        return 0.0
    distances = np.vecdot(scores, scores) - 2 * scores @ scores.T
    nearest = np.where(people[:, None] == people, np.inf, distances).argmin(axis=1)
    return max(0.0, float(np.median(_agreement(model, scores, scores[nearest]))) - USUAL_CROWDING)


def _agreement(model: Model, first: Array, second: Array) -> Array:
    """Fisher's z of the correlation between how pairs of faces' scores change from row to row."""
    offset = (model["mean"] @ model["weights"]).ravel()
    uncentred = np.stack([first, second]) + offset
    changes = unit_length(uncentred[..., 3 * FACTORS :] - uncentred[..., : -3 * FACTORS])
    agreement: Array = np.arctanh(np.clip(np.vecdot(*changes), -0.999999, 0.999999))
    return agreement


def _scores(model: Model, faces: Sequence[Face]) -> Array:
    scores = factors.project(_stack(faces), model["mean"], model["weights"], unit_columns=True)
    return scores.reshape(len(faces), -1)


def _stack(faces: Sequence[Face]) -> Array:
    return np.array([face.grey(SHAPE) for face in faces], np.float32)
