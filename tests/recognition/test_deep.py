import pickle
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from facefactor.datasets import make_faces
from facefactor.errors import GalleryError
from facefactor.images.detection import main_face
from facefactor.images.face import Face
from facefactor.images.reading import read_image
from facefactor.recognition.deep import LANDMARKS, NETWORK, DlibEmbedding

IMAGES = make_faces(3, 1)[0]


@pytest.fixture(scope="module")
def models():
    # Importing this package fails, but its files are sound.
    package = find_spec("face_recognition_models")
    if not (package and find_spec("dlib")):
        pytest.skip("needs dlib and its weights: install the extra `test-deep`")
    return Path(package.origin).with_name("models")


@pytest.fixture(scope="module")
def embed(models):
    return DlibEmbedding(models)


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(GalleryError, match="extra `deep`"):
        DlibEmbedding("anywhere")


def test_missing_weights_are_named_with_their_source(models, tmp_path, monkeypatch):
    monkeypatch.delenv("FACEFACTOR_MODELS", raising=False)
    for folder in None, tmp_path:
        with pytest.raises(GalleryError, match=f"{LANDMARKS} and {NETWORK} from https://"):
            DlibEmbedding(folder)
    shutil.copy(models / LANDMARKS, tmp_path)
    with pytest.raises(GalleryError, match=f"get {NETWORK} from"):
        DlibEmbedding(tmp_path)


def test_the_key_follows_the_weights_not_the_folder(embed, models, tmp_path, monkeypatch):
    for name in LANDMARKS, NETWORK:
        shutil.copy(models / name, tmp_path)
    monkeypatch.setenv("FACEFACTOR_MODELS", str(tmp_path))
    before = DlibEmbedding()
    assert before.key == embed.key
    (tmp_path / NETWORK).write_bytes((models / NETWORK).read_bytes()[:1000])
    assert DlibEmbedding().key != embed.key
    with pytest.raises(GalleryError, match="not the weights"):
        before(Face.whole(IMAGES[0]))
    with pytest.raises(GalleryError, match="damaged"):
        DlibEmbedding()(Face.whole(IMAGES[0]))


def test_it_abstains_where_it_is_out_of_its_depth(embed):
    noise = np.random.default_rng(0).integers(256, size=(112, 92), dtype=np.uint8)
    hopeless = IMAGES[0] // 20, IMAGES[0][::5, ::5], noise, np.full((1, 200), 128, np.uint8)
    vectors = embed.batch([Face.whole(image) for image in (IMAGES[0], *hopeless)])
    assert vectors.any(axis=1).tolist() == [True, False, False, False, False]
    assert embed.batch([]).shape == (0, 128)


def test_workers_give_the_same_vectors_to_a_script_without_a_main_guard(embed, tmp_path):
    faces = [main_face(np.pad(image, 40, constant_values=110)).face for image in IMAGES]
    (script := tmp_path / "script.py").write_text(f"""
import pickle, sys
embed, faces = pickle.loads({pickle.dumps((embed, faces))!r})
here = embed.batch(faces)
assert "loky" not in sys.modules
assert abs(embed.batch(faces * 3)[-3:] - here).max() < 1e-5 < abs(here[0] - here[1]).max()
print("once")
""")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("once\n", "")


def test_it_agrees_with_the_usual_dlib_loop(embed, models, data):
    import dlib

    detect, mark = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(models / LANDMARKS))
    network = dlib.face_recognition_model_v1(str(models / NETWORK))
    photos = [(path, False) for path in sorted(data.glob("lfw158/A*/*_0001.jpg"))[:3]]
    for path, cropped in [*photos, (data / "orl/s1/1.pgm", True), (data / "orl/s2/1.pgm", True)]:
        pixels = read_image(path)
        rgb = np.dstack([pixels] * 3) if cropped else pixels.copy()
        usual = network.compute_face_descriptor(rgb, mark(rgb, detect(rgb, 1)[0]))
        # Two photos of one person lie about 0.45 apart.
        assert np.linalg.norm(embed(main_face(path, cropped=cropped).face) - usual) < 0.2
