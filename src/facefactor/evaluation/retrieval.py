"""Find the images that are most like a given one."""

from collections.abc import Sequence

import numpy as np

from facefactor.datasets.dataset import Dataset, read_grey
from facefactor.errors import DataError
from facefactor.evaluation.plan import entrants
from facefactor.evaluation.scoring import Templates
from facefactor.images.reading import Source
from facefactor.linalg.arrays import Array
from facefactor.linalg.index import Index

METHODS = "2dfa", "varimax", "quartimax", "promax", "unrotated", "2dpca", "2dpca-unit", "pca"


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
    if method not in METHODS:
        raise DataError(f"Expected a method among {', '.join(METHODS)}, got {method}.")
    if len(data.images) < 2:
        raise DataError("Expected at least two images to choose from.")
    stack = np.stack([read_grey(query, data.shape) for query in queries])
    [one] = entrants([method], [components] if components else [], generic=False)
    images = np.concatenate([data.images, stack])
    with one.blamed(data):
        [(scorer, _)] = one.scorers(Dataset(images, np.zeros(len(images)), (), ()), data)
    assert isinstance(scorer, Templates)
    known, asked = np.split(scorer.templates, [len(data.images)])
    return Index(known).search(asked, min(top, len(known)))
