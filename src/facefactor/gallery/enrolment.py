"""From named photos to enrolled faces."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress, groupby, islice
from pathlib import PurePath

import numpy as np

from facefactor.errors import (
    DifferentPersonError,
    FaceFactorError,
    FaceNotFoundError,
    GalleryError,
    NoFaceError,
)
from facefactor.gallery.enrolled import templates_entry
from facefactor.gallery.identification import in_tasks, origin
from facefactor.gallery.index import FaceIndex
from facefactor.gallery.names import check_name, find_person
from facefactor.gallery.recogniser import Recogniser, advising_cropped
from facefactor.gallery.results import Enrolment
from facefactor.gallery.scanning.carry_over import SAME_PLACE
from facefactor.gallery.state import State
from facefactor.gallery.templates import as_stored
from facefactor.images.detection import Box, Found
from facefactor.images.sources import Source, describe, file_digest, in_memory, is_file
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.strays import strays
from facefactor.storage import cache, decisions, erasure, faces, files, people
from facefactor.storage.cache import Encoded
from facefactor.storage.crops import Crop, digest
from facefactor.storage.database import Database
from facefactor.storage.faces import Position
from facefactor.storage.people import Who
from facefactor.text import printable

PEOPLE_PER_COMMIT = 256
"""A commit waits for the disk, which takes as long as enrolling dozens of cropped faces."""


@dataclass(frozen=True, eq=False)
class Request:
    name: str | None
    """None for the background."""
    photo: Source | Found
    box: Box | None = None
    external_id: str | None = None

    @property
    def person(self) -> tuple[str, str]:
        """Equal for the requests of one person."""
        return self.name or "", self.external_id or ""


@dataclass(frozen=True, eq=False)
class Accepted:
    """A photo that is ready to be stored."""

    request: Request
    content: bytes | None
    """The digest of its file, by which a scan of that file knows the face."""
    position: Position
    digest: bytes
    crop: Crop
    template: Encoded | None
    """Made now if it depends on no model, so that no reader finds the photo without it."""


@dataclass(frozen=True, eq=False)
class Refused:
    request: Request
    error: FaceFactorError

    def result(self) -> Enrolment:
        path = origin(self.request.photo)
        name = self.request.name
        external_id = self.request.external_id
        return Enrolment(path, name, "error", message=str(self.error), external_id=external_id)

    def with_advice(self) -> "Refused":
        """``--cropped`` is worth suggesting only while there is no gallery, which fixes it."""
        if isinstance(self.error, FaceNotFoundError):
            return replace(self, error=advising_cropped(self.error))
        return self


@dataclass(frozen=True)
class Enroller:
    """One call that enrols photos."""

    state: State
    index: FaceIndex
    replacing: bool = False
    same_person: bool = False
    strict: bool = False
    """Whether one bad photo raises, and stops them all."""

    def enroll(self, requests: Sequence[Request]) -> list[Enrolment]:
        """Store photos, which come person by person."""
        state = self.state
        is_new, settings = not state.database.exists(), state.settings()
        recogniser = state.recogniser(settings)
        state.cropped = settings.cropped  # These crops must not join a gallery of the other kind.
        tasks = parallel_map(_prepare_all, in_tasks(recogniser, requests), shared=recogniser)
        prepared = state.progress(chain.from_iterable(tasks), "Enrolling", len(requests))
        by_person = groupby(prepared, lambda photo: photo.request.person)
        checked = (self._without_strays(recogniser, list(own)) for _, own in by_person)
        results: list[Enrolment | Refused] = []
        # Commit as the photos come in, but never part of a person.
        while batch := list(chain.from_iterable(islice(checked, PEOPLE_PER_COMMIT))):
            refused = [photo for photo in batch if isinstance(photo, Refused)]
            if self.strict and refused:
                raise (refused[0].with_advice() if is_new else refused[0]).error
            # Refusals alone are no reason to make a gallery.
            results += refused if len(refused) == len(batch) else self._save(recogniser, batch)
        if is_new and all(isinstance(one, Refused) for one in results):
            results = [one.with_advice() for one in results if isinstance(one, Refused)]
        return [one.result() if isinstance(one, Refused) else one for one in results]

    def with_lookalikes(self, results: Sequence[Enrolment]) -> list[Enrolment]:
        """Get the gallery ready to answer, and say whom each new photo resembles."""
        added = [result.photo for result in results if result.photo and result.status == "added"]
        alike: dict[int, tuple[str, ...]] = {}
        if added:
            with suppress(GalleryError):  # The photos are saved, and `identify` reports any fault.
                alike = self.index.ask(lambda identifier: identifier.lookalikes(added))
        return [
            replace(result, resembles=alike[result.photo])
            if result.status == "added" and result.photo in alike
            else result
            for result in results
        ]

    def _without_strays(
        self, recogniser: Recogniser, photos: list[Accepted | Refused]
    ) -> list[Accepted | Refused]:
        """Refuse those of one name's photos that are clearly of somebody else."""
        new = [photo for photo in photos if isinstance(photo, Accepted) and photo.template]
        if self.same_person or not (new and recogniser.network):
            return photos
        own, request = None, new[0].request
        if not self.replacing and (person := self._enrolled_as(request)):
            identifier = self.index.identifier()
            if identifier.known and person in identifier.people:
                named = identifier.known.named
                own = named.sets[named.people == identifier.people.index(person)]
        if own is None and len(new) == 1:
            return photos
        rule = recogniser.network.rule()
        templates = [np.frombuffer(one.template.vector, "<f4") for one in new if one.template]
        odd = set(compress(new, strays(rule, rule.faces(np.array(templates)), own)))
        return [_stray(photo.request) if photo in odd else photo for photo in photos]

    def _enrolled_as(self, request: Request) -> Who | None:
        database = self.state.database
        if database.exists():
            with suppress(GalleryError), database.read() as connection:  # Saving will report it.
                return _person(database, connection, request)
        return None

    def _save(
        self, recogniser: Recogniser, batch: Sequence[Accepted | Refused]
    ) -> list[Enrolment | Refused]:
        database = self.state.database
        results = list[Enrolment | Refused]()
        templates = dict[int, Encoded]()
        whole: list[int] = []
        with self.state.adding() as connection:
            if self.replacing and not people.are_sound(connection):
                raise database.damaged()
            for _, photos in groupby(batch, lambda photo: photo.request.person):
                own = [
                    _add(database, connection, x, templates) if isinstance(x, Accepted) else x
                    for x in photos
                ]
                if self.strict and isinstance(own[0], Refused):
                    raise own[0].error
                # Old photos give way only to a whole set of new ones, so a bad file costs nothing.
                if self.replacing and not any(isinstance(one, Refused) for one in own):
                    whole += [one.photo or 0 for one in own if isinstance(one, Enrolment)]
                results += own
            if templates:
                cache.write_templates(connection, templates_entry(recogniser), templates)
            _drop_others(connection, set(whole))
        return results


