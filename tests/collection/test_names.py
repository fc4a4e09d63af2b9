"""Finding, grouping and deciding."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facefactor import Faces, Gallery
from facefactor.errors import GalleryError, NotEnrolledError
from facefactor.matching.linkage import Linkage

ADA = {"Ada alone 0", "pair 0", "three 2"}
BOB = {"pair 1", "three 1", "b1 0", "b2 0"}
CY = {"three 0", "c 0"}


def test_find_and_group(gallery, studio, where):
    collection = gallery.collection
    found = collection.find("Ada")
    assert where(found) == ADA
    assert [face.score for face in found] == sorted((face.score for face in found), reverse=True)
    assert found[1:] == list(found)[1:]
    assert list(map(where, collection.groups())) == [BOB, CY]
    bob, cy = collection.groups()
    assert list(Faces.joined([bob, cy])) == [*bob, *cy]
    assert where(collection.group_of(collection.groups()[1].ids[1])) == CY
    assert where(collection.find_like(studio.tile("Cy"))) == CY
    assert collection.summary().to_dict() == {
        "files": 7,
        "faces": 10,
        "named": 3,
        "doubtful": 0,
        "ignored": 0,
        "unnamed": 7,
        "people": {"Ada": 3},
    }
    with pytest.raises(NotEnrolledError):
        collection.find("Bob")


def test_an_enrolment_elsewhere_shows_at_once_with_no_regrouping(
    gallery, studio, where, monkeypatch
):
    gallery.collection.groups()
    monkeypatch.delattr(Linkage, "labels")
    with Gallery("people.db") as other:
        other.enroll("Bob", studio.tile("Bob"))
        assert list(map(where, other.collection.groups())) == [CY]
    assert where(gallery.collection.find("Bob")) == BOB
    assert list(map(where, gallery.collection.groups())) == [CY]


def test_a_face_has_one_name_however_it_is_asked_for(gallery, studio, where):
    gallery.enroll("Twin", studio.tile("Ada", 0.8))
    with Gallery("people.db") as cold:
        assert not cold.collection.find("Twin")
    assert gallery.collection.summary().people == {"Ada": 3, "Twin": 0}


def test_a_lookalike_beside_someone_is_only_doubtful(gallery, studio, where):
    Image.fromarray(np.hstack([studio.tile("Ada", 0.52), studio.tile("Ada")])).save("sisters.png")
    gallery.collection.scan("sisters.png")
    assert where(gallery.collection.find("Ada")) == ADA | {"sisters 1"}
    [sister] = gallery.collection.doubtful()
    assert (where([sister]), sister.name) == ({"sisters 0"}, "Ada")
    gallery.collection.confirm("Ada", [sister.id])
    assert gallery.collection.face(sister.id).status == "confirmed"


def test_naming_a_face_needs_no_photo(gallery, where, at):
    face = at("b1 0")
    shutil.rmtree("photos")
    gallery.collection.enroll("Bob", [face])
    assert where(gallery.collection.find("Bob")) == BOB
    assert [photo.file for photo in gallery.photos("Bob")] == ["b1.png"]


def test_the_best_face_becomes_the_first_photo(gallery, studio, network, at):
    for network.quality in 0.5, 0.9, 0.7:
        studio.shoot(f"{network.quality}.png", "Eve")
        gallery.collection.scan(f"{network.quality}.png")
    gallery.collection.enroll("Eve", map(at, ["0.5 0", "0.9 0", "0.7 0"]))
    assert [photo.file for photo in gallery.photos("Eve")] == ["0.9.png", "0.7.png", "0.5.png"]


def test_a_group_can_be_named_as_it_is(gallery, where):
    gallery.collection.enroll("Bob", gallery.collection.groups()[0])
    assert where(gallery.collection.find("Bob")) == BOB


def move(gallery, network):
    Path("photos").rename("moved")
    gallery.collection.scan("moved")


def move_to_a_folder_that_is_scanned_next(gallery, network):
    Path("elsewhere").mkdir()
    for file in "pair.png", "trip":
        Path("photos", file).rename(f"elsewhere/{file}")
    assert gallery.collection.scan("photos").forgotten == 4
    gallery.collection.scan("elsewhere")


def edit(gallery, network):
    for path in Path("photos").rglob("*.png"):
        Image.open(path).point(lambda value: 0.9 * value + 13).save(path)
    assert gallery.collection.scan("photos").read == 7


def move_and_edit(gallery, network):
    for path in list(Path("photos").rglob("*.png")):
        Image.open(path).point(lambda value: 0.9 * value + 13).save(path.with_suffix(".bmp"))
        path.unlink()
    assert gallery.collection.scan("photos").forgotten == 7


def change_weights(gallery, network):
    shutil.rmtree("photos")
    network.key = "blocks 2"


def search_again(gallery, network):
    assert gallery.collection.scan("photos", min_face=30).read == 7


@pytest.mark.parametrize(
    "event",
    [
        move,
        move_to_a_folder_that_is_scanned_next,
        edit,
        move_and_edit,
        change_weights,
        search_again,
    ],
)
def test_decisions_last(gallery, network, where, at, event):
    gallery.collection.reject("Ada", [at("pair 0")])
    gallery.collection.confirm("Ada", [at("b2 1")])
    gallery.collection.ignore([at("three 1")])
    event(gallery, network)
    with Gallery("people.db") as later:
        assert where(later.collection.find("Ada")) == {"Ada alone 0", "three 2", "b2 1"}
        assert where(later.collection.ignored()) == {"three 1"}
        assert list(map(where, later.collection.groups())) == [BOB - {"three 1"}, CY]


def test_a_decision_does_not_pass_to_someone_else_in_the_same_place(gallery, studio, where, at):
    gallery.collection.confirm("Ada", [at("c 0")])
    studio.shoot("photos/c.png", "Dee")
    gallery.collection.scan("photos")
    assert where(gallery.collection.find("Ada")) == ADA


def test_nor_to_another_photo_that_came_as_its_own_left(gallery, studio, at):
    gallery.collection.ignore([at("c 0")])
    Path("photos/c.png").unlink()
    studio.shoot("photos/another.png", "Cy")
    gallery.collection.scan("photos")
    assert not gallery.collection.ignored()


def test_decisions_follow_a_rename_and_a_merge(gallery, where, at):
    gallery.collection.enroll("Bob", [at("b1 0")])
    gallery.collection.reject("Bob", [at("pair 1"), at("b2 1")])
    gallery.collection.confirm("Ada", [at("b2 1")])
    gallery.rename("Ada", "Ann")
    gallery.rename("Bob", "Ann", merge=True)
    found = where(gallery.collection.find("Ann"))
    assert found >= {"b1 0", "b2 1", "Ada alone 0"}
    assert "pair 1" not in found


def test_a_face_that_was_misnamed_stops_being_an_enrolled_photo(gallery, where, at):
    wrong = [at("c 0")]
    gallery.collection.enroll("Ada", wrong)
    gallery.collection.enroll("Cy", wrong)
    assert {person.name: person.photos for person in gallery.list()} == {"Ada": 1, "Cy": 1}
    assert where(gallery.collection.find("Ada")) == ADA
    with pytest.raises(GalleryError, match="leave Cy with no enrolled photo"):
        gallery.collection.reject("Cy", wrong)
    assert where(gallery.collection.find("Cy")) == CY


def test_an_unknown_id_changes_nothing(gallery, at):
    with pytest.raises(NotEnrolledError, match="ID 999"):
        gallery.collection.enroll("Bob", [at("b1 0"), 999])
    assert len(gallery.list()) == 1


@pytest.mark.parametrize("seed", range(3))
def test_undo_retraces_any_history(gallery, seed):
    collection, random, history = gallery.collection, np.random.default_rng(seed), []

    def snapshot():
        return list(gallery.list()), [collection.face(face) for face in range(2, 12)]

    for _ in range(15):
        action = random.choice(["enroll", "enroll", "confirm", "reject", "ignore", "clear"])
        name = [] if action in ("ignore", "clear") else [str(random.choice(["Ada", "Bob"]))]
        before = snapshot()
        try:
            change = getattr(collection, action)(*name, random.integers(2, 12, 3))
            history.append((before, change))
        except GalleryError:
            assert snapshot() == before
    assert len(history) > 5
    for before, change in reversed(history):
        collection.undo(change)
        assert snapshot() == before
