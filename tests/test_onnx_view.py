import runpy
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from facefactor.datasets import make_faces
from facefactor.images.face import Face

EXAMPLE = str(Path(__file__).parents[1] / "examples" / "onnx_view.py")


def pooling_model(path, cell):
    """A network whose output is the mean of each cell in each channel."""
    make, real = onnx.helper, onnx.TensorProto.FLOAT
    node = make.make_node("AveragePool", ["x"], ["y"], kernel_shape=[cell] * 2, strides=[cell] * 2)
    x = make.make_tensor_value_info("x", real, [1, 3, 112, 112])
    y = make.make_tensor_value_info("y", real, [1, 3, 112 // cell, 112 // cell])
    graph = make.make_graph([node], "pool", [x], [y])
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 13)]), path)
    return path


def test_the_model_sees_rgb_and_its_weights_make_the_key(tmp_path):
    view = runpy.run_path(EXAMPLE)["OnnxView"]
    one, other = (view(pooling_model(tmp_path / f"{cell}.onnx", cell)) for cell in (112, 8))
    vector = one(Face.whole(np.full((90, 90, 3), (120, 40, 30), np.uint8)))
    assert vector == pytest.approx(np.array([12, 4, 3]) / 13, abs=1e-4)
    assert one.key != other.key


def test_the_example_names_a_face(models, tmp_path, monkeypatch, capsys):
    (people := tmp_path / "people").mkdir()
    for i, face in enumerate(make_faces(6, 1)[0]):
        Image.fromarray(np.pad(face, 40, constant_values=110)).save(people / f"person {i}.png")
    arguments = pooling_model(tmp_path / "pool.onnx", 8), people, people / "person 2.png"
    monkeypatch.setattr(sys, "argv", [EXAMPLE, *map(str, arguments)])
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert capsys.readouterr().out.startswith("match person 2 (")
