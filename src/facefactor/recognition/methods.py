"""The methods that a gallery can use, by name."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from facefactor.errors import GalleryError
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.matching.embedding import Embedding
from facefactor.matching.method import Matcher, Method, Roster, Sample
from facefactor.matching.paper import Paper
from facefactor.matching.patches.multiview import Multiview
from facefactor.recognition.defaults import METHODS
from facefactor.recognition.enrolled import Enrolled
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
        return partial(_build, Paper())
    embeddings = [view if isinstance(view, Embedding) else Embedding(view) for view in views]
    return partial(_build, Multiview(embeddings))


def _build(method: Method, enrolled: Enrolled) -> Matcher:
    def fit() -> dict[str, Array]:
        first = enrolled.sample
        sample = Sample(enrolled.faces(first), enrolled.people[first], enrolled.background())
        return method.fit(sample)

    def encode(faces: Sequence[Face]) -> Array | tuple[Array, Array]:
        made = method.encode(model, faces)
        return made.vectors if made.details is None else (made.vectors, made.details)

    class Details(dict[int, bytes]):
        def __missing__(self, photo: int) -> bytes:
            stored = enrolled.details(method.key, photo)
            return stored or encode(enrolled.faces([photo]))[1][0].tobytes()

    model = enrolled.model(method.key, fit)
    templates = enrolled.templates(method.key, encode)
    views = [
        enrolled.templates(view.key, view.templates, fitted=False)
        if view.key
        else np.array(view.templates(enrolled.faces(range(len(enrolled)))))
        for view in method.embeddings
    ]
    return method.matcher(Roster(model, enrolled.people, templates, Details(), views))
