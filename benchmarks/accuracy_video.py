"""How well are people named in films composed from LFW photos? For docs/accuracy.md.

python benchmarks/accuracy_video.py [--method deep] [--people 100] [--tuning] [KIND...]

The constants of following were chosen with --tuning, which uses other people.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from clips import Actor, Shot, film
from harness import data

from facefactor import Gallery
from facefactor.images.reading import read_image
from facefactor.images.video import read_video

STILL = 0.45 + 0.5j, 0.55 + 0.5j
LEFT, RIGHT = 0.15 + 0.5j, 0.85 + 0.52j
LFW_FACE = 78, 65, 95, 125
"""Of several faces in an LFW photo, the labelled one is in the middle."""


def cuts(cast):
    """Each person takes the last one's place."""
    return [Shot([Actor(*one, STILL, 70)], 1.6, blur=0.04, noise=5) for one in cast]


def crossings(cast):
    """One person passes behind another."""
    return [
        Shot([Actor(*back, (LEFT, RIGHT), 58), Actor(*front, (RIGHT, LEFT), 64)], 2, 0.04, 5)
        for back, front in zip(cast[::2], cast[1::2], strict=False)
    ]


def poor(cast):
    """Small, smeared and noisy."""
    return [Shot([Actor(*one, STILL, 40)], 2.4, blur=0.1, noise=16) for one in cast]


def changing(cast):
    """As poor, but pose, light and expression change, for the face goes through four photos."""
    return poor([(name, photos[k : k + 4]) for k in (0, 4) for name, photos in cast])


def lingering(cast):
    """Strangers who stay for a long time, and go through nine photos."""
    return [Shot([Actor(*one, STILL, 50)], 18, 0.08, 12) for one in cast if one[0].startswith("?")]


KINDS = {kind.__name__: kind for kind in (cuts, crossings, poor, changing, lingering)}


def casting(source, people, tuning):
    """Photos to enrol; and as many known people as strangers, shuffled, each with other photos."""
    folders = [sorted(folder.iterdir()) for folder in sorted(data(source).iterdir())]
    several = [photos for photos in folders if len(photos) > 1][int(tuning) :: 2]
    people = min(people, len(several) // 2)
    known, strangers = several[:people], several[-people:]
    enrolled = [(photos[0].parent.name, photos[0]) for photos in known]
    cast = [(photos[0].parent.name, photos[1:]) for photos in known]
    cast += [(f"?{photos[0].parent.name}", photos[1:]) for photos in strangers]
    order = np.random.default_rng(0).permutation(len(cast))
    return enrolled, [(cast[i][0], [colour(photo) for photo in cast[i][1]]) for i in order]


def colour(photo):
    return np.broadcast_to(np.atleast_3d(read_image(photo)), (250, 250, 3)).copy()


def actor_at(box, places):
    """The frontmost actor whose face the box is on."""
    x, y, width, height = box
    centre = complex(x + width / 2, y + height / 2)
    return next((a for a in reversed(places) if abs(places[a] - centre) < 0.35 * a.width), None)


def measure(gallery, shots, path, frames_too=True):
    truth = film(path, shots)
    answers, jumps = defaultdict(list), 0
    for answer in gallery.identify(path):
        rows = np.reshape(answer.trail, (-1, 5))
        under = Counter(actor for n, *box in rows if (actor := actor_at(box, truth[n])))
        if under:
            answers[under.most_common(1)[0][0]].append(answer)
            jumps += len(under) > 1
    actors = [actor for shot in shots for actor in shot.actors]
    fused = {actor: {answer.name for answer in answers[actor]} for actor in actors}
    single = best_frames(gallery, path, answers, truth) if frames_too else fused
    known = [actor for actor in actors if not actor.name.startswith("?")]
    strangers = [actor for actor in actors if actor not in known]
    return [
        f"{sum(fused[actor] - {None} == {actor.name} for actor in known)} of {len(known)}",
        f"{sum(bool(fused[actor] - {None}) for actor in strangers)} of {len(strangers)}",
        errors(fused, actors),
        errors(single, actors),
        jumps,
        f"{sum(map(len, answers.values())) / len(actors):.2f}",
    ]


def best_frames(gallery, path, answers, truth):
    """The names that each appearance's best frame gets as a photo."""
    wanted, names = defaultdict(list), defaultdict(set)
    for actor, own in answers.items():
        if own:
            wanted[max(own, key=lambda one: one.end - one.start).time].append(actor)
    for frame, places in zip(read_video(path), truth, strict=True):
        if actors := wanted.get(round(frame.time, 3)):
            for face in gallery.identify(frame.pixels()):
                if face.box and (actor := actor_at(face.box, places)) in actors:
                    names[actor].add(face.name)
    return names


def errors(names, actors):
    """Known people who are not rightly named, and strangers who are named."""
    return sum(names[a] - {None} != (set() if a.name[0] == "?" else {a.name}) for a in actors)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--method", default="deep")
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    enrolled, few_photos = casting("lfw-open", options.people, options.tuning)
    more, many_photos = casting("lfw158", options.people, options.tuning)
    gallery = Gallery(method=options.method)
    for refused in (one for one in gallery.enroll_many(enrolled + more) if one.message):
        gallery.enroll(refused.name, refused.path, box=LFW_FACE)
    print(
        "| Film | Known, named | Strangers, named | Errors | Errors of the best frame | Jumps "
        "| Lines a person |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    with TemporaryDirectory() as folder:
        for kind in options.kinds:
            cast = many_photos if kind in ("changing", "lingering") else few_photos
            cells = measure(gallery, KINDS[kind](cast), Path(folder, f"{kind}.mp4"))
            print(f"| {kind} | {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
