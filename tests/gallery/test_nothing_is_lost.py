"""Crashes, full disks, other processes, and files that are not what they should be."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facefactor import Gallery
from facefactor.errors import GalleryError
from facefactor.gallery.enrolled import Enrolled
from facefactor.storage import database

pytestmark = pytest.mark.usefixtures("portrait_folders")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")

FILE, PROBE = Path("people.db"), "probes/person 03.png"
COMMAND = [sys.executable, "-m", "facefactor"]


@pytest.fixture
def before(portrait_folders):
    """Everyone is enrolled in FILE; this is its answer for PROBE."""
    with Gallery(FILE, cropped=True, method="2dfa") as gallery:
        gallery.enroll_many("enrolled")
        return gallery.identify(PROBE)


def sql(statement, *values, path=FILE):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def people():
    with Gallery(FILE) as gallery:
        return {person.name: person.photos for person in gallery.list()}


@posix
@pytest.mark.usefixtures("before")
def test_killed_at_random_moments(portraits, run_killed):
    for number, photos in enumerate(list(portraits.values())[:6]):
        Path(f"more/new {number}").mkdir(parents=True)
        for k in (1, 2):
            Image.fromarray(photos[k]).save(f"more/new {number}/{k}.png")
    earlier, new = people(), {f"new {number}": 2 for number in range(6)}
    rng, killed = np.random.default_rng(0), 0
    jobs = [(["enroll", str(FILE), "more"], earlier | new), (["remove", str(FILE), *new], earlier)]
    durations = [run_killed(arguments)[0] for arguments, _ in jobs]
    while killed < 100:
        for job, (arguments, expected) in enumerate(jobs):
            lived, was_killed = run_killed(arguments, rng.uniform(0, durations[job]))
            killed += was_killed
            durations[job] = durations[job] if was_killed else lived
            assert earlier.items() <= people().items() <= (earlier | new).items()
            assert sql("PRAGMA integrity_check") == [("ok",)]
            assert sql("SELECT count(image) FROM crops") == sql("SELECT count(*) FROM photos")
            run_killed(arguments)
            assert people() == expected
        assert b"new " not in FILE.read_bytes()
    assert Gallery(FILE).identify(PROBE)[0].name == "person 03"


@posix
@pytest.mark.parametrize("room", [0, 20_000, 60_000])
def test_a_full_disk(before, room):
    import resource

    limit = FILE.stat().st_size + room
    done = subprocess.run(
        [*COMMAND, "enroll", FILE, "probes"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "people.db" in done.stderr
    assert Gallery(FILE).identify(PROBE) == before


def test_two_processes_enrol_at_once_and_an_open_reader_sees_it():
    reader = Gallery(FILE)
    options = ["--cropped", "--method", "2dfa"]
    writers = [
        subprocess.Popen([*COMMAND, "enroll", FILE, f, *options]) for f in ("enrolled", "probes")
    ]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert [person.photos for person in reader.list()] == [2] * 24
    assert reader.identify(PROBE)[0].name == "person 03"
    subprocess.run([*COMMAND, "remove", FILE, "person 03"], check=True)
    assert "person 03" not in [c.name for c in reader.identify(PROBE, top=24)[0].candidates]


def test_a_reader_starts_again_if_a_photo_goes_while_it_reads(before, monkeypatch):
    sql("DELETE FROM derived")
    read_faces = Enrolled._faces

    def remove_first(*arguments):
        monkeypatch.setattr(Enrolled, "_faces", read_faces)
        Gallery(FILE).remove("person 03")
        return read_faces(*arguments)

    monkeypatch.setattr(Enrolled, "_faces", remove_first)
    assert Gallery(FILE).identify(PROBE)[0].candidates[0].name != "person 03"


def test_a_read_only_gallery_identifies_even_with_nothing_prepared(before):
    sql("DELETE FROM derived")
    content = bytearray(FILE.read_bytes())
    content[18] = 3  # SQLite's own read-only mark, which unlike file modes binds root too
    FILE.write_bytes(content)
    FILE.chmod(0o400)
    with Gallery(FILE) as gallery:
        assert gallery.identify(PROBE) == before
        with pytest.raises(GalleryError, match="read-only"):
            gallery.enroll("new", PROBE)
    assert FILE.read_bytes() == content


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: shutil.copy(PROBE, FILE), "not a facefactor gallery"),
        (lambda: FILE.write_text("x"), "not a facefactor gallery"),
        (lambda: (FILE.unlink(), sql("CREATE TABLE notes (text)")), "not a facefactor gallery"),
        (lambda: sql("PRAGMA user_version = 99"), "newer release"),
        (lambda: os.truncate(FILE, FILE.stat().st_size // 2), "damaged"),
        (lambda: sql("DELETE FROM gallery"), "damaged"),
    ],
)
@pytest.mark.usefixtures("before")
def test_a_file_that_is_no_usable_gallery_is_named_and_left_alone(spoil, cause):
    spoil()
    content = FILE.read_bytes()
    with pytest.raises(GalleryError, match=rf"^people\.db: .*{cause}"):
        Gallery(FILE, cropped=True).enroll("new", PROBE)
    assert FILE.read_bytes() == content


def test_damaged_derived_data_is_made_again_and_a_damaged_crop_is_named(before):
    sql("UPDATE templates SET vector = zeroblob(length(vector)) WHERE face % 2")
    sql("UPDATE derived SET model = substr(model, 1, 900)")
    assert Gallery(FILE).identify(PROBE) == before
    sql("DELETE FROM derived")
    sql("UPDATE crops SET image = zeroblob(length(image)) WHERE id = 1")
    with pytest.raises(GalleryError, match="person 00 is damaged"):
        Gallery(FILE).identify(PROBE)


@pytest.mark.parametrize("copy", range(2))
@pytest.mark.usefixtures("before")
def test_a_damaged_name_is_never_given_as_an_answer(copy):
    sql("UPDATE photos SET file = NULL")
    sql("VACUUM")
    content = bytearray(FILE.read_bytes())
    content[[found.start() for found in re.finditer(b"person 03", content)][copy]] ^= 1
    FILE.write_bytes(content)
    with Gallery(FILE) as gallery:
        for call in (gallery.list, lambda: gallery.identify(PROBE), lambda: gallery.remove("a")):
            with pytest.raises(GalleryError, match="damaged"):
                call()


@pytest.mark.parametrize("swap", [os.replace, shutil.copyfile])
@pytest.mark.usefixtures("before")
def test_an_open_reader_follows_a_file_that_is_swapped_for_a_copy(swap):
    reader = Gallery(FILE)
    with Gallery(shutil.copy(FILE, "copy.db")) as other:
        other.remove("person 03")
    reader.remove("person 04")
    assert reader.identify(PROBE)[0].name == "person 03"
    swap("copy.db", FILE)
    assert reader.identify(PROBE)[0].candidates[0].name != "person 03"


def test_damage_to_any_page_gives_the_right_answer_or_a_clear_error(before):
    content, rng = FILE.read_bytes(), np.random.default_rng(0)
    for start in range(0, len(content), 4096):
        FILE.write_bytes(content[:start] + rng.bytes(4096) + content[start + 4096 :])
        try:
            with Gallery(FILE) as gallery:
                outcome = gallery.identify(PROBE)
        except GalleryError as error:
            outcome = str(error).split(":")[0]
        assert outcome in (before, "people.db")


@posix
@pytest.mark.usefixtures("before")
def test_a_locked_gallery_says_so_and_heeds_ctrl_c():
    with closing(sqlite3.connect(FILE, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with subprocess.Popen(
            [*COMMAND, "remove", FILE, "person 03"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as waiting:
            assert "people.db: locked" in waiting.stderr.readline()
            waiting.send_signal(signal.SIGINT)
            assert waiting.wait(30) == 130
    assert "person 03" in people()


@pytest.mark.usefixtures("before")
def test_a_writer_gives_up_in_the_end_and_a_reader_is_not_held_up(monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.2)
    with closing(sqlite3.connect(FILE, isolation_level=None)) as other, Gallery(FILE) as gallery:
        other.execute("BEGIN IMMEDIATE")
        assert gallery.identify(PROBE)[0].name == "person 03"
        with pytest.raises(GalleryError, match="busy"):
            gallery.remove("person 03")


@posix
@pytest.mark.parametrize("name", ["a?mode=ro", "file:b", "c#%41 é"])
def test_a_path_is_never_read_as_an_address(name):
    """SQLite refuses ``file://host/share``, which is how a Windows share is written as a URI."""
    for path in name, f"/{Path.cwd()}/2{name}":
        Gallery(path, cropped=True, method="2dfa").enroll("a", PROBE)
        assert Path(path).stat().st_size
        assert Gallery(path).list()[0].name == "a"
