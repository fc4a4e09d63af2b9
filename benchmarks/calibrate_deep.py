"""Fit the rule's calibration for SFace on the tuning half of the people, and print it.

    python benchmarks/calibrate_deep.py

Needs FACEFACTOR_DATA and the weights, and takes a few minutes. The result belongs in
``matching/deep/calibration.py``. The accuracy scripts check it on the other half. Three values are
set by hand: ``crowd_reach``, ``repeat_cosine`` and ``least_pair_correlation``.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial

import deep_sets as sets
import numpy as np

from facefactor.images.detection import Whole, YuNet, find_faces
from facefactor.matching.deep import Deep
from facefactor.matching.rule import LOG_ODDS
from facefactor.networks.sface import run_sface
from facefactor.networks.weights import find_weights

RATE = 0.01
RUNS = 40
HARD_RATE = 0.02
"""What a small gallery of one hard kind may reach. The smallest such set has ten people."""
POOR = 0.6
"""Sets below this median quality fit the offset for low quality."""
ODD_RATE = 0.005
"""The share of the strangers with one fault whom a single photo with that fault may attract."""
MISLABELLED = 1.0
"""Two photos with a higher z are one person's under two names, or the same photo."""
MISLABELLED_CORRELATION = 0.45
"""A photo that correlates less with its person's other nine has someone else in the middle."""
MISSED = 0.005
"""The share of one person's pairs of sets that may be taken for relatives'."""


@dataclass(frozen=True)
class Described:
    """A set's photos, person by person."""

    people: np.ndarray
    templates: np.ndarray

    def likeness(self, rule):
        faces = rule.faces(self.templates)
        return rule.compare_all(faces, faces)

    def strangers(self, rule):
        """The z of every pair of photos of different people."""
        z = self.likeness(rule).z[self.people[:, None] < self.people]
        return z[z < MISLABELLED]

    def galleries(self, rule, size):
        """For random galleries of this size, how like them everybody else is, with the crowding."""
        rng, faces = np.random.default_rng(0), rule.faces(self.templates)
        firsts = np.unique(self.people, return_index=True)[1]
        for _ in range(RUNS):
            enrolled = rng.choice(firsts, size, replace=False)
            others = faces[~np.isin(self.people, self.people[enrolled])]
            crowding = rule.crowding(rule.compare_all(others, faces[enrolled]).z)
            others = replace(others, crowding=np.maximum(others.crowding, crowding))
            yield rule.compare_all(others, faces[enrolled])

    def accepted(self, rule, size):
        """The share of strangers whom such galleries would name."""
        best = np.concatenate([one.evidence.max(axis=1) for one in self.galleries(rule, size)])
        margin = rule.calibration.small_gallery_margin / np.sqrt(size)
        return np.mean(rule.stranger_chance(best - margin, size) <= RATE)


def faces(people, *, cropped):
    detector = Whole() if cropped else YuNet(find_weights())
    for person, own in enumerate(people):
        for photo in own:
            if found := sets.central(find_faces(photo, detector)):
                yield person, found.face


def describe(people, *, cropped):
    owners, crops = zip(*faces(people, cropped=cropped), strict=True)
    return Described(np.array(owners), Deep(find_weights()).encode({}, crops).vectors)


def lengths(people, *, cropped):
    crops = (face.aligned() for _, face in faces(people, cropped=cropped))
    return np.linalg.norm([run_sface(find_weights(), crop) for crop in crops], axis=1)


def quantiles(z):
    """The last lies far beyond the data, on the straight line that the tail follows."""
    measured = np.quantile(z, 1 / (1 + 10.0 ** -np.array(LOG_ODDS[:-1])))
    slope, intercept = np.polyfit(LOG_ODDS[-5:-1], measured[-4:], 1)
    return tuple(round(float(z), 3) for z in [*measured, intercept + slope * LOG_ODDS[-1]])


def with_values(rule, **values):
    rounded = {key: np.round(np.float64(value), 3).tolist() for key, value in values.items()}
    tuples = {key: tuple(x) if isinstance(x, list) else x for key, x in rounded.items()}
    return replace(rule, calibration=replace(rule.calibration, **tuples))


def least(rule, name, highest, holds):
    """The rule with the lowest value of one constant at which it ``holds``."""
    steps = [with_values(rule, **{name: k / 100}) for k in range(round(100 * highest) + 1)]
    return steps[min(bisect_left(steps, True, key=holds), len(steps) - 1)]


