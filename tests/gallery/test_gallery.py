import unicodedata
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facefactor import Gallery
from facefactor.errors import (
    FaceFactorError,
    GalleryError,
    ImageError,
    NoFaceError,
    NotEnrolledError,
)
from facefactor.matching.paper import Paper
from facefactor.matching.patches.multiview import Multiview
from facefactor.storage import cache


def filled(pairs, method="2dfa", path=None):
    gallery = Gallery(path, cropped=True, method=method)
    gallery.enroll_many(pairs)
    return gallery


def first_photos(portraits):
    return [(name, photos[0]) for name, photos in portraits.items()]


def counts(gallery):
    return {person.name: person.photos for person in gallery.list()}


def test_names_the_enrolled_and_not_strangers(portraits, method):
    known, strangers = list(portraits)[:16], list(portraits)[16:]
    gallery = filled(first_photos(portraits)[:16], method)
    for name in known:
        [answer] = gallery.identify(portraits[name][1], top=3)
        assert (answer.status, answer.name, answer.box) == ("match", name, (0, 0, 92, 112))
        scores = [candidate.score for candidate in answer.candidates]
        assert len(scores) == 3
        assert scores == sorted(scores, reverse=True)
    answers = [gallery.identify(portraits[name][1])[0] for name in strangers]
    assert sum(answer.status == "unknown" and answer.name is None for answer in answers) >= 7
    assert all(len(answer.candidates) == 5 for answer in answers)


def test_verify(portraits, method):
    gallery = filled(first_photos(portraits), method)
    assert gallery.verify("person 03", portraits["person 03"][1])
    assert not gallery.verify("person 03", portraits["person 04"][1])
    with pytest.raises(NotEnrolledError, match="nobody"):
        gallery.verify("nobody", portraits["person 03"][1])


