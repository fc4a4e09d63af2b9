"""A gallery from every released format opens whole. The fixtures are never made again."""

import shutil
import sqlite3
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facefactor import Gallery
from facefactor.datasets import make_faces
from facefactor.errors import GalleryError
from facefactor.networks import weights
from facefactor.storage.schema import FORMAT

HERE = Path(__file__).parent
PEOPLE = {"person 0": 2, "Zoë": 1, "person 2": 1, "person 3": 1}
IMAGES, _ = make_faces(5, 3, shape=(56, 46), light=0.1, pose=0.1, occlusion=0)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_opens_whole(version, tmp_path):
    """The fixture holds synthetic faces: grey, colour, a background photo, and stale templates."""
    with Gallery(shutil.copy(HERE / f"format-{version}.db", tmp_path)) as gallery:
        assert (gallery.cropped, gallery.method) == (True, "2dfa")
        assert {person.name: person.photos for person in gallery.list()} == PEOPLE
        assert gallery.enroll("person 2", IMAGES[6])[0].status == "present"
        assert gallery.add_background([IMAGES[12]])[0].status == "present"
        for then in ("multiview", "2dfa"):
            answers = gallery.identify_many(IMAGES[2:12:3])
            assert [answer.candidates[0].name for [answer] in answers] == list(PEOPLE)
            gallery.switch(then)


def test_the_tables_have_not_changed_without_a_new_format(tmp_path, portraits):
    def tables(path):
        with closing(sqlite3.connect(path)) as connection:
            rows = connection.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL")
            return sorted(sql.split() for (sql,) in rows)

    Gallery(tmp_path / "new.db", cropped=True, method="2dfa").enroll("a", portraits["person 00"][0])
    assert tables(tmp_path / "new.db") == tables(
        shutil.copy(HERE / f"format-{FORMAT}.db", tmp_path)
    )


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(HERE / "format-1.db", tmp_path))


def crops_of(path):
    with Gallery(path) as gallery:
        photos = [photo for person in gallery.list() for photo in gallery.photos(person.name)]
        return {(p.id, p.name, gallery.crop(p.id).pixels.tobytes()) for p in photos}


def format_1_crops(path):
    query = "SELECT id, name, pixels FROM photos JOIN crops ON photo = id WHERE name NOT NULL"
    return set(sql(path, query))


def format_2_crops(path):
    query = """SELECT photos.id, name, image FROM photos JOIN crops ON photo = photos.id
        JOIN people ON people.id = person"""
    return {(*key, np.asarray(Image.open(BytesIO(x))).tobytes()) for *key, x in sql(path, query)}


RELEASED = pytest.mark.parametrize(("version", "crops"), [(1, format_1_crops), (2, format_2_crops)])


@RELEASED
def test_a_migration_loses_no_pixel_and_survives_a_kill(version, crops, tmp_path, run_killed):
    old = Path(shutil.copy(HERE / f"format-{version}.db", tmp_path))
    expected, content, rng = crops(old), old.read_bytes(), np.random.default_rng(0)
    duration = min(run_killed(["list", shutil.copy(old, "timed.db")])[0] for _ in range(3))
    formats = set()
    for _ in range(40):
        old.write_bytes(content)
        run_killed(["list", str(old)], rng.uniform(0, 1.5 * duration))
        formats |= set(sql(old, "PRAGMA user_version"))
        assert crops_of(old) == expected
        assert sql(old, "PRAGMA integrity_check") == [("ok",)]
    assert (version,) in formats
    assert sql(old, "PRAGMA user_version") == [(FORMAT,)]


@pytest.mark.parametrize("version", [1, 2])
def test_no_id_is_given_again_after_a_migration(version, tmp_path):
    old = shutil.copy(HERE / f"format-{version}.db", tmp_path)
    sql(old, "UPDATE sqlite_sequence SET seq = 500")
    with Gallery(old) as gallery:
        assert gallery.enroll("new", IMAGES[13])[0].photo == 501
        assert version == 1 or gallery.photos("new")[0].face > 500 < gallery.list()[1].id


def test_format_3_keeps_ids_dates_and_exclusions(models, tmp_path):
    with Gallery(shutil.copy(HERE / "format-3.db", tmp_path)) as gallery:
        assert gallery.list()[-1].external_id == "007"
        assert gallery.collection.face(1).taken == "1987-06-05T04:03:02"
        assert gallery.collection.exclusions == ["Screenshots"]


@RELEASED
def test_a_read_only_gallery_answers_and_is_left_unchanged(version, crops, tmp_path):
    old = Path(shutil.copy(HERE / f"format-{version}.db", tmp_path))
    expected, content = crops(old), bytearray(old.read_bytes())
    content[18] = 3  # SQLite's own read-only mark, which unlike file modes binds root too
    old.write_bytes(content)
    assert crops_of(old) == expected
    with Gallery(old) as gallery:
        assert gallery.identify(IMAGES[8])[0].candidates[0].name == "person 2"
        with pytest.raises(GalleryError, match="read-only"):
            gallery.rename("person 2", "x")
    assert old.read_bytes() == content


def test_one_damaged_crop_does_not_stop_the_others_migrating(old):
    sql(
        old,
        "UPDATE crops SET pixels = x'00' WHERE photo IN (SELECT id FROM photos WHERE name = ?)",
        "Zoë",
    )
    with Gallery(old) as gallery:
        with pytest.raises(GalleryError, match="Zoë is damaged"):
            gallery.identify(IMAGES[8])
        gallery.remove("Zoë")
        assert gallery.identify(IMAGES[8])[0].candidates[0].name == "person 2"


@pytest.mark.parametrize("folder", ["gone", "dlib"])
def test_a_deep_gallery_of_format_1_finds_the_new_weights(old, models, folder, monkeypatch):
    (old.parent / "dlib").mkdir()
    (old.parent / "dlib" / "dlib_face_recognition_resnet_model_v1.dat").touch()
    sql(old, "UPDATE gallery SET method = 'deep', models = ?", str(old.parent / folder))
    monkeypatch.delenv("FACEFACTOR_MODELS")
    monkeypatch.setattr(weights, "cache_folder", lambda: old.parent)
    (old.parent / "weights").symlink_to(models)
    with Gallery(old) as gallery:
        answers = gallery.identify_many(IMAGES[2:12:3])
        assert [answer.candidates[0].name for [answer] in answers] == list(PEOPLE)


@pytest.mark.parametrize("version", [2, 3])
def test_the_scanned_faces_and_decisions_open_under_other_weights(models, tmp_path, version):
    with Gallery(shutil.copy(HERE / f"format-{version}.db", tmp_path)) as gallery:
        confirmed, rejected, ignored = map(gallery.collection.face, (1, 2, 3))
        assert (confirmed.path, confirmed.box) == ("/photos/0.png", (0, 0, 46, 56))
        assert (confirmed.status, confirmed.name) == ("confirmed", "person 2")
        assert (rejected.name != "person 3", ignored.status) == (True, "ignored")
        assert gallery.collection.thumbnail(1).startswith(b"\xff\xd8")
