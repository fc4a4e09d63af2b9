"""The rule's decisions, on planted vectors and so without the networks."""

import numpy as np
import pytest

from facefactor.linalg.arrays import unit_length
from facefactor.matching.deep.calibration import SFACE
from facefactor.matching.deep.matcher import DeepMatcher
from facefactor.matching.known import Known
from facefactor.matching.method import Decided, Roster
from facefactor.matching.rule import Rule

COMMON, CROWD, DRAWING = np.eye(128)[:3]
RULE = Rule(SFACE, COMMON, DRAWING)


def people(count, seed, crowding=0.0):
    """Strangers' cosines have SFace's mean and spread, or else a mean raised by ``crowding``."""
    own = unit_length(np.random.default_rng(seed).normal(size=(count, 128)))
    usual = 0.1**0.5 * COMMON + 0.9**0.5 * own
    return unit_length(crowding**0.5 * CROWD + (1 - crowding) ** 0.5 * usual).astype(np.float32)


def photos_of(vectors, cosine, seed=99):
    noise = unit_length(np.random.default_rng(seed).normal(size=vectors.shape))
    return unit_length(cosine * vectors + (1 - cosine**2) ** 0.5 * noise)


def templates_of(vectors, quality=1.0):
    return np.column_stack([vectors, np.broadcast_to(quality, len(vectors))]).astype(np.float32)


def matcher_of(vectors, owners=None, quality=1.0, background=(), rejected=()):
    owners = np.arange(len(vectors)) if owners is None else np.array(owners)
    background, rejected = (templates_of(np.reshape(x, (-1, 128))) for x in (background, rejected))
    decided = Decided(rejected, np.zeros(len(rejected), int), np.ones(len(rejected), bool))
    roster = Roster(
        {"background": background}, owners, templates_of(vectors, quality), {}, (), decided
    )
    return DeepMatcher(None, Known.of(RULE, roster), roster, [])


def rankings(matcher, probes, top=1, claim=None, quality=1.0):
    faces, known = RULE.faces(templates_of(probes, quality)), matcher.known
    return [known.rank(known.compare(faces[k : k + 1]), top, claim) for k in range(len(faces))]


def chances(matcher, probes, quality=1.0, claim=None):
    return np.array([one.stranger_chance for one in rankings(matcher, probes, 1, claim, quality)])


def relative_of(person, correlation, seed=7):
    return photos_of(person, correlation, seed)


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
    [wrong] = rankings(matcher, probe, 3, claim=8)
    assert wrong.people.tolist() == [8]
    assert np.mean(chances(matcher, people(1000, 1), claim=7) <= 0.01) <= 0.015


def test_people_whose_photos_are_unlike_are_ranked_by_their_best():
    vectors, owners, probe = people(60, 0), np.arange(60) % 20, people(1, 1)
    centred, centred_probe = (unit_length(x * (1 - COMMON)) for x in (vectors, probe))
    best = (centred @ centred_probe[0]).reshape(3, 20).max(axis=0)
    [ranking] = rankings(matcher_of(vectors, owners), probe, 20)
    assert ranking.people.tolist() == np.argsort(-best).tolist()
    assert ranking.scores == pytest.approx(np.sort(best)[::-1], abs=1e-5)


@pytest.mark.parametrize("correlation", [0.3, 0.5, 1])
@pytest.mark.parametrize("sizes", [(1, 40), (5, 5), (40, 40)])
def test_the_corrected_correlation_recovers_that_of_the_true_faces(correlation, sizes):
    rng, estimates = np.random.default_rng(0), []
    for _ in range(30):
        one, noise = np.linalg.qr(rng.normal(size=(128, 2)))[0].T
        true = one, correlation * one + (1 - correlation**2) ** 0.5 * noise
        photos = [
            photos_of(np.tile(face, (size, 1)), SFACE.reliability**0.5, rng)
            for face, size in zip(true, sizes, strict=True)
        ]
        rule = Rule(SFACE, 0 * COMMON, 0 * COMMON)
        sets = [rule.faces(templates_of(x)).pooled(np.zeros(len(x), int)) for x in photos]
        estimates += list(rule.compare(*sets).correlation)
    assert np.mean(estimates) == pytest.approx(correlation, abs=0.04)


def test_a_sibling_is_no_stranger_and_yet_is_not_named():
    [ada] = people(1, 0)
    sister = relative_of(ada[None], 0.5)
    matcher = matcher_of(photos_of(np.tile(ada, (10, 1)), 0.8), [0] * 10)
    probes = photos_of(np.tile(sister, (100, 1)), 0.8, seed=1)
    evidence = RULE.compare(RULE.faces(templates_of(probes)), matcher.known.named.sets).evidence
    assert np.median(RULE.stranger_chance(evidence)) < 1e-3
    assert np.mean(chances(matcher, probes) <= 0.01) <= 0.02
    assert np.all(chances(matcher, photos_of(np.tile(ada, (100, 1)), 0.8, seed=2)) <= 0.01)


@pytest.mark.parametrize("rival", ["rejected", "background"])
def test_a_face_that_is_nearer_to_a_rival_gets_no_name(rival):
    [ada] = people(1, 0)
    own, hers = (
        photos_of(np.tile(x, (50, 1)), 0.8, k)
        for k, x in enumerate([ada, relative_of(ada[None], 0.7)], 1)
    )
    assert np.mean(chances(matcher_of(own[:1]), hers) <= 0.01) > 0.5
    matcher = matcher_of(own[:1], **{rival: hers[:1]})
    assert np.mean(chances(matcher, hers) <= 0.01) <= 0.04
    assert np.mean(chances(matcher, own) <= 0.01) >= 0.96


def test_a_burst_is_no_more_evidence_than_one_of_its_frames():
    [ada] = people(1, 0)
    first, second = photos_of(np.tile(ada, (2, 1)), 0.72, seed=1)
    burst = RULE.faces(templates_of(photos_of(np.tile(second, (30, 1)), 0.99)))
    one, all_ = (
        RULE.compare(RULE.faces(templates_of(first[None])), frames)
        for frames in (burst[:1], burst.pooled(np.zeros(30, int)))
    )
    assert all_.evidence == pytest.approx(one.evidence, abs=0.03)
    assert all_.correlation == pytest.approx(one.correlation, abs=0.04)
    assert (one.is_typical, all_.is_typical) == (True, True)


def test_drawn_faces_are_a_crowd_even_round_one_person():
    drawn = unit_length(0.8 * DRAWING + 0.6 * people(300, 0))
    assert np.mean(chances(matcher_of(drawn[:1]), drawn[1:]) <= 0.01) <= 0.015
    assert chances(matcher_of(drawn[:1]), photos_of(drawn[:1], 0.93)) <= 0.01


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


def test_a_pairs_chance_falls_with_the_cosine_and_rises_if_both_are_poor():
    def chance(quality, other_quality):
        angles = np.linspace(1.5, 0.3, 50)[:, None]
        others = np.cos(angles) * CROWD + np.sin(angles) * np.eye(128)[5]
        sets = (
            RULE.faces(templates_of(CROWD[None], quality)),
            RULE.faces(templates_of(others, other_quality)),
        )
        return RULE.stranger_chance(RULE.compare(*sets).evidence)

    clear, one_poor, both_poor = chance(1, 1), chance(1, 0.4), chance(0.4, 0.4)
    assert np.all(np.diff(clear) < 0)
    assert np.all(clear <= one_poor)
    assert np.all(one_poor < both_poor)
