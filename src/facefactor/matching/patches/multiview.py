"""The recogniser without weights: 2DFA picks a shortlist, and several views look at it closely."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array, blocks
from facefactor.matching import calibration
from facefactor.matching.embedding import Embedded, Embedding
from facefactor.matching.method import Model, Ranking, Roster, Sample, Templates
from facefactor.matching.patches import fusion, shortlist, template
from facefactor.matching.patches.decision import FULL, QUICK, Stage
from facefactor.matching.patches.evidence import Cohort
from facefactor.matching.patches.template import DETAILS, FaceMaps
from facefactor.matching.patches.verdict import FACE_LIKE, verdict
from facefactor.matching.patches.views import TEXTURE

NEARNESS = 0.2
"""What an embedding adds to a photo's 2DFA cosine for the shortlist, for each standard deviation by
which it is nearer than a stranger. The cosines spread by about 0.1."""
SIMILARITY = 15
"""The weight of the texture's mean cosine in the ranking, against 1 for a candidate's z-score.
Among few candidates, a z-score says little."""
COSINE = 3
"""The weight of the 2DFA cosine in the ranking, which sees the face as a whole."""
SPREAD = 2.7
"""A candidate who ranks lower by this much gets a calibrated score that is lower by 1."""
SURE = 0.002
"""The stranger's chance under which the quick stage settles a match."""
SAME_SOURCE = 0.8
"""A ratio of mean cosines. It is about 1 for photos from one source, and far less for two."""
LOOKALIKE = 0.01
"""The stranger's chance under which an enrolled photo is said to resemble somebody else."""
SUSPECT = 0.14
"""To save time, a photo is examined for lookalikes only if its best 2DFA cosine with other people
exceeds the median of its shortlist by this much."""


