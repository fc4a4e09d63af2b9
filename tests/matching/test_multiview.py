"""What the methods promise, through the gallery: whom they name, and whom they do not."""

import cv2
import numpy as np
import pytest

from facefactor import Gallery
from facefactor.datasets import make_faces
from facefactor.errors import GalleryError
from facefactor.matching.embedding import Embedding
from facefactor.storage import cache

each_method = pytest.mark.parametrize("method", ["multiview", "2dfa"])
PHOTOS = make_faces(80, 3)[0].reshape(80, 3, 112, 92)
"""A neutral photo of each person, then two with other light, pose and things in the way."""


def gallery_of(photos, method="multiview", **options):
    gallery = Gallery(cropped=True, method=method, **options)
    gallery.enroll_many([(str(person), photo) for person, photo in enumerate(photos)])
    return gallery


def answers(gallery, probes, **options):
    return [found[0] for found in gallery.identify_many(list(probes), **options)]


def named(found):
    """The share of answers that name their own position."""
    return np.mean([answer.name == str(person) for person, answer in enumerate(found)])


def not_faces():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:112, :92]
    pictures = [0 * x, 0 * x + 128, 0 * x + 255, 2 * x, 2 * y, (x // 8 + y // 8) % 2 * 255]
    for sigma in 0.1, 1, 3, 8:
        noise = cv2.GaussianBlur(rng.random(x.shape), (0, 0), sigma)
        pictures.append(cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX))
    return np.array(pictures).astype(np.uint8)


@pytest.fixture(scope="module")
def sixty():
    with gallery_of(PHOTOS[:60, 0]) as gallery:
        yield gallery


def test_people_are_named_and_strangers_are_not(sixty):
    assert named(answers(sixty, PHOTOS[:60, 1])) >= 0.95
    assert sum(map(bool, answers(sixty, np.concatenate(PHOTOS[60:])))) <= 1


def test_everyone_is_ranked_past_the_shortlist(sixty):
    [few], [everyone] = (sixty.identify(PHOTOS[7, 1], top=top) for top in (3, 60))
    scores = [candidate.score for candidate in everyone.candidates]
    assert len({candidate.name for candidate in everyone.candidates}) == 60
    assert scores == sorted(scores, reverse=True)
    assert everyone.candidates[:3] == few.candidates


def test_a_claim_is_checked_even_if_it_misses_the_shortlist(sixty):
    last = sixty.identify(PHOTOS[7, 1], top=60)[0].candidates[-1].name
    answer = sixty.verify(last, PHOTOS[7, 1])
    assert not answer
    assert answer.candidates[0].name == last
    assert sixty.verify("7", PHOTOS[7, 1])


def test_lost_patches_are_made_again_from_the_crops(monkeypatch):
    with gallery_of(PHOTOS[:5, 0]) as gallery:
        expected = gallery.identify(PHOTOS[0, 1])
    monkeypatch.setattr(cache, "read_details", lambda *_: None)
    with gallery_of(PHOTOS[:5, 0]) as gallery:
        assert gallery.identify(PHOTOS[0, 1]) == expected


@each_method
@pytest.mark.parametrize("count", [1, 2, 5, 20])
def test_what_is_no_face_never_matches(method, count):
    with gallery_of(PHOTOS[:count, 0], method=method) as gallery:
        assert not any(answers(gallery, not_faces(), false_accept_rate=0.5))
        assert gallery.identify(PHOTOS[0, 0])[0].name == "0"


@each_method
def test_an_enrolled_ramp_matches_no_face(method):
    with gallery_of(not_faces()[3:4], method=method) as gallery:
        found = answers(gallery, [*not_faces()[6:], *PHOTOS[:5, 0]])
    assert not any(found)
    assert np.isfinite([answer.candidates[0].score for answer in found]).all()


def test_a_second_photo_covers_what_the_first_does_not():
    turned = [np.flipud(photo) for photo in PHOTOS[0]]
    with gallery_of(PHOTOS[:10, 0]) as gallery:
        assert not gallery.identify(turned[1])[0]
        gallery.enroll("0", turned[0])
        assert [gallery.identify(x)[0].name for x in (turned[1], PHOTOS[0, 1])] == ["0", "0"]


def test_a_background_tells_one_person_from_their_lookalikes():
    with gallery_of(PHOTOS[:1, 0]) as gallery:
        gallery.add_background(list(PHOTOS[40:, 0]))
        assert gallery.identify(PHOTOS[0, 1])[0]
        assert sum(map(bool, answers(gallery, PHOTOS[1:40, 1]))) <= 1


def test_a_background_of_another_kind_is_left_out():
    with gallery_of(PHOTOS[:2, 0]) as gallery:
        expected = gallery.identify(PHOTOS[5, 1])
        gallery.add_background(list(PHOTOS[40:50, 0, ::-1]))
        assert gallery.identify(PHOTOS[5, 1]) == expected


def badge(face):
    """A perfect view of faces that wear a number in a corner, which abstains on the number 0."""
    number = face.pixels[0, 0]
    return np.random.default_rng(number).normal(size=32) * bool(number)


def wearing(photos, numbers):
    photos = photos.copy()
    photos[:, 0, 0] = numbers
    return photos


def test_a_view_names_people_whom_the_others_cannot():
    numbers = np.arange(1, 61)
    with gallery_of(wearing(PHOTOS[:60, 0], numbers), views=[badge]) as gallery:
        assert named(answers(gallery, wearing(PHOTOS[60:, 1], numbers[:20]))) == 1
        assert not any(answers(gallery, wearing(PHOTOS[60:, 1], numbers[:20] + 100)))
        assert not any(answers(gallery, wearing(not_faces()[:7], numbers[:7])))


def test_where_a_view_abstains_the_others_decide():
    enrolled, probes = wearing(PHOTOS[:8, 0], range(8)), wearing(PHOTOS[:8, 1], 0)
    with gallery_of(enrolled, views=[badge]) as gallery, gallery_of(enrolled) as plain:
        assert answers(gallery, probes) == answers(plain, probes)
        assert gallery.identify(wearing(PHOTOS[:1, 1], 99)[0])[0].name == "0"


def test_a_view_counts_from_one_person_if_its_scale_is_given():
    enrolled, probes = wearing(PHOTOS[:1, 0], 1), wearing(PHOTOS[9:10, 1], 1)
    chances = []
    for views in [], [badge], [Embedding(badge, strangers=(8, 0.1))]:
        with gallery_of(enrolled, views=views) as gallery:
            chances.append(answers(gallery, probes)[0].stranger_chance)
    assert chances[0] == chances[1] > 1e6 * chances[2]


@pytest.mark.parametrize(
    ("view", "message"),
    [(lambda _: None, "zeros"), (lambda face: np.ones(1 + face.pixels.sum() % 97), "sizes")],
)
def test_a_broken_view_is_reported(view, message):
    with gallery_of(PHOTOS[:3, 0], views=[view]) as g, pytest.raises(GalleryError, match=message):
        g.identify(PHOTOS[0, 1])


def test_the_papers_method_takes_no_views():
    with pytest.raises(GalleryError, match="takes no views"):
        gallery_of(PHOTOS[:1, 0], method="2dfa", views=[badge])


@pytest.mark.parametrize(("method", "floor"), [("multiview", 0.72), ("2dfa", 0.55)])
def test_half_of_orl(data, method, floor):
    def photos(people, k):
        return [data / "orl" / f"s{person}" / f"{k}.pgm" for person in people]

    with gallery_of(photos(range(1, 21), 1), method=method) as gallery:
        assert (
            np.mean([named(answers(gallery, photos(range(1, 21), k))) for k in (2, 5, 9)]) > floor
        )
        strangers = [photo for k in range(1, 11) for photo in photos(range(21, 41), k)]
        assert np.mean([bool(answer) for answer in answers(gallery, strangers)]) <= 0.02


def test_yale_b_lit_from_the_side(data):
    folders = sorted((data / "yaleb").glob("yaleB*"))
    front, side = (
        [next(folder.glob(f"*{light}.pgm")) for folder in folders]
        for light in ("A+000E+00", "A+070E+00")
    )
    with gallery_of(front) as gallery:
        assert named(answers(gallery, side)) >= 0.9


@pytest.mark.parametrize("count", [1, 2])
def test_strangers_are_unknown_from_the_first_person(count):
    accepted = 0
    for first in range(0, 4 * count, count):
        with gallery_of(PHOTOS[first : first + count, 0]) as gallery:
            assert gallery.identify(PHOTOS[first, 1])[0].name == "0"
            accepted += sum(map(bool, answers(gallery, PHOTOS[30:, 1])))
    assert accepted <= 0.03 * 4 * 50
