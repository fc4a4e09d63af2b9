"""Images and labels in NumPy's and MATLAB's files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import isqrt, prod
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from facefactor.errors import DataError
from facefactor.linalg.arrays import Array

IMAGES = ("images", "x", "fea", "faces", "data")
LABELS = ("labels", "y", "gnd", "target", "label")
PARTS = "{}", "train_{}", "{}_train", "val_{}", "{}_val", "test_{}", "{}_test"
MAX_BYTES = 10**9
"""The most that an archive's images and labels may unpack to."""
MAX_IMAGES = 10**6
MATLAB_BYTES = {"logical": 1, "uint8": 1, "int8": 1, "uint16": 2, "int16": 2, "single": 4}


def read_archive(
    path: Path, shape: tuple[int, int] | None
) -> Iterator[tuple[str, Array, list[str]]]:
    """Yield the name, images and labels of each part, such as ``train_images`` or ``x_test``.

    Flattened images are taken to be square, unless ``shape`` fits them.
    """
    matlab = path.suffix.lower() == ".mat"
    with _blaming(path):
        sizes = _sizes(path, matlab)
        keys = {key.lower(): key for key in sizes}

        def first(part: str, words: Sequence[str]) -> str | None:
            return next((keys[key] for key in map(part.format, words) if key in keys), None)

        parts = {images: first(part, LABELS) for part in PARTS if (images := first(part, IMAGES))}
        if not parts:
            raise DataError(
                f"expected images in one of {', '.join(IMAGES)} and labels in one of "
                f"{', '.join(LABELS)}; found {', '.join(sizes) or 'none'}"
            )
        wanted = [*parts, *filter(None, parts.values())]
        if (size := sum(sizes[key] for key in wanted)) > MAX_BYTES:
            raise DataError(
                f"unpacks to {size / 1e6:,.0f} MB, over the limit of {MAX_BYTES // 10**6:,} MB for "
                "an archive; save fewer images, or save them as 8-bit numbers or as files"
            )
        arrays = _load(path, matlab, wanted)
        for images, labels in parts.items():
            text = _text(arrays[labels] if labels else _numbers(arrays[images], matlab))
            yield images, _stack(arrays[images], len(text), shape, matlab), text


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except NotImplementedError:
        raise DataError(f"{path}: MATLAB's -v7.3 files are not read; save it with -v7") from None
    except Exception as error:  # On damaged data, both readers raise many types.
        raise DataError(f"{path}: cannot be read ({error})") from error


def _sizes(path: Path, matlab: bool) -> dict[str, int]:
    """The bytes that each array unpacks to, by the headers alone."""
    if matlab:
        from scipy.io import whosmat

        return {key: prod(shape) * MATLAB_BYTES.get(kind, 8) for key, shape, kind in whosmat(path)}
    with ZipFile(path) as archive:
        return {part.filename.removesuffix(".npy"): part.file_size for part in archive.infolist()}


def _load(path: Path, matlab: bool, keys: list[str]) -> dict[str, Array]:
    if matlab:
        from scipy.io import loadmat

        loaded = loadmat(path, squeeze_me=True, variable_names=keys).items()
        return {key: item.toarray() if hasattr(item, "toarray") else item for key, item in loaded}
    with np.load(path, allow_pickle=False) as archive:
        return {key: archive[key] for key in keys}


def _numbers(images: Array, matlab: bool) -> Array:
    """Without labels each image is its own class, which is enough for retrieval."""
    if matlab or np.ndim(images) < 2:
        raise DataError(f"expected labels in one of {', '.join(LABELS)}")
    return np.arange(min(len(images), MAX_IMAGES + 1))


def _text(labels: Array) -> list[str]:
    if np.squeeze(labels).ndim > 1:
        raise DataError(f"expected one label for each image, got shape {labels.shape}")
    if np.size(labels) > MAX_IMAGES:
        raise DataError(f"holds more than the limit of {MAX_IMAGES:,} images")
    values = np.ravel(labels)
    text = np.char.decode(values) if values.dtype.kind == "S" else values.astype(str)
    return [
        label.removesuffix(".0") if values.dtype.kind == "f" else label.strip() for label in text
    ]


def _stack(images: Array, count: int, shape: tuple[int, int] | None, matlab: bool) -> Array:
    """MATLAB counts images on the last axis as often as on the first, and flattens by column."""
    if np.ndim(images) < 2 or count not in (images.shape[0], images.shape[-1]):
        raise DataError(f"{count} labels do not fit images of shape {np.shape(images)}")
    if matlab and images.ndim > 2 and len(images) == images.shape[-1]:
        raise DataError(f"in shape {images.shape}, either end could count the {count} images")
    if len(images) != count:
        images = np.moveaxis(images, -1, 0)
    if images.ndim > 2:
        return images
    pixels = images.shape[1]
    if shape is None or prod(shape) != pixels:
        shape = isqrt(pixels), isqrt(pixels)
    if prod(shape) != pixels:
        raise DataError(f"images of {pixels} pixels are not square; give their shape (--shape)")
    return images.reshape(count, *shape, order="F" if matlab else "C")
