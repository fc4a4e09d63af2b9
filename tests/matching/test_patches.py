import numpy as np
import pytest

from facefactor.datasets import make_faces
from facefactor.matching.patches import elastic, fusion, shortlist
from facefactor.matching.patches.views import SHAPE, VIEWS, mirrored

pytestmark = pytest.mark.filterwarnings("error")
each_view = pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
IMAGES = make_faces(3, 2, shape=SHAPE)[0]


@each_view
def test_a_mirrored_map_is_the_map_of_the_mirror_image(view):
    expected = view.look(IMAGES[1, :, ::-1].copy())
    np.testing.assert_allclose(mirrored(view, view.look(IMAGES[1])), expected, atol=2e-3)


@each_view
def test_matching_agrees_with_a_plain_search(view):
    probe, known, *others = map(view.look, IMAGES)
    subspace = elastic.fit_subspace(view, others)
    described = elastic.describe(view, subspace, known)
    found = elastic.similarities(view, subspace, probe, described[None])

    def patch(features, y, x):
        vector = features[y : y + view.patch, x : x + view.patch].ravel() @ subspace[:-2]
        return (vector - subspace[-2]) / np.linalg.norm(vector - subspace[-2])

    rows, cols = np.subtract(probe.shape[:2], view.patch - 1)
    sides = [probe, mirrored(view, probe)][: 1 + view.either_side]
    down, across = view.reach
    expected = [
        max(
            patch(known, y, x) @ patch(side, v, u)
            for side in sides
            for v in range(max(0, y - down), min(rows, y + down + 1))
            for u in range(max(0, x - across), min(cols, x + across + 1))
        )
        for y in range((rows - 1) % view.step // 2, rows, view.step)
        for x in range((cols - 1) % view.step // 2, cols, view.step)
    ]
    np.testing.assert_allclose(found[0], expected, atol=1e-3)


def test_standing_leaves_each_value_out():
    values = np.random.default_rng(0).normal(size=9)
    others = [np.delete(values, i) for i in range(9)]
    expected = (values - np.mean(others, axis=1)) / np.std(others, axis=1, ddof=1)
    np.testing.assert_allclose(fusion.standing(values, 0), expected)


def test_one_person_cannot_fill_the_shortlist():
    people = np.r_[np.zeros(500, int), 1:100]
    chosen = shortlist.best_photos(-np.arange(len(people)), people)
    assert chosen == [0, 1, 2, *range(500, 497 + shortlist.LENGTH)]