def _prepare_all(recogniser: Recogniser, requests: Iterable[Request]) -> list[Accepted | Refused]:
    with one_blas_thread():
        return [_prepare(recogniser, request) for request in requests]


def _prepare(recogniser: Recogniser, request: Request) -> Accepted | Refused:
    """Cut out the face to enrol, and compress it."""
    photo, about = request.photo, describe(origin(request.photo))
    try:
        if request.name is not None:
            check_name(request.name, about)
        if request.external_id is not None:
            check_name(request.external_id, about, "an ID")
        if isinstance(photo, Found):
            content = getattr(photo, "content", None)
        else:
            content = file_digest(photo) if is_file(photo := in_memory(photo)) else None
        found = recogniser.main_face(photo, request.box)
        if (found.face.pixels == found.face.pixels[0, 0]).all():
            raise NoFaceError(f"{about}: the picture is blank")
    except FaceFactorError as error:
        return Refused(request, error)
    crop, template = Crop.of(found.face), None
    if request.name is not None and not recogniser.method.fitted:
        # It is made from the compressed crop, as it would be if it had to be made again.
        [template] = as_stored(recogniser.method.encode({}, [crop.face()]))
    position = Position(*map(int, found.box))
    return Accepted(request, content, position, digest(found.face), crop, template)


