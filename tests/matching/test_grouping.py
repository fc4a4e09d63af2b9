from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import average, fcluster
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from facefactor.linalg.arrays import unit_length
from facefactor.matching import linkage
from facefactor.matching.grouping import group_faces, seen_together
from facefactor.matching.linkage import average_linkage

NONE = np.empty((2, 0), int)


def faces_of(people, likeness=0.85, size=128, seed=0):
    random = np.random.default_rng(seed)
    centres = unit_length(random.normal(size=(max(people) + 1, size)))
    noise = unit_length(random.normal(size=(len(people), size)))
    return unit_length(likeness * centres[people] + (1 - likeness**2) ** 0.5 * noise).astype("f4")


@pytest.mark.parametrize("seed", range(5))
def test_it_is_scipys_average_linkage(seed):
    vectors = faces_of(np.arange(400) % 60, likeness=0.7, size=32, seed=seed)
    expected = fcluster(average(pdist(vectors, "cosine")), 0.6, "distance")
    flawless = np.pad(vectors, [(0, 0), (0, 1)])
    assert adjusted_rand_score(average_linkage(flawless, 0.4, NONE), expected) == 1


@pytest.mark.parametrize("many", [20, 10_000], ids=["thinned first", "all pairs"])
def test_people_with_more_pairs_than_are_held_still_come_out_whole(monkeypatch, many):
    monkeypatch.setattr(linkage, "MANY", many)
    monkeypatch.setattr(linkage, "CELL", 50)
    monkeypatch.setattr(linkage, "TILE", (32, 64))
    monkeypatch.setattr(linkage, "NEIGHBOURS", 2)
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


def test_poor_faces_bridge_nobody_and_start_no_group():
    one, other, third = faces_of([0, 1, 2])
    between = [unit_length(share * one + (1 - share) * other) for share in np.linspace(0, 1, 40)]
    vectors = np.array([one, one, other, other, third, third, one, *between], np.float32)
    labels = group_faces(vectors, np.array([1, 1, 1, 1, 0.2, 0.2, 0] + [0.2] * 40), NONE)
    assert labels[0] == labels[1] == labels[-1] != labels[2] == labels[3] == labels[7]
    assert len({labels[0], labels[2], *labels[4:7]}) == 5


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
