"""What a gallery asks of a method: `fit`, `encode` and `rank`.

The gallery calls the method, and keeps what it returns. The method never calls back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.matching.embedding import Embedding

Model = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Sample:
    """All that a model may depend on."""

    faces: Sequence[Face]
    """The first `Method.sample_size` enrolled photos."""
    people: Array
    """(faces,): numbers that are equal where two of them show one person."""
    background: Sequence[Face]
    """Photos of people who are not enrolled, if the user gave any."""


@dataclass(frozen=True, eq=False)
class Templates:
    """What a gallery stores for some faces, a row for each."""

    vectors: Array
    """float32. The whole gallery's are held in memory."""
    details: Array | None = None
    """Bulkier features of any type, which are read for a shortlist only."""


@dataclass(frozen=True, eq=False)
class Decided:
    """The scanned faces that people have confirmed or rejected, a row for each decision."""

    templates: Array
    people: Array
    """Numbered as in `Roster.people`."""
    is_rejected: Array


@dataclass(frozen=True, eq=False)
class Roster:
    """Everyone enrolled, as a method sees them.

    Photos are in the order of their hashes, which ignores the order of enrolment.
    """

    model: Model
    people: Array
    """(photos,): whose each photo is, numbered from 0 with no gaps."""
    templates: Array
    """(photos, size): every photo's `Templates.vectors`."""
    details: Mapping[int, bytes]
    """By photo: the bytes of its row of `Templates.details`."""
    views: Sequence[Array] = ()
    """(photos, size) for each of `Method.embeddings`."""
    decided: Decided | None = None
    """Only the method whose embeddings the collection holds is given these."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The people most like one probe, best first."""

    people: Array
    """Their numbers in `Roster.people`."""
    scores: Array
    """Higher is more alike."""
    stranger_chance: float
    """The share of strangers who would do as well as the first of them did."""


class Matcher(Protocol):
    """A method, ready to answer for one roster of at least one photo. Threads may share it."""

    def rank(
        self, faces: Sequence[Face], top: int, claim: int | None = None, judge: bool = True
    ) -> list[Ranking]:
        """Rank the best ``top`` people for each face, which is at most all of them.

        With a ``claim``, rank that person alone, as if a stranger had only them to match.
        Without ``judge``, the caller takes the first name in any case, so a method may save the
        work of judging it and give a stranger's chance of 1.
        """

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        """For each enrolled photo, the other people whom it seems to show, likeliest first."""


class Method(Protocol):
    """A way to tell faces apart. It holds no state, and can be pickled for a cluster."""

    @property
    def key(self) -> str:
        """Its name and version. Whatever was stored under another key is made again."""

    @property
    def sample_size(self) -> int:
        """The most enrolled photos that `fit` is shown."""

    @property
    def batch_size(self) -> int:
        """How many cropped faces are worth a thread's while. Fewer fill the cores more evenly."""

    @property
    def fitted(self) -> bool:
        """Whether templates depend on the model. If not, they outlive every refit."""

    @property
    def embeddings(self) -> Sequence[Embedding]:
        """The caller's own views, whose vectors the gallery supplies in `Roster.views`."""

    def fit(self, sample: Sample) -> Model:
        """Learn what `encode` and the matcher need."""

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        """The templates of enrolled faces. Each row depends on its own face alone."""

    def matcher(self, roster: Roster) -> Matcher:
        """Get ready to rank. This runs after every change to a gallery, so it must be quick."""
