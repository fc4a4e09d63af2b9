"""Labelled images of one size, wherever they came from."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facefactor.datasets.archives import read_archive
from facefactor.datasets.lists import read_list
from facefactor.datasets.patterns import read_fields
from facefactor.errors import DataError, ImageError
from facefactor.images.detection import Detection
from facefactor.images.face import MAX_SIDE, resize, shrink, to_grey
from facefactor.images.folders import named_files
from facefactor.images.reading import read_image, read_reduced
from facefactor.images.sources import Source
from facefactor.linalg.arrays import Array, blocks
from facefactor.linalg.parallel import parallel_map
from facefactor.progress import Progress, silent

Entry = tuple[str, str, Source]
"""An image's name, its label and where to read it."""

LISTS = ".csv", ".tsv", ".txt"
BATCH = 32
"""A small image takes less time to read than a thread takes to be handed it."""
NOT_A_FACE = re.compile(r"yaleB\d+_P\d\d(_Ambient\.\w+|.*\.bad)")
"""Yale B comes with unlit frames and damaged files, which no protocol uses."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled grey images of one size."""

    images: Array
    """Grey uint8, (n, rows, cols)."""
    labels: Array
    """(n,), as text."""
    names: Sequence[str]
    """Each image's path within the data set, or its array and index, as in ``test_images[3]``."""
    originals: Sequence[Source]
    """Each image at its own size and colour."""
    skipped: Sequence[str] = ()
    """Why each unreadable file was left out."""
    origin: Path | None = None
    """The folder or file that they were loaded from."""
    faces: Sequence[Detection | None] = ()
    """After `detect_faces`: where each image was cut from its original, or None for no face."""
    detector: str | None = None
    """The name of what found those."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.images.shape[1], self.images.shape[2]

    @property
    def usable(self) -> Array:
        """(n,): false for a photo that was searched in vain for a face."""
        found = [face is not None for face in self.faces]
        return np.array(found) if found else np.ones(len(self.images), bool)

    @classmethod
    def of(cls, images: ArrayLike, labels: ArrayLike) -> Self:
        """Take a stack (n, rows, cols) or (n, rows, cols, 3), and a label for each image."""
        if isinstance(images, Sequence):
            for i, image in enumerate(images):
                if np.shape(image) != np.shape(images[0]):
                    raise DataError(
                        f"images[{i}] has shape {np.shape(image)}, but images[0] has "
                        f"{np.shape(images[0])}; resize them to one shape."
                    )
        [stack], text = _eight_bits([np.asarray(images)]), np.ravel(labels).astype(str)
        if len(stack) != len(text):
            raise DataError(f"Got {len(stack)} images but {len(text)} labels.")
        grey = stack if stack.ndim == 3 else np.stack([to_grey(image) for image in stack])
        return cls(grey, text, [f"images[{i}]" for i in range(len(stack))], list(stack))

    def resized(self, shape: tuple[int, int]) -> Self:
        """The same images at (rows, cols)."""
        if shape == self.shape:
            return self
        return replace(self, images=np.stack([resize(image, shape) for image in self.images]))

    def take(self, indices: Array) -> Self:
        """The images at these indices, or where this mask is true."""
        chosen = np.arange(len(self.images))[indices]
        if np.array_equal(chosen, np.arange(len(self.images))):
            return self
        return replace(
            self,
            images=self.images[chosen],
            labels=self.labels[chosen],
            names=[self.names[i] for i in chosen],
            originals=[self.originals[i] for i in chosen if self.originals],
            faces=[self.faces[i] for i in chosen if self.faces],
        )


def load_images(
    data: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    shape: tuple[int, int] | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Load a folder, a CSV list of paths and labels, or a ``.npz`` or ``.mat`` file.

    In a folder, a file's label is its top subfolder or else its own name, unless ``pattern`` says
    where it stands in the path, as in ``"{label}__*.png"``. Images are resized to ``shape``,
    (rows, cols): by default the commonest, within 256 pixels a side. An unreadable image raises
    `ImageError`, or with ``skip_bad`` is listed in ``skipped``.
    """
    path = Path(data)
    return read_images(path, list_images(path, pattern, shape), shape, skip_bad, progress)


def list_images(path: Path, pattern: str | None, shape: tuple[int, int] | None) -> Sequence[Entry]:
    """The first half of `load_images`. It reads no image file, so a caller can pick among them."""
    if path.is_dir():
        return _read_folder(path, pattern)
    if not path.is_file():
        raise DataError(f"{path}: no such folder or file")
    if path.suffix.lower() in LISTS:
        return read_list(path)
    if path.suffix.lower() not in (".npz", ".mat"):
        raise DataError(f"{path}: expected a folder, or a .csv, .npz or .mat file")
    keys, stacks, texts = zip(*read_archive(path, shape), strict=True)
    return [
        (f"{key}[{i}]", text[i], image)
        for key, stack, text in zip(keys, _eight_bits(stacks, path), texts, strict=True)
        for i, image in enumerate(stack)
    ]


