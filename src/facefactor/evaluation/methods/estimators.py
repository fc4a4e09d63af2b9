"""Any scikit-learn transformer, classifier or pipeline as a method."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from sklearn import decomposition
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.estimators.base import SampleEstimator
from facefactor.estimators.kernel_fisher import KernelFisher
from facefactor.estimators.kernel_pca import KernelPCA
from facefactor.estimators.laplacianfaces import Laplacianfaces
from facefactor.estimators.lda import LDA
from facefactor.estimators.pca import PCA
from facefactor.estimators.representation import ESRC
from facefactor.estimators.two_dimensional import PCA2D, FactorAnalysis2D
from facefactor.evaluation.methods.base import Contender, Count, Scorer
from facefactor.evaluation.methods.classifiers import ClassifierScorer, is_nearest_neighbour
from facefactor.evaluation.methods.distances import nearest_neighbour
from facefactor.evaluation.methods.steps import (
    Transform,
    as_stack,
    classifies,
    fit_chain,
    is_fitted,
    layouts,
)
from facefactor.linalg.arrays import Array, blocks

T = TypeVar("T")

NESTED = PCA, KernelPCA, LDA, KernelFisher, Laplacianfaces, decomposition.PCA
"""Transformers whose first m outputs are those of a fit with m components."""
SWEPT = PCA2D, FactorAnalysis2D
"""Transformers whose ``sweep`` gives every m from one fit."""
PIXELS_AT_ONCE = 1 << 21
PIXELS_IN_A_SWEEP = 1 << 25
"""A `SWEPT` transformer finds its rotations again for each part, so its parts are larger."""


class EstimatorMethod(Contender):
    """Nearest neighbour follows the transformers, unless the last step classifies.

    Steps that are fitted already stay as they are. A count of components goes to the first other
    step that has ``n_components``; without a count, that step keeps ``at_most`` so many.
    ``generic`` says that the training images will show other people than the gallery.
    """

    def __init__(
        self,
        estimator: Any,
        generic: bool = False,
        at_most: int | None = None,
        distance: str = "euclidean",
    ) -> None:
        steps = estimator.named_steps.values() if isinstance(estimator, Pipeline) else [estimator]
        self.steps = [step for step in steps if step not in (None, "passthrough")]
        self.at_most = at_most
        self.classifier = self.steps.pop() if _ends_in_classifier(self.steps, generic) else None
        if not all(hasattr(step, "transform") for step in self.steps):
            raise DataError(f"Expected a classifier or a transformer, got {estimator!r}.")
        unfitted = [i for i, step in enumerate(self.steps) if not is_fitted(step)]
        self.distance = distance if self.classifier is None else None
        self._lacks_variations = (
            isinstance(self.classifier, ESRC) and self.classifier.generic is None
        )
        self._lends_training = generic and self._lacks_variations
        """Whether the training set goes to the classifier, as ESRC's generic set."""
        self.learns = bool(unfitted) or self._lends_training
        self.sized = next((i for i in unfitted if hasattr(self.steps[i], "n_components")), None)
        """The index of the step that takes the count of components."""

    @property
    def relative(self) -> bool:
        return self.classifier is not None and not is_nearest_neighbour(self.classifier)

    def caveat(self, generic: bool) -> str | None:
        if generic or not self._lacks_variations:
            return None
        return (
            "with no training set, its variations come from the enrolled photos, so with one photo "
            "each it is the same as src."
        )

    def most_components(self, training: Dataset) -> int:
        step = None if self.sized is None else self.steps[self.sized]
        if isinstance(step, LDA | LinearDiscriminantAnalysis):
            return len(set(training.labels)) - 1
        if isinstance(step, NESTED):
            return len(training.images) - 1
        return super().most_components(training)

    def settings(self, components: Sequence[int]) -> Sequence[Count]:
        if self.sized is None:
            return [None]
        own = self.steps[self.sized].n_components
        return components or [own if isinstance(own, int) else None]

    def prepare(
        self, data: Dataset, training: Dataset | None, counts: Sequence[Count]
    ) -> Callable[[Count], Scorer]:
        # Where nothing is to be fitted, two images show which layout each step takes.
        examples = training if training and self.learns else data.take(np.arange(2))
        X, y = examples.images.astype(np.float32), np.unique_inverse(examples.labels)[1]
        if self.sized is not None and len(counts) > 1:
            kind = type(self.steps[self.sized])
            if kind in NESTED or kind in SWEPT:
                return self._from_one_fit(data, X, y, self.sized, most=counts[-1])

        def refitted(m: Count) -> Scorer:
            if not m and self.at_most:
                m = max(1, min(self.at_most, len(X) - 1, X[0].size))
            transform = fit_chain(self._steps_with(m), X, y)
            parts = _map_parts(transform, data.images, PIXELS_AT_ONCE)
            return self._scorer(parts, data.labels, lambda: transform(X), y)

        return refitted

    def _from_one_fit(
        self, data: Dataset, X: Array, y: Array, sized: int, most: Count
    ) -> Callable[[Count], Scorer]:
        """Fit the step that has components once, with the most of them, and derive the rest."""
        steps = self._steps_with(most)
        before, model, after = fit_chain(steps[:sized], X, y), steps[sized], steps[sized + 1 :]
        [layout] = layouts(model)
        model.fit(layout(before(X)), y)
        is_swept = type(model) in SWEPT

        def features_by_count(images: Array) -> Callable[[Any], Array]:
            if is_swept:
                return model.sweep(before(images))  # type: ignore[no-any-return]
            scores = np.asarray(model.transform(layout(before(images))))
            return lambda m: scores[:, :m].copy()

        training = cache(lambda: features_by_count(X))
        pixels = PIXELS_IN_A_SWEEP if is_swept else PIXELS_AT_ONCE
        parts = _map_parts(features_by_count, data.images, pixels)

        def scorer(m: Count) -> Scorer:
            rest: Transform = fit_chain(after, training()(m), y) if after else np.asanyarray
            features = [rest(part(m)) for part in parts]
            return self._scorer(features, data.labels, lambda: rest(training()(m)), y)

        return scorer

    def _steps_with(self, m: Count) -> list[Any]:
        steps = list(self.steps)
        if m and self.sized is not None:
            steps[self.sized] = clone(steps[self.sized], safe=False)
            steps[self.sized].n_components = m
        return steps

    def _scorer(
        self, parts: list[Array], labels: Array, training: Callable[[], Array], y: Array
    ) -> Scorer:
        """``training`` makes the features of the training images, whose labels are ``y``."""
        if self.distance:
            return nearest_neighbour(as_stack(_joined(parts)), labels, self.distance)
        classifier: Any = self.classifier
        if self._lends_training:
            classifier = clone(classifier).set_params(generic=training(), generic_labels=y)
        # A classifier from another library is sure to take a table.
        features = layouts(classifier)[-1](_joined(parts))
        return ClassifierScorer(features, labels, classifier, is_fitted(classifier))


def _ends_in_classifier(steps: Sequence[Any], generic: bool) -> bool:
    """LDA and its kin both classify and transform, but only the latter carries to other people."""
    last = steps[-1]
    is_ours_alone = len(steps) == 1 and isinstance(last, SampleEstimator)
    serves_other_people = generic or is_ours_alone or is_fitted(last)
    return classifies(last) and not (hasattr(last, "transform") and serves_other_people)


def _map_parts(function: Callable[[Array], T], images: Array, pixels: int) -> list[T]:
    """Apply a function to float32 copies of the images, about so many pixels at a time."""
    parts = blocks(len(images), images[0].size, pixels)
    return [function(images[part].astype(np.float32)) for part in parts]


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(list(map(as_stack, parts)))
