"""Draw boxes and names on a photo."""

from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

from facefactor.images.reading import Source, read_image


def annotate(
    source: Source, labelled: Iterable[tuple[tuple[int, int, int, int], str]]
) -> Image.Image:
    """An upright RGB copy without metadata, with each (box, label) drawn on it."""
    image = Image.fromarray(read_image(source)).convert("RGB")
    draw = ImageDraw.Draw(image)
    for (x, y, w, h), label in labelled:
        draw.rectangle((x, y, x + w, y + h), outline="yellow", width=2)
        draw.text((x, y + h), label, "yellow", ImageFont.load_default(max(12, w // 6)))
    return image
