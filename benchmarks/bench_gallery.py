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
from zlib import crc32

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
    """A copy of a `deep` gallery with so many people. Above 10,000 the new ones have no crops."""
    rng, larger = np.random.default_rng(0), path.with_name(f"{size}.db")
    larger.write_bytes(path.read_bytes())
    with closing(sqlite3.connect(larger)) as connection, connection:
        originals = cycle(
            photo for (photo,) in connection.execute("SELECT id FROM photos").fetchall()
        )
        for new, old in zip(range(REAL + 1, size + 1), originals, strict=False):
            connection.execute("INSERT INTO people VALUES (?, ?)", (new, f"filler {new}"))
            connection.execute(
                "INSERT INTO photos VALUES (?1, ?1, ?2, 0, '')", (new, rng.bytes(32))
            )
            if size <= 10_000:
                copy = "SELECT ?, x, y, width, height, landmarks, image, crc FROM crops"
                connection.execute(f"INSERT INTO crops {copy} WHERE photo = ?", (new, old))
            signs = rng.choice(np.float32([-1, 1]), 128)
            for table in "templates", "details":
                rows = connection.execute(
                    f"SELECT slot, vector FROM {table} WHERE photo = ?", (old,)
                )
                for slot, vector in rows.fetchall():
                    if table == "templates":
                        values = np.frombuffer(vector, "<f4").copy()
                        values[:128] *= signs
                        vector = values.tobytes()
                    row = new, slot, vector, crc32(vector, new)
                    connection.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", row)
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
