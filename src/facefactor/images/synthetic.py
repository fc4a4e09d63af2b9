"""Synthetic people, for the demo, the tests and the benchmarks.

A person is a painted skin over a relief. A photo lights the relief, turns it a little and may
cover a part. Positions are fractions of the picture: x runs from -0.5 to 0.5, y from 0 to 1.
"""

import cv2
import numpy as np

from facefactor.linalg.arrays import Array


def make_faces(
    n_people: int = 10,
    n_photos: int = 5,
    *,
    shape: tuple[int, int] = (112, 92),
    seed: int = 0,
    light: float = 1.0,
    pose: float = 1.0,
    occlusion: float = 0.2,
    noise: float = 2.0,
) -> tuple[Array, Array]:
    """Render ``n_photos`` of each of ``n_people``, person by person.

    Each person's first photo is frontal, evenly lit and uncovered. In the others, ``light`` and
    ``pose`` scale how far the lamp and the head move (0 for not at all), and ``occlusion`` is the
    chance that a patch hides part of the face. ``noise`` is the sensor's, in grey levels. Asking
    for more people or photos leaves the earlier ones as they were.

    Returns uint8 images (n_people * n_photos, rows, cols), and each image's person from 0 up.
    """
    if min(n_people, n_photos, *shape) < 1:
        raise ValueError("Expected at least one person, photo, row and column.")
    rows, cols = shape
    x = ((np.arange(cols, dtype=np.float32) + 0.5) / cols - 0.5)[None, :]
    y = ((np.arange(rows, dtype=np.float32) + 0.5) / rows)[:, None]
    images = np.empty((n_people, n_photos, rows, cols), np.uint8)
    for person, photos in enumerate(images):
        rng = np.random.default_rng([seed, person])
        skin, relief = _person(rng, x, y)
        normals = _normals(relief)
        for k in range(n_photos):
            photo = skin * _shading(rng, normals, light if k else 0)
            if k:
                photo = _turn(rng, photo, relief, x, y, pose)
                _cover(rng, photo, occlusion)
            grain = (rng.random(shape, np.float32) - 0.5) * (noise * 12**0.5)
            photos[k] = np.clip(255 * photo + grain + 0.5, 0, 255)
    return images.reshape(-1, rows, cols), np.repeat(np.arange(n_people), n_photos)


def _person(rng: np.random.Generator, x: Array, y: Array) -> tuple[Array, Array]:
    """How much light each pixel reflects, and how far it stands out."""
    pick, side = rng.uniform, np.abs(x)

    def bump(cx: float, cy: float, width: float, height: float) -> Array:
        """A Gaussian and its mirror image."""
        both: Array = np.exp(-(((side - cx) / width) ** 2)) * np.exp(-(((y - cy) / height) ** 2))
        return both

    def oval(cx: float, cy: float | Array, width: float, height: float, edge: float = 2) -> Array:
        inside = 1 - ((side - cx) / width) ** 2 - ((y - cy) / height) ** 2
        mask: Array = np.clip(edge * inside, 0, 1)
        return mask

    def pattern(cells: int) -> Array:
        coarse = rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, (x.size, y.size), interpolation=cv2.INTER_CUBIC)

    def paint(mask: Array, colour: float | Array) -> None:
        skin[:] += mask * (colour - skin)

    width, chin, jaw = pick(0.37, 0.44), pick(0.42, 0.47), pick(0.1, 0.9)
    eye_x, eye_y, eye = pick(0.15, 0.195), pick(0.42, 0.47), pick(0.065, 0.085)
    nose_y, nose = eye_y + pick(0.14, 0.19), pick(0.05, 0.08)
    mouth_y, mouth = nose_y + pick(0.115, 0.15), pick(0.11, 0.17)
    tone, hair = pick(0.48, 0.78), pick(0.08, 0.38) * (1 + 0.2 * pattern(24))

    taper = 1 - jaw * np.maximum(y - 0.55, 0)
    dome = np.maximum(1 - (x / (width * taper)) ** 2 - ((y - 0.52) / chin) ** 2, 0)
    head = np.minimum(12 * dome, 1)
    relief = (
        0.22 * dome * (2 - dome) + 0.1 * dome - pick(0.02, 0.035) * bump(eye_x, eye_y, 0.1, 0.06)
    )
    relief += pick(0.04, 0.06) * bump(0, nose_y - 0.02, nose, 0.05)
    relief += 0.035 * bump(0, nose_y - 0.09, 0.045, 0.09) + 0.015 * bump(0, mouth_y, mouth, 0.04)
    relief += pick(0.005, 0.025) * bump(pick(0.18, 0.25), nose_y, 0.1, 0.08)

    skin = np.full(dome.shape, 0.3, np.float32)
    paint(oval(0, 0.4, width + pick(0.03, 0.08), pick(0.35, 0.4), 8), hair)
    paint(oval(0, 1, pick(0.19, 0.25), 0.3, 6), 0.65 * tone)
    paint(oval(width, eye_y + 0.07, 0.045, 0.08), 0.8 * tone)
    paint(head, tone * (1 + 0.035 * pattern(9) + 0.035 * pattern(36)))
    hairline = pick(0.14, 0.27) + pick(0.3, 1.6) * (x - pick(-0.1, 0.1)) ** 2
    paint(head * np.clip(30 * (hairline - y), 0, 1), hair)
    skin *= 1 - max(0, pick(-1, 0.55)) * oval(0, 0.86, 0.32, 0.19) * head  # a beard, for some
    skin *= 1 - pick(0.25, 0.4) * bump(eye_x, eye_y - 0.005, 0.1, 0.045)
    brow_y = eye_y - pick(0.06, 0.085) + pick(1, 4) * (side - eye_x - pick(-0.02, 0.04)) ** 2
    paint(0.85 * oval(eye_x, brow_y, pick(0.09, 0.12), pick(0.012, 0.024)), hair * tone)
    opening = eye * pick(0.28, 0.4)
    paint(oval(eye_x, eye_y - 0.006, 1.12 * eye, 1.15 * opening), 0.15 * tone)
    paint(oval(eye_x, eye_y + 0.002, eye, 0.85 * opening), 0.72)
    paint(oval(eye_x, eye_y - 0.002, 0.5 * eye, opening, 3), pick(0.05, 0.22))
    skin *= 1 - 0.6 * bump(0.6 * nose, nose_y + 0.025, 0.028, 0.012)
    lips_y = mouth_y - pick(-0.3, 1.2) * x**2
    skin *= 1 - pick(0.15, 0.35) * oval(0, lips_y, mouth, pick(0.022, 0.042))
    skin *= 1 - 0.6 * oval(0, lips_y, 1.05 * mouth, 0.01, 1)
    return skin, relief


