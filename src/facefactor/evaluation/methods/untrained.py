"""Methods that learn nothing: a scoring function, a table of features, and OpenCV's LBPH."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.datasets.lists import read_features
from facefactor.evaluation.methods.base import (
    Compare,
    Contender,
    Count,
    Scorer,
    TemplateScorer,
)
from facefactor.evaluation.methods.distances import nearest_neighbour
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map


class Untrained(Contender):
    """A method with one setting, which ignores any training set."""

    def prepare(
        self, data: Dataset, training: Dataset | None, counts: Sequence[Count]
    ) -> Callable[[Count], Scorer]:
        scorer = self.scorer(data)
        return lambda _: scorer

    @abstractmethod
    def scorer(self, data: Dataset) -> Scorer: ...


@dataclass(frozen=True)
class ScoringFunction(Untrained):
    """A function from two float32 stacks, the probes and the gallery, to their scores."""

    function: Compare

    def scorer(self, data: Dataset) -> Scorer:
        return TemplateScorer(data.images, data.labels, self._checked)

    def _checked(self, probes: Array, gallery: Array) -> Array:
        scores = np.asarray(self.function(probes.astype("float32"), gallery.astype("float32")))
        if scores.shape != (len(probes), len(gallery)):
            raise ValueError(
                f"given stacks of {len(probes)} probes and {len(gallery)} enrolled images, it "
                f"should return scores of shape {len(probes), len(gallery)}, not {scores.shape}"
            )
        return scores.astype(float)


@dataclass(eq=False)
class FeatureTable(Untrained):
    """A row for each image, in order or by path."""

    source: Array | Path
    distance: str = "euclidean"

    def scorer(self, data: Dataset) -> Scorer:
        if not isinstance(self.source, Path):
            table = self.source
        elif self.source.suffix.lower() == ".npy":
            table = np.lib.format.open_memmap(self.source, "r")
        else:
            table = read_features(self.source, data.names)
        if table.ndim < 2 or len(table) != len(data.images) or not table.size:
            raise ValueError(
                f"expected a row of features for each of the {len(data.images)} images, got shape "
                f"{table.shape}; a CSV table with a column 'path' may hold other images too"
            )
        return nearest_neighbour(np.asarray(table, float), data.labels, self.distance)


class LBPH(Untrained):
    """Local binary pattern histograms, by OpenCV's recogniser at its defaults."""

    def scorer(self, data: Dataset) -> Scorer:
        if min(data.shape) < 10:
            raise ValueError("its grid of 8 × 8 cells needs images of 10 × 10 pixels or more")
        histograms = parallel_map(_histogram, data.images, shared=None)
        return TemplateScorer(np.concatenate(list(histograms)), data.labels, _minus_chi_squares)


def _histogram(_: None, image: Array) -> Array:
    recogniser = cv2.face.LBPHFaceRecognizer.create()
    recogniser.train([image], np.zeros(1, np.int32))
    return recogniser.getHistograms()[0]


def _minus_chi_squares(probes: Array, gallery: Array) -> Array:
    """The distance that the recogniser's ``predict`` takes."""

    def row(gallery: Array, probe: Array) -> list[float]:
        return [-cv2.compareHist(known, probe, cv2.HISTCMP_CHISQR_ALT) for known in gallery]

    return np.array(list(parallel_map(row, probes, shared=gallery)))
