import os
import shutil
import threading
from pathlib import Path

import pytest

from facefactor import Gallery
from facefactor.errors import ImageError, WeightsError
from facefactor.gallery import index
from facefactor.gallery.scanning import scanner
from facefactor.matching import grouping

ADA = {"Ada alone 0", "pair 0", "three 2"}


def counts(scan):
    fields = scan.to_dict()
    return {key: fields[key] for key in ("unchanged", "read", "moved", "forgotten") if fields[key]}


def test_a_rescan_reads_only_what_is_new_or_changed(gallery, studio, network, where):
    before, revision = Path("people.db").read_bytes(), gallery._state.read()[1].photos
    assert counts(gallery.collection.scan("photos")) == {"unchanged": 7}
    assert Path("people.db").read_bytes() == before

    studio.shoot("photos/new.png", "Ada")
    studio.shoot("photos/pair.png", "Bob", "Cy", "Dee")
    network.embedded = 0
    assert counts(gallery.collection.scan("photos")) == {"unchanged": 6, "read": 2}
    assert network.embedded == 4
    assert where(gallery.collection.find("Ada")) == {"Ada alone 0", "three 2", "new 0"}
    assert gallery._state.read()[1].photos == revision


def test_moved_files_keep_their_faces(gallery, network):
    ids = gallery.collection.find("Ada").ids
    Path("photos").rename("archive")
    network.embedded = 0
    assert counts(gallery.collection.scan("archive")) == {"moved": 7}
    found = gallery.collection.find("Ada")
    assert (found.ids, network.embedded) == (ids, 0)
    assert all(Path(face.path).exists() and not face.copies for face in found)


def test_a_move_leaves_no_old_path_even_if_the_scan_is_stopped(gallery):
    Path("photos").rename("archive")
    stop = threading.Event()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanner, "SAVE_SECONDS", -1)
        gallery.collection.scan("archive", watch=lambda scan: scan.moved and stop.set(), stop=stop)
    gallery.collection.scan("archive")
    assert not any(face.copies for face in gallery.collection.find("Ada"))


@pytest.mark.parametrize("seconds", [-1, 100])
def test_files_that_swap_names(gallery, where, monkeypatch, seconds):
    monkeypatch.setattr(scanner, "SAVE_SECONDS", seconds)
    for old, new in ("pair", "spare"), ("c", "pair"), ("spare", "c"):
        Path(f"photos/{old}.png").rename(f"photos/{new}.png")
    gallery.collection.scan("photos")
    assert where(gallery.collection.find("Ada")) == {"Ada alone 0", "c 0", "three 2"}
    assert gallery.collection.summary().faces == 10


def test_copies_share_their_faces(gallery):
    shutil.copy("photos/pair.png", "photos/pair2.png")
    gallery.collection.scan("photos")
    [face] = [face for face in gallery.collection.find("Ada") if face.copies]
    assert [Path(path).name for path in (face.path, *face.copies)] == ["pair.png", "pair2.png"]
    Path("photos/pair.png").unlink()
    gallery.collection.scan("photos")
    assert Path(gallery.collection.face(face.id).path).name == "pair2.png"


def test_deleted_files_are_forgotten_only_within_what_is_scanned(gallery, where):
    for name in "Ada alone", "Empty beach", "trip/three":
        Path(f"photos/{name}.png").unlink()
    assert counts(gallery.collection.scan("photos/trip")) == {"unchanged": 2, "forgotten": 1}
    assert counts(gallery.collection.scan("photos")) == {"unchanged": 4, "forgotten": 2}
    assert where(gallery.collection.find("Ada")) == {"pair 0"}


@pytest.mark.parametrize("leaves_folder", [False, True])
def test_an_unplugged_drive_is_not_forgotten(gallery, where, leaves_folder):
    Path("photos").rename("away")
    if leaves_folder:
        Path("photos").mkdir()
    scan = gallery.collection.scan("photos")
    assert (scan.forgotten, len(scan.errors)) == (0, 1)
    assert where(gallery.collection.find("Ada")) == ADA


