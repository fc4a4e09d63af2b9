import numpy as np
import pytest

from facefactor.linalg.arrays import unit_length
from facefactor.matching.method import Ranking
from facefactor.matching.tracklets import fuse_rankings, fused


def ranking(people, scores, chance):
    return Ranking(np.array(people), np.array(scores, float), chance)


def test_the_mean_of_noisy_views_is_nearer_the_face_than_any_of_them():
    rng = np.random.default_rng(0)
    face = unit_length(rng.normal(size=128))
    views = unit_length(face + 0.1 * rng.normal(size=(8, 128)))
    *vector, quality = fused(np.column_stack([np.vstack([views, -face]), [0.5] * 8 + [0]]))
    assert vector @ face > 0.9 > (views @ face).max()
    assert quality == pytest.approx(0.5, abs=0.01)


def test_repeating_a_view_makes_it_no_surer():
    fused = fuse_rankings([ranking([7, 2], [3, 1], 0.02)] * 5, top=1)
    assert (fused.people.tolist(), fused.stranger_chance) == ([7], pytest.approx(0.02))


def test_one_lucky_view_is_outvoted():
    views = [ranking([4, 2], [5, 3], 1e-3), *[ranking([2, 9], [3, 1], 0.1)] * 3]
    fused = fuse_rankings(views, top=2)
    assert (fused.people.tolist(), fused.scores.tolist()) == ([2, 4], [3, 2])
    assert fused.stranger_chance == pytest.approx(0.1**0.75)
