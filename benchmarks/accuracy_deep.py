"""Measure the deep method's figures in docs/accuracy.md, through the public `Gallery`.

    python benchmarks/accuracy_deep.py [PART...] [--methods deep]

Needs FACEFACTOR_DATA and the weights. Each part takes a few minutes. A cell reads "all (held-out
half)", by whom the probes show. The peer is OpenCV's YuNet and SFace with OpenCV's threshold.
"""

import argparse
from dataclasses import dataclass
from functools import cache

import cv2
import deep_sets as sets
import numpy as np

from facefactor import Gallery
from facefactor.images.detection import Found, Whole, YuNet, find_faces
from facefactor.images.face import Face
from facefactor.images.reading import read_image
from facefactor.matching.deep import looks, matcher
from facefactor.networks.weights import find_weights

OPENCV_THRESHOLD = 0.363


@dataclass(frozen=True, eq=False)
class Shot:
    person: int
    photo: object
    cropped: bool


def shots(people, *, cropped):
    return [[Shot(p, photo, cropped) for photo in own] for p, own in enumerate(people)]


@cache
def found(shot):
    if isinstance(shot.photo, Found):
        return shot.photo
    searcher = YuNet(find_weights())
    return sets.central(find_faces(shot.photo, Whole(searcher) if shot.cropped else searcher))


def ours(enrolled, probes, *, claim=False):
    """For each probe, a row of its person, the first candidate or -1, and the stranger's chance."""
    rows = np.array([(shot.person, -1, 1.0) for shot in probes]).reshape(-1, 3)
    with Gallery(method="deep") as gallery:
        gallery.enroll_many([(str(one.person), found(one)) for one in enrolled if found(one)])
        people = gallery.list()
        for row, face in zip(rows, map(found, probes), strict=True):
            if face and people:
                name = people[0].name
                [answer] = [gallery.verify(name, face)] if claim else gallery.identify(face, top=1)
                row[1:] = int(answer.candidates[0].name), answer.stranger_chance
    return rows


@cache
def opencv_networks():
    weights = find_weights()
    detector = cv2.FaceDetectorYN.create(str(weights.detector), "", (250, 250), 0.5)
    return detector, cv2.FaceRecognizerSF.create(str(weights.recogniser), "")


@cache
def opencv_vector(shot):
    """A crop is scaled to 112 pixels and padded with black, and taken whole if no face shows."""
    detector, recogniser = opencv_networks()
    image = Face.whole(read_image(shot.photo)).aligned() if shot.cropped else read_image(shot.photo)
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_RGB2BGR)
    padded = cv2.copyMakeBorder(image, *[24 * shot.cropped] * 4, cv2.BORDER_CONSTANT)
    detector.setInputSize(padded.shape[1::-1])
    if (rows := detector.detect(padded)[1]) is not None:
        off_centre = np.linalg.norm(rows[:, :2] + rows[:, 2:4] / 2 - len(padded) / 2, axis=1)
        image = recogniser.alignCrop(padded, rows[off_centre.argmin()])
    vector = recogniser.feature(image)[0]
    return vector / np.linalg.norm(vector)


def opencv(enrolled, probes):
    """As `ours`, with a chance of 0 above the threshold and 1 below it."""
    known = np.array([opencv_vector(shot) for shot in enrolled])
    cosines = np.array([opencv_vector(shot) for shot in probes]).reshape(-1, 128) @ known.T
    best = [enrolled[k].person for k in cosines.argmax(axis=1)]
    refused = cosines.max(axis=1) < OPENCV_THRESHOLD
    return np.column_stack([[shot.person for shot in probes], best, refused])


def cell(rows, hits):
    return f"{100 * hits.mean():.2f} ({100 * hits[rows[:, 0] % 2 == 1].mean():.2f})"


def named(rows, rate=0.01):
    return cell(rows, (rows[:, 0] == rows[:, 1]) & (rows[:, 2] <= rate))


def accepted(rows, rate=0.01):
    return cell(rows, rows[:, 2] <= rate)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def rank_one(method, enrolled, probes=None, folds=1):
    """Fold k enrols photo k of everyone, and probes with the others."""
    rows = []
    for k in range(folds):
        others = [shot for own in probes or enrolled for shot in own[:k] + own[k + 1 :]]
        rows.append(method([own[k] for own in enrolled], others))
    return named(np.vstack(rows), rate=1)


def rank(methods):
    row("Rank-1 %", *methods)
    for name, people, folds in (
        ("ORL", shots(sets.orl(), cropped=True), 10),
        ("Yale B", shots(sets.yale(), cropped=True), 1),
        ("LFW-158", shots(sets.lfw158(), cropped=False), 1),
        ("UMIST", shots(sets.umist(), cropped=True), 1),
    ):
        row(name, *(rank_one(method, people, folds=folds) for method in methods.values()))


