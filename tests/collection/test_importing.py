"""Names and dates come from metadata that ExifTool wrote."""

from pathlib import Path

import pytest
from PIL import Image

from facefactor import Gallery
from facefactor.images.xmp import MAX_BYTES

LEFT, RIGHT = (0.25, 0.5, 0.45, 0.9), (0.75, 0.5, 0.45, 0.9)
TURN = Image.Transpose
STORED = {
    1: (None, 0.25, 0.5),
    2: (TURN.FLIP_LEFT_RIGHT, 0.75, 0.5),
    3: (TURN.ROTATE_180, 0.75, 0.5),
    4: (TURN.FLIP_TOP_BOTTOM, 0.25, 0.5),
    5: (TURN.TRANSPOSE, 0.5, 0.25),
    6: (TURN.ROTATE_90, 0.5, 0.75),
    7: (TURN.TRANSVERSE, 0.5, 0.75),
    8: (TURN.ROTATE_270, 0.5, 0.25),
}
"""For each EXIF orientation: how the camera stores a photo, and where its left face then is."""


def imported(gallery):
    return gallery.collection.scan("photos", import_names=True)


def test_a_name_and_a_date_in_every_orientation(network, studio, exiftool):
    for orientation, (turn, x, y) in STORED.items():
        studio.shoot("photos/upright.png", f"p{orientation}", "Eve")
        image, path = Image.open("photos/upright.png"), f"photos/{orientation}.jpg"
        (image if turn is None else image.transpose(turn)).save(path, quality=95)
        date = f"-DateTimeOriginal=198{orientation}:06:05 04:03:02"
        exiftool.write(path, f"-Orientation#={orientation}", date)
        exiftool.tag(path, (f"p{orientation}", x, y, *((0.45, 0.9) if y == 0.5 else (0.9, 0.45))))
    Path("photos/upright.png").unlink()
    with Gallery() as gallery:
        assert imported(gallery).imported == 8
        for orientation in STORED:
            [face] = gallery.collection.find(f"p{orientation}")
            assert (face.box[0], face.status) == (0, "confirmed")
            assert face.taken == f"198{orientation}-06-05T04:03:02"


@pytest.mark.parametrize("kind", ["embedded", "sidecar", "short sidecar", "Microsoft"])
def test_names_come_in_once(gallery, exiftool, command, kind):
    if kind == "Microsoft":
        region = "{PersonDisplayName=Bob,Rectangle=0.52|, 0.05|, 0.45|, 0.9}"
        exiftool.write("photos/pair.png", f"-RegionInfoMP={{Regions=[{region}]}}")
    else:
        suffix = {"embedded": "png", "sidecar": "png.xmp", "short sidecar": "xmp"}[kind]
        exiftool.tag(f"photos/pair.{suffix}", ("Bob", *RIGHT))
    assert "--import-names" in command("scan", "photos")
    assert "--import-names" not in command("scan", "photos")
    assert imported(gallery).imported == 1
    assert len(gallery.collection.find("Bob")) == 4
    before = Path("people.db").read_bytes()
    assert imported(gallery).imported == 0
    assert Path("people.db").read_bytes() == before


def test_a_lost_gallery_is_rebuilt_from_its_sidecars(gallery, studio, where):
    gallery.enroll("=Bob <b>", studio.tile("Bob", 1))
    gallery.collection.write_sidecars()
    with Gallery("new.db") as new:
        imported(new)
        for name in "Ada", "=Bob <b>":
            assert where(new.collection.find(name)) == where(gallery.collection.find(name))


def test_a_wrong_or_empty_region_is_reported_and_teaches_nothing(gallery, studio, exiftool):
    studio.shoot("photos/half.png", "Dee", None)
    exiftool.tag("photos/half.png", ("Nobody", *RIGHT))
    exiftool.tag("photos/pair.png", ("Zed", *LEFT))
    scan = imported(gallery)
    assert (scan.imported, len(scan.notes)) == (0, 2)
    assert [person.name for person in gallery.list()] == ["Ada"]


def test_a_removed_person_does_not_come_back(gallery, studio, exiftool):
    exiftool.tag("photos/pair.png", ("Bob", *RIGHT))
    imported(gallery)
    gallery.remove("Bob")
    studio.shoot("photos/new.png", "Bob", "Dee")
    exiftool.tag("photos/new.png", ("bob", *LEFT))
    assert imported(gallery).imported == 0
    assert [person.name for person in gallery.list()] == ["Ada"]
    assert b"bob" not in Path("people.db").read_bytes().lower()


@pytest.mark.parametrize("content", ["<x:xmpmeta", "\0\1\2", "<!DOCTYPE a [<!ENTITY b 'c'>]>", ""])
def test_bad_metadata_gets_a_message_and_stops_nothing(gallery, exiftool, content):
    Path("photos/c.png.xmp").write_text(content or f"<a>{' ' * MAX_BYTES}</a>")
    exiftool.tag("photos/pair.png.xmp", ("Bob", *RIGHT))
    scan = imported(gallery)
    assert (scan.imported, scan.errors) == (1, ())
    assert ["c.png.xmp" in note for note in scan.notes] == [True]


def test_finding_by_date(gallery, exiftool, where):
    exiftool.write("photos/pair.png", "-XMP:DateTimeOriginal=2020:06:30 23:59:00")
    exiftool.write("photos/trip/three.png", "-EXIF:DateTimeOriginal=2021:01:01 00:00:00")
    exiftool.write("photos/trip/three.png.xmp", "-XMP-photoshop:DateCreated=1987")
    gallery.collection.scan("photos")
    find = gallery.collection.find
    assert {face.taken for face in find("Ada")} == {None, "1987", "2020-06-30T23:59:00"}
    assert where(find("Ada", since="1988", until="2020-06")) == {"pair 0"}
    assert where(find("Ada", until="2020-05")) == {"three 2"}
