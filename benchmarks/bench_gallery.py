"""How the default method's gallery behaves as it grows, and from a cold start."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Result, compare, show
from PIL import Image

from facefactor import Gallery
from facefactor.datasets import make_faces

PROBES = 100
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
            yield cold_start(count, Path(folder, f"{count}.db"), probe)
        yield identifying(galleries[100_000], galleries[1000], probes)
        yield adding(galleries[10_000], galleries[100], faces[-ADDED:])


def cold_start(count, gallery, probe):
    def launch(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    program = Path(sys.executable).with_name("facefactor")
    return compare(
        f"`facefactor identify`, one cropped photo, cold, {count:,} people",
        lambda: launch(program, "identify", gallery, probe),
        {
            "importing NumPy, OpenCV and Pillow": lambda: launch(
                sys.executable, "-c", "import numpy, cv2, PIL.Image"
            )
        },
        lambda ours, _: "named correctly" if ours.endswith(": 3\n") else "not named",
        goal=0.5,
        traced=False,
    )


def identifying(large, small, probes):
    def rank_1(gallery):
        names = [gallery.identify(probe)[0].candidates[0].name for probe in probes]
        return np.mean(np.array(names) == np.arange(PROBES).astype(str))

    return compare(
        f"`identify`, {PROBES} photos one by one, 100,000 people",
        lambda: rank_1(large),
        {"the same with 1,000": lambda: rank_1(small)},
        "rank-1 {:.0%}, and {:.0%} with 1,000".format,
        goal=0.1,
    )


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
