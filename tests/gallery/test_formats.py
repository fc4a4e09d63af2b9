"""A gallery from every released format opens whole. The fixtures are never made again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from facefactor import Gallery
from facefactor.datasets import make_faces
from facefactor.storage.schema import FORMAT

HERE = Path(__file__).parent
PEOPLE = {"person 0": 2, "Zoë": 1, "person 2": 1, "person 3": 1}


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_opens_whole(version, tmp_path):
    """The fixture holds synthetic faces: grey, colour, a background photo, and stale templates."""
    images, _ = make_faces(5, 3, shape=(56, 46), light=0.1, pose=0.1, occlusion=0)
    with Gallery(shutil.copy(HERE / f"format-{version}.db", tmp_path)) as gallery:
        assert (gallery.cropped, gallery.method) == (True, "2dfa")
        assert {person.name: person.photos for person in gallery.list()} == PEOPLE
        assert gallery.enroll("person 2", images[6])[0].status == "present"
        assert gallery.add_background([images[12]])[0].status == "present"
        for then in ("multiview", "2dfa"):
            answers = gallery.identify_many(images[2:12:3])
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
