"""Measure every figure in docs/recogniser.md, through the public `Gallery`.

    python benchmarks/accuracy.py [rank strangers seen unseen names more] [--methods METHOD ...]

A cell reads "everyone (held-out half)", by whom the probes show. See face_sets.py for the halves.
"""

import argparse
from collections import defaultdict
from functools import partial

import cv2
import numpy as np
from damage import SEEN, UNSEEN
from face_sets import REAL, lfw_strangers, load, odd_kinds, other_cameras

from facefactor import Gallery
from facefactor.images.detection import Found

OURS = "multiview", "2dfa"
PEERS = {
    "Eigenfaces": cv2.face.EigenFaceRecognizer_create,
    "LBPH": cv2.face.LBPHFaceRecognizer_create,
    "LBPH-2": partial(cv2.face.LBPHFaceRecognizer_create, 2, 8, 4, 4),
}
RATE = 0.01


def found(face):
    return Found(face.frame, face)


def enrol(gallery, enrolled):
    return gallery.enroll_many([(str(person), found(face)) for person, face in enrolled])


def ask(method, enrolled, probes, background=(), rate=RATE):
    """For each probe, a row of its person, the first candidate or -1, and the stranger's chance."""
    rows = np.array([(person, -1, 1.0) for person, _ in probes])
    with Gallery(method=method) as gallery:
        enrol(gallery, enrolled)
        gallery.add_background(list(map(found, background)))
        for row, (_, face) in zip(rows, probes, strict=True):
            if face:
                [answer] = gallery.identify(found(face), top=1, false_accept_rate=rate)
                row[1:] = int(answer.candidates[0].name), answer.stranger_chance
    return rows


def guesses(method, enrolled, probes):
    """Whom a method of ours or a peer puts first for each probe."""
    if method in OURS:
        return ask(method, enrolled, probes, rate=1)[:, 1]
    _, first = enrolled[0]
    shape = min(first.pixels.shape[:2], (112, 92)) if first.frame[0] == 0 else (100, 100)
    peer = PEERS[method]()
    peer.train(
        [face.grey(shape).copy() for _, face in enrolled], np.array([p for p, _ in enrolled])
    )
    return [peer.predict(face.grey(shape).copy())[0] if face else -1 for _, face in probes]


def share(people, hits):
    return f"{100 * np.mean(hits):.1f} ({100 * np.mean(hits[people % 2 == 1]):.1f})"


def rank_one(method, faces):
    people, firsts = [], []
    for fold in range(faces.folds):
        enrolled, probes = faces.split(fold)
        people += [person for person, _ in probes]
        firsts += list(guesses(method, enrolled, probes))
    return share(np.array(people), np.equal(people, firsts))


def open_set(method, faces, count, draws, most, photos=1, background=()):
    """The shares of strangers accepted and of known people named, with ``count`` people enrolled.

    Each draw probes with up to ``most`` photos of them and as many of the others.
    """
    rng, rows = np.random.default_rng(count), []
    usable = [person for person, own in enumerate(faces.photos) if own[0]]
    for draw in range(draws):
        chosen = rng.choice(usable, count, replace=False)
        own = np.arange(draw, draw + photos) % faces.folds if faces.folds > 1 else range(photos)
        everything = [(p, k, x) for p, xs in enumerate(faces.photos) for k, x in enumerate(xs)]
        enrolled = [(p, x) for p, k, x in everything if p in chosen and k in own and x]
        rest = [(p, x) for p, k, x in everything if k not in own]
        known = np.isin([person for person, _ in rest], chosen)
        picked = [
            i for side in (known, ~known) for i in rng.permutation(np.flatnonzero(side))[:most]
        ]
        answers = ask(method, enrolled, [rest[i] for i in picked], background)
        rows.append(np.c_[answers, known[picked]])
    person, first, chance, known = np.vstack(rows).T
    known, accepted = known == 1, chance <= RATE
    named = accepted & (first == person)
    return share(person[~known], accepted[~known]), share(person[known], named[known])


