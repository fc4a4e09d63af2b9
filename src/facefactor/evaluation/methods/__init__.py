"""From what a user gives, such as a name or an estimator, to a `Contender`."""

import os
import sys
from importlib import import_module
from inspect import Parameter, signature
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from facefactor.datasets.dataset import LISTS
from facefactor.errors import DataError
from facefactor.evaluation.methods.base import Contender
from facefactor.evaluation.methods.untrained import LBPH, FeatureTable, ScoringFunction

FISHER_AXES = 200
"""The fewest principal axes within a point of the best in ``benchmarks/baselines.py fit``."""
ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "pca": ("PCA", {}),
    "2dpca": ("PCA2D", {}),
    "2dpca-unit": ("PCA2D", {"unit_columns": True}),
    "2dfa": ("FactorAnalysis2D", {}),
    "varimax": ("FactorAnalysis2D", {"rotation": "varimax"}),
    "quartimax": ("FactorAnalysis2D", {"rotation": "quartimax"}),
    "promax": ("FactorAnalysis2D", {"rotation": "promax"}),
    "unrotated": ("FactorAnalysis2D", {"rotation": None}),
    "kernel-pca": ("KernelPCA", {}),
    "lda": ("LDA", {"pca_components": FISHER_AXES}),
    "kernel-fisher": ("KernelFisher", {}),
    "laplacianfaces": ("Laplacianfaces", {}),
    "src": ("SRC", {}),
    "esrc": ("ESRC", {}),
    "crc": ("CRC", {}),
}
"""Each one's public class and parameters. They go by name, as scikit-learn is slow to import."""
GALLERIES = {"gallery-2dfa": "2dfa", "multiview": "multiview", "deep": "deep"}
DEFAULT_METHODS = "pca", "2dpca", "2dfa"
EIGENFACES = 100
"""The most components that ``pca`` keeps unless it is given a count."""


def load_method(
    name: str, *, cropped: bool | None = None, models: str | os.PathLike[str] | None = None
) -> Any:
    """What a name such as ``2dfa``, ``mine.py:edges`` or ``features.csv`` stands for.

    `evaluate` and `evaluate_pairs` take the result. The options are those of `GalleryMethod`.
    """
    if name in GALLERIES:
        from facefactor.evaluation.methods.gallery import GalleryMethod

        return GalleryMethod(GALLERIES[name], cropped, models)
    if cropped is False:
        raise DataError(f"{name} cannot find faces by itself; give it those of detect_faces.")
    if name in ESTIMATORS:
        from facefactor.evaluation.methods.estimators import EstimatorMethod

        kind, parameters = ESTIMATORS[name]
        estimator = resolve_name(f"facefactor:{kind}")(**parameters)
        if name == "lda":  # The angle carries over to new photos better than the length does.
            return EstimatorMethod(estimator, distance="cosine")
        return EstimatorMethod(estimator, at_most=EIGENFACES) if name == "pca" else estimator
    if name == "lbph":
        return LBPH()
    if Path(name).suffix.lower() in (*LISTS, ".npy"):
        if not Path(name).is_file():
            raise DataError(f"{name}: no such table of features")
        return Path(name)
    if ":" not in name:
        known = ", ".join([*ESTIMATORS, "lbph", *GALLERIES])
        raise DataError(f"No method is called {name}; expected {known}, file.py:name or a table.")
    return _imported(name)


def as_method(given: Any, generic: bool) -> Contender:
    """Take a name, an estimator, a function, or a table of features or its file.

    ``generic`` says that it will be trained on other people than those whom it is tried on.
    """
    if isinstance(given, str):
        given = load_method(given)
    if isinstance(given, Contender):
        return given
    if isinstance(given, Path):
        return FeatureTable(given)
    # A data frame has a `transform` too.
    if hasattr(given, "__array__"):
        return FeatureTable(np.asarray(given))
    is_function = callable(given) and not (hasattr(given, "predict") or hasattr(given, "transform"))
    if is_function and _required_arguments(given) == 2:
        return ScoringFunction(given)

    from sklearn.preprocessing import FunctionTransformer

    from facefactor.evaluation.methods.estimators import EstimatorMethod

    if is_function:
        given = FunctionTransformer(given)
    if not (hasattr(given, "fit") or hasattr(given, "transform")):
        raise DataError(f"Expected a scikit-learn estimator, a function or a table, got {given!r}.")
    return EstimatorMethod(given, generic)


def _imported(name: str) -> Any:
    """What ``file.py:name`` or ``module:name`` stands for. The current folder comes first."""
    module, _, attribute = name.rpartition(":")
    folder = Path()
    if module.endswith(".py"):
        folder, module = Path(module).parent, Path(module).stem
    sys.path.insert(0, entry := str(folder.absolute()))
    try:
        found = attrgetter(attribute)(import_module(module))
        return found() if isinstance(found, type) else found
    except Exception as error:  # The user's own code may raise anything.
        raise DataError(f"Cannot load {name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(entry)


def _required_arguments(function: Any) -> int:
    kinds = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD
    parameters = signature(function).parameters.values()
    return sum(one.kind in kinds and one.default is Parameter.empty for one in parameters)
