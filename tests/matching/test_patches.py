from dataclasses import replace

import cv2
import numpy as np
import pytest

from facefactor.datasets import make_faces
from facefactor.images.face import Face
from facefactor.matching.patches import elastic, fusion, shortlist, subspace, template
from facefactor.matching.patches.views import PIXELS, TEXTURE, VIEWS, gabor_channels

pytestmark = pytest.mark.filterwarnings("error")
each_view = pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
IMAGES = make_faces(3, 2, shape=PIXELS)[0]


@each_view
def test_the_axes_partly_whiten_the_modelled_covariance(view):
    model, axes = view.subspace, view.subspace.basis.axes
    ridged = model.without_totals(model.covariance) + subspace.RIDGE**2 * np.eye(len(axes))
    variances = np.sum(axes * (ridged @ axes), axis=0) / np.sum(axes * axes, axis=0)
    expected = np.diag(variances ** (1 - subspace.WHITENING))
    np.testing.assert_allclose(axes.T @ ridged @ axes, expected, atol=2e-3)


@each_view
def test_rounding_cannot_turn_or_flip_the_axes(view):
    """Templates are stored, so another machine must find the same axes."""
    kernels = [kernel._replace(down=kernel.down + 1e-12) for kernel in view.subspace.kernels]
    elsewhere = replace(view.subspace, kernels=kernels[::-1])
    np.testing.assert_allclose(elsewhere.basis.axes, view.subspace.basis.axes, atol=1e-5)


@each_view
def test_matching_agrees_with_a_plain_search_of_the_image_and_its_mirror_image(view):
    probe, mirrored, known = map(view.features, (IMAGES[1], IMAGES[1, :, ::-1].copy(), IMAGES[0]))
    patches = elastic.template_patches(view, known)
    found = elastic.similarities(view, elastic.probe_patches(view, probe), patches[None])
    side = view.subspace.patch
    rows, cols = np.subtract(probe.shape[:2], side - 1)

    def patch(features, y, x):
        vector = features[y : y + side, x : x + side].ravel() @ view.subspace.basis.axes
        return vector / np.linalg.norm(vector)

    def places(y, x):
        band = range(max(0, y - view.reach), min(rows, y + view.reach + 1))
        if view.bears_turning:
            return [patch(f, v, u) for f in (probe, mirrored) for v in band for u in range(cols)]
        span = range(max(0, x - view.reach), min(cols, x + view.reach + 1))
        return [patch(probe, v, u) for v in band for u in span]

    expected = [
        max(places(y, x) @ patch(known, y, x))
        for y in range((rows - 1) % view.step // 2, rows, view.step)
        for x in range((cols - 1) % view.step // 2, cols, view.step)
    ]
    np.testing.assert_allclose(found.ravel(), expected, atol=2e-3)


def test_a_template_turned_over_is_that_of_the_photo_upside_down():
    upright, flipped = (
        elastic.template_patches(TEXTURE, TEXTURE.features(image))
        for image in (IMAGES[0], IMAGES[0, ::-1].copy())
    )
    np.testing.assert_allclose(upright[::-1] * TEXTURE.subspace.basis.flipped, flipped, atol=2e-3)


@pytest.mark.parametrize("degrees", [-20, 15])
def test_a_tilted_face_is_levelled(degrees):
    turn = cv2.getRotationMatrix2D((39.5, 47.5), -degrees, 1)
    tilted = cv2.warpAffine(IMAGES[0], turn, PIXELS[::-1], borderMode=cv2.BORDER_REPLICATE)
    positions = template.positions(Face.whole(tilted))
    before, after = (np.degrees(template.tilt(gabor_channels(one.image))) for one in positions)
    assert before == pytest.approx(degrees, abs=5)
    assert after == pytest.approx(0, abs=5)


def test_z_norm_leaves_each_value_out():
    values = np.random.default_rng(0).normal(size=9)
    others = [np.delete(values, i) for i in range(9)]
    expected = (values - np.mean(others, axis=1)) / np.std(others, axis=1, ddof=1)
    np.testing.assert_allclose(fusion.z_norm(values, 0), expected)


@pytest.mark.parametrize("size", [3, 50, 1000])
def test_the_highest_values_come_first_and_ties_keep_their_order(size):
    values = np.random.default_rng(0).integers(40, size=size)
    expected = sorted(range(size), key=lambda index: -values[index])[:7]
    assert shortlist.descending(values, 7).tolist() == expected


def test_one_person_cannot_fill_the_shortlist():
    people = np.r_[np.zeros(500, int), 1:100]
    chosen = shortlist.best_photos(-np.arange(len(people)), people, 40)
    assert chosen.tolist() == [0, 1, 2, *range(500, 537)]
