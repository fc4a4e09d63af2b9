"""Measure every figure in docs/recogniser.md, through the public `Gallery`.

    python benchmarks/accuracy.py [rank strangers more ablation] [--methods multiview 2dfa ...]

The methods "deep" and "dlib" need the extra `deep` and FACEFACTOR_MODELS. A cell reads
"all (tuning half / other half)", by whom the probes show. The tuning half is every second person,
starting with the first.
"""

import argparse
import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from harness import data

from facefactor import Gallery, Registration
from facefactor.images.detection import Whole, find_faces
from facefactor.images.face import Face
from facefactor.images.reading import read_image
from facefactor.recognition import appearance, deep, fusion, identification, matching, shortlist
from facefactor.recognition.store import digest
from facefactor.matching.patches.views import VIEWS

OURS = "multiview", "2dfa", "deep"
PEERS = {
    "Eigenfaces": cv2.face.EigenFaceRecognizer_create,
    "LBPH": cv2.face.LBPHFaceRecognizer_create,
    "LBPH-2": partial(cv2.face.LBPHFaceRecognizer_create, 2, 8, 4, 4),
}


@dataclass(frozen=True, eq=False)
class Faces:
    """Each person's photos. Fold k enrols photo k of everyone, and probes with the others."""

    name: str
    photos: list
    folds: int = 1
    cropped: bool = True
    probes: list | None = None
    """Altered copies of the photos, to probe with."""

    def split(self, fold):
        enrolled = [(person, own[fold]) for person, own in enumerate(self.photos)]
        everyone = enumerate(self.probes or self.photos)
        return enrolled, [(p, x) for p, own in everyone for k, x in enumerate(own) if k != fold]


@cache
def data_sets():
    def people(name):
        return sorted((one for one in data(name).iterdir() if one.is_dir()), key=lambda p: f"{p}/")

    def lit(folder):
        files = sorted(file for file in folder.glob("*.pgm") if "Ambient" not in file.name)
        return sorted(files, key=lambda file: "A+000E+00" not in file.name)

    rng = np.random.default_rng(0)
    orl = [[data("orl") / f"s{p}" / f"{k}.pgm" for k in range(1, 11)] for p in range(1, 41)]
    covered, tilted = (
        [[alter(read_image(file), rng) for file in own] for own in orl] for alter in (cover, tilt)
    )
    sets = [
        Faces("ORL", orl, 10),
        Faces("Yale B", [lit(folder) for folder in people("yaleb")]),
        Faces("LFW-158", [sorted(one.glob("*.jpg")) for one in people("lfw158")], cropped=False),
        Faces("UMIST", [sorted(one.glob("*.png"), reverse=True) for one in people("umist")]),
        Faces("ORL, a fifth covered", orl, 10, probes=covered),
        Faces("ORL, tilted", orl, 10, probes=tilted),
    ]
    return {faces.name: faces for faces in sets}


def cover(image, rng):
    """Lay a square of black, of one grey or of noise anywhere on a fifth of the image."""
    side, image = round((image.size / 5) ** 0.5), image.copy()
    y, x = (rng.integers(length - side + 1) for length in image.shape)
    fills = 0, rng.integers(256), rng.integers(256, size=(side, side))
    image[y : y + side, x : x + side] = fills[rng.integers(3)]
    return image


def tilt(image, rng):
    """Turn by up to 20°, scale by up to 15% and shift by up to 6 pixels."""
    matrix = cv2.getRotationMatrix2D((46, 56), rng.uniform(-20, 20), rng.uniform(0.85, 1.15))
    matrix[:, 2] += rng.uniform(-6, 6, 2)
    return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def central(found):
    """Of the faces in an LFW photo, the labelled one."""

    def off_centre(one):
        x, y, width, height = one.box or (0, 0, 0, 0)
        return np.hypot(x + width / 2 - 125, y + height / 2 - 125)

    return min(found, key=off_centre, default=None)


def ask(method, cropped, enrolled, probes, background=()):
    """For each probe, a row of its person, the first candidate or -1, and the stranger chance."""
    with Gallery(cropped=cropped, method=method) as gallery:
        gallery.enroll_many([(str(person), photo) for person, photo in enrolled])
        if not gallery.list():
            return np.array([(person, -1, 1) for person, _ in probes])
        gallery.add_background(background)
        answers = map(central, gallery.identify_many([photo for _, photo in probes], top=1))
        return np.array(
            [
                (person, int(one.candidates[0].name), one.stranger_chance)
                if one.candidates
                else (person, -1, 1)
                for (person, _), one in zip(probes, answers, strict=True)
            ]
        )


