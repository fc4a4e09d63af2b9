"""PyAV, in any version that we allow. macOS 13 and Python 3.11 on Windows on ARM need old ones."""

from typing import TYPE_CHECKING, Any

from facefactor.linalg.arrays import Array
from facefactor.linalg.threads import no_fork

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer


def major_version() -> int:
    with no_fork():  # A child would inherit the import's lock.
        import av

    return int(av.__version__.partition(".")[0])


def reads_animated_webp() -> bool:
    return major_version() >= 19


def open_container(file: Any, options: dict[str, str]) -> "InputContainer":
    # Older versions refuse a file for a tag that is not UTF-8.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if major_version() < 19 else {}
    import av

    container: InputContainer = av.open(file, "r", container_options=options, **lenient)
    return container


def convert(frame: "VideoFrame", layout: str, **options: Any) -> Array:
    """The frame in this pixel format, made in the caller's thread alone."""
    if major_version() >= 17:
        options["threads"] = 1
    return frame.to_ndarray(format=layout, **options)
