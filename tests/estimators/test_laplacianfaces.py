import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform
from sklearn import decomposition
from sklearn.pipeline import make_pipeline

from facefactor import PCA, Laplacianfaces, NearestNeighbor
from facefactor.datasets import make_faces

LABELS = {
    "none": None,
    "one each": np.arange(30),
    "classes": np.arange(30) % 5,
    "some alone": np.r_[np.arange(24) % 8, 8:14],
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("width", [12, 80])
def test_solves_the_generalised_eigenproblem(labels, width):
    X, y = np.random.default_rng(0).normal(size=(30, width)), LABELS[labels]
    pca = decomposition.PCA(9, svd_solver="full").fit(X)
    points = pca.transform(X)
    distances, S = squareform(pdist(points, "sqeuclidean")), np.zeros((30, 30))
    for i in range(30):
        others = [j for j in np.argsort(distances[i]) if j != i]
        mates = [j for j in others if y is not None and y[j] == y[i]]
        for j in (mates or others)[:3]:
            S[i, j] = S[j, i] = np.exp(-distances[i, j] / pdist(X, "sqeuclidean").mean())
    D = np.diag(S.sum(axis=1))
    values, vectors = eigh(points.T @ (D - S) @ points, points.T @ D @ points)
    axes = (vectors / np.linalg.norm(vectors, axis=0)).T[:4] @ pca.components_

    model = Laplacianfaces(4, n_neighbors=3, pca_components=9).fit(X, y)
    assert_allclose(model.eigenvalues_, values[:4], atol=1e-7)
    assert_allclose(abs(model.transform(X + 1)), abs((X + 1 - pca.mean_) @ axes.T), atol=1e-5)


def test_keeps_apart_two_long_clusters_that_pca_merges():
    side = np.arange(200) % 2
    X = np.random.default_rng(0).random((200, 2)) * [20, 0.01] + side[:, None] * [0, 3]
    assert abs(PCA(1).fit(X).components_[0, 0]) > 0.99
    assert abs(Laplacianfaces(1, pca_components=None).fit(X).components_[0, 1]) > 0.99


def test_labels_can_be_ignored():
    X = np.random.default_rng(0).normal(size=(30, 6))
    blind = Laplacianfaces(supervised=False).fit(X, LABELS["classes"])
    assert_allclose(blind.components_, Laplacianfaces().fit(X).components_)


def test_fewer_components_are_the_first_of_more_and_any_past_the_pca_step_are_zero():
    faces, people = make_faces(12, 1, shape=(28, 23))
    many, few = (Laplacianfaces(m, pca_components=8).fit_transform(faces, people) for m in (12, 3))
    assert_allclose(many[:, :3], few)
    assert many.any(axis=0).tolist() == [True] * 8 + [False] * 4


def test_tied_directions_depend_on_neither_rounding_nor_the_order_of_samples():
    faces, people = make_faces(8, 2, shape=(24, 20))
    model = Laplacianfaces(2).fit(faces, people)
    other = Laplacianfaces(2).fit(faces[::-1].astype(np.float32), people[::-1])
    assert_allclose(model.eigenvalues_, 0, atol=1e-12)
    assert_allclose(model.components_, other.components_, atol=1e-4)


def test_training_on_other_people_beats_pca():
    faces, people = make_faces(40, 6, shape=(28, 23))
    generic, enrolled = people < 25, np.arange(240) % 6 == 0

    def accuracy(model):
        scores = model.fit(faces[generic], people[generic]).transform(faces)
        known, asked = ~generic & enrolled, ~generic & ~enrolled
        nearest = NearestNeighbor().fit(scores[known], people[known])
        return nearest.score(scores[asked], people[asked])

    assert accuracy(Laplacianfaces()) > accuracy(PCA()) + 0.1


def test_one_photo_each():
    faces, people = make_faces(10, 1, shape=(28, 23))
    model = make_pipeline(Laplacianfaces(), NearestNeighbor()).fit(faces, people)
    assert model.score(faces + np.random.default_rng(0).normal(0, 5, faces.shape), people) == 1


@pytest.mark.parametrize(
    "bad", [{"n_components": 5}, {"n_neighbors": 0}, {"gamma": 0}, {"pca_components": 1.5}]
)
def test_says_what_it_expected(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))}=.*expected"):
        Laplacianfaces(**bad).fit(np.eye(4))


def test_refuses_a_graph_with_nothing_in_it():
    with pytest.raises(ValueError, match="lower gamma"):
        Laplacianfaces(gamma=1e6).fit(np.eye(4))
    with pytest.raises(ValueError, match="samples that differ"):
        Laplacianfaces().fit(np.ones((4, 3)))
