import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest

from facefactor.datasets import make_faces
from facefactor.networks import sessions
from facefactor.networks.weights import find_weights
from facefactor.networks.yunet import propose

PREPARED = []


def negate(model):
    PREPARED.append(model)
    model.graph.node[0].op_type = "Neg"
    return model


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs a network of one node on 2.0, by default as a new process would."""
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    text = '<ir_version: 7, opset_import: ["": 13]> g (float[1] x) => (float[1] y) {y = Abs(x)}'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "abs.onnx")
    PREPARED.clear()

    def start(version=1, fresh=True):
        if fresh:
            monkeypatch.setattr(sessions, "_sessions", {})
        session = sessions.session(tmp_path / "abs.onnx", negate, version)
        return session.run(None, {"x": np.float32([2])})[0].item()

    return start


def test_a_graph_is_prepared_once_for_each_version(start):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: start(fresh=False), range(8))) == [-2] * 8
    assert (start(), len(PREPARED)) == (-2, 1)
    assert (start(version=2), len(PREPARED)) == (-2, 2)


@pytest.mark.parametrize("damage", [lambda b: b[:9], lambda b: b.replace(b"Neg", b"Exp")])
def test_a_damaged_graph_is_made_again(start, tmp_path, damage):
    start()
    [cached] = (tmp_path / "home").rglob("*.onnx")
    cached.write_bytes(damage(cached.read_bytes()))
    assert (start(), start(), len(PREPARED)) == (-2, -2, 2)


def test_a_cache_that_cannot_be_written(start, tmp_path):
    (tmp_path / "home").touch()
    assert start() == -2


def test_a_user_without_a_home_folder(start, homeless, tmp_path):
    before = set(tmp_path.iterdir())
    assert (start(), set(tmp_path.iterdir())) == (-2, before)


def test_the_rewritten_yunet_agrees_with_opencv(models):
    weights, grey = find_weights(models), np.pad(make_faces(1, 1)[0][0], ((30, 18), (70, 30)))
    rgb = np.dstack([grey, grey // 5 * 4, grey // 3 * 2])
    peer = cv2.FaceDetectorYN.create(str(weights.detector), "", (192, 160), 0.5)
    [expected] = peer.detect(rgb[..., ::-1].copy())[1]
    seen = propose(weights, [0 * rgb, rgb], 0.5)
    best = seen.confidence.argmax()
    points = np.r_[(seen.centre - seen.size / 2)[best], seen.size[best], seen.landmarks[best]]
    assert set(seen.image) == {1}
    assert np.allclose([*points.view(float), seen.confidence[best]], expected, atol=0.01)


QUIET = """
import os, sys
def audit(event, arguments):
    assert not event.startswith("socket."), event
    if event == "import" and arguments[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.addaudithook(audit)
import numpy as np
from facefactor.images.detection import YuNet, find_faces
from facefactor.networks.weights import find_weights
find_faces(np.zeros((64, 64)), YuNet(find_weights()))
print(*sorted({"huggingface_hub", "onnx", "onnxruntime"} & set(sys.modules)))
"""


def test_nothing_connects_and_a_second_start_imports_little(models, tmp_path):
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path))
    variables = os.environ | home | {"ORT_DISABLE_TELEMETRY": "0"}
    for imported in "onnx onnxruntime", "onnxruntime":
        printed = subprocess.check_output([sys.executable, "-c", QUIET], env=variables, text=True)
        assert printed.strip() == imported
