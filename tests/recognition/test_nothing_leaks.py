import io
import os
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from facefactor import Gallery
from facefactor.recognition import enrolled
from facefactor.recognition.cache import Cache

pytestmark = pytest.mark.usefixtures("portrait_folders")

FILE = Path("store/people.db")


@pytest.fixture(autouse=True)
def folder(portrait_folders):
    FILE.parent.mkdir()


def sql(statement, *values):
    with closing(sqlite3.connect(FILE, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


@pytest.mark.parametrize("method", ["2dfa", "multiview"])
def test_removal_leaves_no_trace(portraits, method):
    gallery, gone = Gallery(FILE, cropped=True, method=method), "person 07"
    gallery.enroll_many("enrolled")
    gallery.add_background([portraits[gone][0]])
    gallery.prepare()
    [(digest, pixels)] = sql(
        "SELECT digest, pixels FROM photos JOIN crops ON id = photo AND name = ?", gone
    )
    vectors = sql("SELECT vector FROM photos JOIN templates ON id = photo AND name = ?", gone)
    traces = [
        gone.encode(),
        digest,
        pixels[500:532],
        pixels[-500:-468],
        *(v[-64:] for (v,) in vectors),
    ]
    assert sum(trace in FILE.read_bytes() for trace in traces) >= 4

    gallery.remove(gone)
    assert sql("SELECT * FROM derived") == []
    never = Gallery(cropped=True, method=method)
    never.enroll_many((name, photos[0]) for name, photos in portraits.items() if name != gone)
    assert list(gallery.identify_many("probes")) == list(never.identify_many("probes"))
    assert list(FILE.parent.iterdir()) == [FILE]
    assert not any(trace in FILE.read_bytes() for trace in traces)


def test_only_the_models_that_a_person_helped_to_fit_go_with_them(monkeypatch):
    monkeypatch.setattr(enrolled, "SAMPLE", 5)
    gallery = Gallery(FILE, cropped=True, method="2dfa")
    gallery.enroll_many("enrolled")
    gallery.prepare()
    names = [name for (name,) in sql("SELECT name FROM photos ORDER BY digest")]
    gallery.remove(names[5])
    assert sql("SELECT count(*) FROM templates") == [(23,)]
    gallery.remove(names[4])
    assert sql("SELECT * FROM derived") == []


def test_no_name_lingers_in_the_pages_of_a_large_gallery():
    rng = np.random.default_rng(0)
    names = [f"{rng.bytes(12).hex()}{'x' * rng.integers(60)}" for _ in range(600)]
    gallery = Gallery(FILE, cropped=True, method="2dfa")
    for part in np.split(np.array(names), 10):
        gallery.enroll_many((name, rng.integers(0, 256, (4, 4), "u1")) for name in part)
    gallery.remove(*names[::2])
    content = FILE.read_bytes()
    assert [name[:24].encode() in content for name in names] == [False, True] * 300


def test_a_model_fitted_before_a_removal_is_not_stored_after_it(monkeypatch):
    Gallery(FILE, cropped=True, method="2dfa").enroll_many("enrolled")
    write_model = Cache.write_model

    def remove_first(*arguments):
        monkeypatch.setattr(Cache, "write_model", write_model)
        Gallery(FILE).remove("person 07")
        write_model(*arguments)
        assert sql("SELECT * FROM derived") == []

    monkeypatch.setattr(Cache, "write_model", remove_first)
    assert len(Gallery(FILE).identify("probes/person 07.png", top=24)[0].candidates) == 23


@pytest.mark.skipif(os.name != "posix", reason="file modes")
@pytest.mark.parametrize("touched", [False, True])
def test_only_the_owner_can_read_it(touched):
    if touched:
        FILE.touch(0o666)
    gallery = Gallery(FILE, cropped=True, method="2dfa")
    gallery.enroll_many("enrolled")
    gallery.remove("person 00")
    assert FILE.stat().st_mode & 0o777 == 0o600


def test_a_pickle_in_the_file_is_not_run():
    class Marker:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    Gallery(FILE, cropped=True, method="2dfa").enroll_many("enrolled")
    Gallery(FILE).prepare()
    np.savez(archive := io.BytesIO(), mean=np.array([Marker()]))
    sql("UPDATE derived SET model = ?", archive.getvalue())
    assert Gallery(FILE).identify("probes/person 07.png")[0].name == "person 07"
    assert not Path("unpickled").exists()


def test_no_socket_is_opened(monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("opened a socket"))
    with Gallery(FILE, cropped=True) as gallery:
        gallery.enroll_many("enrolled")
        assert all(answer for [answer] in gallery.identify_many("probes"))
        gallery.remove("person 00")
