"""Draw boxes and names on a photo or a video."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from facefactor.errors import ImageError
from facefactor.images.reading import read_reduced
from facefactor.images.sources import Source, blaming
from facefactor.images.video import frame_count, read_video
from facefactor.linalg.threads import cores, no_fork
from facefactor.progress import Progress, silent
from facefactor.text import printable

INK, PAPER = "black", "gold"
TICK = Fraction(1, 600)
"""The unit of time in an annotated video, in seconds. MP4 allows a frame 2³¹ of them: 41 days."""


def annotate(
    source: Source, boxes_with_labels: Iterable[tuple[tuple[int, int, int, int], str]]
) -> Image.Image:
    """An upright RGB copy with each box and label drawn in, and none of the photo's metadata."""
    pixels, (_, cols) = read_reduced(source, None)
    image = Image.fromarray(pixels).convert("RGB")
    draw = ImageDraw.Draw(image)
    for box, label in boxes_with_labels:
        x, y, width, height = (round(value * image.width / cols) for value in box)
        line = max(2, width // 50)
        draw.rectangle((x, y, x + width, y + height), outline=PAPER, width=line)
        text, font = printable(label), _font(max(12, width // 8))
        wide = draw.textlength(text, font) + 2 * line
        high = sum(font.getmetrics())
        # The label goes under the box, unless that is outside the photo.
        left, top = max(0, min(x, image.width - wide)), min(y + height, image.height - high)
        draw.rectangle((left, top, left + wide, top + high), fill=PAPER)
        draw.text((left + line, top), text, INK, font)
    return image


def contact_sheet(
    rows: Sequence[Sequence[tuple[Source, str]]], titles: Sequence[str] = (), side: int = 128
) -> Image.Image:
    """Rows of pictures, each with its caption below, and each row's title to its left."""
    width, height = side + 8, side + 28
    margin = 8 + width * bool(titles)
    size = margin + width * max(map(len, rows), default=0), height * len(rows) + 8
    draw = ImageDraw.Draw(sheet := Image.new("RGB", size, "white"))
    for r, title in enumerate(titles):
        draw.multiline_text((8, 8 + r * height + side // 3), title, INK, _font(18))
    for r, row in enumerate(rows):
        for c, (source, caption) in enumerate(row):
            picture = Image.fromarray(read_reduced(source, side)[0]).convert("RGB")
            left, top = margin + c * width, 8 + r * height
            sheet.paste(ImageOps.pad(picture, (side, side), color="white"), (left, top))
            draw.text((left, top + side + 2), printable(caption), INK, _font(14))
    return sheet


def annotate_video(
    source: Source,
    target: str | os.PathLike[str],
    trails_with_labels: Iterable[tuple[Sequence[int], str]],
    progress: Progress = silent,
) -> None:
    """Write a new, silent MP4 file with each label on its appearance's `Identification.trail`."""
    with no_fork():  # A child would inherit the import's lock.
        import av

    # The boxes stay in arrays, sorted by frame, because a long video has millions of them.
    trails = [(np.reshape(trail, (-1, 5)), label) for trail, label in trails_with_labels]
    marks = np.vstack([np.empty((0, 5), int), *(trail for trail, _ in trails)])
    labels = np.repeat(np.array([text for _, text in trails], object), [len(t) for t, _ in trails])
    order = np.argsort(marks[:, 0], kind="stable")
    numbers = marks[order, 0]

    frames = iter(progress(read_video(source), "Annotating", frame_count(source)))
    first = next(frames)
    with (
        Path(target).open("xb") as file,
        blaming(source, "its annotated copy cannot be written"),
        av.open(file, "w", "mp4") as container,
    ):
        options = {"preset": "veryfast", "threads": str(cores()), "colorspace": "smpte170m"}
        stream = container.add_stream("libx264", options=options, time_base=TICK)
        codec = stream.codec_context
        # H.264's usual colour planes need even sides.
        codec.height, codec.width = (side + side % 2 for side in first.shape)
        tick = -1
        with suppress(ImageError):  # The copy of a damaged video holds what can be read.
            for number, frame in enumerate(chain([first], frames)):
                own = order[slice(*np.searchsorted(numbers, [number, number + 1]))]
                image = annotate(frame.pixels(), zip(marks[own, 1:], labels[own], strict=True))
                drawn = av.VideoFrame.from_ndarray(np.asarray(image))
                drawn.time_base = TICK
                drawn.pts = tick = max(tick + 1, round(frame.time / TICK))
                container.mux(stream.encode(drawn))
        container.mux(stream.encode())


@lru_cache(64)
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents. matplotlib's has, and is found without a slow import."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)
