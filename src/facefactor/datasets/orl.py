"""The ORL (AT&T) faces: Olivetti Research Laboratory; Samaria and Harter (1994)."""

import hashlib
import io
import os
import tempfile
import zipfile
from pathlib import Path

from facefactor.datasets.dataset import Dataset, load_images
from facefactor.errors import DataError, FaceFactorError
from facefactor.networks.cache import cache_folder

URL = "https://www.cl.cam.ac.uk/research/dtg/attarchive/pub/data/att_faces.zip"
PIXELS_SHA256 = "2e4844a9f4fa4397058f69d6208047170f2e9d399cda18b55c1e8d28f0a83431"
"""Of the 400 pixel arrays, in order. Damaged copies circulate."""
FILES = [f"s{person}/{photo}.pgm" for person in range(1, 41) for photo in range(1, 11)]
MAX_BYTES = 20_000_000
"""Four times the unpacked set."""


def fetch_orl(cache: str | os.PathLike[str] | None = None, *, url: str = URL) -> Path:
    """The folder of ORL's faces, downloaded from their owner unless a sound copy is cached.

    ``cache`` is by default the user's cache folder, such as ``~/.cache/facefactor``.
    """
    if cache is None:
        cache = cache_folder()
    folder = Path(cache, "orl")
    if _is_sound(folder):
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        _download(url, Path(scratch))
        if not _is_sound(Path(scratch)):
            raise DataError(f"{url}: the images differ from ORL's, by the hash of their pixels")
        for name in FILES:
            (folder / name).parent.mkdir(exist_ok=True)
            Path(scratch, name).replace(folder / name)
    return folder


def is_orl(data: Dataset) -> bool:
    """Whether these are ORL's very pixels."""
    return hashlib.sha256(data.images.tobytes()).hexdigest() == PIXELS_SHA256


def _is_sound(folder: Path) -> bool:
    try:
        return is_orl(load_images(folder))
    except FaceFactorError:
        return False


def _download(url: str, folder: Path) -> None:
    """Write only the expected files, so that the archive's own paths are never followed."""
    from http.client import HTTPException  # slow to import, and rarely needed
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=60) as response:
            archive = zipfile.ZipFile(io.BytesIO(response.read(MAX_BYTES)))
        members = {"/".join(name.split("/")[-2:]): name for name in archive.namelist()}
        for name in FILES:
            (folder / name).parent.mkdir(exist_ok=True)
            with archive.open(members[name]) as member:
                (folder / name).write_bytes(member.read(MAX_BYTES // len(FILES)))
    except KeyError as error:
        raise DataError(f"{url}: the archive lacks {error}") from None
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        raise DataError(f"{url}: the download failed ({error})") from error
