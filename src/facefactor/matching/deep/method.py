"""The method as a gallery sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.images.detection import YuNet
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array, unit_length
from facefactor.matching.deep.matcher import DeepMatcher
from facefactor.matching.embedding import Embedding
from facefactor.matching.method import Model, Roster, Sample, Templates
from facefactor.networks.sface import SIZE, run_sface
from facefactor.networks.weights import Weights


@dataclass(frozen=True)
class Deep:
    weights: Weights
    embeddings: Sequence[Embedding] = ()

    sample_size = 0
    fitted = False

    @property
    def key(self) -> str:
        return f"deep 1 {self.weights.key}"

    def embed(self, faces: Sequence[Face]) -> tuple[Array, Array]:
        """One look at each face: unit float32 vectors (n, 128), and qualities from 0 to 1."""
        raw = np.zeros((len(faces), SIZE), np.float32)
        for row, face in zip(raw, faces, strict=True):
            located = YuNet(self.weights).relocate(face) if face.landmarks is None else face
            row[:] = run_sface(self.weights, (located or face).aligned())
        quality = np.clip((np.linalg.norm(raw, axis=1) - 6) / 7, 0, 1)
        return unit_length(raw), quality

    def embed_thoroughly(self, faces: Sequence[Face]) -> tuple[Array, Array]:
        """As `embed`, from two looks at each face. This is the better one for comparing pairs."""
        (one, quality), (other, _) = self.embed(faces), self.embed([f.mirrored() for f in faces])
        return unit_length(one + other), quality

    def fit(self, sample: Sample) -> Model:
        return {}

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        return Templates(np.column_stack(self.embed_thoroughly(faces)))

    def matcher(self, roster: Roster) -> DeepMatcher:
        return DeepMatcher(self, roster)
