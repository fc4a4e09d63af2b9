"""Every exported estimator follows scikit-learn's conventions."""

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import parametrize_with_checks

import facefactor

EXPORTS = [getattr(facefactor, name) for name in facefactor.__all__]
ESTIMATORS = [cls() for cls in EXPORTS if isinstance(cls, type) and issubclass(cls, BaseEstimator)]


# The checks pass bare tables, with no image shape or view sizes.
@pytest.mark.filterwarnings("ignore:Expected (view_sizes|a stack or image_shape)")
@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)
