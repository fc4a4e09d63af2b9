"""Fit the deep method's calibration on the tuning half of the people, and print it.

    python benchmarks/calibrate_deep.py

Needs FACEFACTOR_DATA and the weights, and takes a few minutes. The results belong in
``matching/deep/chance.py`` and ``looks.py``. `accuracy_deep.py` checks them on the other half.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial

import deep_sets as sets
import numpy as np

from facefactor.images.detection import Whole, YuNet, find_faces
from facefactor.matching.deep import Deep
from facefactor.matching.deep.chance import LOG_ODDS, Calibration, fisher_z
from facefactor.networks.sface import run_sface
from facefactor.networks.weights import find_weights

RATE = 0.01
RUNS = 40
POOR = 0.6
"""Sets below this quality fit `poverty`. What the others share is left to the margin."""


@dataclass(frozen=True)
class Described:
    """A set's photos, person by person."""

    people: np.ndarray
    vectors: np.ndarray
    quality: np.ndarray

    def z(self, calibration):
        z = fisher_z(self.vectors @ self.vectors.T)
        return calibration.discounted(z, self.quality[:, None], self.quality)

    def strangers(self, calibration):
        """The z of every pair of photos of different people."""
        return self.z(calibration)[self.people[:, None] < self.people]

    def accepted(self, calibration, size):
        """The share of strangers whom random galleries of ``size`` people would name."""
        z, rng, chances = self.z(calibration), np.random.default_rng(0), []
        firsts = np.unique(self.people, return_index=True)[1]
        for _ in range(RUNS):
            enrolled = rng.choice(firsts, size, replace=False)
            for row in z[~np.isin(self.people, self.people[enrolled])][:, enrolled]:
                chances.append(calibration.stranger_chance(row, row.argmax(), size))
        return np.mean(np.array(chances) <= RATE)


def faces(people, *, cropped):
    detector = Whole() if cropped else YuNet(find_weights())
    for person, own in enumerate(people):
        for photo in own:
            if found := sets.central(find_faces(photo, detector)):
                yield person, found.face


def describe(people, *, cropped):
    owners, crops = zip(*faces(people, cropped=cropped), strict=True)
    return Described(np.array(owners), *Deep(find_weights()).embed_thoroughly(crops))


def lengths(people, *, cropped):
    crops = (face.aligned() for _, face in faces(people, cropped=cropped))
    return np.linalg.norm([run_sface(find_weights(), crop) for crop in crops], axis=1)


def quantiles(z):
    """The last lies far beyond the data, on the straight line that the tail follows."""
    measured = np.quantile(z, 1 / (1 + 10.0 ** -np.array(LOG_ODDS[:-1])))
    slope, intercept = np.polyfit(LOG_ODDS[-5:-1], measured[-4:], 1)
    return tuple(round(float(z), 3) for z in [*measured, intercept + slope * LOG_ODDS[-1]])


def least(calibration, name, highest, holds):
    """The calibration with the lowest value of one constant at which it ``holds``."""
    steps = [replace(calibration, **{name: k / 100}) for k in range(round(100 * highest) + 1)]
    return steps[bisect_left(steps, True, key=holds)]


def fit(everyday, spoilt, cropped, crowded):
    def pairs_hold(one):
        poor = (each for each in spoilt + cropped if np.median(each.quality) < POOR)
        return all(np.mean(one.pair_chance(each.strangers(one)) <= RATE) <= RATE for each in poor)

    def galleries_hold(groups, sizes, one):
        return all(each.accepted(one, size) <= RATE for each in groups for size in sizes)

    fitted = Calibration((), poverty=0, crowding=1, margin=0)
    fitted = replace(fitted, quantiles=quantiles(everyday.strangers(fitted)))
    fitted = least(fitted, "poverty", 2, pairs_hold)
    fitted = least(fitted, "margin", 0.3, partial(galleries_hold, spoilt + cropped, (1, 5)))
    return least(fitted, "crowding", 2, partial(galleries_hold, [crowded], (5, 10, 20)))


def main():
    lfw = sets.lfw_open()[::2]
    seconds = [own[1:2] for own in lfw[:200]]
    print(f"FACELESS = {np.quantile(lengths(sets.objects()[::2], cropped=True), 0.95):.1f}")
    print(f"SHARP = {np.median(lengths(seconds, cropped=False)):.1f}")
    spoilt = [describe(sets.spoilt(seconds, one), cropped=False) for one in sets.DAMAGE.values()]
    cropped = [describe(one[::2], cropped=True) for one in (sets.orl(), sets.yale(5), sets.umist())]
    crowded = describe(sets.synthetic(80, 5)[::2], cropped=True)
    print(fit(describe(lfw, cropped=False), spoilt, cropped, crowded))


if __name__ == "__main__":
    main()
