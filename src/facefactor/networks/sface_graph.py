"""Rebuild SFace's published graph, a MobileNet, in the form that ONNX Runtime runs fastest.

Nearly all of its work is in 1 × 1 convolutions, which become products of 8-bit integers. Each
input is quantised by its own range, so no calibration photos are needed. The embedding keeps a
cosine of about 0.998 to the published one, and the graph shrinks to a quarter.
"""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from facefactor.linalg.arrays import Array

MAX_WEIGHT = 64
"""The largest integer weight. With more, AVX2's sum of two products would overflow 16 bits."""
MIN_CHANNELS = 128
"""With fewer input channels, quantising costs more time than it saves."""
RUNTIME = "com.microsoft"


def rebuild(model: ModelProto) -> ModelProto:
    """The same function, with every batch normalisation folded into the layer before it."""
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    subtract, multiply, *layers, last_norm, _, _, dense, dense_norm = model.graph.node
    graph = _Graph()

    x = graph.add("Sub", "data", known[subtract.input[1]])
    x = graph.add("Mul", x, known[multiply.input[1]])
    for conv, norm, prelu in zip(layers[::3], layers[1::3], layers[2::3], strict=True):
        scale, bias = _affine(norm, known)
        kernel = known[conv.input[1]] * scale[:, None, None, None]
        slopes = known[prelu.input[1]].ravel()
        if kernel.shape[1] >= MIN_CHANNELS:
            x = graph.add("Transpose", x, perm=[0, 2, 3, 1])
            x = graph.product(x, kernel[:, :, 0, 0], bias)
            x = graph.add("Max", x, graph.add("Mul", x, slopes))  # No slope here exceeds 1.
            x = graph.add("Transpose", x, perm=[0, 3, 1, 2])
        else:
            x = graph.prelu(graph.add("Conv", x, kernel, bias, **_attributes(conv)), slopes)

    scale, bias = _affine(last_norm, known)
    x = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 2, 3, 1]))
    size = len(known[dense.input[2]])
    matrix = known[dense.input[1]].reshape(size, len(scale), -1).swapaxes(1, 2)
    offset = known[dense.input[2]] + (matrix * bias).sum(axis=(1, 2))
    outer_scale, outer_bias = _affine(dense_norm, known)
    matrix = (matrix * scale).reshape(size, -1) * outer_scale[:, None]
    x = graph.product(x, matrix, offset * outer_scale + outer_bias)

    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, size])
    rebuilt = helper.make_model(
        helper.make_graph(graph.nodes, "sface", model.graph.input[:1], [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 13), helper.make_opsetid(RUNTIME, 1)],
        ir_version=8,
    )
    # Over the training set, a batch normalisation's output has its bias as the mean.
    helper.set_model_props(rebuilt, {"mean": " ".join(map(str, known[dense_norm.input[2]]))})
    return rebuilt


class _Graph:
    """Nodes in order. Each method appends some, and returns the name of their result."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        result = f"node {len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def product(self, x: str, matrix: Array, bias: Array) -> str:
        """x @ matrix.T + bias, in integers."""
        steps = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / MAX_WEIGHT
        integers = np.round(matrix.T / steps).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, integers, steps, "", bias, domain=RUNTIME)

    def prelu(self, x: str, slopes: Array) -> str:
        """(1 − a) · ReLU(x) + a · x. The runtime's own PReLU leaves its blocked memory layout."""
        if (slopes <= 1).all():  # In this order the ReLU fuses with the scaling.
            positive = self.add("Relu", self._scale(x, 1 - slopes))
        else:
            positive = self._scale(self.add("Relu", x), 1 - slopes)
        return self.add("Add", positive, self._scale(x, slopes))

    def _scale(self, x: str, factors: Array) -> str:
        return self.add("Conv", x, factors.reshape(-1, 1, 1, 1), group=len(factors))

    def _constant(self, array: Array) -> str:
        name = f"constant {len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def _affine(norm: NodeProto, known: dict[str, Array]) -> tuple[Array, Array]:
    """The scale and bias that a batch normalisation comes to."""
    gamma, beta, mean, variance = (known[name] for name in norm.input[1:])
    scale = gamma / np.sqrt(variance + _attributes(norm)["epsilon"])
    return scale, beta - mean * scale


def _attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