@cache
def hard_sets(photos=10):
    """By name: the photos to enrol from, those to probe with, and the number of folds."""

    def spoilt_probes(people, damage, cropped):
        return shots(people, cropped=cropped), shots(sets.spoilt(people, damage), cropped=cropped)

    def small(people):
        return shots(sets.spoilt(people, sets.shrunk), cropped=True), None

    lfw = [own[:photos] for own in sets.lfw158()]
    return {
        "ORL, a fifth covered": (*spoilt_probes(sets.orl(), sets.covered, True), photos),
        "UMIST at 32 px": (*small(sets.umist()), 1),
        "Yale B at 32 px": (*small(sets.yale(30 // photos)), 1),
        "LFW-158, 16 px probes": (*spoilt_probes(lfw, sets.tiny, False), 1),
        "LFW-158, masked probes": (*spoilt_probes(lfw, sets.masked, False), 1),
    }


def hard(methods):
    row("Rank-1 %", *methods)
    for name, protocol in hard_sets().items():
        row(name, *(rank_one(method, *protocol) for method in methods.values()))


def open_set(method, galleries):
    """The pooled rows of known people and of strangers, over (people, strangers' photos) pairs."""
    known, strangers = [], []
    for people, others in galleries:
        probes = [shot for own in people for shot in own[1:]]
        rows = method([own[0] for own in people], probes + others)
        known.append(rows[: len(probes)])
        strangers.append(rows[len(probes) :])
    return np.vstack(known), np.vstack(strangers)


def everyday(methods):
    """Small galleries are many, so each meets its own share of the strangers."""
    people = shots(sets.lfw_open(), cropped=False)
    strangers = [own[0] for own in people[1000:]]
    row("lfw-open", "People", "Named %", "Strangers %", "Named at 0.1%", "Strangers at 0.1%")
    for size, step in (1, 67), (10, 7), (100, 1), (1000, 1):
        starts = enumerate(range(0, max(1, 671 - size), size))
        galleries = [(people[at : at + size], strangers[k % step :: step]) for k, at in starts]
        for name, method in methods.items():
            known, unknown = open_set(method, galleries)
            strict = named(known, 0.001), accepted(unknown, 0.001)
            row(name, size, named(known), accepted(unknown), *strict)
    if "deep" not in methods:
        return
    claims = [ours([own[0] for own in people[k : k + 10]], strangers, claim=True) for k in (0, 10)]
    row("verify", 10, "–", accepted(np.vstack(claims)), "–", accepted(np.vstack(claims), 0.001))


def cropped(methods):
    row(
        "Set",
        "People",
        *(f"{name}: {what} %" for name in methods for what in ("named", "strangers")),
    )
    for name, photos, sizes in (
        ("ORL", sets.orl(), (1, 5, 20)),
        ("Yale B", sets.yale(5), (1, 5, 19)),
        ("UMIST", sets.umist(), (1, 5, 10)),
        ("make_faces", sets.synthetic(80, 5), (5, 10, 40)),
    ):
        people, rng = shots(photos, cropped=True), np.random.default_rng(0)
        for size in sizes:
            draws = ([people[p] for p in rng.permutation(len(people))] for _ in range(12))
            galleries = [(one[:size], [s for own in one[size:] for s in own]) for one in draws]
            results = (open_set(method, galleries) for method in methods.values())
            row(name, size, *(x for a, b in results for x in (named(a), accepted(b))))


def odd(methods):
    """Thirty people, and in turn each of ten photos of another kind, probed with its kind."""
    usual = [own[0] for own in shots(sets.lfw158(), cropped=False)[-30:]]
    others = sets.lfw_open()[-120:]
    kinds = {name: (sets.spoilt(others, damage), False) for name, damage in sets.DAMAGE.items()}
    kinds["other camera"] = [own[:1] for own in sets.yale()], True
    row("One odd photo", *(f"{name}: strangers %" for name in methods))
    for name, (photos, is_cropped) in kinds.items():
        kind = [own[0] for own in shots(photos, cropped=is_cropped)]
        galleries = [
            ([[shot] for shot in [*usual, one]], [shot for shot in kind if shot is not one])
            for one in kind[:10]
        ]
        row(name, *(accepted(open_set(method, galleries)[1]) for method in methods.values()))


def second_photos(_):
    """How often `enroll` refuses a second photo under a name as being of someone else."""
    people, umist = shots(sets.lfw_open()[:670], cropped=False), shots(sets.umist(), cropped=True)
    row("Second photo", "Refused %")
    for name, pairs in {
        "Someone else's": [(own[0], people[k - 2][1]) for k, own in enumerate(people)],
        "Their own": [(own[0], shot) for own in people for shot in own[1:]],
        "Their own in UMIST": [(own[0], shot) for own in umist for shot in own[3::3]],
    }.items():
        rows = []
        with Gallery(method="deep") as gallery:
            pairs = [pair for pair in pairs if all(map(found, pair))]
            firsts, seconds = (
                gallery.enroll_many((str(k), found(pair[side])) for k, pair in enumerate(pairs))
                for side in (0, 1)
            )
        for (first, _), one, other in zip(pairs, firsts, seconds, strict=True):
            rows += [(first.person, other.status == "error")] * (one.status != "error")
        row(name, cell(rows := np.array(rows), rows[:, 1]))


def main():
    parts = {part.__name__: part for part in (rank, hard, everyday, cropped, odd, second_photos)}
    methods = {"deep": ours, "OpenCV": opencv}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--methods", nargs="+", choices=list(methods), default=list(methods))
    options = parser.parse_args()
    sets.remember_embeddings()
    matcher.Looks = cache(looks.Looks)
    for name in options.parts:
        parts[name]({method: methods[method] for method in options.methods})
        print()


if __name__ == "__main__":
    main()
