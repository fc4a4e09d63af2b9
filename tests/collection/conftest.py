"""Stand-ins for the networks, so that every answer is planted and no weights are needed.

A photo is a row of square tiles. Each tile that is not flat is a face, and its blocks' brightness
is its embedding.
"""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facefactor import Face, Gallery
from facefactor.cli import main
from facefactor.gallery import recogniser
from facefactor.images import detection
from facefactor.images.detection import Detection
from facefactor.linalg.arrays import unit_length
from facefactor.matching.deep import matcher, method

SIDE = 64


@dataclass
class Network:
    """It stands for the weights, and counts the faces that it is shown."""

    key: str = "blocks 1"
    embedded: int = 0
    quality: float = 0.9
    folder = None

    __hash__ = object.__hash__


@dataclass
class Blocks:
    """It stands for `Looks`."""

    network: Network
    face: Face

    def one(self):
        self.network.embedded += 1
        vector = np.roll(self.face.grey((16, 8)).ravel() - 128.0, crc32(self.network.key.encode()))
        return np.append(unit_length(vector), self.network.quality).astype(np.float32)

    three = template = one

    def is_misaligned(self):
        return False


@dataclass
class Tiles:
    """It stands for the detector."""

    min_face: int | None

    def detect(self, photo):
        pixels, _ = photo.read(10_000)
        side = len(pixels)
        return [
            Detection((x, 0, side, side), None)
            for x in range(0, pixels.shape[1] - side + 1, side)
            if pixels[:, x : x + side].std() > 5 and (self.min_face or 0) <= side
        ]

    def detect_near(self, photo, box):
        return Detection(box, None)

    def detect_small(self, photo, widest):
        return []

    def is_sure(self, photo, detection):
        return True


def tile_of(pixels, scale, detection, shape):
    x, _, side, _ = detection.box
    return Face.whole(pixels[:, x : x + side])


class Studio:
    """Draws photos. No two are alike, even of the same people."""

    def __init__(self):
        self._random = np.random.default_rng(0)

    def tile(self, name, likeness=0.93):
        if name is None:
            return np.full((SIDE, SIDE), self._random.integers(256), np.uint8)
        own = unit_length(np.random.default_rng(crc32(name.encode())).normal(size=128))
        noise = self._random.normal(size=128)
        noise = unit_length(noise - (noise @ own) * own)
        vector = likeness * own + np.sqrt(1 - likeness**2) * noise
        blocks = np.clip(128 + 400 * vector, 0, 255).astype(np.uint8).reshape(16, 8)
        return blocks.repeat(4, axis=0).repeat(8, axis=1)

    def shoot(self, path, *names, likeness=0.93):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.hstack([self.tile(name, likeness) for name in names])).save(path)


@pytest.fixture
def network(monkeypatch):
    network, nothing = Network(), np.zeros(128, np.float32)
    monkeypatch.setattr(recogniser, "find_weights", lambda *_, **__: network)
    monkeypatch.setattr(recogniser, "YuNet", lambda weights, min_face, video: Tiles(min_face))
    monkeypatch.setattr(detection.faces, "_crop", tile_of)
    monkeypatch.setattr(method, "_directions", lambda _: {"centre": nothing, "drawing": nothing})
    for module in method, matcher:
        monkeypatch.setattr(module, "Looks", Blocks)
    return network


@pytest.fixture
def studio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Studio()


@pytest.fixture
def gallery(network, studio):
    """Ada is enrolled. She is in three scanned photos, Bob in four, Cy in two and Dee in one."""
    shots = {
        "Ada alone": ["Ada"],
        "pair": ["Ada", "Bob"],
        "trip/three": ["Cy", "Bob", "Ada"],
        "trip/b1": ["Bob"],
        "trip/b2": ["Bob", "Dee"],
        "c": ["Cy"],
        "Empty beach": [None],
    }
    for name, people in shots.items():
        studio.shoot(f"photos/{name}.png", *people)
    with Gallery("people.db") as gallery:
        gallery.enroll("Ada", studio.tile("Ada", 1))
        gallery.collection.scan("photos")
        yield gallery


@pytest.fixture
def where():
    """Faces as a set of their files' stems, each with the tile's number."""
    return lambda faces: {f"{Path(face.path).stem} {face.box[0] // SIDE}" for face in faces}


@pytest.fixture
def at(gallery, where):
    """The ID of the face at a place that `where` gives."""

    def face_at(place):
        collection = gallery.collection
        views = collection.named(), collection.ignored(), *collection.groups(1)
        [face] = [face.id for faces in views for face in faces if where([face]) == {place}]
        return face

    return face_at


class ExifTool:
    def __call__(self, *arguments):
        return subprocess.run(["exiftool", "-q", *map(str, arguments)], capture_output=True).stdout

    def write(self, path, *tags):
        self("-overwrite_original", *tags, path)

    def tag(self, path, *regions):
        """Each region is a name, and its centre and size as shares of the stored image."""
        areas = (
            f"{{Name={name},Type=Face,Area={{X={x},Y={y},W={w},H={h},Unit=normalized}}}}"
            for name, x, y, w, h in regions
        )
        self.write(path, f"-XMP-mwg-rs:RegionInfo={{RegionList=[{','.join(areas)}]}}")

    def read(self, path):
        return json.loads(self("-j", "-struct", "-n", path))[0]

    def names(self, path):
        return self.names_in(self.read(path))

    def names_in(self, tags):
        return sorted(one["Name"] for one in tags.get("RegionInfo", {}).get("RegionList", ()))

    def sidecars(self, folder):
        found = json.loads(self("-j", "-struct", "-n", "-r", "-ext", "xmp", folder) or "[]")
        return {tags["SourceFile"]: tags for tags in found}


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("needs exiftool")
    return ExifTool()


@pytest.fixture
def command():
    """Runs a command on people.db, checks its status, and gives all that it printed."""

    def run(name, *arguments, status=0):
        result = CliRunner().invoke(main, [name, "people.db", *map(str, arguments)])
        assert result.exit_code == status, result.output
        return result.output

    return run
