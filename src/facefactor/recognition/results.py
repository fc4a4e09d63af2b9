"""What a gallery answers."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float
    """Higher is more alike. Scores compare within one gallery and method only."""


@dataclass(frozen=True)
class Identification:
    """The answer for one face, or for a photo in which there is none to answer for."""

    path: str | None
    """None for a picture that was given in memory."""
    status: Literal["match", "unknown", "no_face", "error"]
    name: str | None = None
    """Set for a match only."""
    box: tuple[int, int, int, int] | None = None
    """x, y, width and height in the upright photo."""
    candidates: tuple[Candidate, ...] = ()
    """Best first, whether or not the best is a match."""
    stranger_chance: float | None = None
    """The share of strangers who would do as well. At or under the false-accept rate it matches."""
    message: str | None = None
    """Set for an error only."""

    def __bool__(self) -> bool:
        """True for a match, so that ``if gallery.verify(...)`` means what it says."""
        return self.status == "match"


@dataclass(frozen=True)
class Enrolment:
    """What became of one photo."""

    path: str | None
    name: str | None
    """None for a background photo."""
    status: Literal["added", "present", "error"]
    """``present`` means that this person had this very photo already."""
    also_named: tuple[str, ...] = ()
    """Other people who have this very photo."""
    message: str | None = None


@dataclass(frozen=True)
class Person:
    name: str
    photos: int
