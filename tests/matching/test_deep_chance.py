"""The deep method's decisions, on planted vectors and so without the networks."""

import numpy as np
import pytest

from facefactor.linalg.arrays import unit_length
from facefactor.matching.deep import DeepMatcher, pair_chance
from facefactor.matching.method import Roster

COMMON, CROWD = np.eye(128)[:2]


def people(count, seed, crowding=0.0):
    """Strangers' cosines have SFace's mean and spread, or else a mean raised by ``crowding``."""
    own = unit_length(np.random.default_rng(seed).normal(size=(count, 128)))
    usual = 0.1**0.5 * COMMON + 0.9**0.5 * own
    return unit_length(crowding**0.5 * CROWD + (1 - crowding) ** 0.5 * usual).astype(np.float32)


def photos_of(vectors, cosine, seed=99):
    noise = unit_length(np.random.default_rng(seed).normal(size=vectors.shape))
    return unit_length(cosine * vectors + (1 - cosine**2) ** 0.5 * noise)


def matcher_of(vectors, owners=None, quality=1.0):
    owners = np.arange(len(vectors)) if owners is None else np.array(owners)
    templates = np.column_stack([vectors, np.broadcast_to(quality, len(vectors))])
    model = {"background": np.empty((0, 129))}
    return DeepMatcher(None, Roster(model, owners, templates.astype(np.float32), {}), [])


def chances(matcher, probes, quality=1.0, claim=None):
    rankings = matcher.rank_vectors(probes, np.full(len(probes), quality), 1, claim)
    return np.array([one.stranger_chance for one in rankings])


@pytest.mark.parametrize(
    ("count", "crowding"), [(1, 0), (10, 0), (2000, 0), (5, 0.6), (50, 0.6), (50, 0.2)]
)
def test_strangers_hold_the_rate_and_the_enrolled_are_named(count, crowding):
    enrolled = people(count, 0, crowding)
    matcher = matcher_of(enrolled)
    assert np.mean(chances(matcher, people(1000, 1, crowding)) <= 0.01) <= 0.015
    assert np.all(chances(matcher, photos_of(enrolled[:50], 0.95 if crowding else 0.7)) <= 0.01)


def test_a_small_crowd_among_others_attracts_no_strangers_of_its_kind():
    matcher = matcher_of(np.vstack([people(300, 0), people(5, 1, 0.6)]))
    assert np.mean(chances(matcher, people(1000, 2, 0.6)) <= 0.01) <= 0.015


def test_a_claim_is_one_try_and_ranks_that_person_alone():
    enrolled = people(500, 0)
    matcher, probe = matcher_of(enrolled), photos_of(enrolled[7:8], 0.6)
    assert chances(matcher, probe, claim=7) == pytest.approx(chances(matcher, probe) / 500, 0.01)
    [wrong] = matcher.rank_vectors(probe, np.ones(1), 3, claim=8)
    assert wrong.people.tolist() == [8]
    assert np.mean(chances(matcher, people(1000, 1), claim=7) <= 0.01) <= 0.015


def test_people_are_ranked_by_their_best_photo():
    vectors, owners, probe = people(60, 0), np.arange(60) % 20, people(1, 1)
    best = (vectors @ probe[0]).reshape(3, 20).max(axis=0)
    [ranking] = matcher_of(vectors, owners).rank_vectors(probe, np.ones(1), 20)
    assert ranking.people.tolist() == np.argsort(-best).tolist()
    assert ranking.scores == pytest.approx(np.sort(best)[::-1], abs=1e-6)


@pytest.mark.parametrize("others", [0, 1, 3, 1000])
def test_one_person_under_two_names_is_pointed_out_and_still_named(others):
    vectors = people(others + 1, 0)
    matcher = matcher_of(np.vstack([vectors, photos_of(vectors[:1], 0.75, seed=1)]))
    assert matcher.lookalikes([0, others + 1]) == [[others + 1], [0]]
    assert sum(map(len, matcher.lookalikes(range(1, others + 1)))) <= 2
    assert chances(matcher, photos_of(vectors[:1], 0.75)) < 0.001


def test_what_is_no_face_matches_nothing():
    vectors = people(3, 0)
    assert chances(matcher_of(vectors), vectors, quality=0).tolist() == [1, 1, 1]
    assert (chances(matcher_of(vectors, quality=[0, 1, 1]), vectors) == 1).tolist() == [1, 0, 0]
    assert pair_chance(np.ones(2), np.array([0, 1]), np.array([1, 0])).tolist() == [1, 1]


def test_a_pairs_chance_falls_with_the_cosine_and_rises_if_both_are_poor():
    cosines = np.linspace(0, 0.95, 50)
    clear, one_poor, both_poor = (pair_chance(cosines, *q) for q in [(1, 1), (1, 0.4), (0.4, 0.4)])
    assert np.all(np.diff(clear) < 0)
    assert np.all(clear <= one_poor)
    assert np.all(one_poor < both_poor)
