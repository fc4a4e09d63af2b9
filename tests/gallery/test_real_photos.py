"""The default method from end to end, on the real weights and on photos that were not enrolled."""

import json
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image, ImageOps

from facefactor import Gallery, compare, faces_in
from facefactor.errors import NoFaceError


@pytest.fixture(scope="module")
def photos(data, models):
    """Ten photos each of eight people, by name."""
    return {f.name: sorted(f.iterdir()) for f in sorted((data / "lfw158").iterdir())[3::20]}


@pytest.fixture(scope="module")
def gallery(photos):
    with Gallery() as gallery:
        gallery.enroll_many((name, own[0]) for name, own in photos.items())
        yield gallery


def side_by_side(*pictures):
    return np.hstack([Image.open(one) if not hasattr(one, "size") else one for one in pictures])


def test_the_two_commands(photos, data, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "facefactor", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    for folder in "enrolled", "photos":
        (tmp_path / folder).mkdir()
    for name, own in photos.items():
        shutil.copy(own[0], tmp_path / "enrolled" / f"{name}.jpg")
        shutil.copy(own[1], tmp_path / "photos" / f"{name}.jpg")
    for number, stranger in enumerate(sorted((data / "lfw-strangers").iterdir())[:8]):
        shutil.copy(stranger, tmp_path / "photos" / f"{number}.jpg")
    assert run("enroll", "people.db", "enrolled").stderr == ""
    lines = [*map(json.loads, run("identify", "people.db", "photos", "--json").stdout.splitlines())]
    named = {line["path"]: line["name"] for line in lines if line["name"]}
    assert named == {f"photos/{name}.jpg": name for name in photos}
    with closing(sqlite3.connect(tmp_path / "people.db")) as connection:
        assert connection.execute("SELECT method FROM gallery").fetchall() == [("deep",)]
        assert connection.execute("SELECT avg(length(image)) FROM crops").fetchone()[0] < 40_000


def test_compare_ignores_the_order(photos):
    (one, again, *_), (other, *_) = list(photos.values())[:2]
    same, different = compare(one, again), compare(one, other)
    assert (bool(same), bool(different)) == (True, False)
    assert same.stranger_chance < 0.01 < different.stranger_chance
    assert compare(again, one) == same


def test_faces_that_were_found_earlier_and_the_callers_boxes(gallery, photos):
    left, right = list(photos)[1:3]
    pair = side_by_side(photos[left][1], photos[right][1])
    faces = sorted(faces_in(pair)[:2], key=lambda face: face.box)
    fields = json.loads(json.dumps(faces[0].to_dict()))
    assert (np.shape(fields["landmarks"]), len(fields["embedding"])) == ((5, 2), 128)
    assert 0 < fields["quality"] <= 1
    assert np.linalg.norm(faces[0].embedding) == pytest.approx(1, abs=1e-5)
    assert [answer.name for answer in gallery.identify(faces)] == [left, right]
    assert gallery.identify(pickle.loads(pickle.dumps(faces[1])))[0].name == right
    boxes = [faces[1].box, np.array(faces[0].box) + 3.5]
    assert [answer.name for answer in gallery.identify(pair, boxes=boxes)] == [right, left]

    with Gallery() as new:
        with pytest.raises(NoFaceError, match=",".join(map(str, faces[0].box))):
            new.enroll("both", pair)
        new.enroll(left, pair, box=faces[0].box)
        new.enroll(right, faces[1])
        assert all(new.verify(name, photos[name][2]) for name in (left, right))


def test_a_sister_in_the_same_photo_does_not_share_a_name_but_a_mirror_image_does(photos, data):
    serena, venus = (sorted(data.glob(f"lfw158/{n}_Williams/*")) for n in ("Serena", "Venus"))
    with Gallery() as gallery:
        gallery.enroll("Serena", serena[0])
        for one, other in zip(serena[1:], venus[1:], strict=True):
            named = [answer for answer in gallery.identify(side_by_side(one, other)) if answer]
            assert all(answer.box[0] < 250 for answer in named)
        name, own = next(iter(photos.items()))
        gallery.enroll(name, own[0])
        mirror = side_by_side(own[1], ImageOps.mirror(Image.open(own[1])))
        assert [answer.name for answer in gallery.identify(mirror) if answer] == [name, name]


def test_one_person_under_two_names_is_pointed_out_and_still_named(photos):
    name, own = next(iter(photos.items()))
    with Gallery() as gallery:
        results = gallery.enroll_many((name, own[0]) for name, own in photos.items())
        assert not any(result.resembles for result in results)
        assert gallery.enroll("twin", own[2])[0].resembles == (name,)
        assert gallery.identify(own[1])[0].name in (name, "twin")


def test_a_gallery_made_without_the_weights_can_switch_to_them(photos):
    with Gallery(method="multiview") as gallery:
        gallery.enroll_many((name, own[0]) for name, own in photos.items())
        gallery.switch("deep")
        names = [person.name for person in gallery.list()]
        assert len(names) >= 7
        assert all(gallery.verify(name, photos[name][1]) for name in names)
