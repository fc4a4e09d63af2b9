"""Images and labels in NumPy's and MATLAB's files."""

from collections.abc import Iterator
from math import isqrt, prod
from pathlib import Path

import numpy as np

from facefactor.errors import DataError
from facefactor.linalg.arrays import Array

IMAGES = ("images", "x", "fea", "faces", "data")
LABELS = ("labels", "y", "gnd", "target", "label")


def read_archive(
    path: Path, shape: tuple[int, int] | None
) -> Iterator[tuple[str, Array, list[str]]]:
    """Yield the name, images and labels of each part, such as ``train_images`` or ``x_test``.

    Flattened images are taken to be square, unless ``shape`` fits them.
    """
    matlab = path.suffix.lower() == ".mat"
    arrays = _load(path, matlab)
    keys = {key.lower(): key for key in arrays}
    found = False
    for form in "{}", "train_{}", "{}_train", "val_{}", "{}_val", "test_{}", "{}_test":
        images, labels = (
            next((keys[key] for key in map(form.format, words) if key in keys), None)
            for words in (IMAGES, LABELS)
        )
        if images:
            found = True
            try:
                text = _text(arrays[labels] if labels else _numbers(arrays[images], matlab))
                yield images, _stack(arrays[images], len(text), shape, matlab), text
            except (DataError, UnicodeDecodeError) as error:
                raise DataError(f"{path}: {error}") from None
    if not found:
        raise DataError(
            f"{path}: expected images in one of {', '.join(IMAGES)} and labels in one of "
            f"{', '.join(LABELS)}; found {', '.join(k for k in arrays if k[:2] != '__') or 'none'}"
        )


def _load(path: Path, matlab: bool) -> dict[str, Array]:
    try:
        if matlab:
            from scipy.io import loadmat

            loaded = loadmat(path, squeeze_me=True).items()
            return {
                key: value.toarray() if hasattr(value, "toarray") else value
                for key, value in loaded
            }
        with path.open("rb") as file:
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except NotImplementedError:
        raise DataError(f"{path}: MATLAB's -v7.3 files are not read; save it with -v7") from None
    except Exception as error:  # on damaged data, both readers raise many types
        raise DataError(f"{path}: cannot be read ({error})") from error


def _numbers(images: Array, matlab: bool) -> Array:
    """Without labels each image is its own class, which is enough for retrieval."""
    if matlab or np.ndim(images) < 2:
        raise DataError(f"expected labels in one of {', '.join(LABELS)}")
    return np.arange(len(images))


def _text(labels: Array) -> list[str]:
    if np.squeeze(labels).ndim > 1:
        raise DataError(f"expected one label for each image, got shape {labels.shape}")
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