@pytest.mark.parametrize("kind", ["mount", "link"])
def test_nor_is_one_within_the_scanned_folder(gallery, studio, where, monkeypatch, kind):
    if kind == "mount":
        monkeypatch.setattr(os.path, "ismount", lambda path: Path(path).name == "usb")
        drive = Path("photos/usb")
    else:
        Path("photos/usb").symlink_to(drive := Path("drive").absolute())
    studio.shoot(drive / "2019/far.png", "Ada")
    gallery.collection.scan("photos")
    shutil.rmtree(drive)
    assert gallery.collection.scan("photos").forgotten == 0
    assert where(gallery.collection.find("Ada")) == ADA | {"far 0"}


def test_a_folder_that_cannot_be_read_is_not_forgotten(gallery, where, monkeypatch):
    def scandir(folder, real=os.scandir):
        if Path(folder).name == "trip":
            raise PermissionError
        return real(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    assert len(gallery.collection.scan("photos").errors) == 1
    assert where(gallery.collection.find("Ada")) == ADA


def test_bad_files_are_named_and_the_rest_go_on(gallery, studio):
    for name in "bad", "bad copy":
        Path(f"photos/{name}.jpg").write_text("not a photo")
    studio.shoot(os.fsdecode(b"photos/caf\xe9.png"), "Ada")
    scan = gallery.collection.scan("photos", "people.db")
    assert sorted(Path(error.split(":")[0]).name for error in scan.errors) == [
        "bad copy.jpg",
        "bad.jpg",
        "people.db",
    ]
    assert scan.done == scan.total == 11
    assert sum(Path(face.path).exists() for face in gallery.collection.find("Ada")) == 4


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_a_scan_that_ends_early_resumes(gallery, studio, how):
    for number in range(30):
        studio.shoot(f"more/{number}.png", "Ada")
    stop = threading.Event()

    def watch(scan):
        if scan.read == 12 and not stop.is_set():
            stop.set()
            if how == "crash":
                raise KeyboardInterrupt

    if how == "crash":
        with pytest.raises(KeyboardInterrupt):
            gallery.collection.scan("more", watch=watch)
    else:
        assert gallery.collection.scan("more", watch=watch, stop=stop).stopped
    assert counts(gallery.collection.scan("more")) == {"unchanged": 12, "read": 18}
    assert len(gallery.collection.find("Ada")) == 33


def test_another_min_face_searches_again(gallery, where):
    assert gallery.collection.scan("photos", min_face=100).read == 7
    assert not gallery.collection.has_faces
    assert gallery.collection.scan("photos").read == 7
    assert where(gallery.collection.find("Ada")) == ADA
    assert gallery.collection.scan("photos", min_face=20).read == 7
    assert counts(gallery.collection.scan("photos")) == {"unchanged": 7}


def test_a_scan_makes_the_gallery_only_if_there_is_something_to_scan(network, studio):
    collection = Gallery("new.db", method="2dfa").collection
    with pytest.raises(ImageError, match="nowhere"):
        collection.scan("nowhere")
    assert not Path("new.db").exists()
    studio.shoot("photos/a.png", "Ada")
    studio.shoot("photos/b.png", "Ada")
    collection.scan("photos")
    assert list(map(len, collection.groups())) == [2]


def test_missing_weights_are_said_to_be(studio, tmp_path):
    studio.shoot("photos/a.png", "Ada")
    with pytest.raises(WeightsError, match="is missing"):
        Gallery("new.db", models=tmp_path).collection.scan("photos")
    assert not Path("new.db").exists()


def test_text_that_is_no_path_is_refused(gallery):
    with pytest.raises(ImageError, match="folders deep"):
        gallery.collection.scan("ab/" * 3000)


def stored_paths(gallery):
    faces = gallery.collection.faces(range(100))
    return {os.path.relpath(path) for face in faces for path in (face.path, *face.copies)}


def test_an_empty_mount_point_is_away_and_the_scan_says_so(gallery, command):
    ids = gallery.collection.find("Ada").ids
    Path("photos/trip").rename("share")
    Path("photos/trip").mkdir()
    said = command("scan", "photos")
    assert "trip" in said
    assert "forget" in said
    Path("photos/trip").rmdir()
    Path("share").rename("photos/trip")
    assert gallery.collection.scan("photos").read == 0
    assert gallery.collection.find("Ada").ids == ids


def test_a_file_that_is_overwritten_during_a_scan_does_not_spoil_its_copies(
    gallery, studio, where, monkeypatch
):
    studio.shoot("photos/a.png", "Eve")
    original, digest = Path("photos/a.png").read_bytes(), scanner.file_digest

    def digest_and_overwrite(path):
        found = digest(path)
        studio.shoot(path, "Ada")
        return found

    with monkeypatch.context() as patch:
        patch.setattr(scanner, "file_digest", digest_and_overwrite)
        gallery.collection.scan("photos")
    Path("photos/copy.png").write_bytes(original)
    gallery.collection.scan("photos")
    assert where(gallery.collection.find_like(studio.tile("Eve"))) == {"copy 0"}
    assert "a 0" in where(gallery.collection.find("Ada"))


@pytest.mark.parametrize("event", ["renamed", "copied", "emptied"])
def test_no_dead_path_stays(gallery, event):
    if event == "renamed":
        Path("photos").rename("library")
        Path("library/c.png").unlink()
    if event == "copied":
        shutil.copytree("photos", "library")
        gallery.collection.scan("library")
        shutil.rmtree("photos")
    if event == "emptied":
        Path("photos/c.png").write_bytes(b"")
    gallery.collection.scan("photos" if event == "emptied" else "library")
    assert len(paths := stored_paths(gallery)) == (6 if event == "copied" else 5)
    assert all(Path(path).stat().st_size for path in paths)


def test_a_smallest_face_holds_for_one_scan_only(network, studio):
    studio.shoot("photos/a.png", "Ada")
    with Gallery() as gallery:
        assert gallery.collection.scan("photos", min_face=200).faces == 0
        assert gallery.collection.scan("photos").faces == 1


def test_an_outward_link_does_not_stop_deleted_photos_being_forgotten(gallery, studio):
    studio.shoot("private/a.png", "Ada")
    Path("photos/out").symlink_to(Path("private").absolute())
    Path("photos/c.png").unlink()
    scan = gallery.collection.scan("photos", follow_links=False)
    assert (scan.read, scan.forgotten, [path.name for path in scan.skipped]) == (0, 1, ["out"])


def test_another_spelling_on_a_disk_that_ignores_case(gallery, monkeypatch):
    """Such a disk answers to a name that its folder does not list."""
    lexists = os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda x: lexists(str(x).replace("TRIP", "trip")))
    scan = gallery.collection.scan("photos/TRIP")
    assert (scan.unchanged, scan.moved, gallery.collection.summary().files) == (3, 0, 7)
    assert gallery.collection.forget("photos/TRIP") == 3


