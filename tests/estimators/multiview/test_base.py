import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import facefactor as ff

KINDS = [
    *(ff.MultiviewCCA, ff.MultiviewLDA, ff.ViewTranslator, ff.FeatureFusion),
    *(ff.ScoreFusion, ff.CoTraining, ff.MultiviewProximalSVM),
]


def output(model, X, y):
    model.fit(X, y)
    names = "transform", "predict_proba", "decision_function"
    return next(getattr(model, name)(X) for name in names if hasattr(model, name))


@pytest.mark.parametrize("kind", KINDS)
def test_every_layout_gives_one_answer(kind, classes):
    X, y = classes
    expected = output(kind(), X, y)
    assert_allclose(output(kind(), X.reshape(300, 3, 2, 4), y), expected, atol=1e-9)
    assert_allclose(output(kind(view_sizes=[8] * 3), X.reshape(300, 24), y), expected, atol=1e-9)
    single = output(kind(), X.astype(np.float32), y)
    assert single.dtype == np.float32
    assert_allclose(single, expected, atol=1e-2)


@pytest.mark.parametrize("kind", KINDS)
def test_grid_search_over_stacks(kind, classes):
    X, y = classes
    model = kind() if is_classifier(kind()) else make_pipeline(kind(), ff.LDA())
    grid = {name: [None, [8] * 3] for name in model.get_params() if name.endswith("view_sizes")}
    assert GridSearchCV(model, grid, cv=3).fit(X.reshape(300, 3, 2, 4), y).best_score_ > 0.6


def test_errors_say_what_was_expected(classes):
    X = classes[0]
    with pytest.raises(ValueError, match=r"np\.stack\(views, axis=1\)"):
        ff.MultiviewCCA().fit([X[:, 0], X[:, 1, :5]])
    with pytest.raises(ValueError, match="24 features in all"):
        ff.MultiviewCCA(view_sizes=[8, 8]).fit(X.reshape(300, 24))
    with pytest.raises(ValueError, match=r"expected \[8, 8, 8\]"):
        ff.MultiviewCCA(view_sizes=[12, 12]).fit(X)
    with pytest.raises(ValueError, match="2 or more views"):
        ff.MultiviewCCA().fit(X[:, :1])
    for ridge in None, 0:
        with pytest.raises(ValueError, match="view 1 to vary"):
            ff.MultiviewCCA(ridge=ridge).fit(X * [[1], [0], [1]])
    model = ff.MultiviewCCA().fit(X.reshape(300, 3, 2, 4))
    with pytest.raises(ValueError, match=r"shape \(3, 2, 4\)"):
        model.transform(X.reshape(300, 3, 4, 2))
    with pytest.raises(ValueError, match=r"shape \(2, 4\) in view 0"):
        model.transform_view(X[:, 0].reshape(300, 4, 2), 0)
    with pytest.raises(ValueError, match="a view from 0 to 2"):
        model.transform_view(X[:, 0], 3)


def test_never_guesses_the_views_in_silence(classes):
    with pytest.warns(UserWarning, match=r"assuming \[12, 12\]"):
        ff.MultiviewCCA().fit(classes[0].reshape(300, 24))
