"""The `2dfa` method: the paper's ranking, with `multiview` as the judge of its first choice."""

import pickle

import numpy as np
import pytest

from facefactor import FactorAnalysis2D, Gallery
from facefactor.datasets import make_faces
from facefactor.images.face import Face
from facefactor.matching.method import Roster, Sample
from facefactor.matching.paper import Paper
from facefactor.matching.patches import template

PHOTOS = make_faces(30, 3)[0].reshape(30, 3, 112, 92)


def faces(photos):
    return [Face.whole(photo) for photo in photos]


def matcher_of(method, photos, people=None):
    people = np.arange(len(photos)) if people is None else people
    model = method.fit(Sample(faces(photos), people, []))
    made = method.encode(model, faces(photos))
    details = dict(enumerate(record.tobytes() for record in made.details))
    return method.matcher(Roster(model, people, made.vectors, details))


@pytest.mark.parametrize(("rotation", "m"), [("quartimax", 2), ("varimax", 17), ("promax", 11)])
def test_people_are_ranked_by_their_nearest_photo_in_the_estimators_scores(rotation, m):
    known, probes = np.concatenate(PHOTOS[:, :2]), PHOTOS[:, 2]
    estimator = FactorAnalysis2D(m, rotation=rotation).fit(known)
    ours, theirs = (estimator.transform(x).reshape(len(x), -1) for x in (probes, known))
    distances = np.square(ours[:, None] - theirs).sum(axis=2).reshape(30, 30, 2).min(axis=2)
    matcher = matcher_of(Paper(rotation, m), known, np.arange(30).repeat(2))
    for ranking, expected in zip(matcher.rank(faces(probes), 4), distances, strict=True):
        assert ranking.people.tolist() == np.argsort(expected)[:4].tolist()
        np.testing.assert_allclose(-ranking.scores, np.sort(expected)[:4], rtol=1e-3)
    [claimed] = matcher.rank(faces(probes[:1]), 1, claim=9)
    assert (claimed.people.tolist(), -claimed.scores) == ([9], pytest.approx(distances[0, 9], 1e-3))


@pytest.mark.parametrize("components", [1, 11, 92])
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("width", [92, 4])
def test_promax_works_on_very_few_photos_with_little_in_them(count, components, width):
    photos = PHOTOS[:count, 0, :, :: 92 // width].copy()
    rankings = matcher_of(Paper("promax", components), photos).rank(faces(photos), count)
    assert [ranking.people[0] for ranking in rankings] == list(range(count))
    assert all(np.isfinite(ranking.scores).all() for ranking in rankings)


@pytest.mark.parametrize("rotation", ["oblimin", None, 3])
def test_an_unknown_rotation_is_refused(rotation):
    with pytest.raises(ValueError, match=r"rotation in .*promax"):
        Paper(rotation=rotation)


@pytest.mark.parametrize("components", [0, 93, 2.5, "2", True, None])
def test_a_bad_number_of_components_is_refused(components):
    with pytest.raises(ValueError, match="components from 1 to 92"):
        Paper(components=components)


def test_the_key_changes_with_the_settings_and_survives_pickling():
    methods = Paper(), Paper("promax"), Paper(components=11)
    assert len({method.key for method in methods}) == 3
    assert pickle.loads(pickle.dumps(methods)) == methods


def test_nearly_every_right_first_choice_is_named_and_no_wrong_one():
    rankings = matcher_of(Paper(), PHOTOS[:, 0]).rank(faces(PHOTOS[:, 1]), 1)
    right = np.array([ranking.people[0] for ranking in rankings]) == np.arange(30)
    named = np.array([ranking.stranger_chance for ranking in rankings]) <= 0.01
    assert 5 <= right.sum() <= 25
    assert named[right].mean() >= 0.9
    assert not named[~right].any()


def test_a_rate_of_one_names_the_nearest_person_without_the_check(monkeypatch):
    with Gallery(cropped=True, method="2dfa") as gallery:
        gallery.enroll_many([(str(person), photo) for person, photo in enumerate(PHOTOS[:9, 0])])
        [judged] = gallery.identify(PHOTOS[20, 0])
        monkeypatch.delattr(template, "positions")
        [nearest] = gallery.identify(PHOTOS[20, 0], false_accept_rate=1)
    assert judged.name is None
    assert (nearest.name, nearest.stranger_chance) == (judged.candidates[0].name, 1)
    assert nearest.candidates == judged.candidates
