"""How a gallery behaves as it grows, and from a cold start.

The first people are LFW's. The rest are copies of their rows, with made-up digests and randomly
turned templates, since running the network 100,000 times would take an hour.
"""

import sqlite3
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Result, compare, compare_commands, data, show

from facefactor import Gallery
from facefactor.datasets import make_faces

REAL = 100
ADDED = 30


def run():
    people = [sorted(folder.iterdir()) for folder in sorted(data("lfw158").iterdir())]
    with TemporaryDirectory() as folder:
        yield cold_start(Path(folder, "cropped.db"))
        path = Path(folder, "people.db")
        with Gallery(path, method="deep") as gallery:
            gallery.enroll_many((own[0].parent.name, own[0]) for own in people[:REAL])
        galleries = {size: grown(path, size) for size in (300, 1000, 10_000, 100_000)}
        yield identifying(galleries[100_000], galleries[1000], [own[1] for own in people[:40]])
        for size in 300, 10_000:
            yield from editing(galleries[size], size, people[REAL : REAL + ADDED], 0.2)
        for size in 300, 10_000:
            faces = make_faces(size + ADDED, 1)[0]
            gallery = Gallery(
                Path(folder, f"multiview {size}.db"), cropped=True, method="multiview"
            )
            gallery.enroll_many((str(number), faces[number]) for number in range(size))
            yield from editing(gallery, size, [(face, face) for face in faces[size:]], 1)


def grown(path, size):
    """A copy of a `deep` gallery with so many people. The new ones share the first ones' crops."""
    rng, larger = np.random.default_rng(0), path.with_name(f"{size}.db")
    larger.write_bytes(path.read_bytes())
    with closing(sqlite3.connect(larger)) as connection, connection:
        query = "SELECT crop, slot, vector FROM faces JOIN templates ON face = id"
        originals = cycle(connection.execute(query).fetchall())
        for new, (crop, slot, vector) in zip(range(REAL + 1, size + 1), originals, strict=False):
            connection.execute("INSERT INTO people VALUES (?, ?, NULL)", (new, f"filler {new}"))
            connection.execute(
                "INSERT INTO faces (id, crop, scanned) VALUES (?, ?, 0)", (new, crop)
            )
            photo = new, rng.bytes(32)
            connection.execute("INSERT INTO photos VALUES (?1, ?1, ?1, ?2, 0, '')", photo)
            values = np.frombuffer(vector, "<f4") * np.append(rng.choice([-1, 1], 128), 1)
            vector = values.astype("<f4").tobytes()
            row = new, slot, vector, new + sum(vector)
            connection.execute("INSERT INTO templates VALUES (?, ?, ?, ?)", row)
    gallery = Gallery(larger)
    gallery.prepare()
    return gallery


def cold_start(path):
    with Gallery(path, cropped=True, method="deep") as gallery:
        gallery.enroll_many((f"s{k}", data(f"orl/s{k}/1.pgm")) for k in range(1, 41))
    return compare_commands(
        "`facefactor identify`, one cropped photo, from a cold start",
        ("identify", path, data("orl/s3/2.pgm")),
        {"importing NumPy, OpenCV and Pillow": ("import numpy, cv2, PIL.Image",)},
        lambda ours, _: "right" if ": s3\n" in ours else "wrong",
        goal=1 / 3,
    )


def identifying(large, small, probes):
    def named(gallery):
        return sum(p.parent.name in [a.name for a in gallery.identify(p)] for p in probes)

    work = f"`identify`, {len(probes)} photos one by one, among 100,000 people"
    baseline = {"among 1,000": lambda: named(small)}
    answers = "{} named, against {}".format
    return compare(work, lambda: named(large), baseline, answers, goal=0.5, traced=False)


def editing(gallery, size, newcomers, limit):
    """These have no peer, so each is set beside the time that it should stay under."""
    adding, asking, removing = [], [], []
    for number, (first, second, *_) in enumerate(newcomers):
        adding.append(timed(gallery.enroll, f"new {number}", first))
        asking.append(timed(gallery.identify, second))
    for number in range(len(newcomers)):
        removing.append(timed(gallery.remove, f"new {number}"))
        gallery.prepare()
    for work, times, allowed in [
        ("`enroll` and the next `identify`", np.add(adding, asking), limit),
        ("`identify` after an `enroll`", asking, limit),
        ("`remove`", removing, 0.5),
    ]:
        work += f", `{gallery.method}`, {size:,} people"
        yield Result(
            work, np.median(times), "its limit", allowed, 1, None, f"longest {max(times):.2f} s"
        )


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    show(run())
