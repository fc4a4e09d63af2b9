"""Draw boxes and names on a photo."""

from collections.abc import Iterable
from importlib.metadata import distribution

from PIL import Image, ImageDraw, ImageFont

from facefactor.images.reading import Source, read_reduced
from facefactor.text import printable

INK, PAPER = "black", "gold"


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
        # Under the box, unless that is outside the photo.
        left, top = max(0, min(x, image.width - wide)), min(y + height, image.height - high)
        draw.rectangle((left, top, left + wide, top + high), fill=PAPER)
        draw.text((left + line, top), text, INK, font)
    return image


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents. matplotlib's has, and is found without a slow import."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)
