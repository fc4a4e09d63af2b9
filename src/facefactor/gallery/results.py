"""What a gallery answers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

NEAR_MISS = 0.25
"""Up to this stranger's chance, an unknown face is a near miss."""


@dataclass(frozen=True)
class Candidate:
    """One of the enrolled people whom a face is most like."""

    name: str
    score: float
    """Higher is more alike. Scores compare within one gallery and method only."""
    external_id: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return _with_id(asdict(self))


@dataclass(frozen=True)
class Identification:
    """The answer for one face or appearance, or for a file in which there is none to answer for."""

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
    """The share of strangers who would do as well. A match is at or under the false-accept rate."""
    message: str | None = None
    """Set for an error only."""
    start: float | None = None
    """In a video, the second at which the appearance begins."""
    end: float | None = None
    time: float | None = None
    """The second of the frame that ``box`` is in."""
    trail: Sequence[int] = field(default=(), repr=False, compare=False)
    """For each frame of a video file that shows the face: its number from 0, and the box."""
    external_id: str | None = None
    """The named person's ID in the roster that they came from, if they have one."""
    appearance: int | None = None
    """In a video, a number from 1 that stays with this appearance, in a `Tracker` too."""
    picture: bytes | None = field(default=None, repr=False, compare=False)
    """In a video, the best view of the face, as a small JPEG file."""

    def __bool__(self) -> bool:
        """True for a match, so that ``if gallery.verify(...)`` means what it says."""
        return self.status == "match"

    @property
    def identity(self) -> tuple[str | None, str | None]:
        """Equal for two answers that name one person, and not for namesakes."""
        return self.name, self.external_id

    def as_match(self) -> "Identification":
        """The same answer, naming its first candidate."""
        first = self.candidates[0]
        return replace(self, status="match", name=first.name, external_id=first.external_id)

    @property
    def closest(self) -> str | None:
        """For an unknown face that was a near miss, the name that it missed."""
        is_near = self.stranger_chance is not None and self.stranger_chance <= NEAR_MISS
        return self.candidates[0].name if is_near and not self else None

    def to_dict(self) -> dict[str, Any]:
        """What ``identify --json`` prints."""
        keys = "external_id", "message", "start", "end", "time", "appearance"
        optional = {key: getattr(self, key) for key in keys}
        return {
            "path": self.path,
            "status": self.status,
            "name": self.name,
            "box": self.box and list(self.box),
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "stranger_chance": self.stranger_chance,
        } | {key: value for key, value in optional.items() if value is not None}


@dataclass(frozen=True)
class Comparison:
    """Whether two photos show one person. It is true only if they do."""

    same: bool | None
    """None if it cannot tell, for want of the weights."""
    score: float
    """Higher is more alike."""
    stranger_chance: float
    """The share of pairs of strangers who would do as well."""

    def __bool__(self) -> bool:
        return bool(self.same)

    def to_dict(self) -> dict[str, Any]:
        """What ``compare --json`` prints."""
        return asdict(self)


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
    """Set for an error only."""
    resembles: tuple[str, ...] = ()
    """Other people whom a new photo seems to show, likeliest first."""
    photo: int | None = field(default=None, compare=False)
    """The photo's ID."""
    external_id: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        lists = {"also_named": list(self.also_named), "resembles": list(self.resembles)}
        return _with_id(asdict(self)) | lists


@dataclass(frozen=True)
class Person:
    """Someone who is enrolled."""

    name: str
    photos: int
    """How many photos they have."""
    id: int = field(default=0, compare=False)
    """It outlasts a change of name, and is never given to anyone else."""
    external_id: str | None = None
    """Their ID in the roster that they came from."""
    label: str = field(default="", compare=False)
    """What to call them wherever a name is asked for. It is their name, unless a namesake makes
    it ``John Smith [007]``."""

    def to_dict(self) -> dict[str, Any]:
        """What ``list --json`` prints."""
        return _with_id({key: value for key, value in asdict(self).items() if key != "label"})


@dataclass(frozen=True)
class EnrolledPhoto:
    """One of a person's photos."""

    id: int
    """It is never given to another photo."""
    name: str
    added: datetime | None
    """In UTC. None for a photo from a gallery of format 1."""
    file: str | None
    """The name of the file that it came from, without its folder."""
    face: int = field(default=0, compare=False)
    """The ID of its face, which is that of a `ScannedFace` if its file was scanned too."""

    def to_dict(self) -> dict[str, Any]:
        """What ``list NAME --json`` prints."""
        return asdict(self) | {"added": self.added and self.added.isoformat()}


def _with_id(fields: dict[str, Any]) -> dict[str, Any]:
    """Without the key ``external_id``, unless there is one."""
    return {
        key: value for key, value in fields.items() if key != "external_id" or value is not None
    }
