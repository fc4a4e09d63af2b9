"""Identifying a cropped face with the default method, against OpenCV's LBPH."""

import cv2
import numpy as np
from harness import compare, show

from facefactor import Gallery
from facefactor.datasets import make_faces

PROBES = 40


def run():
    for count, goal in (40, None), (1000, 2), (5000, 2):
        images, _ = make_faces(count, 2)
        yield identifying(images[::2], images[1::2][:PROBES], goal)


def identifying(enrolled, probes, goal):
    """One probe a call, so that neither side gains from a batch or from a second core."""
    people = np.arange(len(enrolled))
    lbph = cv2.face.LBPHFaceRecognizer_create()
    lbph.train(list(enrolled), people)

    def right(*sides):
        ours, theirs = (np.mean(np.equal(side, people[:PROBES])) for side in sides)
        return f"rank-1 {ours:.0%} against {theirs:.0%}"

    with Gallery(cropped=True) as gallery:
        gallery.enroll_many(zip(map(str, people), enrolled, strict=True))
        gallery.prepare()
        return compare(
            f"{PROBES} synthetic faces, one at a time, among {len(enrolled):,} people",
            lambda: [int(gallery.identify(probe)[0].candidates[0].name) for probe in probes],
            {"OpenCV LBPH": lambda: [lbph.predict(probe)[0] for probe in probes]},
            right,
            goal=goal,
        )


if __name__ == "__main__":
    show(run())
