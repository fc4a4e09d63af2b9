"""`fetch_orl` against a server on loopback, which offers synthetic faces in ORL's layout."""

import hashlib
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest

from facefactor.datasets import fetch_orl, load_images, make_faces, orl
from facefactor.errors import DataError

IMAGES = make_faces(40, 10, shape=(8, 6))[0]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The server's address. Its files are in ``tmp_path``."""
    monkeypatch.setattr(orl, "PIXELS_SHA256", hashlib.sha256(IMAGES.tobytes()).hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, images in {"good": IMAGES, "damaged": IMAGES[::-1], "short": IMAGES[:-1]}.items():
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr("README", "Not an image.")
            for file, image in zip(orl.FILES, images, strict=False):
                archive.writestr(file, b"P5 6 8 255\n" + image.tobytes())
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_downloads_once_and_again_if_the_cache_is_damaged(served, tmp_path):
    folder = fetch_orl(tmp_path / "cache", url=f"{served}/good.zip")
    assert fetch_orl(tmp_path / "cache", url=f"{served}/missing.zip") == folder
    (folder / "s1/1.pgm").write_bytes(b"")
    fetch_orl(tmp_path / "cache", url=f"{served}/good.zip")
    np.testing.assert_array_equal(load_images(folder).images, IMAGES)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("damaged.zip", "hash"), ("short.zip", "s40/10"), ("missing.zip", "404"), ("", "not a zip")],
)
def test_a_bad_download_leaves_nothing(served, tmp_path, name, cause):
    with pytest.raises(DataError, match=cause):
        fetch_orl(tmp_path / "cache", url=f"{served}/{name}")
    assert not list((tmp_path / "cache").rglob("*.pgm"))


def test_the_hash_is_that_of_the_real_set(data):
    assert orl.is_orl(load_images(data / "orl"))
