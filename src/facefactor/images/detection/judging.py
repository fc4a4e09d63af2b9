"""Decide by close looks whether a place holds a face, and which way up it is.

YuNet knows upright faces only. It often takes an inverted face for an upright one, with a little
less confidence, and its landmarks follow a tilt only in part. So a place that is not clear is also
looked at turned, and every face is turned until its landmarks come out level.

The confidences here are compared by `benchmarks/detection_rates.py fit`.
"""

from dataclasses import replace

from facefactor.images.detection.sightings import QUICK, WIDE, Sighting, look
from facefactor.images.pose import Pose
from facefactor.linalg.arrays import Array
from facefactor.networks.weights import Weights

CLEAR = 0.91
"""From this confidence on, a face is the right way up."""
GOOD = 0.87
"""From this confidence on, it is a face."""
PROMISING = 0.75
"""A quick look that falls below this is not followed up."""
USABLE = 0.6
"""Below this confidence, a close look's landmarks are no better than the scan's."""
SCAN_SHARE = 0.65
"""The scan's weight in the confidence of a doubtful face. The rest goes to a wide look."""
GAIN = 2.6
"""A head's tilt is this many times the lean of its landmarks."""
LEVEL = 6
"""Degrees of tilt that are not worth another look."""
CORRECTIONS = 3


def judge(weights: Weights, pixels: Array, place: Sighting) -> Sighting:
    """The best account of a place that a scan proposed, however low its confidence."""
    face = settle(weights, pixels, place.square)
    if face and face.confidence >= GOOD:
        return face
    [wide] = look(weights, pixels, [place.square], WIDE)
    confidence = SCAN_SHARE * place.confidence + (1 - SCAN_SHARE) * (wide.confidence if wide else 0)
    # In a crowd a doubtful look drifts towards a neighbour, so the scan's box stands.
    return replace(place, points=(face or place).points, confidence=min(confidence, GOOD - 0.01))


def settle(weights: Weights, pixels: Array, square: Pose) -> Sighting | None:
    """The face in about this square, at whatever tilt."""
    face = _levelled(weights, pixels, square)
    if face and face.confidence >= CLEAR:
        return face
    turns = [(face.square if face else square).turned(degrees) for degrees in range(45, 360, 45)]
    seen = filter(None, look(weights, pixels, turns, QUICK))
    best = max(seen, key=lambda one: one.confidence, default=None)
    if best and best.confidence >= PROMISING:
        turned = _levelled(weights, pixels, best.square)
        if turned and turned.confidence >= max(GOOD, face.confidence + 0.01 if face else 0):
            return turned
    return face


def _levelled(weights: Weights, pixels: Array, square: Pose) -> Sighting | None:
    [face] = look(weights, pixels, [square])
    if face is None or face.confidence < USABLE:
        return None
    for _ in range(CORRECTIONS):
        if abs(tilt := GAIN * face.lean) < LEVEL:
            break
        [again] = look(weights, pixels, [face.square.turned(tilt)])
        if again is None or again.confidence < face.confidence - 0.02:
            break
        face = again
    return face
