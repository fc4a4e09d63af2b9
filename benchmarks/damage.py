"""Ways to damage a face, for measuring whether one odd enrolled photo attracts strangers.

Each takes a grey float image, the face's `Place` in it and a random generator. `multiview` was
designed and fitted on `SEEN`. Nothing was fitted on the kinds in `UNSEEN`, which only measure it.
"""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from facefactor.images.face import Face, to_grey


@dataclass(frozen=True)
class Place:
    """Where a face is in its picture."""

    frame: tuple
    eyes: float
    """How far down the frame the eyes are, as a share of its height."""

    @property
    def width(self):
        return self.frame[2]

    def near(self, rng, *points):
        """Pixels near these points, given as shares of the frame: across, and below the eyes."""
        x, y, width, height = self.frame
        jitter = rng.normal(0, 0.025 * width, np.shape(points))
        return np.int32(np.add(points, [0, self.eyes]) * [width, height] + [x, y] + jitter)


def spoil(face, damage, eyes, rng):
    image = damage(to_grey(face.pixels).astype(np.float32), Place(face.frame, eyes), rng)
    return Face(image.clip(0, 255).astype(np.uint8), face.frame)


def blurred(image, place, rng, sigma=0.035):
    return cv2.GaussianBlur(image, (0, 0), sigma * place.width)


def shaken(image, place, rng):
    return cv2.blur(image, (round(0.17 * place.width), 1))


def tiny(image, place, rng):
    small = cv2.resize(image, None, None, 20 / place.width, 20 / place.width, cv2.INTER_AREA)
    return cv2.resize(small, image.shape[::-1])


def dark(image, place, rng):
    return 0.08 * image + rng.normal(0, 1, image.shape)


def noisy(image, place, rng, sigma=25):
    return image + rng.normal(0, sigma, image.shape)


def compressed(image, place, rng):
    jpeg = cv2.imencode(".jpg", image.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 6])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)


def masked(image, place, rng):
    top = (0.14, 0.17), (0.5, 0.1), (0.86, 0.17)
    outline = place.near(rng, *top, (0.8, 0.45), (0.5, 0.62), (0.2, 0.45))
    cv2.fillPoly(image, [outline], rng.uniform(40, 240))
    return noisy(image, place, rng, rng.uniform(0, 3))


def sunglasses(image, place, rng):
    (across, down), width = place.near(rng, (0.5, 0))[0].tolist(), place.width
    for lens in across - 0.2 * width, across + 0.2 * width:
        cv2.ellipse(image, ((lens, down), (0.34 * width, 0.22 * width), 0), 15, -1)
    return noisy(image, place, rng, rng.uniform(0, 3))


def watermarked(image, place, rng):
    ink, width = np.zeros(image.shape, np.uint8), place.width
    for corner in place.near(rng, (0.05, -0.1), (0.05, 0.35)).tolist():
        cv2.putText(ink, "PROOF", corner, 0, width / 110, 255, round(width / 60), cv2.LINE_AA)
    return image + (255 - image) * ink / 510


def fenced(image, place, rng):
    y, x = np.indices(image.shape) / (0.2 * place.width) + rng.random((2, 1, 1))
    return np.where(((x + y) % 1 < 0.12) | ((x - y) % 1 < 0.12), 0.3 * image, image)


def zoomed(image, place, rng):
    centre = place.near(rng, (0.5, 0.1))[0].tolist()
    moves = (cv2.getRotationMatrix2D(centre, 0, scale) for scale in np.linspace(0.85, 1.15, 13))
    return np.mean([_warped(image, move) for move in moves], axis=0)


def doubled(image, place, rng):
    shift = 0.07 * place.width
    return (image + _warped(image, np.array([[1, 0, shift], [0, 1, shift]]))) / 2


def pixelated(image, place, rng):
    small = cv2.resize(image, None, None, 14 / place.width, 14 / place.width, cv2.INTER_AREA)
    return cv2.resize(small, image.shape[::-1], interpolation=cv2.INTER_NEAREST)


def halftoned(image, place, rng):
    y, x = np.indices(image.shape) * 2 * np.pi * 22 / place.width + rng.uniform(0, 7, (2, 1, 1))
    return 255.0 * (image > 128 + 64 * (np.cos(x) + np.cos(y)))


def overexposed(image, place, rng):
    x, y, width, height = place.frame
    return image * 280 / np.median(image[y : y + height, x : x + width])


def photocopied(image, place, rng):
    return 255.0 * (image > 0.93 * blurred(image, place, rng, 0.08))


def negative(image, place, rng):
    return 255 - image


def under_blinds(image, place, rng):
    phase = np.arange(len(image))[:, None] * 2 * np.pi * 7 / place.width + rng.uniform(0, 7)
    return image * (0.7 + 0.3 * np.tanh(3 * np.sin(phase)))


def squashed(image, place, rng):
    middle = place.frame[0] + place.width / 2
    return _warped(image, np.array([[0.65, 0, 0.35 * middle], [0, 1, 0]]))


