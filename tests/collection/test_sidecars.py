import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from facefactor import Gallery, faces_in
from facefactor.images.reading import read_header
from facefactor.images.xmp import stored_area

SIDECAR = Path("photos/pair.png.xmp")
THEIRS = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmp:Label="two&#10;lines" xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:a="http://ns.adobe.com/xmp/sType/Area#"><!-- a note -->
<r:Regions><rdf:Description><r:RegionList><rdf:Bag><rdf:li>
<rdf:Description r:Name="{}" r:Type="Face"><r:Area a:x="{}" a:y="0.5" a:w="0.4" a:h="0.9"/>
</rdf:Description></rdf:li></rdf:Bag></r:RegionList></rdf:Description></r:Regions>
</rdf:Description></rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


@pytest.fixture
def regions(exiftool):
    def read(path):
        found = exiftool.read(path)["RegionInfo"]["RegionList"]
        return {one["Name"]: [one["Area"][key] for key in "XYWH"] for one in found}

    return read


def test_names_stay_text_and_photos_stay_as_they_are(gallery, regions):
    name = "Zoë <b>&amp; \"]]>' 李"
    gallery.rename("Ada", name)
    photo = Path("photos/pair.png").read_bytes()
    assert len(gallery.collection.write_sidecars().written) == 3
    assert Path("photos/pair.png").read_bytes() == photo
    assert gallery.collection.write_sidecars().written == ()
    assert regions(SIDECAR) == {name: [0.25, 0.5, 0.5, 1]}


def test_all_else_is_kept_and_only_our_regions_are_replaced(gallery, at, exiftool, regions):
    SIDECAR.write_text(THEIRS.format("Robert", 0.75), "utf-8")
    SIDECAR.chmod(0o640)
    gallery.collection.write_sidecars()
    gallery.rename("Ada", "Ann")
    gallery.collection.write_sidecars()
    assert list(regions(SIDECAR)) == ["Robert", "Ann"]
    gallery.collection.reject("Ann", [at("pair 0")])
    gallery.collection.write_sidecars()
    tags = exiftool.read(SIDECAR)
    assert (tags["Rating"], tags["Label"]) == (4, "two\nlines")
    assert list(regions(SIDECAR)) == ["Robert"]
    assert all(part in SIDECAR.read_text("utf-8") for part in ("<!-- a note -->", "xpacket end"))
    assert SIDECAR.stat().st_mode & 0o777 == 0o640


def test_a_face_that_is_named_already_is_not_named_twice(gallery):
    SIDECAR.write_text(THEIRS.format("Ada", 0.27), "utf-8")
    assert SIDECAR.absolute() not in gallery.collection.write_sidecars().written


def test_a_sidecar_with_the_short_name_is_not_hidden(gallery, regions):
    Path("photos/pair.xmp").write_text(THEIRS.format("Robert", 0.75), "utf-8")
    gallery.collection.write_sidecars()
    assert not SIDECAR.exists()
    assert list(regions("photos/pair.xmp")) == ["Robert", "Ada"]


@pytest.mark.parametrize(
    "content",
    [
        THEIRS[:300],
        "<html/>",
        '<!DOCTYPE x [<!ENTITY e SYSTEM "c.png">]>' + THEIRS.replace("<!--", "&e;<!--"),
        '<!DOCTYPE x [<!ENTITY e "laugh">]>' + THEIRS.format("&e;", 0),
    ],
    ids=["cut", "foreign", "external entity", "entity"],
)
def test_a_sidecar_that_is_not_sound_is_left_alone(gallery, content):
    SIDECAR.write_text(content, "utf-8")
    done = gallery.collection.write_sidecars()
    assert SIDECAR.read_text("utf-8") == content
    assert (len(done.written), [SIDECAR.name in error for error in done.errors]) == (2, [True])


def test_a_photo_that_changed_since_the_scan_gets_no_stale_region(gallery, studio):
    studio.shoot("photos/pair.png", "Bob")
    assert "scan it again" in gallery.collection.write_sidecars().errors[0]
    assert not SIDECAR.exists()


@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_regions_refer_to_the_stored_image(tmp_path, orientation, suffix):
    stored, exif = np.zeros((40, 100), np.uint8), Image.Exif()
    stored[4:12, 60:90], exif[0x0112] = 255, orientation
    for path in tmp_path / "turned.png", tmp_path / f"photo.{suffix}":
        Image.fromarray(stored).save(path, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "turned.png"))
    left, top, right, bottom = upright.getbbox()
    box = left, top, right - left, bottom - top
    assert stored_area(box, upright.size[::-1], read_header(path).orientation) == (
        0.75,
        0.2,
        0.3,
        0.2,
    )


