import io
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import compress
from pathlib import Path

import numpy as np
import pytest

from facefactor import Gallery
from facefactor.gallery.templates import Cache
from facefactor.matching.paper import Paper

pytestmark = pytest.mark.usefixtures("portrait_folders")

FILE = Path("store/people.db")
OWNED = "photos JOIN people ON people.id = person JOIN faces ON faces.id = photos.face"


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
        f"SELECT digest, image FROM {OWNED} JOIN crops ON crops.id = crop AND name = ?", gone
    )
    vectors = sql(f"SELECT vector FROM {OWNED} JOIN templates USING (face) WHERE name = ?", gone)
    traces = [
        gone.encode(),
        digest,
        pixels[500:532],
        pixels[-500:-468],
        *(v[-64:] for (v,) in vectors),
    ]
    assert sum(trace in FILE.read_bytes() for trace in traces) >= 4

    gallery.remove(gone)
    assert sql("SELECT * FROM derived WHERE sample != '[]'") == []
    never = Gallery(cropped=True, method=method)
    never.enroll_many((name, photos[0]) for name, photos in portraits.items() if name != gone)
    assert list(gallery.identify_many("probes")) == list(never.identify_many("probes"))
    assert list(FILE.parent.iterdir()) == [FILE]
    assert not any(trace in FILE.read_bytes() for trace in traces)


def test_only_the_models_that_a_person_helped_to_fit_go_with_them(monkeypatch):
    monkeypatch.setattr(Paper, "sample_size", 5)
    gallery = Gallery(FILE, cropped=True, method="2dfa")
    gallery.enroll_many("enrolled")
    gallery.prepare()
    names = [name for (name,) in sql(f"SELECT name FROM {OWNED} ORDER BY digest")]
    gallery.remove(names[5])
    assert sql("SELECT count(vector) FROM templates") == [(23,)]
    gallery.remove(names[4])
    assert sql("SELECT * FROM derived") == []


def found_in(content, traces):
    """Which traces occur. A table of four-byte starts saves a search of the file for each."""
    starts = np.sort(np.ndarray(len(content) - 3, "<u4", content, strides=1))
    heads = np.frombuffer(b"".join(trace[:4] for trace in traces), "<u4")
    likely = starts[np.searchsorted(starts, heads) % len(starts)] == heads
    return [trace for trace in compress(traces, likely) if trace in content]


@pytest.mark.parametrize("seed", range(2))
def test_nothing_lingers_in_the_pages_after_any_history(monkeypatch, seed):
    """Rows of mixed sizes, coming and going, are what makes SQLite move rows and leave copies."""
    monkeypatch.setattr(Paper, "sample_size", 6)
    rng, erased = np.random.default_rng(seed), set()
    gallery = Gallery(FILE, cropped=True, method="2dfa")

    def traces():
        query = f"""SELECT CAST(name AS BLOB), digest, substr(image, 60), substr(vector, 1, 896)
            FROM {OWNED}
            JOIN crops ON crops.id = crop
            LEFT JOIN templates ON templates.face = faces.id"""
        cells = [cell for row in sql(query) for cell in row if cell]
        return {cell[start : start + 16] for cell in cells for start in (0, len(cell) // 2 - 8)}

    for _ in range(8):
        names = [f"{rng.bytes(16).hex()}{rng.bytes(rng.integers(60)).hex()}" for _ in range(60)]
        sides = rng.integers(12, 70, 60)
        gallery.enroll_many(
            (name, rng.integers(0, 256, (side, side), "u1"))
            for name, side in zip(names, sides, strict=True)
        )
        held = traces()
        first, second, third, *rest = rng.permutation([person.name for person in gallery.list()])
        gallery.rename(first, rng.bytes(16).hex())
        gallery.rename(second, third, merge=True)
        gallery.remove_photos(gallery.photos(third)[0].id)
        gallery.remove(*rest[:30])
        erased |= held - traces()
        assert not found_in(FILE.read_bytes(), erased)
    assert found_in(FILE.read_bytes(), traces())
    assert len(erased) > 8 * 30 * 6


@pytest.mark.skipif(sys.platform != "linux", reason="reads SQLite's Unix settings")
def test_nothing_is_written_to_the_temporary_folder():
    """SQLite unlinks its temporary files at once, but making one still touches their folder."""
    Path("temporary").mkdir()
    os.utime("temporary", (0, 0))
    script = f"""
import numpy as np
from facefactor import Gallery
faces = np.random.default_rng(0).integers(0, 256, (300, 150, 150), "u1")
gallery = Gallery({str(FILE)!r}, cropped=True, method="2dfa")
gallery.enroll_many((str(k), face) for k, face in enumerate(faces))
gallery.remove(*map(str, range(0, 300, 2)))
"""
    folders = dict.fromkeys(["SQLITE_TMPDIR", "TMPDIR"], str(Path("temporary").absolute()))
    subprocess.run([sys.executable, "-c", script], env=os.environ | folders, check=True)
    assert Path("temporary").stat().st_mtime == 0


def test_a_model_fitted_before_a_removal_is_not_stored_after_it(monkeypatch):
    Gallery(FILE, cropped=True, method="2dfa").enroll_many("enrolled")
    sql("DELETE FROM derived")
    store = Cache.store

    def remove_first(*arguments):
        monkeypatch.setattr(Cache, "store", store)
        Gallery(FILE).remove("person 07")
        store(*arguments)
        assert sql("SELECT * FROM derived") == []

    monkeypatch.setattr(Cache, "store", remove_first)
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
    with Gallery(FILE, cropped=True, method="multiview") as gallery:
        gallery.enroll_many("enrolled")
        assert all(answer for [answer] in gallery.identify_many("probes"))
        gallery.remove("person 00")