def read_images(
    path: Path,
    entries: Sequence[Entry],
    shape: tuple[int, int] | None,
    skip_bad: bool,
    progress: Progress,
) -> Dataset:
    """The second half of `load_images`."""
    kept, skipped = [], []
    batches = ([entry[2] for entry in entries[part]] for part in blocks(len(entries), 1, BATCH))
    read = chain.from_iterable(parallel_map(_read_batch, batches, shared=shape))
    for grey, (name, label, source) in zip(
        progress(read, "Reading", len(entries)), entries, strict=True
    ):
        if not isinstance(grey, ImageError):
            kept.append((grey, unicodedata.normalize("NFC", label), name, source))
        elif skip_bad:
            skipped.append(str(grey))
        else:
            raise grey
    if not kept:
        cause = f" ({skipped[0]})" if skipped else ""
        raise DataError(f"{path}: found no readable images{cause}")
    images, labels, names, originals = zip(*kept, strict=True)
    shape = Counter(image.shape for image in images).most_common(1)[0][0]
    stack = np.stack([resize(image, shape) for image in images])
    return Dataset(stack, np.array(labels), names, originals, skipped, path)


def read_grey(source: Source, shape: tuple[int, int] | None) -> Array:
    """One image as a data set holds it: grey, and of ``shape`` or else of a modest size."""
    grey = to_grey(read_reduced(source, max(MAX_SIDE, *shape or (0,)))[0])
    return resize(grey, shape) if shape else shrink(grey, MAX_SIDE)


def _read_batch(shape: tuple[int, int] | None, sources: list[Source]) -> list[Array | ImageError]:
    read: list[Array | ImageError] = []
    for source in sources:
        try:
            read.append(read_grey(source, shape))
        except ImageError as error:
            read.append(error)
    return read


def _read_folder(folder: Path, pattern: str | None) -> list[tuple[str, str, Path]]:
    named = [pair for pair in named_files(folder) if not NOT_A_FACE.fullmatch(pair[1].name)]
    names = [file.relative_to(folder).as_posix() for _, file in named]
    if pattern is not None:
        return [(n, _label(n, pattern), file) for n, (_, file) in zip(names, named, strict=True)]
    # An archive often unpacks into one more folder, around those of the classes.
    has_one_label = len({label for label, _ in named}) == 1
    if has_one_label and all(name.count("/") > 1 for name in names):
        return _read_folder(folder / names[0].partition("/")[0], None)
    return [(name, *pair) for name, pair in zip(names, named, strict=True)]


def _label(name: str, pattern: str) -> str:
    if pattern.count("{label}") != 1:
        raise DataError(f"Expected a pattern with one {{label}}, as in '{{label}}_*': {pattern}")
    if not (fields := read_fields(name, pattern)):
        raise DataError(f"{name}: does not match the pattern {pattern}")
    return dict(fields)["label"]


def _eight_bits(stacks: Sequence[Array], origin: object = "images") -> list[Array]:
    """Put all the stacks on one scale: the usual one if they fill half of it, or else their own."""
    for stack in stacks:
        if stack.ndim not in (3, 4) or not stack.size or stack.dtype.kind not in "buif":
            raise DataError(
                f"{origin}: expected numbers in a stack (n, rows, cols), "
                f"got {stack.dtype} of shape {stack.shape}"
            )
    ends = np.array([(stack.min(), stack.max()) for stack in stacks], float)
    if not np.isfinite(ends).all():
        raise DataError(f"{origin}: expected finite pixels, got NaN or infinity")
    black, white = min(0, ends.min()), ends.max()
    if not black:
        white = next((top for top in (1, 255, 65535) if top / 2 < white <= top), white)
    converted = []
    for stack in stacks:
        # One tall picture converts in one call, and is grey or in colour as a whole.
        tall = stack.reshape(-1, *stack.shape[2:])
        if stack.dtype != np.uint8:
            tall = np.subtract(tall, black, dtype=np.float32) / (float(white - black) or 1)
        try:
            tall = read_image(tall)
        except ImageError as error:
            raise DataError(f"{origin}: {error}") from None
        converted.append(tall.reshape(*stack.shape[:2], *tall.shape[1:]))
    return converted
