"""After any seeded history of files, scans, decisions, exports and erasures, a plain model holds.

Set FACEFACTOR_SEEDS=200 for a longer search.
"""

import os
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from facefactor import Gallery

NAMES = "Adaline", "Bobbie", "Cyril"
EXTRA = "someone who is never enrolled"
RATED = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"/>
</rdf:RDF></x:xmpmeta>"""


class Archive:
    """A gallery, and the model: a shot is a number and its people, and a face is a place in one."""

    def __init__(self, studio, exiftool, seed):
        self.studio, self.exiftool, self.random = studio, exiftool, np.random.default_rng(seed)
        self.gallery, self.numbers = Gallery("people.db"), count()
        self.on_disk, self.stored = {}, {}
        self.enrolled, self.erased, self.ignored, self.rated = set(), set(), set(), set()
        for folder in "ab":  # An empty folder would count as a drive that is away.
            studio.shoot(f"photos/{folder}/beach.png", None)
        for _ in range(4):
            self.shoot()
        self.scan()

    def pick(self, things):
        return sorted(things)[self.random.integers(len(things))]

    def new_path(self):
        return f"photos/{self.pick('ab')}/{next(self.numbers)}.png"

    def faces(self):
        """The person at each stored path and place."""
        return {
            (path, place): person
            for path, (shot, people) in self.stored.items()
            for place, person in enumerate(people)
            if (shot, place) not in self.erased
        }

    def places(self, faces):
        paths = ((face, path) for face in faces for path in (face.path, *face.copies))
        return {(os.path.relpath(path), face.box[0] // 64): face for face, path in paths}

    def stored_faces(self):
        """A copy that was deleted since the last scan is not listed, so this needs a scan first."""
        return self.places(self.gallery.collection.faces(range(1000)))

    def shoot(self, path=None):
        people = self.random.permutation([*NAMES, EXTRA])[: self.random.integers(1, 4)].tolist()
        # Shots that are more alike than this can pass for copies of one photo.
        self.studio.shoot(path := path or self.new_path(), *people, likeness=0.85)
        self.on_disk[path] = next(self.numbers), tuple(people)

    def overwrite(self):
        self.shoot(self.pick(self.on_disk))

    def delete(self):
        if len(self.on_disk) > 2:
            Path(path := self.pick(self.on_disk)).unlink()
            del self.on_disk[path]

    def move(self):
        new = shutil.move(old := self.pick(self.on_disk), self.new_path())
        self.on_disk[new] = self.on_disk.pop(old)

    def copy(self):
        new = shutil.copy(old := self.pick(self.on_disk), self.new_path())
        self.on_disk[new] = self.on_disk[old]

    def retag(self):
        with Path(self.pick(self.on_disk)).open("ab") as file:
            file.write(b"tag")

    def rate(self):
        if not Path(sidecar := f"{self.pick(self.on_disk)}.xmp").exists():
            Path(sidecar).write_text(RATED)
            self.rated.add(sidecar)

    def reopen(self):
        self.gallery.close()
        self.gallery = Gallery("people.db")

    def scan(self, restore=False):
        assert not self.gallery.collection.scan("photos", restore_erased=restore).errors
        self.stored, faces = dict(self.on_disk), self.stored_faces()
        if restore:
            self.erased.clear()
        assert faces.keys() == self.faces().keys()
        for name in self.enrolled:
            wanted = {at for at, person in self.faces().items() if person == name}
            assert self.places(self.gallery.collection.find(name)).keys() == wanted
        assert all(face.status == "ignored" for face in faces.values() if face.id in self.ignored)

    def restore(self):
        self.scan(restore=True)

    def enroll(self):
        self.gallery.enroll(name := self.pick(NAMES), self.studio.tile(name))
        self.enrolled.add(name)

    def decide(self):
        self.scan()
        if faces := self.stored_faces():
            face, person = faces[at := self.pick(faces)], self.faces()[at]
            if person == EXTRA:
                self.ignored.update(self.gallery.collection.ignore([face]).faces)
            else:
                self.gallery.collection.enroll(person, [face])
                self.enrolled.add(person)

    def export(self):
        self.scan()
        assert not self.gallery.collection.write_sidecars().errors
        sidecars = self.sidecars()
        for path in self.stored:
            wanted = (x for at, x in self.faces().items() if at[0] == path and x in self.enrolled)
            assert sidecars.get(f"{path}.xmp", []) == sorted(wanted)

    def remove(self):
        if not self.enrolled:
            return
        before, name = self.sidecars(), self.pick(self.enrolled)
        assert not self.gallery.remove(name).unreached
        self.enrolled.remove(name)
        self.erased |= {(k, x.index(name)) for k, x in self.stored.values() if name in x}
        assert self.sidecars() == {k: [x for x in own if x != name] for k, own in before.items()}
        assert not [
            path for path in Path().glob("people.db*") if name.encode() in path.read_bytes()
        ]

    def sidecars(self):
        """The names in each, by ExifTool, which must also still see every rating."""
        found = self.exiftool.sidecars("photos")
        assert {path for path, tags in found.items() if tags.get("Rating") == 4} == self.rated
        return {path: self.exiftool.names_in(tags) for path, tags in found.items()}


STEPS = (
    "shoot shoot overwrite delete move copy retag retag rate reopen "
    "scan scan restore enroll enroll decide export remove"
)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FACEFACTOR_SEEDS", "4"))))
def test_any_history_of_an_archive_matches_a_plain_model(network, studio, exiftool, seed):
    archive = Archive(studio, exiftool, seed)
    for step in [*archive.random.choice(STEPS.split(), 40), "export", "remove", "scan"]:
        print(step)
        getattr(archive, step)()
    archive.gallery.close()
