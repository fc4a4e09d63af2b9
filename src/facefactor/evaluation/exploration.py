"""What 2DFA and PCA learn from a data set."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.estimators.pca import PCA
from facefactor.estimators.two_dimensional import FactorAnalysis2D
from facefactor.linalg.arrays import Array
from facefactor.linalg.rotation import RotationName

MAX_IMAGES = 2000
"""Pictures gain nothing from more, so a larger data set is sampled."""
STEPS = 1, 2, 5, 10, 20, 40


@dataclass(frozen=True, eq=False)
class Exploration:
    """What `explore` found, for the images that it sampled."""

    images: Array
    labels: Array
    scree: dict[str, Array]
    """Each model's shares of variance, largest first."""
    unrotated: FactorAnalysis2D
    rotated: FactorAnalysis2D
    """Like ``unrotated``, with factors of both the columns and the rows."""
    eigenfaces: Array
    """(m, rows, cols)"""
    reconstructions: dict[str, dict[int, Array]]
    """The first image, as each model rebuilds it from a growing number of components."""
    maps: dict[str, Array]
    """(n, 2): the images on the two principal axes of each model's scores."""


def explore(data: Dataset, components: int = 6, rotation: RotationName = "varimax") -> Exploration:
    """Fit 2DFA, before and after rotation, and PCA; `report.exploration_html` shows the result."""
    data = data.take(data.usable)
    if len(data.images) < 3 or min(data.shape) < 2 or not np.ptp(data.images, axis=0).any():
        raise DataError("Expected at least three images that differ, of 2 × 2 pixels or more.")
    if not 1 <= components <= min(data.shape):
        raise DataError(f"Expected 1 to {min(data.shape)} components, got {components}.")
    chosen = np.sort(np.random.default_rng(0).permutation(len(data.images))[:MAX_IMAGES])
    images, first = data.images[chosen], data.images[chosen[:1]]

    # Two passes over the images serve every picture.
    rotated = FactorAnalysis2D(components, rotation, direction="both").fit(images)
    unrotated = copy(rotated).set_params(rotation=None).with_components(components)
    columns = FactorAnalysis2D(components, rotation).fit(images)
    whole = copy(columns).set_params(rotation=None).with_components(None)
    pca = PCA(min(max(components, *STEPS), len(images) - 1, first.size)).fit(images)
    weights = pca.transform(images)

    rebuilt: dict[str, dict[int, Array]] = {"2DFA": {}, "PCA": {}}
    for m in STEPS:
        if m <= min(whole.n_components_, pca.n_components_):
            rebuilt["2DFA"][m] = whole.with_components(m).reconstruct(first)[0]
            leading = weights[:1] * (np.arange(pca.n_components_) < m)
            rebuilt["PCA"][m] = pca.inverse_transform(leading).reshape(data.shape)

    return Exploration(
        images,
        data.labels[chosen],
        {"2DFA": whole.explained_variance_ratio_, "PCA": pca.explained_variance_ratio_},
        unrotated,
        rotated,
        pca.components_[:components].reshape(-1, *data.shape),
        rebuilt,
        {"2DFA": PCA(2).fit_transform(columns.transform(images)), "PCA": weights[:, :2]},
    )
