"""From photos to names: read, detect, align, encode, match, decide."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeAlias, TypeVar, cast

from facefactor.errors import ImageError, NotEnrolledError
from facefactor.gallery.recogniser import Recogniser
from facefactor.gallery.results import Candidate, Identification
from facefactor.images.detection import Box, Found
from facefactor.images.sources import Source, path_of
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.known import Known
from facefactor.matching.method import Matcher, Ranking, Roster
from facefactor.matching.uniqueness import BEYOND_DOUBT
from facefactor.storage.people import Who

T = TypeVar("T")
Probe: TypeAlias = Source | Found | Sequence[Found]
"""A photo, or some of its faces that were found earlier."""


@dataclass(frozen=True)
class Question:
    """The options of `Gallery.identify`."""

    top: int
    false_accept_rate: float
    claim: Who | None = None
    """The one person to check, as in `Gallery.verify`."""
    min_face: int | None = None
    boxes: Sequence[Box] | None = None

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ValueError(f"Expected top of 1 or more, got {self.top!r}.")
        if not 0 < self.false_accept_rate <= 1:
            raise ValueError(
                f"Expected a false_accept_rate above 0 and up to 1, got {self.false_accept_rate!r}."
            )


@dataclass(frozen=True, eq=False)
class _Searched:
    """The faces of one photo, or why it could not be read."""

    path: str | None
    faces: Sequence[Found] = ()
    error: str | None = None


@dataclass(eq=False)
class Identifier:
    """Answers for one revision of a gallery. Threads can share it."""

    label: str
    recogniser: Recogniser
    people: Sequence[Who]
    """By name, and numbered as in the roster."""
    photos: Sequence[int]
    """The ID of each of the roster's photos."""
    roster: Roster | None
    """None if nobody is enrolled."""
    matcher: Matcher | None = field(init=False, default=None)
    known: Known | None = field(init=False, default=None)
    """What the rule knows of these people, if the method offers embeddings."""

    def __post_init__(self) -> None:
        with one_blas_thread():
            if self.roster and (network := self.recogniser.network):
                self.matcher = deep = network.matcher(self.roster)
                self.known = deep.known
            elif self.roster:
                self.matcher = self.recogniser.method.matcher(self.roster)

    def identify(self, photos: Sequence[Probe], question: Question) -> list[list[Identification]]:
        """The answers for each photo. A bad photo gets an error as its answer."""
        with one_blas_thread():  # BLAS would round differently on more.
            # Read each photo, detect its faces, and align them.
            searched = [self._search(photo, question) for photo in photos]
            # Encode all the faces in one batch, and match them against the enrolled.
            faces = [found for photo in searched for found in photo.faces]
            rankings = iter(self._rank(faces, question))
        # Decide on each face's name, photo by photo.
        return [self._decide_photo(photo, rankings, question) for photo in searched]

    def decide(
        self, path: str | None, box: Box, ranking: Ranking | None, question: Question
    ) -> Identification:
        """Give the first name of a ranking, if few enough strangers would do as well."""
        if ranking is None:
            return Identification(path, "unknown", box=box)
        people = [self.people[person] for person in ranking.people.tolist()]
        scored = zip(people, ranking.scores.tolist(), strict=True)
        candidates = tuple(Candidate(who.name, score, who.external_id) for who, score in scored)
        chance = float(ranking.stranger_chance)
        answer = Identification(path, "unknown", None, box, candidates, chance)
        return answer.as_match() if chance <= question.false_accept_rate else answer

    def lookalikes(self, photos: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """By the ID of each of these photos, the other people whom it seems to show."""
        wanted = set(photos)
        numbers = [number for number, photo in enumerate(self.photos) if photo in wanted]
        if not (self.matcher and numbers):
            return {}
        with one_blas_thread():
            found = self.matcher.lookalikes(numbers)
        return {
            self.photos[number]: tuple(self.people[person].name for person in people)
            for number, people in zip(numbers, found, strict=True)
        }

    def _search(self, photo: Probe, question: Question) -> _Searched:
        path = origin(photo)
        given = photo if isinstance(photo, list | tuple) else [photo]
        if all(isinstance(one, Found) for one in given):
            return _Searched(path, cast(Sequence[Found], given))
        try:
            faces = self.recogniser.faces(cast(Source, photo), question.min_face, question.boxes)
        except ImageError as error:
            return _Searched(path, error=str(error))
        return _Searched(path, faces)

    def _rank(self, faces: Sequence[Found], question: Question) -> Sequence[Ranking | None]:
        """The people most like each face; None if nobody is enrolled."""
        claim = None if question.claim is None else self._number(question.claim)
        if not (self.matcher and faces):
            return [None] * len(faces)
        top = min(question.top, len(self.people))
        judge = question.false_accept_rate < 1
        return self.matcher.rank([found.face for found in faces], top, claim, judge)

    def _decide_photo(
        self, photo: _Searched, rankings: Iterator[Ranking | None], question: Question
    ) -> list[Identification]:
        """The answers for a photo, whose faces have the next of the ``rankings``."""
        if photo.error:
            return [Identification(photo.path, "error", message=photo.error)]
        if not photo.faces:
            return [Identification(photo.path, "no_face")]
        answers = [self.decide(photo.path, f.box, next(rankings), question) for f in photo.faces]
        return one_face_each(answers) if question.false_accept_rate < 1 else answers

    def _number(self, person: Who) -> int:
        number = bisect_left(self.people, person.name, key=lambda one: one.name)
        try:
            return self.people.index(person, number)
        except ValueError:  # They were removed a moment ago.
            raise NotEnrolledError(f"{self.label}: not enrolled: {person.name}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker gets the names and all that was derived, but no crop."""
        roster = self.roster and replace(self.roster, details=dict(self.roster.details))
        return type(self), (self.label, self.recogniser, self.people, self.photos, roster)


def one_face_each(answers: Sequence[Identification]) -> list[Identification]:
    """Among faces that are seen together, a name stays with the face that is most like it."""
    kept, taken = list(answers), set()
    matches = [number for number, answer in enumerate(answers) if answer]
    for number in sorted(matches, key=lambda number: -answers[number].candidates[0].score):
        answer = answers[number]
        if answer.identity in taken and (answer.stranger_chance or 0) > BEYOND_DOUBT:
            kept[number] = replace(answer, status="unknown", name=None, external_id=None)
        taken.add(answer.identity)
    return kept


def in_tasks(recogniser: Recogniser, photos: Iterable[T]) -> Iterator[list[T]]:
    """Deal photos into batches, each of which is one thread's task."""
    remaining = iter(photos)
    size = recogniser.method.batch_size if recogniser.cropped else 1
    while task := list(islice(remaining, size)):
        yield task


def origin(photo: Probe) -> str | None:
    """The path that a photo came with, or that its faces were found in."""
    if isinstance(photo, list | tuple) and photo:
        photo = photo[0]
    return getattr(photo, "path", None) if isinstance(photo, Found) else path_of(photo)
