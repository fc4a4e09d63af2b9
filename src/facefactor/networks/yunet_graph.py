"""Rebuild YuNet's published graph, which takes one image of 640 × 640, for batches of any size.

The four heads of a grid become one, which fills the runtime's blocks of channels, and all grids
come out as one array (images, channels, cells).
"""

from collections.abc import Sequence

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

HEADS = "cls", "obj", "bbox", "kps"
CHANNELS = 16
"""What the heads say of a cell: two logits, a box and five landmarks."""


def rebuild(model: ModelProto, strides: Sequence[int]) -> ModelProto:
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.array([0, CHANNELS, -1], np.int64), "flat"))
    grids = [_add_fused_head(graph, stride) for stride in strides]
    graph.node.append(helper.make_node("Concat", grids, ["all"], axis=2))

    needed = {"all"}
    for node in reversed(graph.node):
        if node.output[0] in needed:
            needed.update(node.input)
    pruned = helper.make_graph(
        [node for node in graph.node if node.output[0] in needed],
        "yunet",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["n", 3, "rows", "cols"])],
        [helper.make_tensor_value_info("all", TensorProto.FLOAT, ["n", CHANNELS, "cells"])],
        [tensor for tensor in graph.initializer if tensor.name in needed],
    )
    return helper.make_model(pruned, ir_version=model.ir_version, opset_imports=model.opset_import)


def _add_fused_head(graph: GraphProto, stride: int) -> str:
    """Stack the weights of one grid's heads, and return the name of the new output."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    heads = (_last_convolutions(graph, f"{head}_{stride}") for head in HEADS)
    pointwise, depthwise = zip(*heads, strict=True)
    x = pointwise[0].input[0]
    for layer, (nodes, group, pad) in enumerate([(pointwise, 1, 0), (depthwise, CHANNELS, 1)]):
        result, kernel, bias = (f"{part}_{stride}_{layer}" for part in ("head", "kernel", "bias"))
        for place, name in (1, kernel), (2, bias):
            stacked = np.concatenate([values[node.input[place]] for node in nodes])
            graph.initializer.append(numpy_helper.from_array(stacked, name))
        conv = helper.make_node("Conv", [x, kernel, bias], [result], group=group, pads=[pad] * 4)
        graph.node.append(conv)
        x = result
    graph.node.append(helper.make_node("Reshape", [x, "flat"], [f"cells_{stride}"]))
    return f"cells_{stride}"


def _last_convolutions(graph: GraphProto, output: str) -> tuple[NodeProto, NodeProto]:
    """The pointwise and the depthwise convolution that lead to an output."""
    producers = {node.output[0]: node for node in graph.node}
    node = producers[output]
    while node.op_type != "Conv":
        node = producers[node.input[0]]
    return producers[node.input[0]], node
