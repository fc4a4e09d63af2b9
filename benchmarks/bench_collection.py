"""Scanning real photos, and finding and grouping among many planted faces.

python benchmarks/bench_collection.py [PART...] [--faces 200000] [--files 50000]
"""

import argparse
import os
import shutil
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from accuracy_collection import bcubed
from harness import FRESH, PROGRAM, Result, compare, data, output, peak_of, show

from facefactor import Gallery, faces_in
from facefactor.images.metadata import read_metadata
from facefactor.linalg.arrays import unit_length
from facefactor.matching.deep import Deep
from facefactor.networks.weights import find_weights
from facefactor.storage import cache, faces, files
from facefactor.storage.crops import Crop
from facefactor.storage.database import Database

LIKENESS = 0.82
"""A planted face's cosine to its person, which puts two of theirs as far apart as in LFW."""


def photos(count):
    return sorted(data("lfw-open").glob("*/*.jpg"))[:count]


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def best_of_three(function, *arguments):
    return min((timed(function, *arguments) for _ in range(3)), key=lambda run: run[1])


def scan(work, size):
    (folder := work / "photos").mkdir()
    for photo in photos(300):
        shutil.copy(photo, folder)
    with Gallery(work / "few.db") as gallery:
        gallery.enroll_many((photo.stem, photo) for photo in photos(2000)[::100])

    def answers(*_):
        with Gallery(work / "size.db") as gallery:
            count = gallery.collection.scan(folder).faces
        return f"{(work / 'size.db').stat().st_size / count / 1000:.1f} kB a face in the file"

    ours = partial(output, PROGRAM, "scan", FRESH, folder)
    peers = {"`identify`": partial(output, PROGRAM, "identify", work / "few.db", folder)}
    name = "First `scan`, 300 photos"
    yield compare(name, ours, peers, answers, goal=1, seconds=10, traced=False)


def importing(work, size):
    """Export the names of 50 people, and get them back in a new gallery."""
    for person in (people := sorted(data("lfw158").iterdir())[:50]):
        shutil.copytree(person, work / "tagged" / person.name)

    def names_in(file):
        with Gallery(file) as gallery:
            return {(face.path, face.box, face.name) for face in gallery.collection.named()}

    with Gallery(work / "lost.db") as gallery:
        gallery.collection.scan(folder := work / "tagged")
        gallery.enroll_many((person.name, min(person.iterdir())) for person in people)
        gallery.collection.write_sidecars()
    output(PROGRAM, "scan", work / "rebuilt.db", folder, "--import-names")
    before, after = names_in(work / "lost.db"), names_in(work / "rebuilt.db")
    answers = f"{len(before & after)} of {len(before)} names come back; {len(after - before)} new"
    ours = partial(output, PROGRAM, "scan", FRESH, folder, "--import-names")
    peers = {"a plain `scan`": partial(output, PROGRAM, "scan", FRESH, folder)}
    name = "`scan --import-names`, 500 tagged photos"
    yield compare(name, ours, peers, lambda *_: answers, goal=0.91, seconds=20, traced=False)

    def scan_once():
        with Gallery() as gallery:
            gallery.collection.scan(*people)

    files = [str(photo) for person in people for photo in person.iterdir()]
    dates = best_of_three(lambda: [read_metadata(file, [], False) for file in files])[1]
    whole = best_of_three(scan_once)[1]
    yield Result("Reading 500 photos' dates", dates, "their scan", whole, 33, None, "")


def rescan(work, size):
    """The files are links to one photo. A rescan looks at no more than their sizes and times."""
    for number in range(size.files):
        if number % 100 == 0:
            (folder := work / "many" / str(number)).mkdir(parents=True)
            original = shutil.copy(photos(1)[0], folder)
        else:
            os.link(original, folder / f"IMG_{number}.jpg")
    command = PROGRAM, "scan", work / "many.db", work / "many"
    output(*command)
    said, seconds = best_of_three(output, *command)
    name = f"`scan` of {size.files:,} unchanged files"
    yield Result(name, seconds, "the limit", 2, 1, None, said.strip())


def cluster(work, size):
    from distributed import LocalCluster

    def scan_on(workers):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **options) as there, Gallery() as gallery:
            scan = partial(gallery.collection.scan, scheduler=there.scheduler_address)
            scan(*photos(360)[300:])
            return timed(scan, *photos(300))[1]

    one, two = scan_on(1), scan_on(2)
    rates = f"{300 / two:.0f} against {300 / one:.0f} photos a second"
    yield Result("Scan on 2 Dask workers, 300 photos", two, "1 worker", one, None, None, rates)


