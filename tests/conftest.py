import os
from pathlib import Path

import pytest
from PIL import Image

from facefactor.datasets import make_faces


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is no part of this repository."""
    folder = os.environ.get("FACEFACTOR_DATA")
    if not folder:
        pytest.skip("needs real faces: set FACEFACTOR_DATA to the folder of data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def models():
    """The folder of weights, which is no part of this repository either."""
    folder = os.environ.get("FACEFACTOR_MODELS")
    if not folder:
        pytest.skip("needs the networks: set FACEFACTOR_MODELS to the folder of weights")
    return Path(folder)


@pytest.fixture(scope="session")
def portraits():
    """Three easy photos each of 24 synthetic people, by name."""
    images, _ = make_faces(24, 3, light=0.1, pose=0.1, occlusion=0)
    images.flags.writeable = False
    return {f"person {number:02}": images[3 * number : 3 * number + 3] for number in range(24)}


@pytest.fixture
def portrait_folders(portraits, tmp_path, monkeypatch):
    """Work in a folder that holds ``enrolled/`` and ``probes/``, each with a photo of everyone."""
    monkeypatch.chdir(tmp_path)
    for photo, folder in enumerate(map(Path, ["enrolled", "probes"])):
        folder.mkdir()
        for name, photos in portraits.items():
            Image.fromarray(photos[photo]).save(folder / f"{name}.png")
