"""The methods that have names. The usual ones work without importing scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from facefactor.errors import DataError
from facefactor.evaluation.galleries import GalleryMethod
from facefactor.evaluation.split import Method, Split
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array
from facefactor.linalg.rotation import RotationName, rotate


class Projection:
    """Nearest neighbour among features."""

    default: int | None = None

    def features(self, split: Split, m: int | None, most: int | None) -> tuple[Array, Array]:
        """Centred float32 features of the gallery and of the probes, one row an image."""
        raise NotImplementedError

    def settings(self, components: Sequence[int]) -> Sequence[int | None]:
        return components or [self.default]

    def match(self, split: Split, m: int | None, most: int | None) -> tuple[Array, int]:
        gallery, probes = self.features(split, m, most)
        return split.nearest(gallery, probes), gallery[0].nbytes


@dataclass(frozen=True)
class Columns(Projection):
    """2DFA, or 2DPCA if not ``loaded``.

    At any m and rotation the weights lie in the span of the leading eigenvectors, so the images
    are projected once, and each setting only mixes those projections.
    """

    rotation: RotationName | None = None
    loaded: bool = True
    unit_columns: bool = True
    default = 2

    def features(self, split: Split, m: int | None, most: int | None) -> tuple[Array, Array]:
        key = "columns", self.unit_columns, most
        values, axes, stacks = split.once(key, lambda: self._decompose(split, most))
        m = m or len(values)
        mix = np.eye(m, dtype=np.float32)
        if self.loaded:
            loadings = factors.loadings(values, axes, m)
            if self.rotation in ("varimax", "promax"):  # promax starts from varimax
                loadings = split.once((key, m), lambda: rotate(loadings, "varimax").loadings)
            if self.rotation != "varimax":
                loadings = rotate(loadings, self.rotation).loadings
            mix[:] = axes[:, :m].T @ factors.score_weights(loadings)
        gallery, probes = (
            (stack.reshape(-1, len(values))[:, :m] @ mix).reshape(len(stack), -1)
            for stack in stacks
        )
        return gallery, probes

    def _decompose(self, split: Split, most: int | None) -> tuple[Array, Array, list[Array]]:
        moments = factors.image_moments(split.gallery, unit_columns=self.unit_columns)
        values, axes = factors.spectrum(moments.scatter, moments.count, np.dtype(float))
        _at_most(most, len(values), f"the images have {len(values)} columns")
        values, axes = values[:most], axes[:, :most]
        stacks = [
            factors.project(stack, moments.mean, axes, unit_columns=self.unit_columns)
            for stack in (split.gallery, split.probes)
        ]
        return values, axes, [stack.astype(np.float32) for stack in stacks]


class Eigenfaces(Projection):
    """PCA of the flattened images; by default with every component, up to 100."""

    def features(self, split: Split, m: int | None, most: int | None) -> tuple[Array, Array]:
        gallery, probes = split.once(("pca", most), lambda: self._decompose(split, most))
        return gallery[:, :m], probes[:, :m]

    def _decompose(self, split: Split, most: int | None) -> list[Array]:
        from facefactor.linalg.span import Span, project

        tables = [stack.reshape(len(stack), -1) for stack in (split.gallery, split.probes)]
        limit = "{} images of {} pixels are enrolled".format(*tables[0].shape)
        _at_most(most, min(tables[0].shape), limit)
        span = Span.of(tables[0], most or 100)
        axes = span.lift(np.eye(len(span.variances), most or max(1, len(span.variances))))
        return [project(table, span.mean, axes).astype(np.float32) for table in tables]


PROJECTIONS: dict[str, Projection] = {
    "pca": Eigenfaces(),
    "2dpca": Columns(loaded=False, unit_columns=False),
    "2dpca-unit": Columns(loaded=False),
    "2dfa": Columns("quartimax"),
    "varimax": Columns("varimax"),
    "quartimax": Columns("quartimax"),
    "promax": Columns("promax"),
    "unrotated": Columns(),
}
DEFAULTS = "pca", "2dpca", "2dfa"
ESTIMATORS = {
    "kernel-pca": "facefactor.estimators.kernel_pca:KernelPCA",
    "lda": "facefactor.estimators.lda:LDA",
}
GALLERIES = {"gallery-2dfa": "2dfa", "multiview": "multiview", "deep": "deep"}


def as_method(method: Any) -> Method:
    """Take a name above, ``module:name`` of an estimator, an estimator, or a `Method`."""
    if isinstance(method, str):
        if method in PROJECTIONS:
            return PROJECTIONS[method]
        if method in GALLERIES:
            return GalleryMethod(GALLERIES[method])
        method = _resolve(ESTIMATORS.get(method, method))
    if isinstance(method, Method):
        return method
    from facefactor.evaluation.pipelines import EstimatorMethod

    return EstimatorMethod(method)


def _at_most(m: int | None, limit: int, reason: str) -> None:
    if m and m > limit:
        raise ValueError(f"{m} components are too many, as {reason}")


def _resolve(name: str) -> Any:
    if ":" not in name:
        known = ", ".join([*PROJECTIONS, *ESTIMATORS, *GALLERIES])
        raise DataError(f"No method is called {name}; expected {known} or module:name.")
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise DataError(f"Cannot load {name}: {error}") from error
    return found() if isinstance(found, type) else found
