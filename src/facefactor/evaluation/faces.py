"""Find the labelled face of each photo once, so that every method gets the same crops."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeVar, cast

import numpy as np

from facefactor.datasets.dataset import Dataset, read_grey
from facefactor.datasets.pairs import Pairs
from facefactor.errors import DataError, WeightsError
from facefactor.images.detection import (
    Box,
    Detection,
    Detector,
    Found,
    Haar,
    Photo,
    YuNet,
    cut_out,
    detect,
)
from facefactor.images.detection.base import centre_of
from facefactor.images.reading import read_reduced
from facefactor.images.sources import Source
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map
from facefactor.networks.weights import find_weights
from facefactor.progress import Progress, silent
from facefactor.text import printable

Photos = TypeVar("Photos", bound=Dataset | Pairs)

SHAPE = 112, 92
"""The rows and columns of the 2DFA paper's faces."""


def detect_faces(
    data: Photos,
    *,
    shape: tuple[int, int] | None = None,
    models: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Photos:
    """The same data set or pairs, with each image replaced by the aligned face nearest its centre.

    The crops have ``shape``, by default 112 × 92. A `GalleryMethod` gets the same faces, at their
    own size and colour. They are found by YuNet if its weights can be had, from the folder
    ``models`` or as for `Gallery`, and otherwise by Haar cascades.

    A photo with no face stays whole. `evaluate` counts it as a miss, and fits nothing on it.
    """
    photos, size = data.data if isinstance(data, Pairs) else data, shape or SHAPE

    def one(detector: Detector, source: Source) -> tuple[Detection | None, Array]:
        photo = Photo(source)
        if not (detections := detect(photo, detector)):
            return None, read_grey(source, size)
        central = central_face(detections, photo)
        return central, cut_face(source, central).face.grey(size)

    detector = _detector(models)
    done = parallel_map(one, photos.originals, shared=detector)
    found, crops = zip(*progress(done, "Finding faces", len(photos.originals)), strict=True)
    faces = replace(photos, images=np.stack(crops), faces=found, detector=type(detector).__name__)
    return cast(Photos, replace(data, data=faces) if isinstance(data, Pairs) else faces)


def training_faces(train: Dataset, shape: tuple[int, int]) -> Dataset:
    """A training set at the data's shape, less any photos in which no face was found."""
    if not train.usable.any():
        raise DataError("Found no face in any photo of the training set.")
    return train.take(train.usable).resized(shape)


def cut_face(source: Source, detection: Detection) -> Found:
    """A colour crop is too large to keep for every photo, so it is cut again when it is needed."""
    return cut_out(Photo(source), [detection])[0]


def _detector(models: str | os.PathLike[str] | None) -> Detector:
    try:
        return YuNet(find_weights(models))
    except WeightsError as error:
        if models:
            raise
        message = "Finding faces with Haar cascades, which miss more than YuNet does: %s"
        logging.getLogger("facefactor").warning(message, printable(error))
        return Haar()


class Boxed(Protocol):
    @property
    def box(self) -> Box | None: ...


Located = TypeVar("Located", bound=Boxed)


def central_face(faces: Sequence[Located], photo: Source | Photo) -> Located:
    """Of a photo's detections or answers, the one nearest its centre, which is whom LFW labels."""
    if len(faces) == 1:
        return faces[0]
    rows, cols = photo.shape if isinstance(photo, Photo) else read_reduced(photo, 1)[1]
    centre = complex(cols, rows) / 2
    return min(faces, key=lambda face: abs(centre_of(face.box or (0, 0, 0, 0)) - centre))


def labelled_face(detector: Detector, source: Source) -> Found | None:
    """The central face cut out, or None if the photo has no face."""
    photo = Photo(source)
    detections = detect(photo, detector)
    return cut_out(photo, [central_face(detections, photo)])[0] if detections else None
