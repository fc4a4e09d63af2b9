"""Several people at once, copies of their photos, moments, and what people's answers teach."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facefactor.errors import NotEnrolledError


def test_photos_that_show_two_people(gallery, studio, where, command):
    gallery.enroll("Bob Brown", studio.tile("Bob", 1))
    both = gallery.collection.find("Ada", "Bob Brown")
    assert where(both) == {"pair 0", "pair 1", "three 1", "three 2"}
    assert len(command("find", "Ada", "Bob Brown").splitlines()) == 2
    with pytest.raises(NotEnrolledError, match="Bob Brown"):
        gallery.collection.find("bob brown")


@pytest.mark.parametrize("option", ["--copy", "--link"])
def test_copies_overwrite_nothing_and_can_be_made_again(gallery, studio, command, option):
    studio.shoot("photos/trip/pair.png", "Ada")
    gallery.collection.scan("photos")
    Path("out").mkdir()
    Path("out/three.png").write_text("mine")
    for _ in range(2):
        command("find", "Ada", option, "out")
        assert len(copies := list(Path("out").iterdir())) == 5
    wanted = {Path(face.path).read_bytes() for face in gallery.collection.find("Ada")}
    assert {path.read_bytes() for path in copies} == {b"mine", *wanted}
    assert Path("out/pair.png").is_symlink() == (option == "--link")


@pytest.mark.parametrize("kind", ["burst", "two formats", "resized"])
def test_one_moment_makes_no_group(gallery, studio, exiftool, kind):
    for number, name in enumerate(["eve.png", "eve.tif"] if kind == "two formats" else "abcde"):
        studio.shoot(path := f"photos/{name if '.' in name else name + '1.png'}", "Eve")
        if kind == "burst":
            exiftool.write(path, f"-XMP:DateTimeOriginal=2020:01:01 10:00:0{2 * number}")
        if kind == "resized" and number:
            side = 64 * (1 + number)
            Image.open("photos/a1.png").resize((side, side), Image.Resampling.NEAREST).save(path)
    gallery.collection.scan("photos")
    assert list(map(len, gallery.collection.groups())) == [4, 2]
    assert len(gallery.collection.find_like(studio.tile("Eve"))) == number + 1


def test_a_groups_id_names_that_group_after_a_rescan(gallery, studio, where, command):
    bobs, _ = re.findall(r"g\d+", command("group"))
    for number in range(6):
        studio.shoot(f"photos/eve{number}.png", "Eve")
    command("scan", "photos")
    command("enroll", "--name", "Bob", "--face", bobs)
    assert where(gallery.collection.find("Bob")) == {"pair 1", "three 1", "b1 0", "b2 0"}


def test_a_photo_that_is_enrolled_and_scanned_is_one_face(gallery, at):
    gallery.enroll("Cy", "photos/c.png")
    face = at("c 0")
    assert gallery.collection.face(face).status == "confirmed"
    gallery.collection.enroll("Cy", [face])
    gallery.collection.enroll("Cy", [at("three 0")])
    assert len(gallery.photos("Cy")) == 2
    gallery.collection.reject("Cy", [face])
    assert [photo.face for photo in gallery.photos("Cy")] == [at("three 0")]


def shoot_relative(studio, path, kinship):
    """Someone whose true face has this cosine with Ada's."""
    ada, other = (studio.tile(name, likeness) - 128.0 for name, likeness in LIKENESSES)
    mixed = kinship * ada + np.sqrt(1 - kinship**2) * other
    Image.fromarray((128 + mixed).clip(0, 255).astype(np.uint8)).save(path)


LIKENESSES = ("Ada", 1), ("Sis", 0.9)


def test_a_relatives_group_is_one_question_and_is_not_erased(gallery, studio):
    for number in range(12):
        shoot_relative(studio, f"photos/sis{number}.png", 0.52)
    gallery.collection.scan("photos")
    assert list(map(len, gallery.collection.questions("Ada"))) == [12]
    assert len(gallery.collection.named()) == 3
    assert len(gallery.remove("Ada").faces) == 3


def test_one_no_keeps_out_that_persons_other_faces(gallery, studio):
    for number in range(3):
        shoot_relative(studio, f"sis{number}.png", 0.6)
    gallery.collection.scan(shutil.copy("sis0.png", "photos"))
    assert gallery.identify("sis1.png")[0].name == "Ada"
    [face] = gallery.collection.faces([11, 12, 13])[-1:]
    assert face.path.endswith("sis0.png")
    gallery.collection.reject("Ada", [face])
    assert gallery.identify("sis1.png")[0].name is None
    gallery.collection.scan("sis1.png", "sis2.png")
    assert (len(gallery.collection.find("Ada")), gallery.collection.questions()) == (3, [])


def test_a_face_nearer_to_the_background_gets_no_name(gallery, studio):
    for number in range(2):
        shoot_relative(studio, f"sis{number}.png", 0.6)
    gallery.collection.scan("sis1.png")
    gallery.add_background(["sis0.png"])
    assert gallery.identify("sis1.png")[0].name is None
    assert len(gallery.collection.find("Ada")) == 3


def test_an_ignored_group_stays_ignored_as_it_grows(gallery, studio):
    gallery.collection.ignore(gallery.collection.groups()[0])
    studio.shoot("photos/later.png", "Bob")
    gallery.collection.scan("photos")
    assert (len(gallery.collection.ignored()), len(gallery.collection.groups())) == (5, 1)


def test_naming_one_face_as_someone_else_splits_its_group(gallery, at, where):
    gallery.collection.enroll("Bob", [at("pair 1"), at("three 1")])
    gallery.collection.enroll("Twin", [at("b1 0")])
    assert "b1 0" in where(gallery.collection.find("Twin"))
    assert {"pair 1", "three 1"} <= where(gallery.collection.find("Bob"))


def test_naming_a_group_overrides_no_earlier_no(gallery, studio, at, where):
    group = gallery.collection.groups()[0].ids
    gallery.enroll("Bob", studio.tile("Bob", 1))
    gallery.collection.reject("Bob", [at("b1 0")])
    gallery.collection.enroll("Bob", group)
    assert where(gallery.collection.find("Bob")) == {"pair 1", "three 1", "b2 0"}


def test_faces_that_are_split_off_make_their_own_group(gallery, at, command):
    command("decide", at("b1 0"), at("b2 0"), "--split")
    groups = [json.loads(line)["group"] for line in command("group", "--json").splitlines()]
    assert groups == [1, 1, 2, 2, 3, 3]


def test_a_childhood_is_not_averaged_away(gallery, studio):
    """The network sees nothing in common between Ada's many photos and her one as a child."""
    gallery.enroll("Ada", *(studio.tile("Ada") for _ in range(8)))
    gallery.enroll("Ada", studio.tile("young Ada"), same_person=True)
    assert gallery.identify(studio.tile("young Ada"))[0].name == "Ada"
