"""The methods that have names. The usual ones work without importing scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from facefactor.errors import DataError
from facefactor.evaluation.galleries import GalleryMethod
from facefactor.evaluation.split import Method, Split
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array
from facefactor.linalg.rotation import RotationName, rotate
from facefactor.linalg.span import Span, project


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


class _Shared:
    """One fold's leading eigenvectors, and Pᵀ and PᵀP for each gallery image and each probe."""

    def __init__(self, split: Split, unit_columns: bool, most: int | None) -> None:
        moments = factors.image_moments(split.gallery, unit_columns=unit_columns)
        values, axes = factors.spectrum(moments.scatter, moments.count)
        _at_most(most, len(values), f"the images have {len(values)} columns")
        self.values, self.axes = values[:most], axes[:, :most]
        projections = (
            factors.project(stack, moments.mean, self.axes, unit_columns=unit_columns)
            for stack in (split.gallery, split.probes)
        )
        self.projections = [np.ascontiguousarray(p.mT, np.float32) for p in projections]
        self.grams = [p @ p.mT for p in self.projections]


@dataclass(frozen=True)
class Columns(Projection):
    """2DFA, or 2DPCA if not ``loaded``.

    At any m and rotation the weights lie in the span of the leading eigenvectors Q, so W = Q·B.
    The images are projected once, P = Y·Q, and each setting only finds its own (m, m) matrix B.
    """

    rotation: RotationName | None = None
    loaded: bool = True
    unit_columns: bool = True
    default = 2

    def features(self, split: Split, m: int | None, most: int | None) -> tuple[Array, Array]:
        shared, mix = self._setting(split, m, most)
        gallery, probes = ((p[:, :m].mT @ mix).reshape(len(p), -1) for p in shared.projections)
        return gallery, probes

    def match(self, split: Split, m: int | None, most: int | None) -> tuple[Array, int]:
        """No probe is multiplied by B: ⟨P·B, P′·B⟩ = ⟨P, P′·BBᵀ⟩, and ‖P·B‖² = ⟨PᵀP, BBᵀ⟩."""
        shared, mix = self._setting(split, m, most)
        metric = mix @ mix.T
        gallery, probes = (p[:, :m] for p in shared.projections)
        known, asked = (p.reshape(len(p), -1) for p in (metric @ gallery, probes))
        squares = [np.tensordot(gram[:, :m, :m], metric) for gram in shared.grams]
        return split.nearest(known, asked, squares), known[0].nbytes

    def _setting(self, split: Split, m: int | None, most: int | None) -> tuple[_Shared, Array]:
        key = "columns", self.unit_columns, most
        shared = split.once(key, lambda: _Shared(split, self.unit_columns, most))
        m = m or len(shared.values)
        if not self.loaded:
            return shared, np.eye(m, dtype=np.float32)
        loadings = factors.loadings(shared.values, shared.axes, m)
        turn = partial(rotate, tolerance=1e-7)  # as far as float32 scores can tell
        if self.rotation in ("varimax", "promax"):  # promax starts from varimax
            loadings = split.once((key, m), lambda: turn(loadings, "varimax").loadings)
        if self.rotation != "varimax":
            loadings = turn(loadings, self.rotation).loadings
        return shared, (shared.axes[:, :m].T @ factors.score_weights(loadings)).astype(np.float32)


class Eigenfaces(Projection):
    """PCA of the flattened images; by default with every component, up to 100."""

    def features(self, split: Split, m: int | None, most: int | None) -> tuple[Array, Array]:
        gallery, probes = split.once(("pca", most), lambda: self._decompose(split, most))
        return gallery[:, :m], probes[:, :m]

    def _decompose(self, split: Split, most: int | None) -> list[Array]:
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
        return found() if isinstance(found, type) else found
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise DataError(f"Cannot load {name}: {error}") from error
