"""The methods that a gallery can use, by name."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from facefactor.errors import GalleryError
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.recognition.defaults import METHODS
from facefactor.recognition.embeddings import Embedding
from facefactor.recognition.enrolled import Enrolled
from facefactor.recognition.matcher import Matcher
from facefactor.recognition.multiview import Multiview
from facefactor.recognition.paper import Paper
from facefactor.recognition.store import Settings

View = Callable[[Face], Array] | Embedding


def known(method: str) -> str:
    if method not in METHODS:
        raise GalleryError(f"expected a method in {METHODS}, got {method!r}")
    return method


def prepare(
    settings: Settings, models: str | None, views: Sequence[View]
) -> Callable[[Enrolled], Matcher]:
    """What builds the gallery's method. Raises now if it lacks something, such as its weights."""
    if known(settings.method) == "2dfa":
        if views:
            raise GalleryError("the 2dfa method takes no views; use multiview")
        return Paper
    embeddings = [view if isinstance(view, Embedding) else Embedding(view) for view in views]
    if settings.method == "deep":
        from facefactor.recognition.deep import DlibEmbedding

        network = DlibEmbedding(models or os.environ.get("FACEFACTOR_MODELS") or settings.models)
        # The distances between strangers are those of LFW. The weight leaves it 95% of the say.
        embeddings.append(Embedding(network, strangers=(0.81, 0.09), weight=19, symmetric=True))
    return partial(Multiview, embeddings=embeddings)
