"""From named photos to stored crops."""

import sqlite3
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from facefactor.errors import FaceFactorError, GalleryError, NoFaceError
from facefactor.images.detection import main_face
from facefactor.images.face import Face
from facefactor.images.reading import Source, describe
from facefactor.recognition import store
from facefactor.recognition.identification import path_of
from facefactor.recognition.results import Enrolment
from facefactor.text import printable

MAX_NAME = 255


@dataclass(frozen=True, eq=False)
class Prepared:
    """A photo that is ready to be stored, or the reason why it is not."""

    path: str | None
    name: str | None
    crop: Face | FaceFactorError


def normal_name(name: str) -> str:
    """One spelling per name: composed accents, and no space at either end."""
    if not isinstance(name, str):
        raise TypeError(f"Expected a name as text, got {name!r}.")
    return unicodedata.normalize("NFC", name).strip()


def prepare(cropped: bool, named: tuple[str | None, Source]) -> Prepared:
    """Cut out the face to enrol."""
    name, photo = named
    try:
        if name is not None and not (0 < len(name) <= MAX_NAME and name == printable(name)):
            raise GalleryError(
                f"{describe(photo)}: a name needs 1 to {MAX_NAME} characters, "
                f"and no control characters; got {name[:40]!r}"
            )
        face = main_face(photo, cropped=cropped).face
        if (face.pixels == face.pixels[0, 0]).all():
            raise NoFaceError(f"{describe(photo)}: the picture is blank")
    except FaceFactorError as error:
        return Prepared(path_of(photo), name, error)
    return Prepared(path_of(photo), name, face)


def save_person(
    connection: sqlite3.Connection, photos: Sequence[Prepared], replace: bool
) -> tuple[list[Enrolment], int]:
    """Store one person's photos. Returns what became of each, and how many old ones were erased.

    Old photos give way only to a whole set of new ones, so that a bad file costs nothing.
    """
    crops = [photo.crop for photo in photos if isinstance(photo.crop, Face)]
    erased = 0
    if replace and len(crops) == len(photos):
        erased = store.erase_photos(connection, photos[0].name, keep={*map(store.digest, crops)})
    return [_save(connection, photo) for photo in photos], erased


def _save(connection: sqlite3.Connection, photo: Prepared) -> Enrolment:
    if isinstance(photo.crop, FaceFactorError):
        return failure(photo)
    owners = store.add_photo(connection, photo.name, photo.crop)
    others = tuple(owner for owner in owners if owner and owner != photo.name)
    return Enrolment(photo.path, photo.name, "present" if photo.name in owners else "added", others)


def failure(photo: Prepared) -> Enrolment:
    return Enrolment(photo.path, photo.name, "error", message=str(photo.crop))
