"""The gallery: enrol people, identify faces, and remove people for good."""

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import chain, tee
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, cast

from facefactor.caching import cached_property
from facefactor.errors import GalleryError, ImageError, NotEnrolledError
from facefactor.gallery import corrections, removal
from facefactor.gallery.corrections import Renaming, correcting
from facefactor.gallery.defaults import FALSE_ACCEPT_RATE, TOP
from facefactor.gallery.enrolled import damaged_photo, templates_entry
from facefactor.gallery.enrolment import Enroller, Request
from facefactor.gallery.identification import Identifier, Probe, Question, in_tasks
from facefactor.gallery.index import FaceIndex
from facefactor.gallery.names import labels_of, normal_name, person_called
from facefactor.gallery.recogniser import Location, View, known
from facefactor.gallery.removal import Removal
from facefactor.gallery.results import EnrolledPhoto, Enrolment, Identification, Person
from facefactor.gallery.rosters import enroll_roster, is_roster
from facefactor.gallery.state import State, switch
from facefactor.images.detection import Box, Found
from facefactor.images.face import Face
from facefactor.images.folders import image_files, named_files
from facefactor.images.sources import Source, in_memory, path_of
from facefactor.images.video import is_video
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.threads import no_fork, one_blas_thread
from facefactor.progress import Progress, silent
from facefactor.storage import cache, erasure, faces, people
from facefactor.storage.database import Database
from facefactor.storage.people import Who

if TYPE_CHECKING:
    from facefactor.gallery.collection import Collection
    from facefactor.gallery.video.tracker import Tracker

P = TypeVar("P", bound=Probe)
Named = (
    Iterable[tuple[str, Source | Found] | tuple[str, Source | Found, str | None]]
    | Mapping[str, Source | Found]
)