def grey(photo, cropped):
    """What OpenCV's recognisers get: the crop, or the face that our detector finds."""
    found = central(remembered_faces(photo, cropped=cropped))
    face = found.face if found else Face.whole(read_image(photo))
    return face.grey((112, 92) if cropped else (100, 100))


def guesses(method, cropped, enrolled, probes):
    """Whom a method of ours or a peer puts first for each probe."""
    if method in OURS:
        return ask(method, cropped, enrolled, probes)[:, 1]
    people = np.array([person for person, _ in enrolled])
    if method == "dlib":
        known, asked = (np.array([described(x) for _, x in part]) for part in (enrolled, probes))
        return people[np.linalg.norm(asked[:, None] - known, axis=2).argmin(axis=1)]
    known, asked = (np.array([grey(x, cropped) for _, x in part]) for part in (enrolled, probes))
    if method == "registered 2dfa":
        registration = Registration().fit(known)
        known, asked = (
            registration.transform(x).clip(0, 255).astype(np.uint8).reshape(x.shape)
            for x in (known, asked)
        )
        return guesses("2dfa", True, list(zip(people, known, strict=True)), list(enumerate(asked)))
    peer = PEERS[method]()
    peer.train(list(known), people)
    return np.array([peer.predict(image)[0] for image in asked])


@cache
def dlib_models():
    import dlib

    folder = Path(os.environ["FACEFACTOR_MODELS"])
    landmarks = dlib.shape_predictor(str(folder / deep.LANDMARKS))
    network = dlib.face_recognition_model_v1(str(folder / deep.NETWORK))
    return dlib.get_frontal_face_detector(), landmarks, network


def remembered(function, key):
    """Slow steps give the same answer in every fold, so each photo goes through them once."""
    answers = {}

    def lookup(photo, **options):
        if (name := key(photo)) not in answers:
            answers[name] = function(photo, **options)
        return answers[name]

    return lookup


def usual_dlib(photo):
    """dlib's own loop over all faces, or the whole picture if none. Returns the central one's."""
    import dlib

    detector, landmarks, network = dlib_models()
    rgb = read_image(photo)
    rgb = np.dstack([rgb] * 3) if rgb.ndim == 2 else rgb.copy()
    whole = dlib.rectangle(0, 0, rgb.shape[1], rgb.shape[0])
    boxes = sorted(detector(rgb, 1), key=lambda box: dlib.length(box.center() - whole.center()))
    vectors = [
        network.compute_face_descriptor(rgb, landmarks(rgb, box)) for box in boxes or [whole]
    ]
    return np.array(vectors[0])


described = remembered(usual_dlib, lambda x: x if isinstance(x, Path) else x.tobytes())
detected = remembered(find_faces, Path)
embedded = remembered(
    lambda face, batch=deep.DlibEmbedding.batch: batch(deep.DlibEmbedding(), [face])[0], digest
)


def remembered_faces(photo, cropped):
    return find_faces(photo, Whole()) if cropped else detected(photo)


def share(people, hits):
    halves = [100 * hits[people % 2 == half].mean() for half in (0, 1)]
    return f"{100 * hits.mean():.1f} ({halves[0]:.1f} / {halves[1]:.1f})"


def rank_one(method, faces, folds=10, halves=True):
    people, hits = [], []
    for fold in range(min(folds, faces.folds)):
        enrolled, probes = faces.split(fold)
        people += [person for person, _ in probes]
        hits += list(guesses(method, faces.cropped, enrolled, probes) == people[-len(probes) :])
    return share(np.array(people), np.array(hits)) if halves else f"{100 * np.mean(hits):.1f}"


def open_set(method, faces, count, draws, photos=1, background=False, most=400):
    """Rows of person, enrolled?, named first?, chance: ``count`` people enrolled, in each draw.

    Each draw probes with up to ``most`` photos of them and as many of the others.
    """
    rng, rows = np.random.default_rng(count), []
    others = sorted(data("lfw-strangers").glob("*.jpg"))[:100] if background else []
    for draw in range(draws):
        chosen = rng.choice(len(faces.photos), count, replace=False)
        own = np.arange(draw, draw + photos) % faces.folds if faces.folds > 1 else range(photos)
        enrolled = [(person, faces.photos[person][k]) for person in chosen for k in own]
        rest = [
            (p, x) for p, xs in enumerate(faces.photos) for k, x in enumerate(xs) if k not in own
        ]
        known = np.isin([person for person, _ in rest], chosen)
        picked = [
            i for side in (known, ~known) for i in rng.permutation(np.flatnonzero(side))[:most]
        ]
        person, first, chance = ask(
            method, faces.cropped, enrolled, [rest[i] for i in picked], others
        ).T
        rows.append(np.c_[person, known[picked], first == person, chance])
    return np.vstack(rows)


