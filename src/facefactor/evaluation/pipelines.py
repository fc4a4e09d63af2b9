"""Any scikit-learn transformer, classifier or pipeline as a method."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn import decomposition
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.estimators.base import SampleEstimator
from facefactor.estimators.kernel_fisher import KernelFisher
from facefactor.estimators.kernel_pca import KernelPCA
from facefactor.estimators.laplacianfaces import Laplacianfaces
from facefactor.estimators.lda import LDA
from facefactor.estimators.pca import PCA
from facefactor.estimators.two_dimensional import PCA2D, FactorAnalysis2D
from facefactor.evaluation.classifiers import Classified, is_nearest_neighbour
from facefactor.evaluation.scoring import Count, Method, Scorer, nearest_neighbour
from facefactor.evaluation.steps import (
    as_stack,
    as_table,
    classifies,
    fit_chain,
    is_fitted,
    layouts,
)
from facefactor.linalg.arrays import Array, blocks

NESTED = PCA, KernelPCA, LDA, KernelFisher, Laplacianfaces, decomposition.PCA
"""Transformers whose first m outputs are those of a fit with m components."""
SWEPT = PCA2D, FactorAnalysis2D
"""Transformers whose ``sweep`` gives every m from one fit."""
PIXELS_AT_ONCE = 1 << 21
PIXELS_IN_A_SWEEP = 1 << 25
"""Each part of a sweep finds its rotations again, so these parts are larger."""


class EstimatorMethod(Method):
    """Nearest neighbour follows the transformers, unless the last step classifies.

    Steps that are fitted already stay as they are. A count of components goes to the first other
    step that has ``n_components``; without a count, that step keeps ``at_most`` so many.
    ``generic`` says that the training images will show other people than the gallery.
    """

    def __init__(self, estimator: Any, generic: bool = False, at_most: int | None = None) -> None:
        steps = estimator.named_steps.values() if isinstance(estimator, Pipeline) else [estimator]
        self.steps = [step for step in steps if step not in (None, "passthrough")]
        last, self.at_most = self.steps[-1], at_most
        # LDA and its kin both transform and classify, but only the first carries to other people.
        ours_alone = len(self.steps) == 1 and isinstance(last, SampleEstimator)
        transforms = hasattr(last, "transform") and (generic or ours_alone or is_fitted(last))
        self.classifier = self.steps.pop() if classifies(last) and not transforms else None
        if not all(hasattr(step, "transform") for step in self.steps):
            raise DataError(f"Expected a classifier or a transformer, got {estimator!r}.")
        unfitted = [i for i, step in enumerate(self.steps) if not is_fitted(step)]
        self.sized = next((i for i in unfitted if hasattr(self.steps[i], "n_components")), None)
        self.learns = bool(unfitted)

    @property
    def relative(self) -> bool:
        return self.classifier is not None and not is_nearest_neighbour(self.classifier)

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
        if len(counts) > 1 and type(self.steps[self.sized or 0]) in NESTED + SWEPT:
            return self._sweeping(data, X, y, counts[-1])

        def refitted(m: Count) -> Scorer:
            if not m and self.at_most:
                m = max(1, min(self.at_most, len(X) - 1, X[0].size))
            transform = fit_chain(self._with(m), X, y)
            return self._scorer(list(map(transform, _in_parts(data, PIXELS_AT_ONCE))), data.labels)

        return refitted

    def _sweeping(
        self, data: Dataset, X: Array, y: Array, most: Count
    ) -> Callable[[Count], Scorer]:
        """Fit the step that has components once, with the most of them."""
        at, steps = self.sized or 0, self._with(most)
        before, after = fit_chain(steps[:at], X, y), steps[at + 1 :]
        [layout], X = layouts(steps[at]), before(X)
        model = steps[at].fit(layout(X), y)

        def sweep(images: Array) -> Callable[[Any], Array]:
            if type(model) in SWEPT:
                return model.sweep(images)  # type: ignore[no-any-return]
            scores = np.asarray(model.transform(layout(images)))
            return lambda m: scores[:, :m].copy()

        learnt = sweep(X if after else X[:1])
        parts = [sweep(before(part)) for part in _in_parts(data, PIXELS_IN_A_SWEEP)]

        def scorer(m: Count) -> Scorer:
            rest = fit_chain(after, learnt(m), y) if after else np.asanyarray
            return self._scorer([rest(part(m)) for part in parts], data.labels)

        return scorer

    def _with(self, m: Count) -> list[Any]:
        steps = list(self.steps)
        if m and self.sized is not None:
            steps[self.sized] = clone(steps[self.sized], safe=False)
            steps[self.sized].n_components = m
        return steps

    def _scorer(self, parts: list[Array], labels: Array) -> Scorer:
        if self.classifier is None:
            return nearest_neighbour(np.asarray(as_table(_joined(parts))), labels)
        # A classifier from another library is sure to take a table.
        features = layouts(self.classifier)[-1](_joined(parts))
        return Classified(features, labels, self.classifier, is_fitted(self.classifier))


def _in_parts(data: Dataset, pixels: int) -> Iterator[Array]:
    for part in blocks(len(data.images), data.images[0].size, pixels):
        yield data.images[part].astype(np.float32)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(list(map(as_stack, parts)))
