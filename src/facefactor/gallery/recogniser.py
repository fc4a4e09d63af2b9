"""A method's name, turned into the method and the detector that goes with it."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from facefactor.errors import FaceNotFoundError, GalleryError, WeightsError
from facefactor.gallery.defaults import METHODS
from facefactor.images import detection
from facefactor.images.detection import Box, Boxes, Found, Haar, Photo, Whole, YuNet
from facefactor.images.face import Face
from facefactor.images.sources import Source, in_memory
from facefactor.linalg.arrays import Array
from facefactor.matching.embedding import Embedding
from facefactor.matching.method import Method
from facefactor.networks.weights import Weights, find_weights
from facefactor.text import printable, quoted

if TYPE_CHECKING:
    from facefactor.matching.deep import Deep

Location = str | os.PathLike[str]
View = Callable[[Face], Array] | Embedding

TINY_FACE = 24
"""The width in pixels of the smallest face that can be found."""
TINY_PICTURE = 100
"""A picture of up to this width in pixels has no room for much beside such a face."""


@dataclass(frozen=True)
class Recogniser:
    """How faces are found and told apart. It knows nobody."""

    name: str
    method: Method
    cropped: bool
    network: "Deep | None" = None
    """The method again, if it is the one that offers embeddings."""

    @property
    def weights(self) -> Weights | None:
        return self.network.weights if self.network else None

    def searcher(self, min_face: int | None = None, video: bool = False) -> Haar | YuNet:
        """The detector for pictures that are not cropped."""
        if min_face is not None and min_face < 1:
            raise ValueError(f"Expected a min_face of 1 pixel or more, got {min_face!r}.")
        return YuNet(self.weights, min_face, video) if self.weights else Haar(min_face)

    def detector(self, min_face: int | None = None) -> detection.Detector:
        return Whole(self.searcher(min_face)) if self.cropped else self.searcher(min_face)

    def faces(
        self, photo: Source | Photo, min_face: int | None = None, boxes: Sequence[Box] | None = None
    ) -> list[Found]:
        """Every face in a photo, largest first; or the face in each of the caller's boxes."""
        # A detector may read it twice, which an open file might not allow.
        picture = photo if isinstance(photo, Photo) else Photo(in_memory(photo))
        if boxes is None:
            return detection.cut_out(picture, detection.detect(picture, self.detector(min_face)))
        given = Boxes([_whole_numbers(box) for box in boxes], self.searcher())
        return detection.cut_out(picture, given.detect(picture))

    def main_face(self, photo: Source | Found, box: Box | None = None) -> Found:
        """The one face that is meant. Raises `NoFaceError` if that is not clear."""
        if isinstance(photo, Found):
            return photo
        if box is not None:
            return self.faces(photo, boxes=[box])[0]
        # Enrolled scenery would match every stranger before it, so a crop is searched more closely.
        detector = (
            Whole(self.searcher(TINY_FACE), TINY_PICTURE) if self.cropped else self.searcher()
        )
        return detection.main_face(in_memory(photo), detector)


def choose(
    name: str,
    cropped: bool,
    models: Location | None = None,
    views: Sequence[View] = (),
    remembered: Location | None = None,
    options: Mapping[str, Any] | None = None,
) -> Recogniser:
    """The recogniser of this name. Raises now if it lacks something, such as its weights."""
    embeddings = [view if isinstance(view, Embedding) else Embedding(view) for view in views]
    if options and name != "2dfa":
        raise GalleryError(f"--{min(options)} is for the 2dfa method only")
    # Each method is imported when it is chosen, so that none slows another's start.
    if known(name) == "deep":
        from facefactor.matching.deep import Deep

        deep = Deep(find_weights(models, remembered=remembered), embeddings)
        return Recogniser(name, deep, cropped, deep)
    if name == "multiview":
        from facefactor.matching.patches.multiview import Multiview

        return Recogniser(name, Multiview(embeddings), cropped)
    if views:
        raise GalleryError("the 2dfa method takes no views; use deep or multiview")
    from facefactor.matching.paper import Paper

    try:
        return Recogniser(name, Paper(**options or {}), cropped)
    except ValueError as error:
        raise GalleryError(str(error)) from error


def default_method(models: Location | None, gallery: str | None = None) -> str:
    """``deep``; or if its weights cannot be had, ``multiview`` and a word about it."""
    try:
        find_weights(models)
    except WeightsError as error:
        later = f", then run: {switch_command(gallery)}" if gallery else ""
        logging.getLogger("facefactor").warning(
            "Using the multiview method, which says “unknown” to most people in everyday photos: "
            "%s%s",
            printable(error),
            later,
        )
        return "multiview"
    return "deep"


def switch_command(gallery: str) -> str:
    return f"facefactor switch {quoted(gallery)} deep"


def known(method: str) -> str:
    if method not in METHODS:
        raise GalleryError(f"expected a method in {METHODS}, got {method!r:.60}")
    return method


def advising_cropped(error: FaceNotFoundError) -> FaceNotFoundError:
    """For wherever the user is still free to take the advice."""
    return FaceNotFoundError(f"{error}; if it is already cropped to the face, use --cropped")


def _whole_numbers(box: Sequence[float]) -> Box:
    try:
        x, y, width, height = (round(float(value)) for value in box)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"Expected a box as x, y, width and height, got {box!r:.60}.") from None
    return x, y, width, height