def fit_strangers(rule, everyday, spoilt, cropped, drawn):
    poor = [each for each in spoilt if np.median(each.templates[:, -1]) < POOR]

    def odd_photos_hold(one):
        """One poor photo among 30 attracts few of the strangers who share its fault."""
        chances = (one.stranger_chance(each.strangers(one), tries=30) for each in poor)
        return all(np.mean(chance <= RATE) <= ODD_RATE for chance in chances)

    def galleries_hold(groups, sizes, most, one):
        return all(each.accepted(one, size) <= most for each in groups for size in sizes)

    rule = with_values(rule, strangers=quantiles(everyday.strangers(rule)), crowd_weight=1)
    rule = least(rule, "low_quality_offset", 2, odd_photos_hold)
    rule = with_values(rule, strangers=quantiles(everyday.strangers(rule)))
    ordinary = np.mean([one.one.crowding.mean() for one in everyday.galleries(rule, 500)])
    rule = with_values(rule, crowd_allowance=ordinary)
    hard_sets_hold = partial(galleries_hold, spoilt + cropped, (1, 3, 5), HARD_RATE)
    rule = least(rule, "small_gallery_margin", 0.3, hard_sets_hold)
    # Drawn faces stand in here for any crowd that the rule was not told of.
    rule = with_values(rule, drawing_weight=0)
    rule = least(rule, "crowd_weight", 2, partial(galleries_hold, [drawn], (5, 10, 20), RATE))
    return least(rule, "drawing_weight", 2, partial(galleries_hold, [drawn], (1, 2), HARD_RATE))


def fit_own(rule, people):
    """A line through the cosines of each photo with the clear photos of the same person."""
    faces, is_same = rule.faces(people.templates), people.people[:, None] == people.people
    with_clear = is_same & ~np.eye(len(faces), dtype=bool) & (faces.quality == 1)
    quality, cosines = faces.quality[np.nonzero(with_clear)[0]], faces.means @ faces.means.T
    slope, intercept = np.polyfit(quality, cosines[with_clear], 1)
    at_best = slope + intercept
    return with_values(rule, reliability=at_best, low_quality_loss=slope / at_best)


def against_sets(rule, photos, others):
    """Each photo's corrected correlation with the set of the ``others`` rows that it is given."""
    faces = rule.faces(photos.templates)
    for row, rest in enumerate(map(np.flatnonzero, others)):
        yield rule.compare(faces[row : row + 1], faces[rest].pooled(0 * rest)).correlation[0]


def fit_relatives(rule, several, sisters):
    """Midway between what one person's sets nearly always reach and what sisters' seldom do."""
    is_pair = (several.people[:, None] == several.people) & ~np.eye(len(several.people), dtype=bool)
    own = np.array(list(against_sets(rule, several, is_pair)))
    hers = list(against_sets(rule, sisters, sisters.people[:, None] != sisters.people))
    ends = np.quantile(own[own >= MISLABELLED_CORRELATION], MISSED), np.quantile(hers, 0.95)
    return with_values(rule, least_correlation=np.mean(ends))


def main():
    sets.remember_embeddings()
    lfw, several = sets.lfw_open()[::2], sets.lfw158()[::2]
    seconds = [own[1:2] for own in lfw[:200]]
    print(f"faceless_length: {np.quantile(lengths(sets.objects()[::2], cropped=True), 0.95):.1f}")
    print(f"sharp_length: {np.median(lengths(seconds, cropped=False)):.1f}")
    spoilt = [describe(sets.spoilt(seconds, one), cropped=False) for one in sets.DAMAGE.values()]
    cropped = [describe(one[::2], cropped=True) for one in (sets.orl(), sets.yale(5), sets.umist())]
    drawn = describe(sets.synthetic(80, 5)[::2], cropped=True)
    everyday, tens = describe(lfw, cropped=False), describe(several, cropped=False)
    # The Bush family is held out.
    sisters = describe([own for own in sets.lfw158() if "_Williams" in own[0].name], cropped=False)
    rule = fit_strangers(Deep(find_weights()).rule(), everyday, spoilt, cropped, drawn)
    rule = fit_own(rule, tens)
    print(fit_relatives(rule, tens, sisters).calibration)


if __name__ == "__main__":
    main()
