"""Find the faces in a photo, and cut each one out upright."""

import threading
from dataclasses import dataclass

import cv2

from facefactor.errors import NoFaceError
from facefactor.images.face import MAX_SIDE, Face, resize, to_grey
from facefactor.images.reading import Source, describe, read_reduced

_local = threading.local()


@dataclass(frozen=True)
class Found:
    box: tuple[int, int, int, int]
    """x, y, width and height in the upright, full-size photo."""
    face: Face


def find_faces(source: Source, *, cropped: bool = False) -> list[Found]:
    """Every face, largest first. With ``cropped``, the whole picture is the face."""
    return _search(source, cropped)[0]


def main_face(source: Source, *, cropped: bool = False) -> Found:
    """The clearly dominant face. Raises `NoFaceError` if there is none."""
    found, (rows, cols) = _search(source, cropped)
    if not found:
        raise NoFaceError(f"{describe(source)}: no face found; if it is all face, use --cropped")
    return min(
        found,
        key=lambda f: (
            abs(f.box[0] + f.box[2] / 2 - cols / 2) + abs(f.box[1] + f.box[3] / 2 - rows / 2)
        ),
    )


def _search(source: Source, cropped: bool) -> tuple[list[Found], tuple[int, int]]:
    pixels, (rows, cols) = read_reduced(source, 1000)
    if cropped:
        return [Found((0, 0, cols, rows), Face.whole(pixels))], (rows, cols)
    if not hasattr(_local, "cascade"):
        _local.cascade = cv2.CascadeClassifier(
            cv2.data.haarcascades + "haarcascade_frontalface_default.xml"
        )  # type: ignore
    found = []
    scale = cols / pixels.shape[1]
    for x, y, w, h in _local.cascade.detectMultiScale(to_grey(pixels), 1.1, 5):
        side = min(int(w), MAX_SIDE // 2)
        crop = cv2.getRectSubPix(pixels, (2 * w, 2 * w), (float(x + w / 2), float(y + h / 2)))
        face = Face(resize(crop, (2 * side, 2 * side)), (side // 2, side // 2, side, side))
        found.append(
            Found((round(x * scale), round(y * scale), round(w * scale), round(h * scale)), face)
        )
    return sorted(found, key=lambda f: -f.box[2]), (rows, cols)
