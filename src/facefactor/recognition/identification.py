"""From photos to answers: find the faces, rank the people, decide."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from facefactor.errors import ImageError, NotEnrolledError
from facefactor.images.detection import Found, find_faces
from facefactor.images.reading import Source, read_image
from facefactor.linalg.parallel import one_blas_thread
from facefactor.matching.method import Matcher
from facefactor.progress import Progress, silent
from facefactor.recognition import methods, store
from facefactor.recognition.database import Database
from facefactor.recognition.enrolled import Enrolled
from facefactor.recognition.results import Candidate, Identification


@dataclass(frozen=True)
class Question:
    top: int
    false_accept_rate: float
    claim: str | None = None

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ValueError(f"Expected top of 1 or more, got {self.top!r}.")
        if not 0 < self.false_accept_rate < 1:
            raise ValueError(
                f"Expected a false_accept_rate between 0 and 1, got {self.false_accept_rate!r}."
            )

    def ask(self, identifier: "Identifier", photos: Sequence[Source]) -> list[list[Identification]]:
        return identifier.identify(photos, self)


class Identifier:
    """Holds the gallery's method ready, and builds it again whenever the gallery has changed."""

    def __init__(
        self,
        database: Database,
        models: str | None,
        views: Sequence[methods.View],
        progress: Progress = silent,
    ) -> None:
        self._database, self._models, self._views = database, models, views
        self._progress = progress
        self._ready: tuple[Enrolled, Matcher | None] | None = None
        self._lock = threading.Lock()

    def settings(self) -> store.Settings:
        return store.settings_of(self._database)

    def current(self) -> tuple[Enrolled, Matcher | None]:
        """Who is enrolled now, and the method built on them; None if there is nobody."""
        with self._lock:
            while (settings := self.settings()).revision != self._revision():
                enrolled = Enrolled(self._database, settings.revision, self._progress)
                with store.unless_changed(self._database, settings.revision):
                    build = methods.prepare(settings, self._models, self._views)
                    self._ready = enrolled, build(enrolled) if enrolled else None
            assert self._ready
            return self._ready

    def identify(self, photos: Sequence[Source], question: Question) -> list[list[Identification]]:
        """The answers for each photo. A bad photo gets an error as its answer."""
        cropped = self.settings().cropped
        outcomes = [(path_of(photo), _faces_in(photo, cropped)) for photo in photos]
        faces = [
            (path, one) for path, found in outcomes if isinstance(found, list) for one in found
        ]
        answers = iter(self.decide(faces, question))
        return [
            [Identification(path, "error", message=str(found))]
            if isinstance(found, ImageError)
            else [next(answers) for _ in found] or [Identification(path, "no_face")]
            for path, found in outcomes
        ]

    def decide(
        self, faces: Sequence[tuple[str | None, Found]], question: Question
    ) -> list[Identification]:
        """The answer for each face, which comes with the path of its photo."""
        while True:
            enrolled, matcher = self.current()
            if question.claim is not None and question.claim not in enrolled.names:
                raise NotEnrolledError(f"{self._database.label}: {question.claim} is not enrolled")
            if not (matcher and faces):
                return [Identification(path, "unknown", box=found.box) for path, found in faces]
            claim = None if question.claim is None else enrolled.names.index(question.claim)
            top = min(question.top, len(enrolled.names))
            # BLAS rounds differently on more threads, and a batch runs on one each.
            with store.unless_changed(self._database, enrolled.revision), one_blas_thread():
                rankings = matcher.rank([found.face for _, found in faces], top, claim)
                break

        answers = []
        for (path, found), ranking in zip(faces, rankings, strict=True):
            names = [enrolled.names[person] for person in ranking.people.tolist()]
            candidates = tuple(map(Candidate, names, ranking.scores.tolist()))
            chance = float(ranking.stranger_chance)
            name = names[0] if chance <= question.false_accept_rate else None
            status: Literal["unknown", "match"] = "unknown" if name is None else "match"
            answers.append(Identification(path, status, name, found.box, candidates, chance))
        return answers

    def _revision(self) -> int | None:
        return self._ready[0].revision if self._ready else None

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker gets a copy of the gallery, and keeps it in memory."""
        with self._database.read() as connection:
            return _restore, (connection.serialize(), self._models, self._views)


def _restore(snapshot: bytes, models: str | None, views: Sequence[methods.View]) -> Identifier:
    return Identifier(Database(None, snapshot), models, views)


class Upload(bytes):
    """A file's content, for a worker that cannot see this machine's files."""

    filename: str
    error: ImageError | None = None


def uploaded(photo: Source) -> Source:
    if not isinstance(photo, str | os.PathLike):
        return photo
    upload = Upload()
    try:
        if os.access(photo, os.R_OK) and Path(photo).is_file():
            upload = Upload(Path(photo).read_bytes())
        else:
            read_image(photo)  # which says why not
    except ImageError as error:
        upload.error = error
    upload.filename = os.fspath(photo)
    return upload


def path_of(photo: Source) -> str | None:
    if isinstance(photo, Upload):
        return photo.filename
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None


def _faces_in(photo: Source, cropped: bool) -> list[Found] | ImageError:
    if isinstance(photo, Upload) and photo.error:
        return photo.error
    try:
        return find_faces(photo, cropped=cropped)
    except ImageError as error:
        return error
