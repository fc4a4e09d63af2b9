"""Probes that are copies of images that a method has seen."""

from collections.abc import Sequence

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.protocols import Fold
from facefactor.images.face import resize
from facefactor.linalg.arrays import Array
from facefactor.linalg.index import Index

NAMED = 10
TOLERANCE = 0.025
"""Thumbnails that differ by less than this share of their contrast show one photo."""


class CopyWarning(UserWarning):
    """A probe is a copy of an enrolled or a training image, which flatters every method."""


def find_copies(data: Dataset, folds: Sequence[Fold], train: Dataset | None) -> list[str]:
    """Look for copies by their thumbnails, which saving again or resizing hardly changes."""
    thumbs, found = _thumbnails(data), {}
    limits = TOLERANCE**2 * thumbs.var(axis=1) * thumbs.shape[1]

    def search(probes: Array, among: Array, names: Sequence[str], role: str) -> None:
        distances, nearest = Index(among).search(thumbs[probes], 1)
        for i in np.flatnonzero(distances[:, 0] <= limits[probes]):
            probe, seen = data.names[probes[i]], names[nearest[i, 0]]
            found[f"The probe {probe} looks like a copy of the {role} {seen}."] = distances[i, 0]

    for gallery, probes in folds:
        search(probes, thumbs[gallery], [data.names[i] for i in gallery], "enrolled")
    if train:
        probes = np.unique(np.concatenate([fold.probes for fold in folds]))
        search(probes, _thumbnails(train), train.names, "training image")
    notes = sorted(found, key=found.__getitem__)[:NAMED]
    if len(found) > len(notes):
        notes.append(f"In all, {len(found)} such pairs look like copies.")
    return notes


def _thumbnails(data: Dataset) -> Array:
    return np.stack([resize(image, (16, 16)).ravel() for image in data.images]).astype(np.float32)
