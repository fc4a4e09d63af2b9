"""The pretrained view: dlib's ResNet (King 2017), aligned by its five landmarks."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from facefactor.errors import GalleryError
from facefactor.images.face import Face, to_grey
from facefactor.images.pose import Pose
from facefactor.linalg.arrays import Array
from facefactor.recognition.processes import process_map

LANDMARKS = "shape_predictor_5_face_landmarks.dat"
NETWORK = "dlib_face_recognition_resnet_model_v1.dat"
PUBLISHED = "https://github.com/davisking/dlib-models"
SIZE = 128

TINY = 28
DARK = 12
"""The network abstains on a face narrower than so many pixels, or darker than this mean grey."""
PROFILE = -0.5
"""Where dlib's detector scores a face below this, its landmarks are seldom right."""


@dataclass(frozen=True)
class DlibEmbedding:
    """A view from a face to 128 float32s, which are all zero where the network is out of its depth.

    ``models`` is the folder of weights, by default the one in FACEFACTOR_MODELS.
    """

    folder: Path
    key: str
    """Changes with the weights, so that templates from different weights never meet."""

    def __init__(self, models: str | os.PathLike[str] | None = None) -> None:
        if find_spec("dlib") is None or find_spec("loky") is None:
            raise GalleryError('the deep method needs the extra `deep`: pip install ".[deep]"')
        folder = models or os.environ.get("FACEFACTOR_MODELS")
        if not folder:
            raise _missing("no folder of weights is set", [LANDMARKS, NETWORK])
        object.__setattr__(self, "folder", Path(folder).absolute())
        object.__setattr__(self, "key", _key(self.folder))

    def __call__(self, face: Face) -> Array:
        vector: Array = self.batch([face])[0]
        return vector

    def batch(self, faces: Sequence[Face]) -> Array:
        """(n, 128), computed on every core."""
        return np.array(process_map(self._embed, faces), np.float32).reshape(-1, SIZE)

    def _embed(self, face: Face) -> Array:
        x, y, width, height = face.frame
        if width < TINY or face.pixels[y : y + height, x : x + width].mean() < DARK:
            return np.zeros(SIZE)
        landmarks, network = _load(self.folder, self.key)
        if (box := _box(face)) is None:
            return np.zeros(SIZE)
        rgb = np.dstack([face.pixels] * 3) if face.pixels.ndim == 2 else face.pixels.copy()
        return np.array(network.compute_face_descriptor(rgb, landmarks(rgb, box)))


def _box(face: Face) -> Any:
    """The box that dlib's own detector draws, since its landmarks go astray in any other."""
    import dlib

    x, y, width, height = face.frame
    cropped = (height, width) == face.pixels.shape[:2]
    # The detector needs 73 pixels, and a cropped face may be smaller or larger than its picture.
    scale, side = (110, 180) if cropped else (90, 140)
    frame = Pose(complex(x + width / 2, y + height / 2), max(width, height))
    boxes, _, _ = _detector().run(frame.cut(to_grey(face.pixels), scale, (side, side)), 0, PROFILE)
    if boxes:
        centre = boxes[0].dcenter()
        offset, size = complex(centre.x - side / 2, centre.y - side / 2), boxes[0].width()
        square = Pose(frame.at(offset / scale), frame.span * size / scale)
    elif cropped:
        return None
    else:  # we found this face ourselves, and dlib's boxes run a little lower and smaller
        square = Pose(frame.at(0.08j), 0.92 * frame.span)
    first, last = square.at(-0.5 - 0.5j), square.at(0.5 + 0.5j)
    return dlib.rectangle(*map(round, (first.real, first.imag, last.real, last.imag)))


@cache
def _detector() -> Any:
    import dlib

    return dlib.get_frontal_face_detector()


@cache
def _load(folder: Path, key: str) -> tuple[Any, Any]:
    """The two models. Threads can share them, because dlib holds the GIL."""
    import dlib

    if _key(folder) != key:  # as on a cluster's worker with a copy of its own
        raise GalleryError(f"{folder}: these are not the weights that the run began with")
    try:
        landmarks = dlib.shape_predictor(str(folder / LANDMARKS))
        return landmarks, dlib.face_recognition_model_v1(str(folder / NETWORK))
    except (RuntimeError, ValueError, MemoryError) as error:
        raise _missing(f"{folder}: the weights are damaged", [LANDMARKS, NETWORK]) from error


def _key(folder: Path) -> str:
    paths = folder / LANDMARKS, folder / NETWORK
    if missing := [path.name for path in paths if not path.is_file()]:
        raise _missing(f"{folder}: weights are missing", missing)
    sums = (_checksum(path, path.stat().st_size, path.stat().st_ctime_ns) for path in paths)
    return "dlib-" + "-".join(checksum[:16] for checksum in sums)


@cache
def _checksum(path: Path, size: int, changed: int) -> str:
    """SHA-256, taken once for as long as the file stays the same."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _missing(problem: str, names: list[str]) -> GalleryError:
    return GalleryError(
        f"{problem}; get {' and '.join(names)} from {PUBLISHED}, unpack the .bz2, "
        "and name the folder with --models or FACEFACTOR_MODELS"
    )
