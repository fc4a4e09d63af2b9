import cv2
import numpy as np
import pytest
from scipy.fft import dct

from facefactor.datasets import make_faces
from facefactor.images.face import Face
from facefactor.matching.patches import elastic, fusion, shortlist, subspace, template
from facefactor.matching.patches.views import SHAPE, VIEWS

pytestmark = pytest.mark.filterwarnings("error")
each_view = pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
IMAGES = make_faces(3, 2, shape=SHAPE)[0]


def test_the_bases_are_the_usual_ones():
    np.testing.assert_allclose(
        subspace.cosines(5), dct(np.eye(5), axis=0, norm="ortho"), atol=1e-12
    )
    np.testing.assert_allclose(
        subspace.harmonics(6) @ subspace.harmonics(6).T, np.eye(6), atol=1e-12
    )


@each_view
def test_matching_agrees_with_a_plain_search_of_the_image_and_its_mirror_image(view):
    probe, mirrored, known = map(view.features, (IMAGES[1], IMAGES[1, :, ::-1].copy(), IMAGES[0]))
    patches = elastic.grid_patches(view, known)
    found = elastic.similarities(view, elastic.dense_patches(view, probe), patches[None])
    side = view.subspace.patch

    def patch(features, y, x):
        vector = features[y : y + side, x : x + side].ravel() @ view.subspace.axes
        return vector / np.linalg.norm(vector)

    rows, cols = np.subtract(probe.shape[:2], side - 1)
    down, across = view.reach
    expected = [
        max(
            patch(known, y, x) @ patch(features, v, u)
            for features in [probe, mirrored][: 1 + view.either_side]
            for v in range(max(0, y - down), min(rows, y + down + 1))
            for u in range(max(0, x - across), min(cols, x + across + 1))
        )
        for y in range((rows - 1) % view.step // 2, rows, view.step)
        for x in range((cols - 1) % view.step // 2, cols, view.step)
    ]
    np.testing.assert_allclose(found[0], expected, atol=2e-3)


@pytest.mark.parametrize("degrees", [-20, 15])
def test_a_tilted_face_is_levelled(degrees):
    turn = cv2.getRotationMatrix2D((39.5, 47.5), -degrees, 1)
    tilted = cv2.warpAffine(IMAGES[0], turn, SHAPE[::-1], borderMode=cv2.BORDER_REPLICATE)
    as_it_is, levelled = template.positions(Face.whole(tilted))
    assert np.degrees(template.tilt(as_it_is.texture)) == pytest.approx(degrees, abs=5)
    assert np.degrees(template.tilt(levelled.texture)) == pytest.approx(0, abs=5)


def test_z_norm_leaves_each_value_out():
    values = np.random.default_rng(0).normal(size=9)
    others = [np.delete(values, i) for i in range(9)]
    expected = (values - np.mean(others, axis=1)) / np.std(others, axis=1, ddof=1)
    np.testing.assert_allclose(fusion.z_norm(values, 0), expected)


def test_one_person_cannot_fill_the_shortlist():
    people = np.r_[np.zeros(500, int), 1:100]
    chosen = shortlist.best_photos(-np.arange(len(people)), people, 40)
    assert chosen.tolist() == [0, 1, 2, *range(500, 537)]
