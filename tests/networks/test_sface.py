import cv2
import numpy as np
import pytest

from facefactor.datasets import make_faces
from facefactor.networks.sface import run_sface
from facefactor.networks.weights import find_weights


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.75, 0.6), (0.3, 0.3, 0.4)])
def test_the_rebuilt_graph_agrees_with_opencv_on_the_published_one(models, tint):
    weights = find_weights(models)
    opencv = cv2.FaceRecognizerSF.create(str(weights.recogniser), "")
    for grey in make_faces(2, 2, shape=(112, 112))[0]:
        rgb = (grey[..., None] * tint).astype(np.uint8)
        ours, theirs = run_sface(weights, rgb), opencv.feature(rgb[..., ::-1].copy())[0]
        assert np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)
