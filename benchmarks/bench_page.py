"""How long each view of the review page takes among many planted faces, in CPU time.

python benchmarks/bench_page.py [--faces 200000] [--named 200] [--keep FOLDER]
"""

import argparse
import shutil
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench_collection import planted
from fastapi.testclient import TestClient
from harness import Result, show

from facefactor import Gallery
from facefactor.web import Keys, create_app

LIMIT = 0.3
"""The most seconds that a view may take."""


def tidy_up(collection, named):
    """Name some large groups and ignore 100 small ones. The largest stays unnamed."""
    groups = collection.groups()
    for number, group in enumerate(groups[1 : named + 1]):
        collection.enroll(f"Person {number}", group)
    collection.ignore([face for group in groups[-100:] for face in group.ids])


def seconds_for(client, view):
    start = time.process_time()
    client.get(view).raise_for_status()
    return time.process_time() - start


def views(gallery):
    collection, keys = gallery.collection, Keys()
    headers = {"Authorization": f"Bearer {keys.token}"}
    client = TestClient(create_app(gallery, keys), "http://127.0.0.1", headers=headers)
    unnamed, ignored = collection.groups()[0].ids, collection.ignored().ids[0]
    lone = iter(collection.groups(1)[::-1])
    addresses = "", "person/1", "person/1?beside=Bob&since=2000", "review", "groups", "once"
    more = "ignored", f"group/{unnamed[0]}", f"ignored/{ignored}", f"face/{ignored}", "scan"
    for view in (f"/{address}" for address in addresses + more):
        again, after = [], []
        for _ in range(3):
            collection.confirm("Bob", next(lone))  # This changes what is known of someone.
            after.append(seconds_for(client, view))
            again.append(seconds_for(client, view))
        for name, times in (f"`{view}`", again), (f"`{view}` just after a decision", after):
            yield Result(name, statistics.median(times), "the limit", LIMIT, 1, None, "")


def run(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=200_000)
    parser.add_argument("--named", type=int, default=200, help="how many groups get a name")
    parser.add_argument("--keep", type=Path, help="where the planted gallery stays for another run")
    options = parser.parse_args(arguments)
    with TemporaryDirectory() as work:
        if not (file := (options.keep or Path(work)) / f"page-{options.faces}.db").exists():
            planted(file, options.faces)
        with Gallery(shutil.copy(file, Path(work, "changed.db"))) as gallery:
            tidy_up(gallery.collection, options.named)
            yield from views(gallery)


if __name__ == "__main__":
    show(run(sys.argv[1:]))