def decisions(rows, rate=0.01):
    """The shares of strangers accepted, and of enrolled people's photos named correctly."""
    person, known, right, chance = rows.T
    known, accepted = known == 1, chance <= rate
    return share(person[~known], accepted[~known]), share(person[known], (accepted * right)[known])


def table(*header):
    print("\n| " + " | ".join(header) + " |\n|---" + "|--:" * (len(header) - 1) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rank(methods):
    table("Rank-1 %", *data_sets())
    for method in methods:
        ours = method in ("multiview", "deep")
        row(method, *(rank_one(method, faces, halves=ours) for faces in data_sets().values()))


def strangers(methods):
    for method in (method for method in methods if method in OURS):
        table(method, "Enrolled", "Strangers accepted %", "Named correctly %")
        for faces in list(data_sets().values())[:4]:
            half = len(faces.photos) // 2
            for count, draws, most in (
                (1, 40, 50),
                (5, 20, 80),
                (half, 10, 200 if faces.cropped else 800),
            ):
                row(faces.name, count, *decisions(open_set(method, faces, count, draws, most=most)))


def more(_):
    """Several photos of each person, and background photos."""
    table(
        "multiview",
        "Enrolled",
        "Photos each",
        "Rank-1 %",
        "Strangers accepted %",
        "Named correctly %",
    )
    for name, count, photos, background in [
        *[("ORL", 20, photos, False) for photos in (1, 3, 5)],
        ("ORL", 1, 5, False),
        *[("LFW-158", 79, photos, False) for photos in (1, 3, 5)],
        *[("LFW-158", count, 1, background) for count in (1, 5) for background in (False, True)],
    ]:
        draws, most = (3, 300) if count > 5 else (15, 60)
        rows = open_set("multiview", data_sets()[name], count, draws, photos, background, most)
        first = f"{100 * rows[rows[:, 1] == 1, 2].mean():.1f}"
        accepted, named = (cell.split()[0] for cell in decisions(rows))
        row(name + ", 100 background photos" * background, count, photos, first, accepted, named)


def ablation(_):
    """On two of ORL's folds and a third of Yale B's lightings."""

    def voting(*names):
        silent = {"vote": 0, "outright": 0}
        alone = {"vote": 1, "outright": 0} if len(names) == 1 else {}
        views = [replace(view, **alone if view.name in names else silent) for view in VIEWS]
        return patch.object(fusion, "VIEWS", views)

    def matched(**changes):
        views, similarities = {v: replace(v, **changes) for v in VIEWS}, matching.similarities
        return patch.object(
            matching, "similarities", lambda v, *rest: similarities(views[v], *rest)
        )

    variants = {
        "Everything": ExitStack(),
        "No shortlist: everyone is compared": patch.object(shortlist, "LENGTH", 1000),
        "The 2DFA shortlist's first choice": patch.object(shortlist, "LENGTH", 1),
        "No registration": patch.object(appearance, "AGREEMENT", np.inf),
        "Patches may not move": matched(reach=(0, 0)),
        "No mirror image": matched(either_side=False),
        "No discount for ordinary features": patch.object(fusion, "PLAINNESS", 0),
        "Mean similarity instead of votes": patch.object(fusion, "scores", fusion.likeness),
        **{f"{view.name.title()} alone": voting(view.name) for view in VIEWS},
    }
    sets = dict(data_sets())
    del sets["ORL, a fifth covered"]
    sets["Yale B"] = Faces("Yale B", [own[::3] for own in sets["Yale B"].photos])
    table("Rank-1 %", *sets)
    for name, change in variants.items():
        with change:
            row(name, *(rank_one("multiview", faces, 2, halves=False) for faces in sets.values()))
    for method in "2dfa", "registered 2dfa":
        row(method, *(rank_one(method, faces, 2, halves=False) for faces in sets.values()))


def main():
    parts = {part.__name__: part for part in (rank, strangers, more, ablation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--methods", nargs="+", default=[*OURS, *PEERS, "dlib"])
    arguments = parser.parse_args()
    identification.find_faces = remembered_faces
    deep.DlibEmbedding.batch = lambda _, faces: np.array(list(map(embedded, faces)))
    for part in arguments.parts:
        parts[part](arguments.methods)


if __name__ == "__main__":
    main()
