import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facefactor import Gallery
from facefactor.cli import main, remove
from facefactor.errors import WeightsError
from facefactor.gallery import recogniser
from facefactor.gallery.scanning import scanner


def sql(query, *values):
    with closing(sqlite3.connect("people.db")) as connection:
        return connection.execute(query, values).fetchall()


def traces(faces):
    """Each face's embedding, and some bytes from within its thumbnail."""
    query = """SELECT vector, image FROM templates JOIN faces ON face = faces.id
        JOIN crops ON crop = crops.id WHERE face = ? AND slot = 'scanned'"""
    rows = [row for face in faces for row in sql(query, face)]
    return [part for vector, image in rows for part in (vector[:32], vector[-32:], image[-60:-28])]


def left(parts):
    content = Path("people.db").read_bytes()
    return [part for part in parts if part in content]


def test_removal_takes_scanned_faces_and_their_paths(gallery, at, where):
    collection = gallery.collection
    collection.confirm("Ada", [at("b2 1")])
    doomed = [*traces(collection.find("Ada").ids), b"Ada"]
    change = collection.ignore([at("pair 0")])
    collection.groups()
    assert len(left(doomed)) >= 9
    assert not left([b"Empty beach"])
    gallery.remove("Ada")
    collection.undo(change)
    assert not left(doomed)
    assert list(map(len, collection.groups(1))) == [4, 2]


@pytest.mark.parametrize("event", ["nothing", "move", "away and back", "tag", "min_face"])
def test_no_rescan_brings_them_back(gallery, studio, event):
    gallery.remove("Ada")
    if event == "move":
        Path("photos/pair.png").rename("photos/trip/pair.png")
    if event == "away and back":
        Path("photos/trip").rename("trip")
        gallery.collection.scan("photos")
        Path("trip").rename("photos/journey")
    for _ in range(2 * (event == "tag")):
        for path in Path("photos").rglob("*.png"):
            path.write_bytes(path.read_bytes() + b"tag")
        gallery.collection.scan("photos")
    gallery.collection.scan("photos", min_face=30 if event == "min_face" else None)
    assert not left([b"Ada"])
    assert gallery.collection.summary().faces == 7
    assert not gallery.collection.find_like(studio.tile("Ada"))


def test_a_face_whose_file_is_away_stays_removed_after_other_removals(gallery, at):
    """An edit carries Ada's tombstone over, with no face's ID."""
    gallery.collection.enroll("Cy", [at("c 0")])
    gallery.remove("Ada")
    Path("photos/pair.png").write_bytes(Path("photos/pair.png").read_bytes() + b"tag")
    Path("photos/c.png").rename("c.png")
    gallery.collection.scan("photos")
    gallery.remove("Cy")
    Path("c.png").rename("photos/c.png")
    gallery.collection.scan("photos")
    assert gallery.collection.summary().faces == 5


def test_without_weights_nobody_is_half_erased(gallery, monkeypatch):
    def choose(*_, **__):
        raise WeightsError("no weights")

    monkeypatch.setattr(recogniser, "find_weights", choose)
    with Gallery("people.db") as other:
        with pytest.raises(WeightsError, match="nobody was removed"):
            other.remove("Ada")
        assert len(other.list()) == 1
        other.collection.forget("photos")
        other.remove("Ada")
        assert not other.list()


def test_forgetting_a_folder(gallery, at, where):
    collection = gallery.collection
    doomed = traces(map(at, ["three 0", "three 1", "three 2", "b1 0", "b2 0", "b2 1"]))
    collection.ignore([at("b1 0"), at("three 0")])
    decided = "SELECT content FROM faces JOIN decisions ON face = id"
    doomed += [
        b"trip",
        *(x for (x,) in sql(f"SELECT digest FROM contents WHERE id IN ({decided})")),
    ]
    Path("photos/trip/b1.png").unlink()
    collection.scan("photos")
    shutil.rmtree("photos")
    assert collection.forget("photos/tri") == 0
    assert collection.forget("photos/trip") == 2
    assert not left(doomed)
    assert where(collection.find("Ada")) == {"Ada alone 0", "pair 0"}