@pytest.mark.parametrize(("shape", "width"), [((160, 160), 50), ((480, 640), 36)])
def test_scenery_in_a_picture_wrongly_called_cropped_names_nobody(portraits, method, shape, width):
    def before_scenery(face, seed):
        blots = np.random.default_rng(seed).integers(256, size=(8, 8), dtype=np.uint8)
        picture = Image.fromarray(blots).resize(shape[::-1])
        picture.paste(Image.fromarray(face).resize((width, width * 112 // 92)), (60, 40))
        return picture

    faces = [photos[0] for photos in portraits.values()]
    gallery = filled(((str(k), before_scenery(faces[k], k)) for k in range(6)), method)
    assert len(gallery.list()) == 6
    assert not any(any(gallery.identify(before_scenery(faces[6 + k], k))) for k in range(6))


def test_mixed_sizes_and_colour(portraits, method):
    sizes = np.random.default_rng(0).uniform(0.7, 5, len(portraits))
    pairs = [
        (name, Image.fromarray(photo).convert("RGB").resize((int(92 * size), int(112 * size))))
        for (name, photo), size in zip(first_photos(portraits), sizes, strict=True)
    ]
    results = filled(pairs, method).identify_many(photos[1] for photos in portraits.values())
    assert [answer.candidates[0].name for [answer] in results] == list(portraits)


def test_results_ignore_the_order_of_enrolment_and_the_batch(portraits, method, monkeypatch):
    for kind in Paper, Multiview:
        monkeypatch.setattr(kind, "sample_size", min(10, kind.sample_size))
    pairs = first_photos(portraits)
    probes = [photo for photos in portraits.values() for photo in photos]
    expected = list(filled(pairs, method).identify_many(probes))

    gradual = Gallery(cropped=True, method=method)
    for step, number in enumerate(np.random.default_rng(0).permutation(len(pairs))):
        gradual.enroll(*pairs[number])
        if step % 4 == 2:
            gradual.prepare()
    assert [gradual.identify(probe) for probe in probes] == expected


def test_the_same_photo_is_kept_once_and_pointed_out_under_another_name(portraits):
    gallery, photo = Gallery(cropped=True, method="2dfa"), portraits["person 00"][0]
    results = gallery.enroll_many([("b", photo), ("a", photo), ("b", photo)])
    assert [(result.name, result.status, result.also_named) for result in results] == [
        ("b", "added", ("a",)),
        ("a", "added", ()),
        ("b", "present", ("a",)),
    ]


def test_a_dict_is_enrolled_by_its_items(portraits):
    assert counts(filled({"Al": portraits["person 00"][0]})) == {"Al": 1}


def test_a_name_is_text_with_one_spelling(portraits):
    gallery, photos = Gallery(cropped=True, method="2dfa"), portraits["person 00"]
    gallery.enroll("Zoë", photos[0])
    gallery.enroll(unicodedata.normalize("NFD", " Zoë"), photos[1])
    for name in ["x'); DROP TABLE photos; --", "李明", "007"]:
        gallery.enroll(name, photos[2])
    assert counts(gallery) == {"007": 1, "Zoë": 2, "x'); DROP TABLE photos; --": 1, "李明": 1}
    for name in [" ", "a\nb", "x" * 256, "\udcff"]:
        with pytest.raises(GalleryError, match="a name needs"):
            gallery.enroll(name, photos[0])


def test_a_bad_photo_loses_nothing(portraits):
    photos = portraits["person 00"]
    gallery = filled([("a", photos[0])])
    with pytest.raises(ImageError, match=r"missing\.png"):
        gallery.enroll("a", photos[1], "missing.png", replace=True)
    with pytest.raises(NoFaceError, match="blank"):
        gallery.enroll("a", photos[1] * 0, replace=True)
    assert gallery.enroll("a", photos[0])[0].status == "present"
    gallery.enroll_many([("a", photos[1]), ("a", b"junk")], replace=True)
    assert counts(gallery) == {"a": 2}


@pytest.mark.usefixtures("portrait_folders")
def test_the_first_enrolment_fixes_the_settings_until_a_switch():
    with Gallery("people.db", cropped=True, method="2dfa") as gallery:
        gallery.enroll_many("enrolled")
    for settings, message in [({"cropped": False}, "cropped"), ({"method": "multiview"}, "2dfa")]:
        with pytest.raises(GalleryError, match=message):
            Gallery("people.db", **settings)
    with Gallery("people.db") as gallery:
        assert (gallery.cropped, gallery.method) == (True, "2dfa")
        gallery.switch("multiview")
    probe = "probes/person 05.png"
    assert Gallery("people.db").identify(probe) == filled("enrolled", "multiview").identify(probe)


@pytest.mark.usefixtures("portrait_folders")
def test_nothing_but_an_enrolment_makes_a_file():
    with Gallery("typo.db", cropped=True, method="2dfa") as gallery:
        assert gallery.list() == []
        assert gallery.enroll_many([("a", "missing.png")])[0].status == "error"
        for call in (gallery.identify, gallery.identify_many, gallery.remove):
            with pytest.raises(GalleryError, match=r"typo\.db: no such gallery"):
                call("probes/person 00.png")
    assert not Path("typo.db").exists()


def test_one_photo_is_not_taken_for_many(portraits):
    gallery, photo = filled(first_photos(portraits)), portraits["person 00"][0]
    for one in (photo, np.dstack([photo] * 3), b"\x89PNG"):
        with pytest.raises(TypeError, match="one photo"):
            gallery.identify_many(one)


def test_an_emptied_gallery_knows_nobody(portraits):
    gallery = filled(first_photos(portraits)[:1])
    gallery.remove("person 00")
    [answer] = gallery.identify(portraits["person 00"][0])
    assert (answer.status, answer.candidates) == ("unknown", ())


def test_one_more_person_does_not_reproject_everyone(portraits, monkeypatch):
    monkeypatch.setattr(Paper, "sample_size", 2)
    pairs, encoded, encode = first_photos(portraits), [], Paper.encode
    gallery = filled(pairs[:12])
    monkeypatch.setattr(Paper, "encode", lambda *a: encoded.append(len(a[2])) or encode(*a))
    for pair in pairs[12:]:
        gallery.enroll(*pair)
    assert encoded.count(1) >= 8
    encoded.clear()
    gallery.identify(pairs[0][1])
    assert encoded == []


def test_one_more_person_reads_nobody_else_again(portraits, monkeypatch):
    pairs, read, read_templates = first_photos(portraits), [], cache.read_templates
    gallery = filled(pairs[:6], "multiview")
    monkeypatch.setattr(
        cache, "read_templates", lambda *a: read.append(read_templates(*a)) or read[-1]
    )
    [added] = gallery.enroll(*pairs[6])
    assert [ids.tolist() for ids, _ in read] == [[gallery.photos(added.name)[0].face]]
    probe = portraits["person 03"][1]
    assert gallery.identify(probe) == filled(pairs[:7], "multiview").identify(probe)


def test_open_files_are_photos(portraits, tmp_path):
    Image.fromarray(portraits["person 00"][0]).save(path := tmp_path / "a.png")
    gallery = filled(first_photos(portraits)[1:])
    with path.open("rb") as file:
        gallery.enroll("a", file)
        assert gallery.verify("a", file).path == str(path)
    assert gallery.identify(BytesIO(path.read_bytes()))[0].name == "a"
    assert gallery.photos("a")[0].file == "a.png"


def test_an_error_quotes_no_more_than_a_line(portraits):
    gallery, text = filled(first_photos(portraits)), "QUJD" * 200_000
    photo = portraits["person 00"][0]
    for call in (
        lambda: gallery.identify(text),
        lambda: gallery.enroll("a", text),
        lambda: gallery.enroll(text, photo),
        lambda: gallery.verify(text, photo),
        lambda: gallery.remove(text),
        lambda: gallery.rename("person 00", text),
        lambda: gallery.identify(photo, boxes=[text]),
    ):
        with pytest.raises((FaceFactorError, ValueError)) as caught:
            call()
        assert len(str(caught.value)) < 400


def test_a_failed_result_does_not_repeat_a_photo_in_base64(portraits):
    gallery, text = filled(first_photos(portraits)[:1]), "/9j/4AAQ" * 10_000
    for result in *next(gallery.identify_many([text])), *gallery.enroll_many([("Ada", text)]):
        assert "base64" in result.message
        assert len(str(result.to_dict())) < 400


@pytest.mark.parametrize("method", ["2dfa", "multiview"])
def test_a_rate_of_one_always_names_the_nearest_person(portraits, method):
    *known, stranger = list(portraits)[:6]
    with Gallery(cropped=True, method=method) as gallery:
        gallery.enroll_many({name: portraits[name][0] for name in known})
        [answer] = gallery.identify(portraits[stranger][0], false_accept_rate=1)
    assert (answer.status, answer.name) == ("match", answer.candidates[0].name)
