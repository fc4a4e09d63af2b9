"""How many faces are found, and how many are imagined: the table in docs/photos.md."""

import cv2
import numpy as np
from harness import data
from PIL import Image

from facefactor.images.detection import find_faces
from facefactor.images.face import to_grey
from facefactor.images.reading import read_image

HAAR = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
DETECTORS = {
    "facefactor": lambda photo: [found.box for found in find_faces(photo)],
    "OpenCV's default cascade": lambda photo: HAAR.detectMultiScale(
        to_grey(photo), 1.1, 5, minSize=(40, 40)
    ),
}


def tilted(photo, i):
    return np.asarray(Image.fromarray(photo).rotate(20 * (-1) ** i, Image.Resampling.BILINEAR))


def in_a_frame(photo, i):
    """Half size, in the corner of a wider picture, where no portrait's subject would be."""
    small = cv2.resize(to_grey(photo), (125, 125), interpolation=cv2.INTER_AREA)
    return np.pad(small, ((0, 115), (0, 195)), constant_values=200)


CHANGES = {
    "as they are": (lambda photo, i: photo, 125),
    "tilted by a further 20°": (tilted, 125),
    "at an eighth of the brightness": (lambda photo, i: photo // 8, 125),
    "55 pixels wide, off centre": (in_a_frame, 62),
    "55 pixels wide, off centre, tilted": (lambda photo, i: in_a_frame(tilted(photo, i), i), 62),
    "55 pixels wide, off centre, dim before a bright wall": (
        lambda photo, i: in_a_frame(photo // 5, i),
        62,
    ),
}


def at(middle, boxes):
    return any(
        abs(complex(x + w / 2 - middle, y + h / 2 - middle)) < 0.3 * middle < 0.55 * w
        for x, y, w, h in boxes
    )


def row(title, photos, judge):
    shares = (np.mean([judge(find(photo)) for photo in photos]) for find in DETECTORS.values())
    print(f"| {title} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    print(f"| | {' | '.join(DETECTORS)} |\n|---|--:|--:|")
    faces = [read_image(path) for path in sorted(data("lfw-strangers").rglob("*.jpg"))]
    for title, (change, middle) in CHANGES.items():
        changed = [change(photo, i) for i, photo in enumerate(faces)]
        row(f"Faces found, {title}", changed, lambda boxes, middle=middle: at(middle, boxes))
    objects = [read_image(path) for path in sorted(data("coil20").glob("*.png"))]
    row("Pictures of objects with a false face", objects, lambda boxes: len(boxes) > 0)
