from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from facefactor.linalg.arrays import unit_length
from facefactor.matching import linkage
from facefactor.matching.deep.calibration import SFACE
from facefactor.matching.grouping import Earlier, Groups
from facefactor.matching.linkage import Linkage
from facefactor.matching.rule import Rule
from facefactor.matching.uniqueness import seen_together

NONE = np.empty((2, 0), int)
RULE = Rule(SFACE, np.zeros(128), np.zeros(128))


def sets_of(vectors, quality=1.0):
    return RULE.faces(np.column_stack([vectors, np.broadcast_to(quality, len(vectors))]))


def group_faces(vectors, quality, apart):
    return Groups.of(RULE, sets_of(vectors, quality), apart).labels


def faces_of(people, likeness=0.85, size=128, seed=0):
    random = np.random.default_rng(seed)
    centres = unit_length(random.normal(size=(max(people) + 1, size)))
    noise = unit_length(random.normal(size=(len(people), size)))
    return unit_length(likeness * centres[people] + (1 - likeness**2) ** 0.5 * noise).astype("f4")


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_merging_the_best_pair_at_a_time(seed):
    faces, expected = sets_of(faces_of(np.arange(120) % 30, 0.71, seed=seed)), np.arange(120)
    while True:
        likeness = RULE.compare_all(sets := faces.pooled(expected), sets)
        scores = np.triu(likeness.score * (likeness.evidence >= 0.47) * likeness.is_typical, 1)
        if not scores.any():
            break
        one, other = np.unravel_index(scores.argmax(), scores.shape)
        expected = np.unique(np.where(expected == other, one, expected), return_inverse=True)[1]
    assert 30 <= len(sets) < 100
    assert (
        adjusted_rand_score(Linkage(RULE, 0.47).labels(faces, NONE, np.arange(120)), expected) == 1
    )


def test_siblings_stay_apart_however_many_photos_they_have():
    random = np.random.default_rng(0)
    ada, noise = np.linalg.qr(random.normal(size=(128, 2)))[0].T
    true = np.repeat([ada, 0.55 * ada + 0.835 * noise], 200, axis=0)
    vectors = 0.8 * true + 0.6 * unit_length(random.normal(size=true.shape))
    assert adjusted_rand_score(group_faces(vectors, 1, NONE), np.arange(400) // 200) == 1


def test_people_in_a_crowd_are_not_joined():
    people = np.arange(300) // 2
    shared = 0.55 * faces_of([0], 1, seed=1) * (people < 100)[:, None]
    assert adjusted_rand_score(group_faces(faces_of(people, 0.9) + shared, 1, NONE), people) == 1


def test_new_faces_join_the_groups_that_are_known():
    people = np.random.default_rng(0).integers(40, size=300)
    faces = sets_of(faces_of(people))
    before = Groups.of(RULE, faces[:200], NONE)
    after = Groups.of(
        RULE, faces, NONE, Earlier(np.arange(200), before.labels, before.faces.crowding)
    )
    assert adjusted_rand_score(after.labels, people) == 1


@pytest.mark.parametrize("many", [20, 10_000], ids=["thinned first", "all pairs"])
def test_people_with_more_pairs_than_are_held_still_come_out_whole(monkeypatch, many):
    monkeypatch.setattr(linkage, "MANY", many)
    monkeypatch.setattr(linkage, "CELL", 50)
    monkeypatch.setattr(linkage, "TILE", (32, 64))
    monkeypatch.setattr(linkage, "PAIRS_PER_SET", 2)
    people = np.repeat(np.arange(6), [300, 200, 50, 2, 1, 1])
    vectors = faces_of(people)
    vectors[:100] = vectors[0]
    assert adjusted_rand_score(group_faces(vectors, np.ones(len(people)), NONE), people) == 1


@pytest.mark.parametrize("quality", [1, 0.3])
def test_two_faces_in_one_photo_never_share_a_group(quality):
    vectors, qualities = faces_of([0] * 12, likeness=0.98), np.ones(12)
    qualities[1::2] = quality
    apart = np.array([[0, 2, 5], [1, 3, 7]])
    labels = group_faces(vectors, qualities, apart)
    assert (labels[apart[0]] != labels[apart[1]]).all()
    assert np.unique(labels, return_counts=True)[1].max() >= 6


def test_poor_faces_bridge_nobody_and_what_is_no_face_stays_alone():
    one, other = faces_of([0, 1])
    between = [unit_length(share * one + (1 - share) * other) for share in np.linspace(0, 1, 40)]
    vectors = np.array([one, one, other, other, one, *between], np.float32)
    labels = group_faces(vectors, np.array([1, 1, 1, 1, 0] + [0.2] * 40), NONE)
    assert labels[0] == labels[1] == labels[-1] != labels[2] == labels[3] == labels[5]
    assert np.count_nonzero(labels == labels[4]) == 1


def test_who_is_seen_together():
    random = np.random.default_rng(0)
    scenes, start = random.integers(5, size=60), random.random(60)
    end = start + 0.3 * random.random(60)
    expected = [
        (i, j)
        for i, j in combinations(range(60), 2)
        if scenes[i] == scenes[j] and max(start[i], start[j]) <= min(end[i], end[j])
    ]
    assert sorted(map(tuple, np.sort(seen_together(scenes, start, end).T).tolist())) == expected


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_to_group(count):
    assert len(group_faces(faces_of([0])[:count], np.ones(count), NONE)) == count
