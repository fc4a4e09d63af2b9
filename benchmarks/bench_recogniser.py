"""Enrolling and identifying, from Python and from the command line, against OpenCV's."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from harness import FRESH, PROGRAM, compare, compare_commands, data, output, show

from facefactor import Gallery
from facefactor.datasets import make_faces

PROBES = 40
PEER = "OpenCV LBPH"

# What someone would write without facefactor.
READ = """
import json, sys, pathlib, cv2, numpy as np
files = sorted(pathlib.Path(sys.argv[2]).iterdir())
faces = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files]
model = cv2.face.LBPHFaceRecognizer_create()
"""
DETECT = """
cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
found = [(grey, cascade.detectMultiScale(grey, 1.1, 5, minSize=(40, 40))) for grey in faces]
found = [(grey, max(boxes, key=lambda box: box[2])) for grey, boxes in found if len(boxes)]
faces = [cv2.resize(grey[y : y + h, x : x + w], (100, 100)) for grey, (x, y, w, h) in found]
"""
ENROL = """
model.train(faces, np.arange(len(faces)))
model.write(sys.argv[1] + ".yml")
print("Enrolled", len(faces))
"""
IDENTIFY = """
model.read(sys.argv[1] + ".yml")
for face in faces:
    print(json.dumps({"candidates": [{"name": model.predict(face)[0]}]}))
"""


def run():
    for method, count in ("2dfa", 40), ("multiview", 40), ("multiview", 1000):
        images = make_faces(count, 2)[0]
        yield from in_python(method, images[::2], images[1::2][:PROBES])
        if count <= 1000:
            yield from as_commands(method, images[::2], images[1::2][:PROBES])
    yield always_naming()
    folder = data("lfw-strangers")
    with TemporaryDirectory() as temporary:
        # A photo of two people is refused, and that would count as a failed command.
        with Gallery(method="multiview") as gallery:
            kept = [Path(one.path) for one in gallery.enroll_many(folder) if one.status == "added"]
        for photo in kept:
            Path(temporary, photo.name).symlink_to(photo.resolve())
        yield compare_commands(
            f"`facefactor enroll`, `multiview`, {len(kept)} uncropped LFW photos",
            ("enroll", FRESH, temporary, "--method", "multiview"),
            {"OpenCV Haar and LBPH": (READ + DETECT + ENROL, FRESH, temporary)},
            enrolled_counts,
        )


def in_python(method, known, probes):
    people = np.arange(len(known))

    def enrol():
        gallery = Gallery(cropped=True, method=method)
        gallery.enroll_many(zip(map(str, people), known, strict=True))
        gallery.prepare()
        return gallery

    def train():
        lbph = cv2.face.LBPHFaceRecognizer_create()
        lbph.train(list(known), people)
        return lbph

    who = f"`{method}`, {len(known):,} people"
    yield compare(f"`enroll_many` and `prepare`, {who}", enrol, {PEER: train}, lambda *_: "")
    gallery, lbph = enrol(), train()
    # One probe a call, so that neither side gains from a batch or from a second core.
    yield compare(
        f"`identify`, {who}, {len(probes)} probes one by one",
        lambda: [int(gallery.identify(probe)[0].candidates[0].name) for probe in probes],
        {PEER: lambda: [lbph.predict(probe)[0] for probe in probes]},
        rank_1,
    )
    if method == "multiview" and len(known) == PROBES:
        # A face that is not named by the quick stage takes longer.
        strangers = make_faces(PROBES, 1, seed=1)[0]
        yield compare(
            f"`identify`, {who}, {PROBES} strangers one by one",
            lambda: sum(bool(gallery.identify(probe)[0]) for probe in strangers),
            {PEER: lambda: [lbph.predict(probe) for probe in strangers]},
            lambda accepted, _: f"{accepted} accepted; LBPH names them all",
        )


def always_naming():
    """The paper's own rule against Eigenfaces. Both give every probe the nearest person's name."""
    images = make_faces(PROBES, 2)[0]
    known, probes, people = images[::2], images[1::2], np.arange(PROBES)
    gallery = Gallery(cropped=True, method="2dfa")
    gallery.enroll_many(zip(map(str, people), known, strict=True))
    eigenfaces = cv2.face.EigenFaceRecognizer_create()
    eigenfaces.train(list(known), people)
    return compare(
        f"`identify`, `2dfa` always naming, {PROBES} people, {PROBES} probes one by one",
        lambda: [int(gallery.identify(x, top=1, false_accept_rate=1)[0].name) for x in probes],
        {"OpenCV Eigenfaces": lambda: [eigenfaces.predict(probe)[0] for probe in probes]},
        rank_1,
    )


def as_commands(method, known, probes):
    def first_names(lines):
        return [int(json.loads(line)["candidates"][0]["name"]) for line in lines.splitlines()]

    with TemporaryDirectory() as temporary:
        gallery, people, photos = (Path(temporary, name) for name in ("db", "people", "photos"))
        for folder, images in (people, known), (photos, probes):
            folder.mkdir()
            for number, image in enumerate(images):
                cv2.imwrite(str(folder / f"{number:04}.png"), image)
        who, options = f"`{method}`, {len(known):,} people", ("--cropped", "--method", method)
        yield compare_commands(
            f"`facefactor enroll`, {who}",
            ("enroll", FRESH, people, *options),
            {PEER: (READ + ENROL, FRESH, people)},
            enrolled_counts,
        )
        output(PROGRAM, "enroll", gallery, people, *options)
        output(sys.executable, "-c", READ + ENROL, gallery, people)
        yield compare_commands(
            f"`facefactor identify`, {who}, {len(probes)} probes",
            ("identify", gallery, photos, "--json"),
            {PEER: (READ + IDENTIFY, gallery, photos)},
            lambda *sides: rank_1(*map(first_names, sides)),
        )


def rank_1(*sides):
    return "rank-1 {:.0%}, theirs {:.0%}".format(*(np.mean(s == np.arange(PROBES)) for s in sides))


def enrolled_counts(*sides):
    return "{} enrolled, theirs {}".format(*(side.split()[1] for side in sides))


if __name__ == "__main__":
    show(run())
