"""Warnings that a study is unfair, as when a method has seen the test images or their people."""

from collections.abc import Collection, Sequence

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.datasets.pairs import Pairs
from facefactor.evaluation.protocols import Fold
from facefactor.evaluation.sweeps import Sweep
from facefactor.images.face import resize
from facefactor.linalg.arrays import Array
from facefactor.linalg.index import Index

COPY = "The probe"
"""How the warning of each copy begins."""
COPIES_LISTED = 10
THUMBNAIL = 16, 16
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
            found[f"{COPY} {probe} looks like a copy of the {role} {seen}."] = distances[i, 0]

    for gallery, probes in folds:
        search(probes, thumbs[gallery], [data.names[i] for i in gallery], "enrolled")
    if train:
        probes = np.unique(np.concatenate([fold.probes for fold in folds]))
        search(probes, _thumbnails(train), train.names, "training image")
    notes = sorted(found, key=found.__getitem__)[:COPIES_LISTED]
    if len(found) > len(notes):
        notes.append(f"In all, {len(found)} such pairs look like copies.")
    return notes


def in_brief(notes: Sequence[str]) -> list[str]:
    """The same warnings with one copy standing for all, for a caption."""
    copies = [note for note in notes if note.startswith(COPY)]
    others = [note for note in notes if note not in copies]
    return [*copies[:1], *(["So do others."] if copies[1:] else []), *others]


def training_notes(data: Dataset, train: Dataset | None, sweeps: Sequence[Sweep]) -> list[str]:
    """Whether a training set goes unused, or shares classes with the data."""
    if train is None:
        return []
    notes = []
    if all(sweep.method.training_use == "unused" for sweep in sweeps):
        notes.append("None of these methods has anything to fit on the training set.")
    if len(both := np.intersect1d(data.labels, train.labels)):
        notes.append(
            f"{len(both)} classes, such as {both[0]}, are also named in the training set. If they "
            "are the same people, the figures flatter the methods that learn."
        )
    return notes


def method_notes(sweeps: Sequence[Sweep], generic: bool) -> list[str]:
    """Which methods are not quite what their names say, with or without a training set."""
    caveats = {sweep.title: sweep.method.caveat(generic) for sweep in sweeps}
    return [f"{title}: {caveat}" for title, caveat in caveats.items() if caveat]


def crop_notes(
    data: Dataset, train: Dataset | None, sweeps: Sequence[Sweep], finders: Collection[str]
) -> list[str]:
    """Whether aligned faces stand beside whole photos. ``finders`` cut out faces by themselves."""
    notes = []
    if finders and (others := [s.title for s in sweeps if not s.method.reads_originals]):
        notes.append(
            f"{', '.join(sorted(finders))} cut the faces out of these photos, but "
            f"{', '.join(others)} got them whole. With --detect every method gets the same crops."
        )
    if train and train.detector != data.detector:
        notes.append("The training set's faces were not cut out in the same way as the data's.")
    return notes


def shared_people_notes(pairs: Pairs, sweeps: Sequence[Sweep]) -> list[str]:
    """For methods that are fitted on the other folds, whether someone is in several."""
    people = pairs.data.labels[pairs.indices].ravel()
    are_shared = len(set(zip(people, pairs.folds.repeat(2), strict=True))) > len(set(people))
    if not (are_shared and any(sweep.method.learns for sweep in sweeps)):
        return []
    return [
        "Some people are in several folds, which flatters the methods that learn from the other "
        "folds. A training set of other people avoids that."
    ]


def _thumbnails(data: Dataset) -> Array:
    return np.stack([resize(image, THUMBNAIL).ravel() for image in data.images]).astype(np.float32)