class Gallery:
    """Enrolled people, in one SQLite file, or in memory if there is no ``path``.

    The first enrolment creates the file and fixes these:

    - ``cropped``: every picture is already cropped to a face;
    - ``method``: "deep", "multiview" or "2dfa". The default is "deep" if its weights can be had;
    - ``rotation`` and ``components``, for "2dfa" only: by default "quartimax" and 2.

    ``models`` is the folder of those weights. ``views`` are functions from a `Face` to a vector,
    which join the method's own views. ``progress`` is shown each long loop. Threads, processes and
    forked children can share a gallery.
    """

    def __init__(
        self,
        path: Location | None = None,
        *,
        cropped: bool | None = None,
        method: str | None = None,
        rotation: str | None = None,
        components: int | None = None,
        models: Location | None = None,
        views: Sequence[View] = (),
        progress: Progress = silent,
    ) -> None:
        self._database = Database(None if path is None else Path(path))
        folder = None if models is None else str(Path(models).absolute())
        options = _options(rotation, components)
        self._state = State(
            self._database, cropped, method and known(method), options, folder, views, progress
        )
        self._index = FaceIndex(self._state)
        try:
            if self._database.exists():
                self._state.settings()
        except GalleryError:
            self.close()
            raise

    @property
    def exists(self) -> bool:
        """Whether anything was ever stored."""
        return self._database.exists()

    @property
    def label(self) -> str:
        """What error messages call this gallery: its path, as it was given."""
        return self._database.label

    @property
    def cropped(self) -> bool:
        """Whether every picture is taken to be cropped to a face."""
        return self._state.stored().cropped if self.exists else bool(self._state.cropped)

    @property
    def method(self) -> str:
        """The method's name."""
        return self._state.settings().method

    @property
    def models(self) -> Path | None:
        """The folder of the weights in use, if the method has any."""
        weights = self._state.recogniser(self._state.settings()).weights
        return weights.folder if weights else None

    @property
    def template_bytes(self) -> int:
        """How much the method holds in memory per photo."""
        roster = self._index.identifier().roster
        return sum(table[0].nbytes for table in (roster.templates, *roster.views)) if roster else 0

    @cached_property
    def collection(self) -> "Collection":
        """The photos and videos that were scanned into this gallery."""
        with no_fork():  # A child would inherit the import's lock.
            from facefactor.gallery.collection import Collection

        return Collection(self._state, self._index)

    def enroll(
        self,
        name: str,
        *photos: Source | Found,
        replace: bool = False,
        box: Box | None = None,
        external_id: str | None = None,
        same_person: bool = False,
    ) -> list[Enrolment]:
        """Add photos of a person, or with ``replace`` swap theirs for these.

        A photo may be one of the faces from `faces_in`, and ``box`` picks one face of a group
        photo. An ``external_id`` comes back in answers, and keeps namesakes apart.

        If any photo cannot be used, this raises and nothing changes. That includes a photo that is
        clearly of someone else (`DifferentPersonError`), unless ``same_person`` says otherwise.
        """
        if not photos or (box is not None and len(photos) > 1):
            raise TypeError("Expected at least one photo, and with a box no more than one.")
        requests = [_request(name, photo, external_id, box) for photo in photos]
        enroller = Enroller(self._state, self._index, replace, same_person, strict=True)
        results = enroller.enroll(requests)
        return enroller.with_lookalikes(results) if self._is_prepared() else results

    def enroll_many(
        self, photos: Location | Named, *, replace: bool = False, same_person: bool = False
    ) -> list[Enrolment]:
        """Enrol a folder of ``Name.jpg`` and ``Name/any.jpg``, a roster, or photos by name.

        A roster is a ``.csv`` file with the columns name, photo and optionally id. Photos by name
        are a dict, pairs of (name, photo), or triples of (name, photo, external ID).

        A bad photo gets an error as its result, and the rest go on. Results are in the given order.
        """
        if isinstance(photos, str | os.PathLike):
            if is_roster(photos):
                return enroll_roster(
                    Path(photos),
                    partial(self.enroll_many, replace=replace, same_person=same_person),
                )
            photos = named_files(photos)
        rows = photos.items() if isinstance(photos, Mapping) else photos
        requests = [_request(*row) for row in rows]
        order = sorted(range(len(requests)), key=lambda i: requests[i].person)
        enroller = Enroller(self._state, self._index, replace, same_person)
        results = enroller.with_lookalikes(enroller.enroll([requests[i] for i in order]))
        return [result for _, result in sorted(zip(order, results, strict=True))]

    def add_background(self, photos: Location | Iterable[Source | Found]) -> list[Enrolment]:
        """Keep photos of people who will not be enrolled, to learn from and to calibrate on."""
        requests = [Request(None, _buffered(photo)) for photo in _listed(photos)]
        return Enroller(self._state, self._index).enroll(requests)

    def prepare(self) -> None:
        """Bring the stored models and templates up to date now, not at the next `identify`."""
        self._index.identifier()

    def identify(
        self,
        photo: Probe,
        *,
        top: int = TOP,
        false_accept_rate: float = FALSE_ACCEPT_RATE,
        min_face: int | None = None,
        boxes: Sequence[Box] | None = None,
    ) -> list[Identification]:
        """One answer per face, largest first, or the single answer ``no_face``.

        ``false_accept_rate`` is the share of strangers that may be taken for someone enrolled, and
        ``min_face`` the width in pixels of the smallest face to look for. Given the faces from
        `faces_in`, or ``boxes`` of x, y, width and height, it answers for those, in their order.
        Given the path of a video, it answers for each appearance, earliest first.
        """
        question = Question(top, false_accept_rate, min_face=min_face, boxes=boxes)
        if boxes is None and is_video(photo):
            answers = self._identify_video(photo, question)
        else:
            [answers] = self._answer(question, [_buffered(photo)])
        if answers[0].status == "error":
            raise ImageError(answers[0].message)
        return answers

    def identify_many(
        self,
        photos: Location | Iterable[Probe],
        *,
        top: int = TOP,
        false_accept_rate: float = FALSE_ACCEPT_RATE,
        min_face: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[list[Identification]]:
        """Yield what `identify` gives for each photo or video, with ``error`` for a bad one.

        The work runs on every core. Photos go to the Dask cluster at the address ``scheduler``.
        """
        question = Question(top, false_accept_rate, min_face=min_face)
        identifier = self._index.identifier()
        # Still photos are worked on ahead. A video is followed when its turn comes.
        ahead, in_turn = tee((one, is_video(one)) for one in _listed(photos, videos=True))
        stills = (_buffered(one, paths=bool(scheduler)) for one, video in ahead if not video)
        tasks = in_tasks(identifier.recogniser, stills)
        if scheduler:
            work = partial(Identifier.identify, question=question)
            done = parallel_map(work, tasks, shared=identifier, scheduler=scheduler)
        else:
            done = parallel_map(self._answer, tasks, shared=question)
        answers = chain.from_iterable(done)
        return (
            self._identify_video(one, question) if video else next(answers)
            for one, video in in_turn
        )

    def tracker(
        self,
        *,
        top: int = TOP,
        false_accept_rate: float = FALSE_ACCEPT_RATE,
        min_face: int | None = None,
    ) -> "Tracker":
        """A tracker that takes frames one at a time, as from a camera, and keeps names steady."""
        from facefactor.gallery.video.tracker import Tracker

        return Tracker(self._index, Question(top, false_accept_rate, min_face=min_face))

    def verify(
        self, name: str, photo: Source | Found, *, false_accept_rate: float = FALSE_ACCEPT_RATE
    ) -> Identification:
        """Whether the photo's main face is this person's. The answer is true only for a match."""
        question = Question(1, false_accept_rate, self._person(name))
        with one_blas_thread():
            found = self._state.recogniser(self._state.stored()).main_face(photo)
        [[answer]] = self._answer(question, [found])
        return dataclasses.replace(answer, path=answer.path or path_of(photo))

    def photos(self, name: str) -> Sequence[EnrolledPhoto]:
        """A person's photos, oldest first."""
        with self._database.read() as connection:
            person = person_called(self._database, connection, name)
            rows = people.photos_by(connection, "person", [person.id])
        return [
            EnrolledPhoto(
                photo,
                person.name,
                datetime.fromtimestamp(added, UTC) if added else None,
                file,
                face,
            )
            for photo, face, _, _, added, file in rows
        ]

    def crop(self, photo: int) -> Face:
        """What is stored of the photo with this ID."""
        with self._database.read() as connection:
            rows = people.photos_by(connection, "id", [int(photo)])
            crops = faces.read_crops(connection, [row.face for row in rows])
        for crop in crops.values():
            if not crop.is_intact():
                raise damaged_photo(self._database, f"ID {photo}")
            return crop.face()
        raise NotEnrolledError(f"{self._database.label}: no photo has the ID {photo}")

    def rename(self, old: str, new: str, *, merge: bool = False) -> Renaming:
        """Change a name. If someone has the new one already, ``merge`` joins the two people."""
        renaming = corrections.rename(self._database, old, new, merge)
        self._index.forget_names()
        return renaming

    def undo(self, change: Renaming | Enrolment) -> None:
        """Take back what `rename` did, or one photo that `enroll` added. No scanned face goes."""
        if isinstance(change, Renaming):
            corrections.undo(self._database, change)
        else:
            corrections.unenroll(self._database, change)
        self._index.forget_names()

    def remove(self, *names: str, dry_run: bool = False) -> Removal:
        """Erase people, down to the bytes in the file, and say what went.

        With them go their scanned faces, unless someone else would claim those, and their names in
        the sidecars that this gallery wrote. ``dry_run`` only says what would go. Raises, after
        erasing the rest, if some were not enrolled.
        """
        return removal.remove(self._database, self._index, names, dry_run=dry_run)

    def remove_photos(self, *ids: int, dry_run: bool = False) -> Removal:
        """As `remove`, for enrolled photos. A person goes with their last."""
        photos = [int(photo) for photo in ids]
        return removal.remove(self._database, self._index, photos=photos, dry_run=dry_run)

    def remove_faces(self, *ids: int, dry_run: bool = False) -> Removal:
        """As `remove`, for scanned faces. No later scan brings them back."""
        scanned = [index(face) for face in ids]
        return removal.remove(self._database, self._index, scanned=scanned, dry_run=dry_run)

    def remove_background(self) -> None:
        """Erase the background photos."""
        with correcting(self._database) as connection:
            erasure.unenroll(connection, people.read_photos(connection, "person IS NULL"))
        self._index.clear()

    def switch(
        self, method: str, *, rotation: str | None = None, components: int | None = None
    ) -> None:
        """Change the method. The stored crops are all that the new one needs."""
        stored, options = self._state.stored(), _options(rotation, components)
        models, spelt = self._state.models or stored.models, json.dumps(options, sort_keys=True)
        settings = dataclasses.replace(
            stored, method=method, options=spelt, fallback=False, models=models
        )
        self._state.recogniser(settings)  # Whatever the method lacks should show before the change.
        with self._database.write() as connection:
            switch(connection, settings)
        self._state.method, self._state.options = method, options
        self._index.forget_names()
        self.prepare()

    def close(self) -> None:
        """Let go of the file. A gallery in memory is lost."""
        vars(self).pop("collection", None)
        self._index.clear()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _person(self, name: str) -> Who:
        with self._database.read() as connection:
            return person_called(self._database, connection, name)

    def _answer(self, question: Question, photos: Sequence[Probe]) -> list[list[Identification]]:
        return self._index.ask(lambda identifier: identifier.identify(photos, question))

    def _identify_video(self, video: Probe, question: Question) -> list[Identification]:
        from facefactor.gallery.video.appearances import identify_video

        return identify_video(self._index, self._state.progress, cast(Location, video), question)

    def _is_prepared(self) -> bool:
        """Whether templates are stored. A method that fits them waits until they are needed."""
        entry = templates_entry(self._state.recogniser(self._state.stored()))
        with self._database.read() as connection:
            return cache.holds(connection, entry.slot)

    def list(self) -> Sequence[Person]:  # last, as it hides the built-in from what follows
        """Everyone enrolled, by name."""
        if not self.exists:
            return []
        with self._database.read() as connection:
            if not people.are_sound(connection):
                raise self._database.damaged()
            everyone, counts = people.read_people(connection), people.count_photos(connection)
        return [
            Person(who.name, counts.get(who.id, 0), who.id, who.external_id, label)
            for who, label in zip(everyone, labels_of(everyone), strict=True)
        ]


def _options(rotation: str | None, components: int | None) -> dict[str, object]:
    given = {"rotation": rotation, "components": components}
    return {key: value for key, value in given.items() if value is not None}


def _request(
    name: str, photo: Source | Found, external_id: str | None = None, box: Box | None = None
) -> Request:
    external_id = None if external_id is None else normal_name(external_id) or None
    return Request(normal_name(name), _buffered(photo), box, external_id)


def _buffered(photo: P, paths: bool = False) -> P:
    """Take an open file's bytes now, in the caller's thread, since it may be closed next."""
    return cast(P, in_memory(cast(Source, photo), paths=paths))


def _listed(photos: Location | Iterable[P], videos: bool = False) -> Iterable[P | Path]:
    shape = getattr(photos, "shape", ())
    is_array = len(shape) == 2 or shape[2:] in ((3,), (4,))
    if is_array or isinstance(photos, bytes) or hasattr(photos, "read"):
        raise TypeError("Expected a folder or several photos, but this is one photo.")
    return image_files(photos, videos=videos) if isinstance(photos, str | os.PathLike) else photos