def planted(file, count):
    """A gallery in which a few people are in thousands of photos, and many are in one.

    Two real faces are enrolled as Ada and Bob, who are the most seen.
    Returns the vectors and their people.
    """
    random, real = np.random.default_rng(0), [faces_in(x)[0] for x in photos(50)[::49]]
    people = (count ** random.random(count)).astype(int) - 1
    people[1::2] += people[1::2] == people[::2]  # Nobody is twice in one photo.
    centres = unit_length(random.normal(size=(count, 128)).astype(np.float32))
    centres[:2] = [face.embedding for face in real]
    noise = unit_length(random.normal(size=(count, 128)).astype(np.float32))
    vectors = unit_length(LIKENESS * centres[people] + (1 - LIKENESS**2) ** 0.5 * noise)
    if file.exists():
        return vectors, people
    with Gallery(file) as gallery:
        gallery.enroll_many(zip(["Ada", "Bob"], real, strict=True))
    crop, templates, rows = Crop.thumbnail(real[0].face), {}, []
    with closing(Database(file)) as database, database.write() as connection:
        for number, vector in enumerate(vectors):
            if number % 2 == 0:  # Two faces to a photo.
                path = f"/photos/{number // 200}/IMG_{number}.jpg"
                content = files.content_of(connection, random.bytes(32))
                taken = f"{1990 + number % 35}-06-01"
                place = files.place_of(path)
                rows.append(files.File(place, 8, "1 1", content, path.encode(), "", taken))
            position = faces.Position(200 * (number % 2), 0, 100, 100)
            added = faces.add(connection, content, position, crop, random.bytes(8), scanned=True)
            templates[added] = cache.quantised(np.append(vector, 0.95))
        files.replace(connection, [], rows)
        entry = cache.Entry(cache.EMBEDDINGS, Deep(find_weights()).key)
        cache.write_templates(connection, entry, templates)
    with Gallery(file) as gallery:
        gallery.collection.summary()  # It groups the faces, as a scan would have.
    return vectors, people


def large(work, size):
    """What someone waits for in a large collection."""
    _, people = planted(file := work / f"{size.faces}.db", size.faces)
    among = f"among {size.faces:,} faces"
    for names in ["Ada"], ["Ada", "Bob"]:
        command = PROGRAM, "find", file, *names, "--json"
        said, seconds = best_of_three(output, *command)
        answers = f"{len(said.splitlines()):,} found; Ada has {np.sum(people == 0):,}"
        name = f"`find {' '.join(names)}` {among}, cold"
        yield Result(name, seconds, "the limit", 1, 1, peak_of(*command[1:]), answers)

    with Gallery(shutil.copy(file, work / "changed.db")) as gallery:
        listed = iter(gallery.collection.find("Ada").ids[::-1])

        def decide_and_view():
            gallery.collection.reject("Ada", [next(listed)])
            return list(gallery.collection.find("Ada")[:60])

        seconds = best_of_three(decide_and_view)[1]
    yield Result(f"A decision and the next view {among}", seconds, "the limit", 0.3, 1, None, "")

    alone = timed(output, PROGRAM, "scan", work / "alone.db", *photos(100))[1]
    peak, seconds = timed(peak_of, "scan", work / "changed.db", *photos(100))
    yield Result(f"100 new photos {among}", seconds, "alone, and 3 s", alone + 3, 1, peak, "")


def remove(work, size):
    planted(file := work / f"{size.faces // 2}.db", size.faces // 2)
    copies = [shutil.copy(file, work / f"removed {number}.db") for number in range(3)]
    os.sync()
    said, seconds = best_of_three(lambda: output(PROGRAM, "remove", copies.pop(), "Ada"))
    name = f"`remove` among {size.faces // 2:,} faces"
    yield Result(name, seconds, "the limit", 1, 1, None, said.splitlines()[0])


def group(work, size):
    """Ours is the whole command. DBSCAN is given the vectors, at its best radius for LFW.

    It runs on a tenth of the faces only, since all of them would take it many minutes.
    """
    from sklearn.cluster import DBSCAN

    count = size.faces // 10
    vectors, people = planted(file := work / f"{count}.db", count)
    peak, tenth = best_of_three(group_afresh, file)
    # Between unit vectors this is a cosine distance of 0.5, by scikit-learn's faster route.
    peer, theirs = best_of_three(DBSCAN(eps=1, min_samples=1, n_jobs=-1).fit_predict, vectors)
    answers = f"BCubed {scores(groups_in(file), people)} against {scores(peer, people)}"
    name = f"`group`, {count:,} faces"
    yield Result(name, tenth, "scikit-learn's DBSCAN", theirs, 2, peak, answers)

    _, people = planted(file := work / f"{size.faces}.db", size.faces)
    os.sync()  # Or its commit would wait for the planted files to reach the disk.
    peak, whole = timed(group_afresh, file)
    name, answers = f"`group`, {size.faces:,} faces", f"BCubed {scores(groups_in(file), people)}"
    yield Result(name, whole, "10 × `group` on a tenth", 10 * tenth, None, peak, answers)


def group_afresh(file):
    """Run the command without the groups that it stored last time. Returns its peak memory."""
    with closing(Database(file)) as database, database.write() as connection:
        cache.drop(connection, cache.GROUPS)
    return peak_of("group", file, "--json")


def groups_in(file):
    """A number for each face. Ada's and Bob's faces have names, and count as a group each."""
    with Gallery(file) as gallery:
        groups = [*map(gallery.collection.find, ["Ada", "Bob"]), *gallery.collection.groups(1)]
    numbers = {face: number for number, group in enumerate(groups) for face in group.ids}
    return np.array([numbers[face] for face in sorted(numbers)])


def scores(labels, people):
    precision, recall = bcubed(labels.tolist(), people.tolist(), set(people))
    return f"{precision:.3f} / {recall:.3f}"


PARTS = {part.__name__: part for part in (scan, importing, rescan, cluster, large, remove, group)}


def run(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--faces", type=int, default=200_000)
    parser.add_argument("--files", type=int, default=50_000)
    size = parser.parse_args(arguments)
    with TemporaryDirectory() as work:
        for part in size.parts:
            yield from PARTS[part](Path(work), size)


if __name__ == "__main__":
    show(run(sys.argv[1:]))
