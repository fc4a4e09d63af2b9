"""From named photos to stored crops."""

import sqlite3
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import PurePath

from facefactor.errors import FaceFactorError, FaceNotFoundError, GalleryError, NoFaceError
from facefactor.gallery.identification import origin
from facefactor.gallery.recogniser import Recogniser, advising_cropped
from facefactor.gallery.results import Enrolment
from facefactor.gallery.revision import as_rows, templates_entry
from facefactor.gallery.state import State
from facefactor.images.detection import Box, Found
from facefactor.images.sources import Source, describe
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.method import Templates
from facefactor.storage import cache, photos
from facefactor.storage.crops import Crop, digest
from facefactor.text import printable

MAX_NAME = 255
PEOPLE_PER_COMMIT = 64


@dataclass(frozen=True, eq=False)
class Request:
    name: str | None
    """None for the background."""
    photo: Source | Found
    box: Box | None = None


@dataclass(frozen=True, eq=False)
class Prepared:
    """A photo that is ready to be stored, or the reason why it is not."""

    path: str | None
    name: str | None
    crop: Crop | FaceFactorError
    digest: bytes = b""
    templates: Templates | None = None
    """Made now if they depend on no model, so that no reader finds the photo without them."""


def normal_name(name: str) -> str:
    """One spelling per name: composed accents, and no space at either end."""
    if not isinstance(name, str):
        raise TypeError(f"Expected a name as text, got {type(name).__name__}.")
    return unicodedata.normalize("NFC", name).strip()


def check_name(name: str, about: str) -> None:
    if not (0 < len(name) <= MAX_NAME and name == printable(name)):
        raise GalleryError(
            f"{about}: a name needs 1 to {MAX_NAME} characters, "
            f"and no control characters; got {name[:40]!r}"
        )


def enroll(
    state: State, requests: Sequence[Request], *, replacing: bool = False, strict: bool = False
) -> list[Enrolment]:
    """Store photos, which come person by person. With ``strict``, one bad photo stops them all."""
    is_new = not state.database.exists()
    settings = state.settings()
    recogniser = state.recogniser(settings)
    state.cropped = settings.cropped  # These crops must not join a gallery of the other kind.
    working = parallel_map(_prepare, requests, shared=recogniser)
    prepared: Iterable[Prepared] = state.progress(working, "Enrolling", len(requests))
    if strict:
        prepared = list(prepared)
        for photo in prepared:
            if isinstance(photo.crop, FaceFactorError):
                raise _advised(photo.crop) if is_new else photo.crop
    results: list[Enrolment] = []
    failures: list[Prepared] = []
    # Commit as the photos come in, but never part of a person.
    people = (list(own) for _, own in groupby(prepared, lambda photo: photo.name))
    while batch := list(islice(people, PEOPLE_PER_COMMIT)):
        results += _save(state, recogniser, batch, replacing)
        failures += [photo for own in batch for photo in own if not isinstance(photo.crop, Crop)]
    if is_new and len(failures) == len(results):
        return [_failure(photo, advise=True) for photo in failures]
    return results


def with_lookalikes(state: State, results: Sequence[Enrolment]) -> list[Enrolment]:
    """Get the gallery ready to answer, and say whom each new photo resembles."""
    added = [result.photo for result in results if result.photo and result.status == "added"]
    alike: dict[int, tuple[str, ...]] = {}
    with suppress(GalleryError):  # The photos are saved, and `identify` will report any fault.
        alike = state.ask(lambda identifier: identifier.lookalikes(added)) if added else {}
    return [
        replace(result, resembles=alike.get(result.photo or 0, ()))
        if result.status == "added"
        else result
        for result in results
    ]


def _prepare(recogniser: Recogniser, request: Request) -> Prepared:
    """Cut out the face to enrol."""
    name, photo = request.name, request.photo
    path = origin(photo)
    with one_blas_thread():
        try:
            if name is not None:
                check_name(name, describe(path))
            face = recogniser.main_face(photo, request.box).face
            if (face.pixels == face.pixels[0, 0]).all():
                raise NoFaceError(f"{describe(path)}: the picture is blank")
        except FaceFactorError as error:
            return Prepared(path, name, error)
        crop, method = Crop.of(face), recogniser.method
        templates = None if method.fitted or name is None else method.encode({}, [crop.face()])
    return Prepared(path, name, crop, digest(face), templates)


def _save(
    state: State, recogniser: Recogniser, people: Sequence[Sequence[Prepared]], replacing: bool
) -> list[Enrolment]:
    every = [photo for own in people for photo in own]
    if not any(isinstance(photo.crop, Crop) for photo in every):
        return list(map(_failure, every))
    with state.change() as connection:
        if replacing and not photos.are_sound(connection):
            raise state.database.damaged()
        results = [_add(connection, recogniser, photo) for photo in every]
        if replacing:
            photos.erase_photos(
                connection, [p for own in people for p in _replaced(connection, own)]
            )
    return results


def _replaced(connection: sqlite3.Connection, new: Sequence[Prepared]) -> list[int]:
    """Old photos give way only to a whole set of new ones, so that a bad file costs nothing."""
    if not all(isinstance(photo.crop, Crop) for photo in new):
        return []
    kept = {photo.digest for photo in new}
    return [
        photo for photo, own, *_ in photos.photos_of(connection, new[0].name) if own not in kept
    ]


def _add(connection: sqlite3.Connection, recogniser: Recogniser, photo: Prepared) -> Enrolment:
    if not isinstance(photo.crop, Crop):
        return _failure(photo)
    owners = photos.owners(connection, photo.digest)
    others = tuple(owner for owner in owners if owner and owner != photo.name)
    if photo.name in owners:
        return Enrolment(photo.path, photo.name, "present", others, photo=owners[photo.name])
    file = photo.path and printable(PurePath(photo.path).name)
    new = photos.add_photo(connection, photo.name, photo.digest, photo.crop, file)
    if photo.templates:
        rows = as_rows([new], photo.templates)
        cache.write_templates(connection, templates_entry(recogniser), *rows)
    return Enrolment(photo.path, photo.name, "added", others, photo=new)


def _failure(photo: Prepared, advise: bool = False) -> Enrolment:
    assert isinstance(photo.crop, FaceFactorError)
    error = _advised(photo.crop) if advise else photo.crop
    return Enrolment(photo.path, photo.name, "error", message=str(error))


def _advised(error: FaceFactorError) -> FaceFactorError:
    """``--cropped`` is worth suggesting only while there is no gallery, since that fixes it."""
    return advising_cropped(error) if isinstance(error, FaceNotFoundError) else error
