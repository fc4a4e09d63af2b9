"""Which images are enrolled and which are probes. A protocol is a list of folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch

import numpy as np
from numpy.typing import ArrayLike

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.linalg.arrays import Array


@dataclass(frozen=True, eq=False)
class Fold:
    """Indices into a data set. A probe whose class is not in the gallery is a stranger.

    It unpacks as (gallery, probes), so a list of folds serves as scikit-learn's ``cv``.
    """

    gallery: Array
    probes: Array

    def __post_init__(self) -> None:
        if len(shared := np.intersect1d(self.gallery, self.probes)):
            raise DataError(f"{len(shared)} images are both enrolled and probes.")

    def __iter__(self) -> Iterator[Array]:
        return iter((self.gallery, self.probes))


def kth_photo(labels: ArrayLike, folds: int = 10) -> list[Fold]:
    """The 2DFA paper's: fold k enrols each person's k-th photo, and probes with all the others.

    There are no more folds than the smallest class has photos.
    """
    people = _people(labels)
    count = min(folds, *map(len, people))
    return [_against_rest([photos[k] for photos in people], labels) for k in range(count)]


def random_photos(labels: ArrayLike, photos: int = 1, folds: int = 10, seed: int = 0) -> list[Fold]:
    """Each fold enrols so many random photos of each person, or all if there are no more."""
    rng, people = np.random.default_rng(seed), _people(labels)
    draws = ([rng.permutation(own)[:photos] for own in people] for _ in range(folds))
    return [_against_rest(np.concatenate(draw), labels) for draw in draws]


def fixed_gallery(names: Sequence[str], gallery: str, probes: str | None = None) -> list[Fold]:
    """One fold that enrols the images whose path, or its end, matches the glob ``gallery``.

    The probes are those that match ``probes``, or else all the others.
    """
    enrolled = _matching(names, gallery)
    if probes is None:
        return [_against_rest(enrolled, names)]
    return [Fold(enrolled, np.setdiff1d(_matching(names, probes), enrolled))]


def open_set(
    folds: Sequence[Fold], labels: ArrayLike, strangers: float = 0.5, seed: int = 0
) -> list[Fold]:
    """Hold a random share of the people out of each fold's gallery. Their probes remain."""
    rng, classes, opened = np.random.default_rng(seed), np.asarray(labels), []
    for fold in folds:
        people = rng.permutation(np.unique(classes[fold.gallery]))
        held_out = people[: max(1, round(strangers * len(people)))]
        opened.append(Fold(fold.gallery[~np.isin(classes[fold.gallery], held_out)], fold.probes))
    return opened


def split_people(data: Dataset, share: float = 0.5, seed: int = 0) -> tuple[Dataset, Dataset]:
    """A generic training set of a random share of the people, and everyone else."""
    people = np.random.default_rng(seed).permutation(np.unique(data.labels))
    count = round(share * len(people)) if 0 < share < 1 else 0
    if not 1 <= count <= len(people) - 2:
        raise DataError(
            f"A share of {share} of {len(people)} classes must leave one to train on, and two to "
            "tell apart."
        )
    chosen = np.isin(data.labels, people[:count])
    return data.take(chosen), data.take(~chosen)


def _people(labels: ArrayLike) -> list[Array]:
    """The indices of each class, in the data's order."""
    _, codes, counts = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])


def _against_rest(gallery: ArrayLike, everything: ArrayLike) -> Fold:
    return Fold(np.sort(gallery), np.setdiff1d(np.arange(np.size(everything)), gallery))


def _matching(names: Sequence[str], glob: str) -> Array:
    found = np.flatnonzero([fnmatch(name, glob) or fnmatch(name, f"*/{glob}") for name in names])
    if not len(found):
        raise DataError(f"No image matches {glob}; their names are like {names[0]}.")
    return found
