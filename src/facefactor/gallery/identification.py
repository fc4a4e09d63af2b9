"""From photos to answers: find the faces, rank the people, decide."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeAlias

from facefactor.errors import ImageError, NotEnrolledError
from facefactor.gallery.recogniser import Recogniser
from facefactor.gallery.results import Candidate, Identification
from facefactor.images.detection import Box, Found
from facefactor.images.sources import Source, path_of
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.method import Matcher, Ranking, Roster

Probe: TypeAlias = Source | Found | Sequence[Found]
"""A photo, or some of its faces that were found earlier."""

BEYOND_DOUBT = 1e-5
"""Under this stranger's chance, a second face in a photo may share a name, as in a mirror."""


@dataclass(frozen=True)
class Question:
    top: int
    false_accept_rate: float
    claim: str | None = None
    min_face: int | None = None
    boxes: Sequence[Box] | None = None

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ValueError(f"Expected top of 1 or more, got {self.top!r}.")
        if not 0 < self.false_accept_rate < 1:
            raise ValueError(
                f"Expected a false_accept_rate between 0 and 1, got {self.false_accept_rate!r}."
            )

    def ask(self, identifier: "Identifier", photos: Sequence[Probe]) -> list[list[Identification]]:
        return identifier.identify(photos, self)


@dataclass(frozen=True, eq=False)
class Identifier:
    """Answers for one revision of a gallery. Threads can share it."""

    label: str
    recogniser: Recogniser
    names: Sequence[str]
    """Sorted, and numbered as in the roster."""
    photos: Sequence[int]
    """The ID of each of the roster's photos."""
    roster: Roster | None
    """None if nobody is enrolled."""
    matcher: Matcher | None = field(init=False)

    def __post_init__(self) -> None:
        with one_blas_thread():
            matcher = self.roster and self.recogniser.method.matcher(self.roster)
        object.__setattr__(self, "matcher", matcher)

    def identify(self, photos: Sequence[Probe], question: Question) -> list[list[Identification]]:
        """The answers for each photo. A bad photo gets an error as its answer."""
        # BLAS rounds differently on more threads, and a batch runs on one each.
        with one_blas_thread():
            outcomes = [self._faces_in(photo, question) for photo in photos]
            faces = [one for found in outcomes if isinstance(found, list) for one in found]
            rankings = iter(self.rank(faces, question))
        answers = []
        for photo, found in zip(photos, outcomes, strict=True):
            path = origin(photo)
            if isinstance(found, ImageError):
                answers.append([Identification(path, "error", message=str(found))])
                continue
            ranked = zip(found, islice(rankings, len(found)), strict=True)
            own = [self.decide(path, one.box, ranking, question) for one, ranking in ranked]
            answers.append(one_face_each(own) or [Identification(path, "no_face")])
        return answers

    def rank(self, faces: Sequence[Found], question: Question) -> Sequence[Ranking | None]:
        """The people most like each face; None if nobody is enrolled."""
        claim = None if question.claim is None else self._number(question.claim)
        if not (self.matcher and faces):
            return [None] * len(faces)
        top = min(question.top, len(self.names))
        return self.matcher.rank([found.face for found in faces], top, claim)

    def decide(
        self, path: str | None, box: Box, ranking: Ranking | None, question: Question
    ) -> Identification:
        """Give the first name of a ranking, if few enough strangers would do as well."""
        if ranking is None:
            return Identification(path, "unknown", box=box)
        names = [self.names[person] for person in ranking.people.tolist()]
        candidates = tuple(map(Candidate, names, ranking.scores.tolist()))
        chance = float(ranking.stranger_chance)
        if chance <= question.false_accept_rate:
            return Identification(path, "match", names[0], box, candidates, chance)
        return Identification(path, "unknown", None, box, candidates, chance)

    def lookalikes(self, photos: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """By the ID of each of these photos, the other people whom it seems to show."""
        wanted = set(photos)
        numbers = [number for number, photo in enumerate(self.photos) if photo in wanted]
        if not (self.matcher and numbers):
            return {}
        with one_blas_thread():
            found = self.matcher.lookalikes(numbers)
        return {
            self.photos[number]: tuple(self.names[person] for person in people)
            for number, people in zip(numbers, found, strict=True)
        }

    def _faces_in(self, photo: Probe, question: Question) -> list[Found] | ImageError:
        if isinstance(photo, Found):
            return [photo]
        if isinstance(photo, list | tuple) and all(isinstance(one, Found) for one in photo):
            return list(photo)
        try:
            return self.recogniser.faces(photo, question.min_face, question.boxes)  # type: ignore[arg-type]
        except ImageError as error:
            return error

    def _number(self, name: str) -> int:
        number = bisect_left(self.names, name)
        if name not in self.names[number : number + 1]:
            raise NotEnrolledError(f"{self.label}: {name[:255]} is not enrolled")
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker gets the names and all that was derived, but no crop."""
        roster = self.roster and replace(self.roster, details=dict(self.roster.details))
        return type(self), (self.label, self.recogniser, self.names, self.photos, roster)


def one_face_each(answers: Sequence[Identification]) -> list[Identification]:
    """Among faces that are seen together, a name stays with the face that is most like it."""
    kept, taken = list(answers), set()
    matches = [number for number, answer in enumerate(answers) if answer]
    for number in sorted(matches, key=lambda number: -answers[number].candidates[0].score):
        answer = answers[number]
        if answer.name in taken and (answer.stranger_chance or 0) > BEYOND_DOUBT:
            kept[number] = replace(answer, status="unknown", name=None)
        taken.add(answer.name)
    return kept


def origin(photo: Probe) -> str | None:
    """The path that a photo came with, or that its faces were found in."""
    if isinstance(photo, list | tuple) and photo:
        photo = photo[0]
    return getattr(photo, "path", None) if isinstance(photo, Found) else path_of(photo)
