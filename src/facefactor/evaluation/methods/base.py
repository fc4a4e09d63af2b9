"""What an evaluation asks of a method. Images go by their indices, and higher scores are nearer."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.linalg.arrays import Array, blocks

SCORES_AT_ONCE = 1 << 20

Count = int | None
"""A number of components, or None for the method's own."""
Use = Literal["fitted", "background", "unused"]
"""What a method does with a generic training set."""
Compare = Callable[[Array, Array], Array]
"""From the templates of probes and of enrolled images to scores (probes, enrolled)."""


class Scorer(ABC):
    """One setting of a method, ready for the images of one data set."""

    template_bytes = 0
    """What it keeps for each enrolled image, known once it has scored."""
    notes: Sequence[str] = ()
    found_faces = False
    """Whether it cut faces out of the photos by itself, known once it has scored."""

    @abstractmethod
    def identify(self, gallery: Array, probes: Array) -> Iterator[Array]:
        """Scores (probes, enrolled classes in sorted order), a block of probes at a time."""

    @abstractmethod
    def verify(self, pairs: Array) -> Array:
        """The score of each pair of images in (n, 2)."""


class Contender(ABC):
    """Anything that can be evaluated."""

    learns = False
    """Whether it needs images to be fitted on."""
    reads_originals = False
    """Whether it enrols the original photos, and not the data set's grey stack."""
    distance: str | None = None
    """How its features are compared, or None if it gives scores of its own."""

    @property
    def training_use(self) -> Use:
        return "fitted" if self.learns else "unused"

    def caveat(self, generic: bool) -> str | None:
        """What its name hides, in a study with or without a ``generic`` training set."""
        return None

    def most_components(self, training: Dataset) -> int:
        """The most that it can learn from these images, as far as their number limits that."""
        return sys.maxsize

    @property
    def relative(self) -> bool:
        """Whether a probe's score for one class depends on the others, as a posterior does."""
        return False

    def settings(self, components: Sequence[int]) -> Sequence[Count]:
        """Which of the counts asked for it will try."""
        return [None]

    @abstractmethod
    def prepare(
        self, data: Dataset, training: Dataset | None, counts: Sequence[Count]
    ) -> Callable[[Count], Scorer]:
        """Do the work that all the counts share. Nothing is learnt from ``data``."""


class TemplateScorer(Scorer):
    """A template for each image. A class scores what its best enrolled image scores."""

    def __init__(self, templates: Array, labels: Array, compare: Compare) -> None:
        self.templates, self.labels, self.compare = templates, labels, compare
        self.template_bytes = templates[0].nbytes

    def identify(self, gallery: Array, probes: Array) -> Iterator[Array]:
        gallery = gallery[np.argsort(self.labels[gallery], kind="stable")]
        enrolled = self.templates[gallery]
        starts = np.unique(self.labels[gallery], return_index=True)[1]
        for part in in_blocks(probes, gallery):
            scores = self.compare(self.templates[part], enrolled)
            yield scores if len(starts) == len(gallery) else np.maximum.reduceat(scores, starts, 1)

    def verify(self, pairs: Array) -> Array:
        templates = self.templates[:, None]
        return np.array([self.compare(templates[b], templates[a])[0, 0] for a, b in pairs])


def in_blocks(probes: Array, gallery: Array) -> Iterator[Array]:
    return (probes[part] for part in blocks(len(probes), len(gallery), SCORES_AT_ONCE))