def test_regions_agree_with_digikams(data, models, tmp_path, exiftool, regions):
    photos = [Path(shutil.copy(photo, tmp_path)) for photo in sorted(data.glob("xmp/*.jpg"))]
    gallery = Gallery()
    gallery.collection.scan(tmp_path)
    marie, pierre = sorted(faces_in(photos[0]), key=lambda face: face.box)
    gallery.enroll_many([("Marie Curie", marie), ("Pierre Curie", pierre)])
    gallery.collection.write_sidecars()
    for photo in photos:
        ours, theirs = regions(f"{photo}.xmp"), regions(photo)
        assert ours == {name: pytest.approx(area, abs=0.05) for name, area in theirs.items()}
        sizes = (
            exiftool.read(p)["RegionInfo"]["AppliedToDimensions"] for p in (f"{photo}.xmp", photo)
        )
        assert next(sizes) == next(sizes)


def test_a_new_sidecar_hides_nothing_of_the_photo(gallery, exiftool):
    exiftool.write("photos/pair.png", "-XMP:Rating=5", "-XMP:Subject=sea", "-XMP:Description=Hi")
    exiftool.tag("photos/pair.png", ("Robert", 0.75, 0.5, 0.5, 1))
    gallery.collection.scan("photos")
    gallery.collection.write_sidecars()
    tags = exiftool.read(SIDECAR)
    assert (tags["Rating"], tags["Subject"], tags["Description"]) == (5, ["sea"], "Hi")
    assert exiftool.names(SIDECAR) == ["Ada", "Robert"]


@pytest.mark.parametrize(("theirs", "conflicts"), [("Ada", 0), ("Granny", 1)])
def test_one_face_gets_one_region_and_their_name_stays(gallery, exiftool, theirs, conflicts):
    exiftool.tag("photos/pair.png", (theirs, 0.26, 0.5, 0.45, 0.9))
    gallery.collection.scan("photos")
    for _ in range(2):
        assert len(gallery.collection.write_sidecars().conflicts) == conflicts
        assert exiftool.names(SIDECAR) == [theirs]


def test_a_fresh_gallery_wipes_no_name_that_another_wrote(gallery, studio, exiftool):
    gallery.collection.write_sidecars()
    with Gallery("fresh.db") as fresh:
        fresh.collection.scan("photos")
        assert fresh.collection.write_sidecars().written == ()
        fresh.enroll("Bob", studio.tile("Bob", 1))
        fresh.collection.write_sidecars()
        assert exiftool.names(SIDECAR) == ["Ada", "Bob"]
        fresh.remove("Bob")
    assert exiftool.names(SIDECAR) == ["Ada"]


def test_the_size_follows_a_crop(gallery, exiftool, regions):
    gallery.collection.write_sidecars()
    Image.open("photos/pair.png").crop((0, 0, 64, 64)).save("photos/pair.png")
    gallery.collection.scan("photos")
    gallery.collection.write_sidecars()
    size = exiftool.read(SIDECAR)["RegionInfo"]["AppliedToDimensions"]
    assert (size["W"], size["H"], regions(SIDECAR)) == (64, 64, {"Ada": [0.5, 0.5, 1, 1]})


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs extended attributes")
def test_extended_attributes_are_kept(gallery):
    SIDECAR.write_text(THEIRS.format("Robert", 0.75), "utf-8")
    try:
        os.setxattr(SIDECAR, "user.colour", b"red")
    except OSError:
        pytest.skip("this disk has no extended attributes")
    assert SIDECAR.absolute() in gallery.collection.write_sidecars().written
    assert os.getxattr(SIDECAR, "user.colour") == b"red"


@pytest.mark.parametrize("event", ["nothing", "renamed", "deleted", "other name", "forgotten"])
def test_remove_takes_the_name_out_of_every_sidecar(gallery, event):
    gallery.collection.write_sidecars()
    if event == "renamed":
        Path("photos/pair.png").rename("photos/two.png")
    if event == "deleted":
        Path("photos/pair.png").unlink()
    if event == "other name":
        shutil.copy(SIDECAR, "photos/pair.xmp")
    gallery.collection.scan("photos")
    if event == "forgotten":
        gallery.collection.forget("photos")
    assert gallery.remove("Ada").unreached == ()
    left = [path.read_text("utf-8") for path in Path("photos").rglob("*.xmp")]
    assert left
    assert not [text for text in left if "Ada" in text or "Bag" in text]


def test_remove_names_a_sidecar_that_it_cannot_reach(gallery):
    gallery.collection.write_sidecars()
    Path("photos/trip").rename("elsewhere")
    [message] = gallery.remove("Ada").unreached
    assert "three.png.xmp" in message


def test_a_photo_that_lost_its_faces_loses_their_names(gallery, studio, exiftool):
    gallery.collection.write_sidecars()
    studio.shoot("photos/pair.png", None)
    gallery.collection.scan("photos")
    gallery.collection.write_sidecars()
    assert exiftool.names(SIDECAR) == []


def test_a_heic_is_turned_by_its_irot_whatever_its_exif_says(tmp_path, exiftool):
    path = shutil.copy(Path(__file__).parents[1] / "images" / "turned.heic", tmp_path)
    exiftool.write(path, "-EXIF:Orientation#=1")
    assert exiftool.read(path)["Orientation"] == 1
    header = read_header(path)
    assert stored_area((0, 0, 32, 32), header.shape, header.orientation) == (0.25, 0.5, 0.5, 1)
