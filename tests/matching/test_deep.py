"""The deep method on the real weights: its looks, and the photos that might mislead it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from facefactor import Embedding, Gallery
from facefactor.datasets import make_faces
from facefactor.images.detection import Haar, YuNet, find_faces
from facefactor.images.face import Face, shrink
from facefactor.images.reading import read_image
from facefactor.matching.deep import Deep, looks
from facefactor.matching.method import Roster, Sample
from facefactor.networks.weights import find_weights

PHOTOS = make_faces(30, 2, occlusion=0)[0].reshape(30, 2, 112, 92)
MASK = np.array([(85, 133), (125, 126), (165, 133), (158, 166), (125, 186), (92, 166)])
DAMAGE = {
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 6),
    "tiny": lambda image: cv2.resize(shrink(image, 25), (250, 250)),
    "masked": lambda image: cv2.fillPoly(image.copy(), [MASK], (150, 190, 230)),
    "sunglasses": lambda image: cv2.rectangle(image.copy(), (85, 102), (165, 126), (9, 9, 9), -1),
    "dark": lambda image: image // 10,
}


@pytest.fixture(scope="module")
def deep(models):
    return Deep(find_weights(models))


def faces_of(deep, photos, detector=None):
    found = (find_faces(photo, detector or YuNet(deep.weights)) for photo in photos)
    return [faces[0].face for faces in found if faces]


def matcher_of(deep, templates):
    return deep.matcher(
        Roster(deep.fit(Sample([], np.arange(0), [])), np.arange(len(templates)), templates, {})
    )


def names(matcher, faces):
    rankings = matcher.rank(faces, 1)
    return [int(one.people[0]) if one.stranger_chance <= 0.01 else None for one in rankings]


def gallery_of(photos, **options):
    gallery = Gallery(method="deep", cropped=True, **options)
    gallery.enroll_many((str(person), photo) for person, photo in enumerate(photos))
    return gallery


@pytest.fixture(scope="module")
def lfw(data):
    return [sorted(one.iterdir()) for one in sorted((data / "lfw158").iterdir())[3::20]]


@pytest.fixture(scope="module")
def templates(deep, lfw):
    return deep.encode({}, faces_of(deep, [own[0] for own in lfw])).vectors


def test_people_who_crowd_together_are_told_apart(models):
    with gallery_of(PHOTOS[:5, 0]) as gallery:
        answers = [answer.name for [answer] in gallery.identify_many(PHOTOS[:, 1])]
    assert answers == [*"01234", *[None] * 25]


def test_a_background_shows_the_crowd_round_one_person(models):
    with gallery_of(PHOTOS[:1, 0]) as gallery:
        gallery.add_background(PHOTOS[20:, 0])
        answers = [answer.name for [answer] in gallery.identify_many(PHOTOS[:10, 1])]
    assert answers == ["0", *[None] * 9]


def test_blanks_and_noise_are_never_named_even_if_enrolled(deep):
    rng = np.random.default_rng(0)
    noise = [cv2.resize(rng.integers(256, size=(n, n), dtype=np.uint8), (92, 112)) for n in (4, 99)]
    faces = [Face.whole(one) for one in (*noise, np.zeros_like(noise[0]), np.full((1, 1), 9, "u1"))]
    assert names(matcher_of(deep, deep.encode({}, faces).vectors), faces) == [None] * 4


def test_objects_are_never_named_even_if_enrolled(deep, data):
    enrolled, probes = (
        [Face.whole(read_image(data / f"coil20/obj{k}__{angle}.png")) for k in range(1, 21)]
        for angle in (0, 1)
    )
    assert names(matcher_of(deep, deep.encode({}, enrolled).vectors), probes) == [None] * 20


def test_a_result_does_not_depend_on_the_batch(deep):
    faces = [Face.whole(photo) for photo in PHOTOS[:3, 0]]
    together = deep.encode({}, faces).vectors
    assert np.array_equal(together[2:], deep.encode({}, faces[2:]).vectors)
    matcher = matcher_of(deep, together)
    assert np.array_equal(matcher.rank(faces, 3)[2].scores, matcher.rank(faces[2:], 3)[0].scores)


def test_a_clear_face_costs_one_look(deep, lfw, templates, monkeypatch):
    faces, run, calls = faces_of(deep, [own[1] for own in lfw]), looks.run_sface, []
    monkeypatch.setattr(looks, "run_sface", lambda *given: calls.append(1) or run(*given))
    assert names(matcher_of(deep, templates[:4]), faces) == [0, 1, 2, 3, *[None] * 4]
    assert len(calls) == len(faces)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_an_odd_photo_attracts_no_strangers_of_its_kind(deep, data, templates, damage):
    photos = sorted((data / "lfw-strangers").iterdir())[:25]
    odd, *strangers = faces_of(deep, [damage(read_image(photo)) for photo in photos])
    matcher = matcher_of(deep, np.vstack([templates, deep.encode({}, [odd]).vectors]))
    assert len(strangers) > 20
    assert set(names(matcher, strangers)) == {None}


def test_a_photo_from_another_camera_does_not_attract_strangers(deep, data, templates):
    odd, *strangers = (Face.whole(read_image(p)) for p in sorted(data.glob("yaleb/*/*A+000E+00*")))
    matcher = matcher_of(deep, np.vstack([templates, deep.encode({}, [odd]).vectors]))
    named = [name for name in names(matcher, strangers) if name is not None]
    assert len(named) <= 1  # One in 37 is within chance at a rate of 1%.


def test_a_crop_without_landmarks_gives_nearly_the_same_template(deep, lfw, templates):
    crops = faces_of(deep, [own[0] for own in lfw], Haar())
    vectors = deep.encode({}, [replace(face, landmarks=None) for face in crops]).vectors[:, :-1]
    assert np.vecdot(vectors, templates[:, :-1]).min() > 0.93


def test_profiles_are_recognised(deep, data):
    people = sorted((data / "umist").iterdir())[1::2]
    frontal, profile = (
        [Face.whole(read_image(p / f"{k}.png")) for p in people] for k in (19, "02")
    )
    rankings = matcher_of(deep, deep.encode({}, frontal).vectors).rank(profile, 1)
    assert [one.people[0] for one in rankings] == list(range(10))


def test_a_view_has_the_say_that_its_weight_gives_it(models):
    def badge(face):
        number = face.pixels[0, 0]
        return np.random.default_rng(number).normal(size=32) * bool(number)

    enrolled, probes = PHOTOS[:5, 0].copy(), PHOTOS[[0, 0], 1].copy()
    enrolled[:, 0, 0], probes[:, 0, 0] = range(1, 6), (3, 0)
    answers = []
    for views in [], [badge], [Embedding(badge, weight=100)]:
        with gallery_of(enrolled, views=views) as gallery:
            answers.append([answer for [answer] in gallery.identify_many(probes)])
    assert [worn.name for worn, _ in answers] == ["0", "0", "2"]
    scores = [bare.candidates[0].score for _, bare in answers]
    assert scores == pytest.approx(scores[:1] * 3)
