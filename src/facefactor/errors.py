"""What can go wrong with a user's input. Each message is one line that names the cause."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facefactor.gallery.removal import Removal


class FaceFactorError(Exception):
    """The base of every error below."""


class ImageError(FaceFactorError, ValueError):
    """A picture cannot be read, or cannot be used."""


class NoFaceError(ImageError):
    """A picture holds no face, or no single face that is clearly the one meant."""


class FaceNotFoundError(NoFaceError):
    """A picture holds no face at all."""


class DataError(FaceFactorError, ValueError):
    """A folder, list or array file cannot be used as a data set."""


class GalleryError(FaceFactorError):
    """A gallery cannot be opened or changed as asked."""


class WeightsError(GalleryError):
    """The networks' weights are missing or damaged, and cannot be fetched."""


class NotEnrolledError(GalleryError, LookupError):
    """Nobody in the gallery has that name."""


class PartlyRemovedError(NotEnrolledError):
    """Some of what was to be removed is not there. ``removal`` says what became of the rest."""

    removal: "Removal"


class DifferentPersonError(ImageError):
    """A good photo is clearly not of the person who is enrolled under that name."""