def _normals(relief: Array) -> Array:
    """Unit normals (3, rows, cols): right, down and towards the camera."""
    rows, cols = relief.shape
    right = cv2.Sobel(relief, cv2.CV_32F, 1, 0, scale=-cols / 8)
    down = cv2.Sobel(relief, cv2.CV_32F, 0, 1, scale=-rows / 8)
    normals: Array = np.stack([right, down, np.ones_like(relief)]) / np.sqrt(right**2 + down**2 + 1)
    return normals


def _shading(rng: np.random.Generator, normals: Array, amount: float) -> Array:
    """Lambert's law, for one lamp and some ambient light."""
    azimuth, elevation, exposure = amount * rng.uniform([-0.8, -0.5, -0.25], [0.8, 0.3, 0.15])
    lamp = np.cos(elevation) * np.array([np.sin(azimuth), np.tan(elevation), np.cos(azimuth)])
    lit = np.maximum(np.tensordot(lamp.astype(np.float32), normals, 1), 0)
    shading: Array = (0.35 + 0.75 * lit) * float(np.exp(exposure))
    return shading


def _turn(
    rng: np.random.Generator, photo: Array, relief: Array, x: Array, y: Array, amount: float
) -> Array:
    """Move the head. Under a small turn, each point shifts in proportion to its relief."""
    limits = np.array([0.1, 0.05, 0.05, 0.03, 0.015, 0.015])
    yaw, pitch, roll, zoom, dx, dy = (amount * rng.uniform(-limits, limits)).tolist()
    rows, cols = photo.shape
    from_x = (1 + zoom) * x + roll * (y - 0.5) + yaw * relief + dx + 0.5
    from_y = (1 + zoom) * (y - 0.5) - roll * x + pitch * relief + dy + 0.5
    maps = from_x * cols - 0.5, from_y * rows - 0.5
    return cv2.remap(photo, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _cover(rng: np.random.Generator, photo: Array, chance: float) -> None:
    """Perhaps hide a rectangle, in place."""
    draw, grey = rng.random(2)
    top, left = (rng.uniform(0.15, 0.7, 2) * photo.shape).astype(int)
    height, width = (rng.uniform(0.15, 0.3, 2) * photo.shape).astype(int)
    if draw < chance:
        photo[top : top + height, left : left + width] = 0.1 + 0.6 * grey
