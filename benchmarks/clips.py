"""Compose films from LFW photos, in which it is known who is where in every frame."""

from dataclasses import dataclass
from functools import partial

import av
import cv2
import numpy as np

FACE = 125 + 130j, 95
"""The centre and width of the face in an LFW photo."""
HEAD = cv2.blur(
    cv2.ellipse(np.zeros((250, 250), "f4"), (125, 125), (72, 98), 0, 0, 360, 1, -1), (9, 9)
)


@dataclass(frozen=True, eq=False)
class Actor:
    """A head that crosses a shot. With several photos, it dissolves from each to the next."""

    name: str
    photos: list
    path: tuple[complex, complex]
    """Its first and last place, in shares of the frame's width and height."""
    width: float


@dataclass(frozen=True)
class Shot:
    actors: list[Actor]
    """From back to front."""
    seconds: float
    blur: float = 0
    """The longest smear, in widths of a face."""
    noise: float = 2
    """Its standard deviation in grey levels."""


def film(path, shots, shape=(240, 320), rate=10):
    """Write the shots one after another, and return each frame's {actor: centre}."""
    rng, truth = np.random.default_rng(0), []
    backdrop = cv2.resize(rng.uniform(60, 190, (9, 12, 3)).astype("f4"), shape[::-1])
    grain = rng.standard_normal((shape[0] + 64, shape[1] + 64, 3), "f4")
    with av.open(path, "w") as file:
        options = {"preset": "veryfast", "crf": "23", "threads": "1"}
        stream = file.add_stream("libx264", rate, options, width=shape[1], height=shape[0])
        for shot in shots:
            phases = rng.uniform(0, 2 * np.pi, (len(shot.actors), 4))
            for step in range(steps := round(shot.seconds * rate)):
                frame = backdrop.copy()
                truth.append({})
                for actor, phase in zip(shot.actors, phases, strict=True):
                    waves = np.sin(phase + np.array([2.1, 2.9, 3.7, 5.3]) * step / rate)
                    truth[-1][actor] = _draw(frame, actor, step / steps, waves, shot.blur)
                top, left = rng.integers(64, size=2)
                frame = cv2.scaleAdd(grain[top:, left:][: shape[0], : shape[1]], shot.noise, frame)
                pixels = frame.clip(0, 255, out=frame).astype(np.uint8)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        file.mux(stream.encode())
    return truth


def _draw(frame, actor, progress, waves, blur):
    """Paste the head, which sways, nears and smears with the ``waves``. Returns its centre."""
    rows, cols = frame.shape[:2]
    place = actor.path[0] + progress * (actor.path[1] - actor.path[0])
    centre = complex(place.real * cols, place.imag * rows) + 0.05j * actor.width * waves[0]
    scale = actor.width * (1 + 0.1 * waves[1]) / FACE[1]
    index, within = divmod(progress * len(actor.photos), 1)
    shrink = partial(cv2.resize, dsize=None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    head = shrink(actor.photos[int(index)])
    if within > 0.8 and index + 1 < len(actor.photos):
        following, mix = shrink(actor.photos[int(index) + 1]), 5 * within - 4
        head = cv2.addWeighted(head, 1 - mix, following, mix, 0)
    head = cv2.merge([head.astype("f4"), shrink(HEAD)])
    smear = 1 + 2 * round(blur * actor.width * (0.6 + 0.4 * waves[3]) / 2)
    head = cv2.blur(head, (smear, smear))

    reach = round(1.5 * actor.width)
    left, top = max(0, int(centre.real) - reach), max(0, int(centre.imag) - reach)
    part = frame[top : top + 2 * reach, left : left + 2 * reach]
    turn = np.exp(0.12j * waves[2])
    shift = centre - complex(left, top) - turn * scale * FACE[0]
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    head = cv2.warpAffine(head, matrix, part.shape[1::-1])
    cover = head[..., 3].copy()
    part[:] = cv2.blendLinear(cv2.cvtColor(head, cv2.COLOR_RGBA2RGB), part, cover, 1 - cover)
    return centre
