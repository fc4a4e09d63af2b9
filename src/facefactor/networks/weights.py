"""Find the weights of YuNet and SFace on this machine, or fetch them once."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

from facefactor.errors import WeightsError
from facefactor.networks.cache import cache_folder, checksum, write_whole

Location: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Published:
    """A file in one of the publisher's repositories on the Hugging Face hub."""

    repository: str
    name: str
    size: int
    sha256: str


YUNET = Published(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    232_589,
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = Published(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec.onnx",
    38_696_353,
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
FILES = YUNET, SFACE


@dataclass(frozen=True)
class Weights:
    """Both networks' files. Sent to a machine that lacks the folder, it finds that one's own."""

    folder: Path
    download: bool = False
    """Whether such a machine may fetch them."""

    @property
    def detector(self) -> Path:
        return _local_path(self, YUNET)

    @property
    def recogniser(self) -> Path:
        return _local_path(self, SFACE)

    @property
    def key(self) -> str:
        """Changes with the weights, so that templates from different weights never meet."""
        return "-".join(file.sha256[:16] for file in FILES)


@cache
def _local_path(weights: Weights, file: Published) -> Path:
    here = os.access(weights.folder / file.name, os.R_OK)
    return (weights if here else find_weights(download=weights.download)).folder / file.name


def find_weights(
    *folders: Location | None, remembered: Location | None = None, download: bool = True
) -> Weights:
    """The weights, checked against their published checksums. Raises `WeightsError`.

    The first of ``folders`` that is given, or else FACEFACTOR_MODELS, must hold them. Without
    either they come from the ``remembered`` folder if it has them, then from the user's cache,
    and failing that from the publisher.
    """
    if named := next(filter(None, [*folders, os.environ.get("FACEFACTOR_MODELS")]), None):
        folder = Path(os.path.expanduser(named)).absolute()  # noqa: PTH111 (it raises if homeless)
        if lacking := _lacking(folder):
            raise _error(f"{folder}: {_fault(folder, lacking[0])}")
        return Weights(folder)
    if remembered and not _lacking(Path(remembered)):
        return Weights(Path(remembered).absolute())
    try:
        folder = cache_folder() / "weights"
    except OSError as error:
        raise _error(str(error)) from error
    for file in _lacking(folder):
        if not download:
            raise _error("the weights are not on this machine")
        _fetch(file, folder)
    return Weights(folder, download)


def _lacking(folder: Path) -> list[Published]:
    return [file for file in FILES if not _intact(folder / file.name, file)]


def _intact(path: Path, file: Published) -> bool:
    with suppress(OSError, ValueError):
        return path.stat().st_size == file.size and checksum(path) == file.sha256
    return False


def _fault(folder: Path, file: Published) -> str:
    if not os.access(folder, os.F_OK):
        return "no such folder of weights"
    if os.access(folder / file.name, os.F_OK):
        return f"{file.name} is damaged or unreadable"
    if any(folder.glob("dlib_*.dat")):
        return (
            "these are dlib's weights, which are no longer used; drop --models and unset "
            "FACEFACTOR_MODELS to have the new ones fetched"
        )
    return f"{file.name} is missing"


def _fetch(file: Published, folder: Path) -> None:
    from facefactor.networks.hub import download

    try:
        folder.mkdir(parents=True, exist_ok=True)
        content = download(file.repository, file.name, file.size)
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise OSError("what arrived fails its checksum")
        write_whole(folder / file.name, content)
    except OSError as error:
        raise _error(f"could not download the weights ({error})") from error


def _error(problem: str) -> WeightsError:
    sources = (f"{file.name} from https://huggingface.co/{file.repository}" for file in FILES)
    return WeightsError(
        f"{problem}. Get {' and '.join(sources)}, "
        "and name their folder with --models or FACEFACTOR_MODELS"
    )
