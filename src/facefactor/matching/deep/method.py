"""The method as a gallery sees it. It learns nothing from the enrolled, so nobody is refitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from facefactor.images.face import Face
from facefactor.images.synthetic import make_faces
from facefactor.linalg.arrays import Array, unit_length
from facefactor.matching.deep.calibration import SFACE
from facefactor.matching.deep.looks import Looks
from facefactor.matching.deep.matcher import DeepMatcher
from facefactor.matching.embedding import Embedding
from facefactor.matching.known import Known
from facefactor.matching.method import Model, Roster, Sample, Templates
from facefactor.matching.rule import Rule
from facefactor.networks.sface import mean_embedding
from facefactor.networks.weights import Weights

DRAWINGS = 6
"""So many drawn faces are averaged into `Rule.drawing`."""


@dataclass(frozen=True)
class Deep:
    """A template is a face's unit vector, followed by its quality from 0 (no face) to 1."""

    weights: Weights
    embeddings: Sequence[Embedding] = ()

    sample_size = 0
    batch_size = 2
    fitted = False

    @property
    def key(self) -> str:
        return f"deep 5 {self.weights.key}"

    def embed(self, faces: Sequence[Face]) -> Array:
        """Templates from one look at each face, which is all that a scan has time for."""
        return _stacked([Looks(self.weights, face).one() for face in faces])

    def fit(self, sample: Sample) -> Model:
        """The rule's directions, and the background's templates."""
        return self.directions() | {"background": self.encode({}, sample.background).vectors}

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        return Templates(_stacked([Looks(self.weights, face).template() for face in faces]))

    def matcher(self, roster: Roster) -> DeepMatcher:
        known = Known.of(self.rule(roster.model), roster)
        return DeepMatcher(self.weights, known, roster, self.embeddings)

    def directions(self) -> Model:
        """What the rule needs from the weights. Whoever stores it need not load the network."""
        return _directions(self.weights)

    def rule(self, model: Model | None = None) -> Rule:
        """The rule for this network's templates."""
        model = model or self.directions()
        return Rule(SFACE, model["centre"], model["drawing"])


@cache
def _directions(weights: Weights) -> Model:
    images, _ = make_faces(DRAWINGS, 1, seed=1)
    drawn = [Looks(weights, Face.whole(image)).one() for image in images]
    drawing = unit_length(np.sum(drawn, axis=0)[:-1])
    return {"centre": unit_length(mean_embedding(weights)), "drawing": drawing}


def _stacked(templates: Sequence[Array]) -> Array:
    return np.array(templates, np.float32).reshape(-1, SFACE.size + 1)
