import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from facefactor import PCA2D, FactorAnalysis2D
from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import similar


@pytest.mark.parametrize(
    ("method", "model"),
    [
        ("pca", PCA(4, svd_solver="full")),
        ("2dfa", FactorAnalysis2D(4, image_shape=(24, 20))),
        ("promax", FactorAnalysis2D(4, "promax", image_shape=(24, 20))),
        ("unrotated", FactorAnalysis2D(4, None, image_shape=(24, 20))),
        ("2dpca", PCA2D(4, image_shape=(24, 20))),
        ("2dpca-unit", PCA2D(4, True, image_shape=(24, 20))),
    ],
)
def test_agrees_with_scikit_learn(method, model):
    images, labels = make_faces(6, 4, shape=(24, 20))
    flat = images.reshape(24, -1).astype(float)
    peer = NearestNeighbors().fit(model.fit_transform(flat[3:]))
    lengths, expected = peer.kneighbors(model.transform(flat[:3]))
    data = Dataset.of(images[3:], labels[3:])
    distances, found = similar(data, images[:3], method=method, components=4)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(distances, lengths**2, rtol=1e-4)