def table(*header):
    print("\n| " + " | ".join(header) + " |\n|---" + "|--:" * (len(header) - 1) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rank(methods):
    sets = *REAL, "ORL, a fifth covered", "ORL, tilted", "32 px"
    table("Rank-1 %", *sets)
    for method in methods:
        row(method, *(rank_one(method, load(name)) for name in sets))


def strangers(methods):
    for method in (method for method in methods if method in OURS):
        table(method, "Enrolled", "Strangers accepted %", "Known people named %")
        for name in *REAL, "make_faces":
            faces = load(name)
            half = len(faces.photos) // 2
            for count, draws, most in (1, 30, 20), (5, 16, 50), (half, 10, 150):
                row(name, count, *open_set(method, faces, count, draws, most))


def seen(methods):
    odd(methods, lambda *some: [*odd_kinds(*some, SEEN), *other_cameras(*some[:2])])


def unseen(methods):
    odd(methods, partial(odd_kinds, kinds=UNSEEN))


def odd(methods, kinds):
    """One enrolled photo differs from the rest, and so do the strangers. All are held out."""
    for method in (method for method in methods if method in OURS):
        rng, accepted = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
        for name in REAL:
            photos = load(name).photos
            people = range(1, min(len(photos), 40), 2)
            usual = [(p, own[0]) for p, own in enumerate(photos) if p not in people and own[0]]
            for kind, faces in kinds(name, people, rng):
                for size in (5, 30) * 4:
                    newcomer, *others = (faces[k] for k in rng.permutation(len(faces)))
                    enrolled = [*usual[: size - 1], (len(photos), newcomer)]
                    chances = ask(method, enrolled, [(-1, face) for face in others])[:, 2]
                    accepted[kind][size] += list(chances <= RATE)
        table(f"{method}: strangers accepted %", "5 people", "Up to 30 people")
        for kind, sizes in accepted.items():
            row(kind, *(f"{100 * np.mean(some):.1f}" for some in sizes.values()))


def names(methods):
    """Every fourth person is enrolled again, by their second photo, under another name."""
    table("Two names", "Set", "Pointed out %", "Others pointed out %", "Named %", "With one name %")
    for method in (method for method in methods if method in OURS):
        for name in "ORL", "Yale B", "LFW-158":
            photos = load(name).photos
            firsts = load(name).split(0)[0]
            seconds = [(1000 + p, photos[p][1]) for p, _ in firsts[1::4] if photos[p][1]]
            probes = [(p - 1000, x) for p, _ in seconds for x in photos[p - 1000][2:]]
            with Gallery(method=method) as gallery:
                wrong = [bool(one.resembles) for one in enrol(gallery, firsts)]
                results = enrol(gallery, seconds)
            right = [str(int(one.name) - 1000) in one.resembles for one in results]
            named = [
                (first % 1000 == person) & (chance <= RATE)
                for enrolled in (firsts + seconds, firsts)
                for person, first, chance in [ask(method, enrolled, probes).T]
            ]
            row(method, name, *(f"{100 * np.mean(hits):.1f}" for hits in (right, wrong, *named)))


def more(_):
    """Several photos of each person, and background photos."""
    table("multiview", "Enrolled", "Photos each", "Strangers accepted %", "Known people named %")
    for name, count in ("ORL", 20), ("LFW-158", 79):
        row(name, count, 3, *open_set("multiview", load(name), count, 10, 100, photos=3))
    background = lfw_strangers(slice(1, 100, 2))
    shares = open_set("multiview", load("LFW-158"), 1, 20, 20, background=background)
    row("LFW-158, with background photos", 1, 1, *shares)


def main():
    parts = {part.__name__: part for part in (rank, strangers, seen, unseen, names, more)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--methods", nargs="+", default=[*OURS, *PEERS])
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.methods)


if __name__ == "__main__":
    main()