def _stray(request: Request) -> Refused:
    message = (
        f"{describe(origin(request.photo))}: this is clearly not the person in the other photos of "
        f"{request.name}. Enrol a namesake under another name or ID; or if it is the same person, "
        "add --same-person"
    )
    return Refused(request, DifferentPersonError(message))


def _person(database: Database, connection: sqlite3.Connection, request: Request) -> Who | None:
    """Whom a request is for, if they are enrolled. An ID decides, and else the name."""
    if request.name is None:
        return None
    if request.external_id is None:
        return find_person(database, connection, request.name)
    for person in people.read_people(connection, "external_id = ?", request.external_id):
        if person.name != request.name:
            raise database.error(
                f"the ID {person.external_id} is {person.name}'s, and not {request.name}'s"
            )
        return person
    namesakes = people.read_people(connection, "name = ?", request.name)
    # Someone who was enrolled before they had an ID gets it now.
    return namesakes[0] if len(namesakes) == 1 and namesakes[0].external_id is None else None


def _add(
    database: Database,
    connection: sqlite3.Connection,
    photo: Accepted,
    templates: dict[int, Encoded],
) -> Enrolment | Refused:
    """Store a photo, and put its template into ``templates`` if its face has none."""
    request, path = photo.request, origin(photo.request.photo)
    try:
        person = _person(database, connection, request)
    except GalleryError as error:
        return Refused(request, error)
    if request.name is not None and person is None:
        person = people.add_person(connection, request.name, request.external_id)
    elif person and request.external_id not in (None, person.external_id):
        people.put_people(connection, [person := person._replace(external_id=request.external_id)])
    owner, name, external_id = person or (None, None, None)

    face = _face_of(connection, photo)
    rows = people.photos_by(connection, "face", [face]) if face else []
    others = [row.person for row in rows if row.person not in (None, owner)]
    also = tuple(x.name for one in others for x in people.read_people(connection, "id = ?", one))
    result = Enrolment(path, name, "added", tuple(sorted(also)), external_id=external_id)
    for row in (row for row in rows if row.person == owner):
        return replace(result, status="present", photo=row.id)
    if face is None:
        content = photo.content and files.content_of(connection, photo.content)
        face = faces.add(
            connection, content or None, photo.position if content else None, photo.crop
        )
    elif not rows:
        faces.set_crop(connection, face, photo.crop)  # A scan keeps only a thumbnail.
    if photo.template and (not rows or rows[0].digest == photo.digest):
        templates[face] = photo.template
    if owner:
        _drop_contradictions(connection, face, owner)
    file = path and printable(PurePath(path).name)
    identity = rows[0].digest if rows else photo.digest
    return replace(result, photo=people.add_photo(connection, face, owner, identity, file))


def _face_of(connection: sqlite3.Connection, photo: Accepted) -> int | None:
    """The stored face that is this very one: by its crop, or by its place in the same file."""
    for row in people.read_photos(connection, "digest = ?", photo.digest):
        return row.face
    where = "content = (SELECT id FROM contents WHERE digest = ?)"
    distances = {
        x.id: x.position.distance(photo.position)
        for x in faces.read(connection, where, photo.content)
    }
    nearest = min(distances, key=distances.__getitem__, default=None)
    return nearest if nearest and distances[nearest] < SAME_PLACE else None


def _drop_contradictions(connection: sqlite3.Connection, face: int, person: int) -> None:
    """To enrol a face is the latest word on it. Only a "not" about others still holds."""
    said = decisions.of_faces(connection, [face])
    kept = [x for x in said if x.verdict == "apart" or (x.verdict == "not") == (x.person != person)]
    if kept != said:
        decisions.drop(connection, [face])
        decisions.put(connection, kept)
    for row in faces.read(connection, "id = ? AND NOT scanned", face) if said else ():
        files.set_searched(
            connection, row.content, None
        )  # An erased face is back at the next scan.


def _drop_others(connection: sqlite3.Connection, kept: set[int]) -> None:
    owners = {photo.person or 0 for photo in people.photos_by(connection, "id", kept)}
    theirs = people.photos_by(connection, "person", owners)
    erasure.unenroll(connection, [photo for photo in theirs if photo.id not in kept])
