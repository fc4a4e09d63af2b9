"""The one rule that says whether two sets of faces show one person. It asks two questions.

1. Would a stranger score this high? Poor photos look alike whoever they show, and so do the people
   of a crowd, such as children. Both effects are taken off the score before it is looked up among
   strangers' scores. That is adaptive score normalisation, done on Fisher's z (the arctanh of a
   cosine), where such an effect is a plain shift.
2. Would the same person score this low? Every photo is a noisy measure of a true face. Spearman's
   correction for attenuation gives the correlation between the two true faces, which is near 1 for
   one person and about 0.45 for siblings.

A sibling passes the first test and fails the second, and so is doubtful.
"""

from dataclasses import dataclass

import numpy as np

from facefactor.caching import cached_property
from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.matching.sets import FaceSets

LOG_ODDS = -3, -2, -1, 0, 1, 2, 3, 4, 5, 35
"""Where `Calibration.strangers` is given, as decimal log odds: at 3, one pair in 1,001 is above."""
DRAWN = 0.5
"""A face with a higher cosine to `Rule.drawing` is a drawing. Photos stay under 0.45."""
SKIPPED_NEIGHBOURS = 2
"""So many of a face's nearest people say nothing of its crowd, as they may be its own person."""
FEWEST_NEIGHBOURS = 3
"""So many of the next nearest people measure a small crowd."""
PEOPLE_PER_NEIGHBOUR = 50
"""One more neighbour is used for every so many people in the crowd, which steadies the measure."""
MOST_NEIGHBOURS = 12
"""No crowd is measured by more people."""


@dataclass(frozen=True)
class Calibration:
    """All that is particular to one network. ``benchmarks/calibrate_deep.py`` fits it."""

    size: int
    """How many numbers an embedding has."""
    faceless_length: float
    """An embedding's length at quality 0, which is about the most that objects reach."""
    sharp_length: float
    """An embedding's length at quality 1, which is the median of everyday photos."""
    strangers: tuple[float, ...]
    """The z of two clear photos of strangers, at each of `LOG_ODDS`."""
    low_quality_offset: float
    """Two poor photos look alike whoever they show. This is subtracted from their z when both
    have quality 0, and less as quality rises."""
    crowd_weight: float
    """How much is subtracted from a z for each unit by which the face's neighbours are nearer than
    strangers usually are."""
    crowd_reach: float
    """People whose z is this much lower than the neighbours' are no part of their crowd."""
    crowd_allowance: float
    """Chance alone gives an ordinary face this much crowding, in z, so it is given back."""
    drawing_weight: float
    """As ``crowd_weight``, for the likeness that all drawn faces share."""
    small_gallery_margin: float
    """Extra z that is asked of a match in a small gallery, which has too few people to reveal a
    crowd. It shrinks as 1/√people."""
    reliability: float
    """The mean cosine between two clear photos of one person."""
    low_quality_loss: float
    """A photo's cosine with its own person falls by e to this power between qualities 1 and 0."""
    repeat_cosine: float
    """Faces that are more alike than this repeat each other, as the frames of a burst do, and so
    count as fewer photos."""
    least_correlation: float
    """The corrected correlation that one person nearly always reaches, and a sibling seldom does,
    if either set has many photos."""
    least_pair_correlation: float
    """The same bar for two single photos. Theirs is so noisy that the bar must be far lower."""


