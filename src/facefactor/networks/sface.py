"""SFace (Zhong et al. 2021): from an aligned face to 128 numbers."""

from typing import TYPE_CHECKING

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.networks.sessions import session
from facefactor.networks.weights import Weights

if TYPE_CHECKING:
    from onnx import ModelProto

VERSION = 2
"""Raise this whenever `sface_graph.rebuild` gives another graph."""


def run_sface(weights: Weights, crop: Array) -> Array:
    """The float32 embedding of a 112 × 112 RGB crop, at the length that the network gives it."""
    pixels = np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32)
    vector: Array = session(weights.recogniser, _prepare, VERSION).run(None, {"data": pixels})[0][0]
    return vector


def mean_embedding(weights: Weights) -> Array:
    """The mean embedding of the faces that the network was trained on."""
    metadata = session(weights.recogniser, _prepare, VERSION).get_modelmeta().custom_metadata_map
    return np.array(metadata["mean"].split(), np.float32)


def _prepare(model: "ModelProto") -> "ModelProto":
    from facefactor.networks.sface_graph import rebuild  # Importing onnx is slow.

    return rebuild(model)