def test_nothing_lingers_after_any_history(gallery, studio, monkeypatch):
    """Enough rows come, move and go that SQLite splits and rebalances its pages."""
    monkeypatch.setattr(scanner, "SAVE_SECONDS", 0.02)
    collection, random, erased = gallery.collection, np.random.default_rng(0), []
    for turn in range(5):
        names = [f"Person{turn}{letter}" for letter in "abcd"]
        for number in range(80):
            name = names[number % 4]
            studio.shoot(f"photos/{turn}/{name} {'x' * random.integers(90)}{number}.png", name)
        collection.scan("photos")
        for name in names:
            collection.enroll(name, collection.find_like(studio.tile(name)).ids[:12])
        Path(f"photos/{turn}").rename(f"photos/moved {turn}")
        collection.scan("photos")
        for name in random.choice([person.name for person in gallery.list()], 2, replace=False):
            erased += [*traces(collection.find(name).ids), name.encode()]
            gallery.remove(name)
        assert not left(erased)
    assert len(erased) > 500


def test_removing_a_photo_takes_the_face_that_it_was_made_of(gallery, at):
    doomed = traces([face := at("c 0")])
    gallery.collection.enroll("Ada", [face])
    gallery.remove_photos(gallery.photos("Ada")[-1].id)
    gallery.collection.scan("photos", min_face=30)
    assert not left(doomed)
    assert gallery.collection.summary().faces == 9


def test_forgetting_a_folder_that_has_moved_leaves_no_row(gallery):
    gallery.remove("Ada")
    Path("photos").rename("moved")
    gallery.collection.scan("moved")
    assert gallery.collection.forget("moved") == 7
    assert [sql(f"SELECT * FROM {name}") for name in ("files", "contents", "decisions")] == [[]] * 3


def test_removing_a_second_entry_for_someone_spares_their_faces(gallery, studio):
    gallery.enroll("Aad", studio.tile("Ada", 0.99))
    gallery.collection.enroll("Aad", gallery.collection.find_like(studio.tile("Ada")).ids[:1])
    removal = gallery.remove("Aad")
    assert (removal.faces, list(removal.spared)) == ((), ["Ada"])
    assert len(gallery.collection.find("Ada")) == 3


def test_every_face_of_a_collage_goes(gallery, studio):
    studio.shoot("photos/collage.png", *["Ada"] * 4)
    gallery.collection.scan("photos")
    assert len(gallery.collection.find("Ada")) == 7
    assert len(gallery.remove("Ada").faces) == 7


def test_the_last_photo_takes_the_person_and_their_faces(gallery):
    removal = gallery.remove_photos(gallery.photos("Ada")[0].id)
    assert (removal.people, len(removal.faces)) == (("Ada",), 3)
    assert gallery.collection.summary().faces == 7


def test_a_dry_run_says_the_same_and_changes_nothing(gallery):
    gallery.collection.write_sidecars()
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    planned = gallery.remove("Ada", dry_run=True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
    assert gallery.remove("Ada") == planned
    assert (len(planned.sidecars), sorted(planned.folders.values())) == (3, [1, 2])


def test_a_path_that_still_spells_the_name_is_listed_and_can_go(gallery, studio, command):
    studio.shoot("photos/ada_and_eve.png", "Ada", "Eve")
    gallery.collection.scan("photos")
    [(path, faces)] = gallery.remove("Ada", dry_run=True).paths.items()
    assert path.endswith("ada_and_eve.png")
    assert "ada_and_eve.png" in command("remove", "Ada")
    command("remove", "--face", *faces)
    assert not left([b"ada_and"])


def test_a_terminal_is_asked_first(gallery, monkeypatch):
    monkeypatch.setattr(remove, "sys", Mock(stdin=Mock(isatty=lambda: True)))
    for answer, options, people in ("n", [], 1), ("n", ["--yes"], 0):
        CliRunner().invoke(main, ["remove", "people.db", "Ada", *options], input=answer)
        assert len(gallery.list()) == people


@pytest.mark.parametrize("moves", [False, True])
def test_an_erased_face_stays_erased_in_a_resized_file(gallery, moves):
    gallery.remove("Ada")
    larger = Image.open("photos/pair.png").resize((256, 128), Image.Resampling.NEAREST)
    Path("photos/pair.png").unlink()
    larger.save("photos/trip/large.png" if moves else "photos/pair.png")
    assert gallery.collection.scan("photos").read == 1
    assert gallery.collection.summary().faces == 7


def test_an_erased_face_hides_nobody_else(gallery, studio):
    gallery.remove("Ada")
    studio.shoot("photos/Ada alone.png", "Eve")
    studio.shoot("photos/pair.png", "Eve", "Bob")
    gallery.collection.scan("photos")
    assert len(gallery.collection.find_like(studio.tile("Eve"))) == 2


def test_a_mistaken_erasure_can_be_mended(gallery, studio, where, command):
    gallery.remove("Ada")
    command("scan", "photos/trip", "--restore-erased")
    assert where(gallery.collection.find_like(studio.tile("Ada"))) == {"three 2"}
    assert gallery.collection.summary().faces == 8
