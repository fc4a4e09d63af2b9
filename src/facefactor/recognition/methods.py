"""The methods that a gallery can use, by name."""

from collections.abc import Callable, Sequence

from facefactor.errors import GalleryError
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.recognition.enrolled import Enrolled
from facefactor.recognition.matcher import Matcher
from facefactor.recognition.multiview import Multiview
from facefactor.recognition.paper import Paper
from facefactor.recognition.store import Settings

METHODS = "2dfa", "multiview", "deep"
DEFAULT = "multiview"

View = Callable[[Face], Array]


def known(method: str) -> str:
    if method not in METHODS:
        raise GalleryError(f"expected a method in {METHODS}, got {method!r}")
    return method


def prepare(
    settings: Settings, models: str | None, views: Sequence[View]
) -> Callable[[Enrolled], Matcher]:
    """What builds the gallery's method. Raises now if it lacks something, such as its weights."""
    if known(settings.method) == "2dfa":
        return Paper
    if settings.method == "multiview":
        return Multiview
    raise GalleryError(f"{settings.method} is not available; use --method 2dfa")
