"""Copies of photos and videos with their answers drawn on, and pictures of appearances."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from facefactor.errors import ImageError
from facefactor.gallery.results import Identification
from facefactor.images.annotation import annotate, annotate_video
from facefactor.images.video import is_video
from facefactor.progress import Progress, silent


def save_annotated(
    answers: Sequence[Identification], folder: str | os.PathLike[str], progress: Progress = silent
) -> Path:
    """Copy the file that `Gallery.identify` gave these answers for, with boxes and names drawn on.

    The copy is a JPEG, PNG or MP4 file in ``folder``. It is numbered if its name is taken.
    """
    if answers[0].path is None:
        raise ValueError("Expected the answers for a file, not for a picture in memory.")
    source = Path(answers[0].path)
    Path(folder).mkdir(parents=True, exist_ok=True)
    if is_video(source):
        target = _free_path(Path(folder), source.stem, ".mp4")
        trails = [(answer.trail, answer.name or "unknown") for answer in answers]
        try:
            annotate_video(source, target, trails, progress)
        except (ImageError, KeyboardInterrupt):
            target.unlink(missing_ok=True)  # A stub would pass for the whole video.
            raise
        return target
    suffix = source.suffix if source.suffix.lower() in (".jpg", ".jpeg", ".png") else ".jpg"
    target = _free_path(Path(folder), source.stem, suffix)
    boxes = [(answer.box, answer.name or "unknown") for answer in answers if answer.box]
    annotate(source, boxes).save(target, quality=90)
    return target


def save_picture(answer: Identification, folder: str | os.PathLike[str]) -> Path:
    """Save an appearance's best view in ``folder``, as ``lobby-2.jpg`` for lobby.mp4's second.

    A `Tracker`'s second is ``appearance-2.jpg``. A name that is taken gets a further number.
    """
    if answer.picture is None:
        raise ValueError("Expected the answer for an appearance in a video.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    stem = f"{Path(answer.path or 'appearance').stem}-{answer.appearance}"
    target = _free_path(Path(folder), stem, ".jpg")
    target.write_bytes(answer.picture)
    return target


def _free_path(folder: Path, stem: str, suffix: str) -> Path:
    paths = (folder / (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in count(1))
    return next(path for path in paths if not path.exists())
