"""Find the images that are most like a given one."""

from collections.abc import Sequence

import numpy as np

from facefactor.datasets.dataset import Dataset, read_grey
from facefactor.errors import DataError
from facefactor.evaluation.methods import PROJECTIONS
from facefactor.evaluation.split import Split
from facefactor.images.reading import Source
from facefactor.linalg.arrays import Array
from facefactor.linalg.index import Index


def similar(
    data: Dataset,
    queries: Sequence[Source] | Array,
    *,
    top: int = 5,
    method: str = "2dfa",
    components: int | None = None,
) -> tuple[Array, Array]:
    """The squared distances and the indices, both (queries, top), of the closest images in data.

    The model is fitted on ``data`` alone, and its labels play no part.
    """
    if method not in PROJECTIONS:
        raise DataError(f"Expected a method among {', '.join(PROJECTIONS)}, got {method}.")
    if len(data.images) < 2:
        raise DataError("Expected at least two images to choose from.")
    stack = np.stack([read_grey(query, data.shape) for query in queries])
    m = components or PROJECTIONS[method].default
    try:
        known, asked = PROJECTIONS[method].features(Split(data.images, data.labels, stack), m, m)
    except ValueError as error:
        raise DataError(f"{method}: {error}") from error
    return Index(known).search(asked, min(top, len(known)))