@dataclass(frozen=True)
class Multiview:
    embeddings: Sequence[Embedding] = ()

    key = "multiview 4"
    sample_size = 0
    batch_size = 8
    fitted = False

    def fit(self, sample: Sample) -> Model:
        """Nothing is learned. The model holds only the background's templates."""
        made = template.encode(sample.background[: shortlist.LENGTH])
        return {"background": np.asarray(made.details).view(np.uint8)}

    def encode(self, model: Model, faces: Sequence[Face]) -> Templates:
        return template.encode(faces)

    def matcher(self, roster: Roster) -> "MultiviewMatcher":
        return MultiviewMatcher(roster, self.embeddings)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The people on a shortlist, each with their best photo in the cohort."""

    photos: Array
    """The whole shortlist."""
    people: Array
    cohort: Cohort
    """In the order of ``people``, and then any of the background."""
    scores: Array
    """What they are ranked by."""
    similarity: Array
    """The mean over all patches and views."""


class MultiviewMatcher:
    def __init__(self, roster: Roster, embeddings: Sequence[Embedding] = ()) -> None:
        # Until it has freed one large block, glibc hands each probe's work arrays back to the
        # system, and fetching them again takes a fifth of the time.
        np.empty(1 << 20)
        self._people, self._stored = roster.people, roster.details
        self._shortlister = shortlist.Shortlister(roster.templates)
        self._embedded = [
            Embedded(embedding, vectors, roster.people)
            for embedding, vectors in zip(embeddings, roster.views, strict=True)
        ]
        self._background = roster.model["background"].view(DETAILS)
        if len(self._background) < 2 or not self._same_source():
            self._background = self._background[:0]

    def rank(
        self, faces: Sequence[Face], top: int, claim: int | None = None, judge: bool = True
    ) -> list[Ranking]:
        vectors = [view.embedding.vectors(faces) for view in self._embedded]
        return [
            self._rank(face, own, top, claim, claim is not None)
            for face, *own in zip(faces, *vectors, strict=True)
        ]

    def stranger_chance(self, face: Face, person: int, is_claim: bool) -> float:
        """For a person whom another method chose: from everyone, or else because of a claim."""
        return self._rank(face, [], 1, person, is_claim).stranger_chance

    def lookalikes(self, photos: Sequence[int]) -> list[list[int]]:
        scores, found = self._shortlister.enrolled, []
        for part in blocks(len(photos), len(scores), 1 << 21):
            some = np.asarray(photos[part])
            for photo, rough in zip(some, scores[some] @ scores.T, strict=True):
                found.append(self._lookalikes(photo, rough))
        return found

    def examine(
        self, probes: Sequence[FaceMaps], photos: Array, cosines: Array, stage: Stage
    ) -> Candidates:
        """Compare a shortlist with a face, in whichever of its positions matches best."""
        owners = self._people[photos]
        details = self._details(photos, self._background[: stage.length - len(photos)])
        probe, texture = max(
            ((probe, fusion.compare(TEXTURE, probe, details)) for probe in probes),
            key=lambda pair: pair[1].mean.max(),
        )
        best = photos
        if len(set(owners.tolist())) < len(owners):
            # Only each person's best photo stays, or they would be their own cohort.
            kept = _by_person(owners, texture.mean[: len(photos)])
            best, details = photos[kept], details[np.r_[kept, len(photos) : len(details)]]
            texture = fusion.compare(TEXTURE, probe, details)
        views = [texture, *(fusion.compare(view, probe, details) for view in stage.views[1:])]
        cohort = Cohort(probe, views, fusion.z_scores(views))
        scores = (cohort.z + SIMILARITY * texture.mean)[: len(best)] + COSINE * cosines[best]
        similarity = np.mean([one.mean for one in views], axis=0)[: len(best)]
        return Candidates(photos, self._people[best], cohort, scores, similarity)

    def cosines(self, probes: Sequence[FaceMaps]) -> Array:
        """Each enrolled photo's 2DFA cosine with a face, in whichever position is nearer."""
        sketches = np.array([shortlist.sketch(probe.texture) for probe in probes])
        cosines = self._shortlister.scores(sketches) @ self._shortlister.enrolled.T
        return np.asarray(cosines.max(axis=0))

    def _rank(
        self, face: Face, vectors: list[Array], top: int, only: int | None, is_claim: bool
    ) -> Ranking:
        """Rank everyone, or ``only`` one person. A claim gives a stranger fewer photos to match."""
        probes = template.positions(face)
        nearness = [view.nearness(v) for view, v in zip(self._embedded, vectors, strict=True)]
        cosines = self.cosines(probes)
        rough = cosines + NEARNESS * sum(map(np.nan_to_num, nearness))
        if only is not None:
            rough[self._people == only] += np.ptp(rough) + 1
        tries = int(np.sum(self._people == only)) if is_claim else len(self._people)

        heard = any(not np.isnan(near).all() for near in nearness)
        for stage in [FULL] if heard else [QUICK, FULL]:
            photos = shortlist.best_photos(rough, self._people, stage.length)
            found = self.examine(probes, photos, cosines, stage)
            first = int(np.argmax(found.scores if only is None else found.people == only))
            calibrated = stage.calibrated(found.cohort, first)
            is_face = found.similarity[first] > FACE_LIKE
            if is_face and self._chance(calibrated, found, tries) < SURE:
                break

        scores = calibrated + (found.scores - found.scores[first]) / SPREAD
        opinions = self._opinions(found, nearness) if heard else []
        scores, credible = verdict(scores, found.similarity, opinions)
        order = np.argsort(-scores, kind="stable") if only is None else np.array([first])
        chance = self._chance(credible[order[0]], found, tries)
        people, scores = found.people[order], scores[order]
        if only is None and top > len(people):  # The rest follow in the shortlist's own order.
            rest = shortlist.best_of_each(self._people, rough)
            rest = rest[~np.isin(self._people[rest], people)]
            people = np.r_[people, self._people[rest]]
            scores = np.r_[scores, scores[-1] - 1 + rough[rest] - rough[rest[0]]]
        return Ranking(people[:top], scores[:top], chance)

    def _opinions(self, found: Candidates, nearness: Sequence[Array]) -> list[tuple[float, Array]]:
        """Each embedding's weight, and its score for each candidate's nearest photo."""
        owners, order = self._people[found.photos], np.argsort(np.argsort(found.people))
        return [
            (
                view.embedding.weight,
                view.scores(near, found.photos[_by_person(owners, near[found.photos])])[order],
            )
            for view, near in zip(self._embedded, nearness, strict=True)
        ]

    def _lookalikes(self, photo: int, rough: Array) -> list[int]:
        others = np.flatnonzero(self._people != self._people[photo])
        if not len(others):
            return []
        photos = others[shortlist.best_photos(rough[others], self._people[others], QUICK.length)]
        lead = rough[photos[0]] - rough[photos[len(photos) // 2]]
        if len(photos) == QUICK.length and lead < SUSPECT:
            return []
        probe = template.as_probe(self._details(np.array([photo]))[0])
        found = self.examine([probe], photos, rough, QUICK)
        alike = []
        for candidate in np.argsort(-found.scores, kind="stable").tolist():
            calibrated = QUICK.calibrated(found.cohort, candidate)
            if self._chance(calibrated, found, len(others)) > LOOKALIKE:
                break
            alike.append(int(found.people[candidate]))
        return alike

    def _chance(self, calibrated: float, found: Candidates, photos: int) -> float:
        """If any of ``photos`` may be a stranger's match. The score was for one cohort.

        Each photo on the shortlist is a try in full. Those beyond it count for less, since a larger
        gallery also fills the shortlist with stronger rivals.
        """
        photos_each = len(found.photos) / len(found.people)
        shortlists = photos / (photos_each * len(found.cohort.z))
        return calibration.chance(calibrated, photos_each * sqrt(shortlists))

    def _details(self, photos: Array, *more: Array) -> Array:
        stored = [self._stored[photo] for photo in photos.tolist()]
        return np.frombuffer(b"".join([*stored, *(one.tobytes() for one in more)]), DETAILS)

    def _same_source(self) -> bool:
        """Whether the enrolled are about as near the background's faces as those are to each other.

        Beside a background of another kind, everyone enrolled would be an outlier.
        """
        enrolled = self._details(np.arange(min(len(self._people), shortlist.LENGTH)))
        ours, theirs = (
            one[TEXTURE.name].reshape(len(one), -1).astype(np.float32)
            for one in (enrolled, self._background)
        )
        among = (theirs @ theirs.T)[np.triu_indices(len(theirs), 1)].mean()
        return bool((ours @ theirs.T).mean() > SAME_SOURCE * among)


def _by_person(people: Array, scores: Array) -> Array:
    """The index of each person's best score, in the order of their numbers."""
    best = shortlist.best_of_each(people, scores)
    ordered: Array = best[np.argsort(people[best])]
    return ordered
