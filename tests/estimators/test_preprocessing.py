import cv2
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from facefactor import FactorAnalysis2D, LightingNormalizer, NearestNeighbor, Registration
from facefactor.datasets import make_faces


@pytest.fixture(scope="module")
def faces():
    return make_faces(16, 1)[0]


def moved(image, degrees, scale, shift):
    matrix = cv2.getRotationMatrix2D((45.5, 55.5), -degrees, scale)
    matrix[:, 2] += shift
    return cv2.warpAffine(image, matrix, (92, 112), borderMode=cv2.BORDER_REPLICATE)


def test_side_light_is_removed(faces):
    lit = faces * np.linspace(0.2, 1, 92)
    even, also_even = map(LightingNormalizer().fit_transform, (faces, lit))
    assert np.corrcoef(faces.ravel(), lit.ravel())[0, 1] < 0.85
    assert np.corrcoef(even.ravel(), also_even.ravel())[0, 1] > 0.95


def test_a_blank_stays_blank():
    assert np.abs(LightingNormalizer().fit_transform(np.full((1, 20, 20), 90.0))).max() < 0.01


def test_scales_in_the_wrong_order_are_refused(faces):
    with pytest.raises(ValueError, match="fine < coarse"):
        LightingNormalizer(2, 1).fit(faces)


@pytest.mark.parametrize(
    ("degrees", "scale", "shift"), [(20, 1, (0, 0)), (0, 1.1, (0, 0)), (-8, 0.95, (4, -3))]
)
def test_a_planted_move_is_found(faces, degrees, scale, shift):
    registration = Registration().fit(faces)
    after = registration.moves([moved(face, degrees, scale, shift) for face in faces])
    planted = [*np.divide(shift, 92), np.log(scale), np.radians(degrees)]
    found = np.median(after - registration.moves(faces), axis=0)
    np.testing.assert_allclose(found, planted, atol=0.04)


def test_registration_rescues_2dfa_from_tilted_probes(faces):
    people = np.arange(len(faces))
    probes = np.array([moved(face, 15, 1.05, (3, 4)) for face in faces])

    def accuracy(*first):
        steps = *first, FactorAnalysis2D(), NearestNeighbor()
        return make_pipeline(*steps).fit(faces, people).score(probes, people)

    assert accuracy() < 0.7
    assert accuracy(Registration()) > 0.9
