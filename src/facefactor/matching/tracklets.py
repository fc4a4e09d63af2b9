"""Tell whether a face in a video continues a tracklet, and fuse a tracklet's faces into one answer.

Each face is known by a template: a unit vector, followed by its quality from 0 to 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array, unit_length
from facefactor.matching.method import Ranking
from facefactor.matching.rule import Rule
from facefactor.matching.sets import FaceSets

QUALITY_STEP = 0.12
"""A frame whose quality is better by this much weighs e times as much. Blurred frames are all wrong
in the same way, so they must not outvote a sharp one."""
RELINK_CHANCE = 3e-5
"""A face continues a tracklet from anywhere in the picture if so few strangers are as like it."""
TEXTURE_SAME, TEXTURE_OTHER = 0.92, 0.35
"""Two sharp thumbnails show one person above the first cosine, and two people below the second."""
CLEAR_TEXTURE = 0.6
"""The quality from which a thumbnail counts as sharp."""


class Continuity(NamedTuple):
    """How a face stands to a tracklet."""

    score: float
    is_same: bool
    """It is surely the tracklet's person, even across a cut."""
    is_other: bool
    """It is surely someone else, even if it slid into the tracklet's place."""


class Describer(Protocol):
    """Describes faces well enough to keep people apart from one moment to the next."""

    @property
    def embed(self) -> Callable[[Sequence[Face]], Array]:
        """Gives templates."""

    def continuity(self, tracklet: Array, other: Array) -> Continuity:
        """Judge a tracklet's templates against those of one face, or of another tracklet."""


@dataclass(frozen=True)
class ByRule:
    """The rule's two questions, for a method that has embeddings."""

    embed: Callable[[Sequence[Face]], Array]
    rule: Rule

    def continuity(self, tracklet: Array, other: Array) -> Continuity:
        # The mean of many blurred frames grows ever more like any lookalike, so the first question
        # is put frame by frame.
        pairs = self.rule.compare_all(self.rule.faces(tracklet), self.rule.faces(other))
        evidence = _weights(tracklet) @ pairs.evidence.clip(-1) @ _weights(other)
        whole = self.rule.compare(as_one_photo(self.rule, tracklet), as_one_photo(self.rule, other))
        is_same = evidence >= self.rule.evidence_needed(RELINK_CHANCE)
        return Continuity(float(whole.score[0]), bool(is_same), not whole.is_typical[0])


class ByTexture:
    """Band-passed thumbnails, for methods without a network. Large, frontal faces are best."""

    def embed(self, faces: Sequence[Face]) -> Array:
        bands = np.empty((len(faces), 32, 32), np.float32)
        for band, face in zip(bands, faces, strict=True):
            grey = face.grey((32, 32)).astype(np.float32)
            band[:] = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3)
        vectors, mirrored = (unit_length(x.reshape(-1, 32 * 32)) for x in (bands, bands[..., ::-1]))
        size = np.minimum([face.frame[2] / 96 for face in faces], 1)
        return np.column_stack([vectors, size * (1 + np.vecdot(vectors, mirrored)) / 2])

    def continuity(self, tracklet: Array, other: Array) -> Continuity:
        mean, face = _weights(tracklet) @ tracklet, _weights(other) @ other
        cosine, qualities = float(mean[:-1] @ face[:-1]), np.array([mean[-1], face[-1]])
        # A poor frame may be unlike its own face, and two poor ones are alike whoever they show.
        least = TEXTURE_OTHER * min(qualities.min() / CLEAR_TEXTURE, 1)
        enough = TEXTURE_SAME + (1 - TEXTURE_SAME) * np.prod(1 - qualities) / 2
        direction = float(unit_length(mean[:-1]) @ unit_length(face[:-1]))
        return Continuity(direction, bool(cosine >= enough), bool(direction < least))


def fused(tracklet: Array) -> Array:
    """One template for all the frames, which averages out what blur and noise did to each."""
    mean = _weights(tracklet) @ tracklet
    return np.append(unit_length(mean[:-1]), mean[-1]).astype(np.float32)


def as_one_photo(rule: Rule, tracklet: Array) -> FaceSets:
    """The frames of a tracklet share their light and their blur, so they count as one photo."""
    return rule.faces(fused(tracklet)[None])


def fuse_rankings(rankings: Sequence[Ranking], top: int) -> Ranking:
    """Rank people by their mean score over the frames.

    The chance is the geometric mean of the frames' chances, where a frame that puts someone else
    first counts as 1. More frames thus give a stranger no more tries.
    """
    people = np.unique(np.concatenate([ranking.people for ranking in rankings]))
    scores = np.empty((len(rankings), len(people)))
    for row, ranking in zip(scores, rankings, strict=True):
        row[:] = ranking.scores.min()
        row[np.searchsorted(people, ranking.people)] = ranking.scores
    mean = scores.mean(axis=0)
    order = np.argsort(-mean, kind="stable")[:top]
    chances = [r.stranger_chance if r.people[0] == people[order[0]] else 1 for r in rankings]
    return Ranking(people[order], mean[order], float(np.prod(np.power(chances, 1 / len(chances)))))


def _weights(tracklet: Array) -> Array:
    weights = np.exp(tracklet[:, -1] / QUALITY_STEP)
    return np.asarray(weights / weights.sum())
