"""`identify` with the deep method on uncropped LFW photos, against the usual dlib loop.

Both sides use whichever build of dlib is installed. Needs FACEFACTOR_MODELS.
"""

import sys

import numpy as np
from harness import compare, data, show
from PIL import Image

from facefactor import Gallery
from facefactor.recognition.deep import LANDMARKS, NETWORK, DlibEmbedding

PEOPLE = 40


def usual_loop(folder):
    """A function from a photo to the vector of each face, by its distance from the middle."""
    import dlib

    detect = dlib.get_frontal_face_detector()
    mark = dlib.shape_predictor(str(folder / LANDMARKS))
    network = dlib.face_recognition_model_v1(str(folder / NETWORK))

    def describe(path):
        rgb = np.array(Image.open(path))
        return {
            off_centre(box.left(), box.top(), box.width(), box.height()): np.array(
                network.compute_face_descriptor(rgb, mark(rgb, box))
            )
            for box in detect(rgb, 1)
        }

    return describe


def off_centre(x, y, width, height):
    return abs(complex(x + width / 2 - 125, y + height / 2 - 125))


def run():
    folder = DlibEmbedding().folder
    describe = usual_loop(folder)
    people = sorted(data("lfw158").iterdir())[:PEOPLE]
    firsts = {person.name: min(person.iterdir()) for person in people}
    probes = [photo for person in people for photo in sorted(person.iterdir())[1:6]]
    known = np.array([faces[min(faces)] for faces in map(describe, firsts.values())])

    def theirs():
        for faces in map(describe, probes):
            distances = np.linalg.norm(known - faces[min(faces)], axis=1) if faces else None
            yield people[distances.argmin()].name if faces else None

    def ours():
        for answers in gallery.identify_many(probes):
            faces = {off_centre(*answer.box): answer for answer in answers if answer.box}
            yield faces[min(faces)].candidates[0].name if faces else None

    def rank1(names):
        return f"{np.mean([n == p.parent.name for n, p in zip(names, probes, strict=True)]):.1%}"

    build = "with" if sys.modules["dlib"].DLIB_USE_BLAS else "without"
    with Gallery(method="deep") as gallery:
        gallery.enroll_many(firsts.items())
        gallery.prepare()
        yield compare(
            f"`deep`, {len(probes)} uncropped LFW photos",
            lambda: list(ours()),
            {f"the usual loop; dlib {build} BLAS on both sides": lambda: list(theirs())},
            lambda one, other: f"rank-1 {rank1(one)} against {rank1(other)}",
        )


if __name__ == "__main__":
    show(run())
