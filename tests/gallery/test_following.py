"""Linking views into tracklets and tracklets into appearances, on planted faces."""

import cv2
import numpy as np
import pytest

from facefactor import Candidate, Identification
from facefactor.gallery.video.appearances import join_appearances
from facefactor.gallery.video.following import INTERVAL, Follower
from facefactor.gallery.video.tracklet import Glimpse
from facefactor.images.detection import Found
from facefactor.matching.deep.calibration import SFACE
from facefactor.matching.rule import Rule
from facefactor.matching.tracklets import ByRule

DESCRIBER = ByRule(None, Rule(SFACE, np.zeros(128), np.zeros(128)))
GREY = cv2.resize(np.random.default_rng(0).integers(256, size=(10, 30), dtype=np.uint8), (300, 100))
AXES = np.eye(128)


def spans_across_a_cut(within, between):
    """Eight views on the left and then eight on the right, with these cosines between views."""
    follower, ended = Follower(DESCRIBER), []
    for number in range(16):
        shot, time = number // 8, number * INTERVAL
        shares = np.sqrt([between, within - between, 1 - within])
        vector = shares @ AXES[[0, 1 + shot, 3 + number]]
        view = Glimpse(time, Found((30 + 200 * shot, 30, 40, 40), None), np.append(vector, 0.7))
        for tracklet in follower.tracklets if number == 8 else ():
            tracklet.motion = None  # The cut takes the first face out of sight.
        ended += follower.update(GREY, time, [view].copy, due=True)
    tracklets = ended + follower.finish()
    return [(round(one.start / INTERVAL), round(one.end / INTERVAL)) for one in tracklets]


@pytest.mark.parametrize("within", [0.45, 0.55, 0.7])
def test_a_lookalike_does_not_take_over_a_tracklet_of_noisy_views(within):
    assert spans_across_a_cut(within, between=0.4) == [(0, 7), (8, 15)]


def test_the_same_face_is_followed_across_a_cut():
    assert spans_across_a_cut(within=0.7, between=0.55) == [(0, 15)]


def ada(start, end, score):
    ranked = (Candidate("Ada", score),)
    return Identification(None, "match", "Ada", None, ranked, 1e-3, start=start, end=end)


def appearances(*answers):
    return [(one.name, one.start, one.end) for one in join_appearances(answers)]


def test_tracklets_of_one_name_are_joined_only_across_a_short_gap():
    tracklets = ada(2.5, 4, 0.5), ada(0, 2, 0.6), ada(6, 7, 0.6)
    assert appearances(*tracklets) == [("Ada", 0, 4), ("Ada", 6, 7)]


def test_the_better_of_two_faces_that_are_seen_together_keeps_the_name():
    assert appearances(ada(0, 9, 0.5), ada(2, 5, 0.7)) == [(None, 0, 9), ("Ada", 2, 5)]


def test_a_brief_tracklet_does_not_hide_the_long_one_around_it():
    tracklets = ada(0, 60, 0.7), ada(10, 10.5, 0.6), ada(20, 30, 0.5), ada(60.3, 70, 0.7)
    assert appearances(*tracklets) == [("Ada", 0, 70), ("Ada", 10, 10.5), (None, 20, 30)]
