"""The face that a labelled photo is of."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from facefactor.images.detection import Box, Detector, Found, Photo, cut_out, detect
from facefactor.images.detection.base import centre_of
from facefactor.images.reading import Source, read_reduced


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
