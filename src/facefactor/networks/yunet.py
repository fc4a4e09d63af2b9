"""One pass of YuNet (Wu, Peng and Yu 2023) over one picture."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.networks.sessions import session
from facefactor.networks.weights import Weights

if TYPE_CHECKING:
    from onnx import ModelProto

STRIDES = 8, 16, 32


def run_yunet(weights: Weights, image: Array, least: float) -> Array:
    """The faces of confidence ``least`` or more in a grey or RGB uint8 image, best first.

    Each row has x, y, width, height, then x and y of five landmarks, then the confidence.
    """
    rows, cols = (-(-side // STRIDES[-1]) * STRIDES[-1] for side in image.shape[:2])
    planes = np.zeros((1, 3, rows, cols), np.float32)
    bgr = image if image.ndim == 2 else image.transpose(2, 0, 1)[::-1]
    planes[0, :, : image.shape[0], : image.shape[1]] = bgr
    outputs = session(weights.detector, _any_size).run(None, {"input": planes})
    faces = []
    for level, stride in enumerate(STRIDES):
        kind, objectness, boxes, points = (output[0] for output in outputs[level::3])
        confidence = np.sqrt(kind * objectness)
        cells = np.flatnonzero(confidence >= least)
        corner = np.column_stack(np.divmod(cells, cols // stride)[::-1])
        size = np.exp(boxes[cells, 2:]) * stride
        start = (corner + boxes[cells, :2]) * stride - size / 2
        landmarks = (np.tile(corner, 5) + points[cells]) * stride
        faces.append(np.hstack([start, size, landmarks, confidence[cells]]))
    found = np.vstack(faces)
    return found[list(cv2.dnn.NMSBoxes(found[:, :4].tolist(), found[:, -1].tolist(), 0, 0.3))]


def _any_size(model: "ModelProto") -> "ModelProto":
    """The published graph takes 640 × 640 pixels only, though nothing in it needs that."""
    rows, cols = model.graph.input[0].type.tensor_type.shape.dim[2:]
    rows.dim_param, cols.dim_param = "rows", "cols"
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return model
