"""How the default method's gallery behaves as it grows, and from a cold start."""

import os
import shutil
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Result, compare, compare_commands, show
from PIL import Image

from facefactor import Gallery
from facefactor.datasets import make_faces
from facefactor.matching.patches.shortlist import LENGTH

PROBES = 400
ADDED = 150
"""One addition in 50 refits a gallery of 10,000, so an average needs many."""


def run():
    faces = make_faces(100_000, 1)[0]
    probes = make_faces(PROBES, 2)[0][1::2]
    with TemporaryDirectory() as folder:

        def gallery_of(count):
            gallery = Gallery(Path(folder, f"{count}.db"), cropped=True)
            gallery.enroll_many((str(number), faces[number]) for number in range(count))
            gallery.prepare()
            return gallery

        Image.fromarray(probes[3]).save(probe := Path(folder, "probe.png"))
        galleries = {count: gallery_of(count) for count in (40, 100, 1000, 10_000, 100_000)}
        for count in (40, 10_000):
            yield from cold_starts(count, Path(folder, f"{count}.db"), probe)
        yield identifying(galleries[100_000], galleries[1000], probes)
        yield adding(galleries[10_000], galleries[100], faces[-ADDED:])
        for count in (1000, 10_000):
            yield removing(count, galleries[count], Path(folder, f"{count}.db"))


def cold_starts(count, gallery, probe):
    for command, arguments, expected, goal in [
        ("identify", [probe], ": 3\n", 0.5),
        ("verify", ["3", probe], "same", None),
        ("list", [], "3\t1\n", None),
    ]:
        yield compare_commands(
            f"`facefactor {command}`, from a cold start, {count:,} people",
            (command, gallery, *arguments),
            {"importing NumPy, OpenCV and Pillow": ("import numpy, cv2, PIL.Image",)},
            lambda ours, _, expected=expected: "right" if expected in ours else "wrong",
            goal=goal,
        )


def removing(count, gallery, path):
    people = iter(range(4, count))
    return compare(
        f"`remove`, one of {count:,} people",
        lambda: gallery.remove(str(next(people))),
        {"copying the file and flushing it": partial(flushed_copy, path)},
        lambda *_: f"the file is {path.stat().st_size / 1e6:,.0f} MB",
        goal=None,
        seconds=1,
    )


def flushed_copy(path):
    with path.open("rb") as file, path.with_suffix(".copy").open("wb") as copy:
        shutil.copyfileobj(file, copy)
        os.fsync(copy.fileno())


def identifying(large, small, probes):
    def names(gallery):
        return [[c.name for c in gallery.identify(p, top=LENGTH)[0].candidates] for p in probes]

    def answers(*ranked):
        # The shortlist can cost no more than the probes whose person it leaves out.
        right = [np.array(each) == np.arange(PROBES).astype(str)[:, None] for each in ranked]
        return (
            f"rank-1 {right[0][:, 0].mean():.1%}, and {right[1][:, 0].mean():.1%} with 1,000; "
            f"{1 - right[0].any(axis=1).mean():.1%} are not shortlisted"
        )

    work = f"`identify`, {PROBES} photos one by one, 100,000 people"
    baseline = {"the same with 1,000": lambda: names(small)}
    return compare(work, lambda: names(large), baseline, answers, goal=0.1, traced=False)


def adding(large, small, faces):
    def add(gallery, number, face):
        start = time.perf_counter()
        gallery.enroll(f"new {number}", face)
        gallery.prepare()
        return time.perf_counter() - start

    ours = [add(large, *new) for new in enumerate(faces)]
    theirs = []
    for new in enumerate(faces[:15]):
        theirs.append(add(small, *new))
        small.remove(f"new {new[0]}")
    spread = f"median {np.median(ours):.2f} s, longest {max(ours):.1f} s"
    work = f"`enroll` and `prepare`, one more person to 10,000, mean of {ADDED}"
    return Result(work, np.mean(ours), "the same with 100", np.mean(theirs), 1 / 3, None, spread)


if __name__ == "__main__":
    show(run())
