"""The paper's recogniser: 2DFA with quartimax and two factors, then the nearest neighbour."""

from collections.abc import Sequence

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array
from facefactor.linalg.index import Index
from facefactor.linalg.rotation import rotate
from facefactor.recognition.enrolled import Enrolled, Model
from facefactor.recognition.matcher import Ranking

SHAPE = 112, 92
FACTORS = 2


class Paper:
    def __init__(self, enrolled: Enrolled) -> None:
        self._people = enrolled.people
        self._most = int(np.bincount(enrolled.people).max())
        self._model = enrolled.model("2dfa", lambda: _fit(enrolled))
        self._index = Index(enrolled.templates("2dfa", lambda faces: _scores(self._model, faces)))

    def rank(self, faces: Sequence[Face], top: int, claim: int | None = None) -> list[Ranking]:
        index, people = self._index, self._people
        if claim is not None:
            index, people = Index(index.vectors[people == claim]), people[people == claim]
        found = index.search(_scores(self._model, faces), min(len(index), top * self._most))
        strangers = self._model["strangers"]
        rankings = []
        for distances, photos in zip(*found, strict=True):
            best = np.sort(np.unique(people[photos], return_index=True)[1])[:top]
            each = np.searchsorted(strangers, distances[0], "right") / max(1, len(strangers))
            chance = 1 - (1 - each) ** len(index) if len(strangers) else 1.0
            rankings.append(Ranking(people[photos[best]], -distances[best], float(chance)))
        return rankings


def _fit(enrolled: Enrolled) -> Model:
    faces = enrolled.faces(enrolled.sample)
    moments = factors.image_moments(_stack(faces), unit_columns=True)
    loadings = factors.loadings(*factors.spectrum(moments.scatter, moments.count), FACTORS)
    weights = factors.score_weights(rotate(loadings, "quartimax").loadings)
    model = {"mean": moments.mean, "weights": weights}
    scores, people = _scores(model, faces), enrolled.people[: len(faces)]
    distances = ((scores[:, None] - scores) ** 2).sum(axis=2)
    return model | {"strangers": np.sort(distances[people[:, None] < people])}


def _scores(model: Model, faces: Sequence[Face]) -> Array:
    scores = factors.project(_stack(faces), model["mean"], model["weights"], unit_columns=True)
    return scores.reshape(len(faces), -1)


def _stack(faces: Sequence[Face]) -> Array:
    return np.array([face.grey(SHAPE) for face in faces], np.float32)