def in_an_oval(image, place, rng):
    centre, window = place.near(rng, (0.5, 0.1))[0].tolist(), np.zeros(image.shape, np.uint8)
    cv2.ellipse(window, (centre, (0.75 * place.width, 0.95 * place.width), 0), 1, -1)
    return np.where(window, image, 240)


def spectacles(image, place, rng):
    (across, down), width = place.near(rng, (0.5, 0))[0].tolist(), place.width
    for lens in across - 0.2 * width, across + 0.2 * width:
        cv2.ellipse(image, ((lens, down), (0.36 * width, 0.28 * width), 0), 20, round(width / 25))
    return image


def scarf(image, place, rng):
    left, top = place.near(rng, (0, 0.22))[0]
    y, x = np.indices(image.shape)
    checks = ((x - left) * 8 // place.width + (y - top) * 8 // place.width) % 2
    return np.where(y > top, 60 + 120 * checks, image)


def defocused(image, place, rng):
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(0.05 * place.width) + 1,) * 2)
    return cv2.filter2D(image, -1, disc / disc.sum())


def retouched(image, place, rng):
    return cv2.medianBlur(image.astype(np.uint8), 2 * round(0.05 * place.width) + 1)


def oversharpened(image, place, rng):
    return image + 5 * (image - blurred(image, place, rng, 0.025))


def posterised(image, place, rng):
    return blurred(image, place, rng, 0.008) // 64 * 64 + 32


def bulging(image, place, rng):
    across, down = place.near(rng, (0.5, 0.15))[0]
    y, x = np.indices(image.shape) - np.array([down, across])[:, None, None]
    shrink = 1 - 0.4 * np.exp(-(x**2 + y**2) / (0.45 * place.width) ** 2)
    return cv2.remap(image, np.float32(across + x * shrink), np.float32(down + y * shrink), 1)


def cap(image, place, rng):
    brim = place.near(rng, (1.1, -0.05), (0.5, -0.12), (-0.1, -0.05), (0.1, -0.7), (0.9, -0.7))
    return cv2.fillPoly(image, [brim], rng.uniform(20, 120))


def stamped(image, place, rng):
    ink, centre = np.zeros(image.shape, np.uint8), place.near(rng, (0.85, 0.45))[0].tolist()
    for radius in 0.3, 0.4, 0.55:
        cv2.circle(ink, centre, round(radius * place.width), 1, round(place.width / 50))
    return image * (1 - 0.6 * ink)


def cut_off(image, place, rng):
    image[:, place.near(rng, (0.68, 0))[0, 0] :] = 0
    return image


def spun(image, place, rng):
    centre = place.near(rng, (0.5, 0.1))[0].tolist()
    moves = (cv2.getRotationMatrix2D(centre, turn, 1) for turn in np.linspace(-8, 8, 9))
    return np.mean([_warped(image, move) for move in moves], axis=0)


def bandaged(image, place, rng):
    ends = place.near(rng, (-0.05, 0.2), (0.8, -0.3)).tolist()
    return cv2.line(image, *ends, 230, round(0.22 * place.width))


def captioned(image, place, rng):
    left, top = place.near(rng, (0.05, 0.35))[0].tolist()
    image, width = image.clip(0, 255).astype(np.uint8), place.width
    image[top:] = 30
    return cv2.putText(image, "NEWS 24", (left, top + width // 6), 0, width / 160, 240, 2)


def glaring(image, place, rng):
    across, down = place.near(rng, (0.3, 0.1))[0]
    y, x = np.indices(image.shape)
    return image + 400 * np.exp(-((x - across) ** 2 + (y - down) ** 2) / (0.25 * place.width) ** 2)


def _warped(image, matrix):
    return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


SEEN = {
    "blurred": blurred,
    "soft": partial(blurred, sigma=0.018),
    "shaken": shaken,
    "tiny": tiny,
    "dark": dark,
    "noisy": noisy,
    "compressed": compressed,
    "masked": masked,
    "sunglasses": sunglasses,
    "watermarked": watermarked,
    "behind a fence": fenced,
    "zoomed during the exposure": zoomed,
    "doubled": doubled,
    "in an oval frame": in_an_oval,
    "in heavy spectacles": spectacles,
    "in a cap": cap,
}
UNSEEN = {
    "pixelated": pixelated,
    "halftoned": halftoned,
    "overexposed": overexposed,
    "photocopied": photocopied,
    "negative": negative,
    "under blinds": under_blinds,
    "squashed": squashed,
    "in a checked scarf": scarf,
    "defocused": defocused,
    "retouched": retouched,
    "oversharpened": oversharpened,
    "posterised": posterised,
    "through a wide lens": bulging,
    "stamped": stamped,
    "cut off at one side": cut_off,
    "spun during the exposure": spun,
    "bandaged": bandaged,
    "captioned": captioned,
    "behind glare": glaring,
}
