import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from facefactor import MultiviewSpectralClustering


def test_finds_clusters_that_no_single_view_shows():
    y = np.arange(120) % 4
    X = np.random.default_rng(0).normal(0, 0.1, (120, 2, 3)) + np.c_[y // 2, y % 2][..., None]
    labels = MultiviewSpectralClustering(4).fit_predict(X * [[1], [1000]])
    assert normalized_mutual_info_score(y, labels) > 0.999


def test_digits(data):
    tables = [np.loadtxt(f, delimiter=",", skiprows=1) for f in sorted(data.glob("mfeat/*.csv"))]
    model = MultiviewSpectralClustering(10, view_sizes=[table.shape[1] - 1 for table in tables])
    labels = model.fit_predict(np.hstack([table[:, :-1] for table in tables]))
    assert normalized_mutual_info_score(tables[0][:, -1], labels) >= 0.95