def test_what_is_left_out_is_reported_and_stays_out(gallery, studio, command):
    for folder in "Trash", "quiet", "Screenshots", "Catalog Previews.lrdata":
        studio.shoot(f"photos/{folder}/a.png", "Ada")
    Path("photos/quiet/.nomedia").touch()
    said = command("scan", "photos", "--exclude", "screenshots", "--exclude", "b?.png")
    assert all(word in said for word in ("Trash", ".nomedia", "excluded"))
    assert gallery.collection.scan("photos").total == gallery.collection.summary().files == 5
    assert gallery.collection.scan("photos", include=["screenshots"]).read == 1


def test_of_an_apple_library_only_the_originals_are_read_and_nothing_is_written(gallery, studio):
    for folder in "originals/0", "resources/derivatives/0":
        studio.shoot(f"Mine.photoslibrary/{folder}/a.png", "Ada")
    assert gallery.collection.scan("Mine.photoslibrary").read == 1
    assert "Apple" in gallery.collection.write_sidecars().errors[0]
    assert not list(Path("Mine.photoslibrary").rglob("*.xmp"))


def test_a_large_collection_takes_new_faces_into_its_groups(gallery, studio, where, monkeypatch):
    """One of them was enrolled first, and so has an ID from before some grouped faces'."""
    studio.shoot("cy.png", "Cy")
    gallery.enroll("Cy", "cy.png")
    studio.shoot("photos/later.png", "Bob")
    gallery.collection.scan("photos")
    monkeypatch.setattr(index, "ALWAYS_REGROUPED", 0)
    crowding, measured = grouping._crowding, []
    monkeypatch.setattr(grouping, "_crowding", lambda *x: measured.extend(x[2]) or crowding(*x))
    studio.shoot("bob.png", "Bob")
    gallery.collection.scan("cy.png", "bob.png")
    assert len(measured) == 2
    assert where(gallery.collection.find("Cy")) == {"cy 0", "c 0", "three 0"}
    assert list(map(len, gallery.collection.groups())) == [6]