@dataclass(frozen=True, eq=False)
class Rule:
    """A network's calibration, and two directions that come from its weights."""

    calibration: Calibration
    centre: Array
    """The unit vector of the average person. It says nothing of who someone is, so it is projected
    out of every face."""
    drawing: Array
    """The unit vector of the average drawn face. The network never learnt drawings, so it takes
    them all for one person, and no number of them would show that they are a crowd."""

    def faces(self, templates: Array) -> FaceSets:
        """A set for each face, from its embedding at any length followed by its quality."""
        vectors, quality = templates[:, :-1], templates[:, -1].astype(np.float32)
        means, loadings = np.empty(vectors.shape, np.float32), np.empty(len(vectors), np.float32)
        for part in blocks(*vectors.shape):
            own = vectors[part].astype(np.float32)
            means[part] = unit_length(own - np.vecdot(own, self.centre)[:, None] * self.centre)
            loadings[part] = np.vecdot(means[part], self.drawing)
        # Two faces with the same loading on a common factor correlate by its square.
        crowding = self.calibration.drawing_weight * fisher_z((loadings > DRAWN) * loadings**2)
        return FaceSets(means, np.ones_like(quality), quality, crowding)

    def compare(self, one: FaceSets, other: FaceSets) -> "Likeness":
        """Compare sets row by row, or one set with many."""
        # Unlike a matrix product, vecdot rounds the same on any number of threads.
        return Likeness(self.calibration, one, other, fisher_z(np.vecdot(one.means, other.means)))

    def compare_all(self, one: FaceSets, other: FaceSets) -> "Likeness":
        """Compare every set with every other, which gives tables of (one, other)."""
        return Likeness(self.calibration, one[:, None], other, fisher_z(one.means @ other.means.T))

    def stranger_chance(self, evidence: Array | float, tries: float = 1) -> Array:
        """The share of strangers who would reach this `Likeness.evidence` in so many tries."""
        once = 1 / (1 + 10 ** np.interp(evidence, self.calibration.strangers, LOG_ODDS))
        return np.where(np.isneginf(evidence), 1.0, -np.expm1(-tries * once))

    def evidence_needed(self, chance: float) -> float:
        """The evidence that this small share of pairs of strangers reach."""
        return float(np.interp(-np.log10(chance), LOG_ODDS, self.calibration.strangers))

    def least_cosine(self, evidence: float) -> float:
        """Two sets whose means have a lower cosine cannot have this much evidence."""
        return float(
            np.tanh(evidence - self.calibration.crowd_allowance / self.calibration.reliability)
        )

    def crowding(self, z: Array) -> Array:
        """For each face, `FaceSets.crowding` from its row of `Likeness.z` with different people."""
        calibration, people = self.calibration, z.shape[1]
        if people <= SKIPPED_NEIGHBOURS:
            return np.zeros(len(z), np.float32)
        count = min(SKIPPED_NEIGHBOURS + MOST_NEIGHBOURS, people)
        nearest = np.sort(np.partition(z, -count)[:, -count:])[:, ::-1][:, SKIPPED_NEIGHBOURS:]
        crowd = np.count_nonzero(z >= nearest[:, :1] - calibration.crowd_reach, axis=1)[:, None]
        # Compare each neighbour with the stranger of that rank, in a crowd of that size.
        ranks = np.arange(SKIPPED_NEIGHBOURS, count)
        odds = np.maximum(crowd - ranks, 1) / ranks
        excess = nearest - np.interp(np.log10(odds), LOG_ODDS, calibration.strangers)
        counts = ranks < SKIPPED_NEIGHBOURS + FEWEST_NEIGHBOURS + crowd // PEOPLE_PER_NEIGHBOUR
        mean_excess = np.mean(excess, axis=1, where=counts).clip(min=0)
        return np.asarray(calibration.crowd_weight * mean_excess, np.float32)


@dataclass(frozen=True, eq=False)
class Likeness:
    """How alike pairs of sets are. Each property has a value for each pair."""

    calibration: Calibration
    one: FaceSets
    other: FaceSets
    raw_z: Array
    """Fisher's z of the mean cosine between the two sets' faces."""

    @cached_property
    def z(self) -> Array:
        """Less what two poor photos have in common."""
        return np.asarray(self.raw_z - self.calibration.low_quality_offset * self._both_poor)

    @cached_property
    def score(self) -> Array:
        """What people are put in order by: the cosine that two clear photos would have had.

        Quality counts only in part here. The whole offset would hand a poor probe to whoever has
        the sharpest photo, and the whole correction for attenuation to whoever has the poorest.
        """
        calibration = self.calibration
        z = self.raw_z - calibration.low_quality_offset * self._both_poor**2
        attenuation = self._attenuation(calibration.low_quality_loss / 2)
        return np.asarray(np.tanh(z * calibration.reliability / attenuation))

    @cached_property
    def evidence(self) -> Array:
        """The answer to the first question, for `Rule.stranger_chance`. No face gives none."""
        one, other = self.one, self.other
        z = (self.z - self._crowding) / (one.lengths * other.lengths)
        return np.where(np.minimum(one.quality, other.quality) > 0, z, -np.inf)

    @property
    def correlation(self) -> Array:
        """Between the two true faces, corrected for attenuation. Noise can take it past 1."""
        attenuation = self._attenuation(self.calibration.low_quality_loss)
        return np.asarray(np.tanh(self.raw_z - self._crowding) / attenuation)

    @cached_property
    def is_typical(self) -> Array:
        """The answer to the second question: whether one person's sets might be so unlike."""
        noise = np.minimum(self._noise(self.one), self._noise(self.other))
        many, single = self.calibration.least_correlation, self.calibration.least_pair_correlation
        return np.asarray(self.correlation >= many + (single - many) * noise)

    @property
    def _both_poor(self) -> Array:
        return np.asarray((1 - self.one.quality) * (1 - self.other.quality))

    @property
    def _crowding(self) -> Array:
        crowding = np.maximum(self.one.crowding, self.other.crowding)
        return np.asarray(crowding - self.calibration.crowd_allowance)

    def _attenuation(self, loss: float) -> Array:
        """The mean cosine that two such sets would have if they showed one person."""

        def true_length(sets: FaceSets) -> Array:
            """How much of each mean is the true face, by the Spearman-Brown formula."""
            single = self.calibration.reliability * np.exp(-2 * loss * (1 - sets.quality))
            reliability = single / (single + (1 - single) * self._noise(sets))
            return np.asarray(sets.lengths * np.sqrt(reliability))

        return np.asarray(true_length(self.one) * true_length(self.other))

    def _noise(self, sets: FaceSets) -> Array:
        """The share of one photo's noise that is left in each mean: 1/n for n separate photos."""
        repeat = self.calibration.repeat_cosine
        return np.asarray(np.maximum(1 / sets.sizes, (sets.lengths**2 - repeat) / (1 - repeat)))


def fisher_z(cosines: Array) -> Array:
    return np.asarray(np.arctanh(np.clip(cosines, -0.9999, 0.9999)))
