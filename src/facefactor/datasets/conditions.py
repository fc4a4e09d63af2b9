"""The condition under which each image was taken, such as its pose or its lighting."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from facefactor.datasets.dataset import LISTS, Dataset
from facefactor.datasets.lists import read_column
from facefactor.datasets.patterns import FIELD, read_fields
from facefactor.errors import DataError
from facefactor.linalg.arrays import Array

OTHER = "(none)"


def read_conditions(data: Dataset, by: str | ArrayLike) -> Array:
    """Each image's condition, as text. ``by`` is one of:

    - a pattern for the end of the path, as in ``"*_P{pose}A*"``;
    - a column of the CSV list that the images came from, as in ``"pose"``;
    - a column of another CSV file that has their paths, as in ``"lighting.csv:subset"``;
    - a condition for each image.
    """
    if not isinstance(by, str):
        if len(given := np.ravel(by)) != len(data.names):
            raise DataError(f"Got {len(data.names)} images but {len(given)} conditions.")
        return given.astype(str)
    file, _, column = by.rpartition(":")
    if FIELD.search(by):
        found = [_from_path(name, by) for name in data.names]
    elif Path(file).suffix.lower() in LISTS:
        found = read_column(Path(file), column, data.names)
    elif data.origin and data.origin.suffix.lower() in LISTS:
        found = read_column(data.origin, by, data.names)
    else:
        raise DataError(
            f"Expected a pattern with the condition in braces, as in '*_{{pose}}.png', or a "
            f"column of a CSV file, as in poses.csv:pose; got {by}"
        )
    if not any(found):
        raise DataError(f"{by} gives no image a condition; their names are like {data.names[0]}.")
    return np.array([condition or OTHER for condition in found])


def _from_path(name: str, pattern: str) -> str:
    """Beside other fields, ``{label}`` only keeps its place."""
    fields = read_fields(name, pattern) or []
    return ", ".join(text for field, text in fields if field != "label" or len(fields) == 1)
