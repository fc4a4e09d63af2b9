"""What multiview learns from a gallery's own photos, and how it then describes a face."""

from collections.abc import Sequence

import numpy as np

from facefactor.images.face import Face
from facefactor.images.registration import STILL, Canvas, fit_reference, register
from facefactor.linalg.arrays import Array
from facefactor.matching.method import Model
from facefactor.matching.patches import elastic, shortlist
from facefactor.matching.patches.fusion import Comparison
from facefactor.matching.patches.views import SHAPE, VIEWS

SAMPLE = 200
REFERENCE_FACES = 24
SUBSPACE_FACES = 64
GAIN = 0.2
"""Patches find their own way over small distances, so only a clearly misplaced face is moved."""
SAME_KIND = 0.8
"""Photos from one source score about 1 in `_alike`, and from two sources about 0.2 to 0.6."""
AGREEMENT = 0.7
"""Faces that correlate less with their own mean, as mixed poses do, have no frame in common."""


def fit(enrolled: Sequence[Face], background: Sequence[Face]) -> Model:
    """Learn from both, and keep some of the background as rivals for a gallery of few people.

    A background of another kind than the enrolled photos is left out. Beside it, any stranger who
    was photographed like the enrolled would stand out, and so be accepted.
    """
    if background and not _alike(enrolled[:SUBSPACE_FACES], background[:SUBSPACE_FACES]):
        background = []
    model = _learn([*enrolled, *background][:SAMPLE])
    # The first row only gives an empty table its width.
    rivals = _packed(model, [enrolled[0], *background[: shortlist.LENGTH]])[1:]
    return model | {"background": rivals}


def _packed(model: Model, faces: Sequence[Face]) -> Array:
    return np.array([pack(model, look(model, face)) for face in faces])


def _alike(enrolled: Sequence[Face], background: Sequence[Face]) -> bool:
    """Whether the enrolled are about as near the background's usual face as its own faces are."""
    if len(background) < 2:
        return False
    model = _learn(background)
    ours, theirs = (_packed(model, faces).astype(np.float32) for faces in (enrolled, background))
    among = (theirs @ theirs.T)[np.triu_indices(len(theirs), 1)].mean()
    return bool((ours @ theirs.T).mean() > SAME_KIND * among)


def _learn(faces: Sequence[Face]) -> Model:
    """The mean face to register to, each view's subspace and mean patches, and the 2DFA factors."""
    canvases = [Canvas.of(face, SHAPE) for face in faces[:REFERENCE_FACES]]
    model = {"reference": fit_reference(canvases)}
    seen = [look(model, face) for face in faces]
    for number, view in enumerate(VIEWS):
        maps = [one[number] for one in seen[:SUBSPACE_FACES]]
        subspace = model[view.name] = elastic.fit_subspace(view, maps)
        patches = [elastic.describe(view, subspace, features) for features in maps]
        model[f"usual {view.name}"] = np.mean(patches, axis=0)
    return model | shortlist.fit_factors(np.array([shortlist.sketch(one) for one in seen]))


def look(model: Model, face: Face) -> list[Array]:
    """Register a face, and map it in each view."""
    canvas = Canvas.of(face, SHAPE)
    reference = model["reference"]
    agreed = np.linalg.norm(reference[0]) > AGREEMENT
    image = canvas.cut(register(canvas, reference, GAIN) if agreed else STILL)
    return [view.look(image) for view in VIEWS]


def pack(model: Model, maps: Sequence[Array]) -> Array:
    """An enrolled face as a row of int8: each view's patches, then how ordinary each one is."""
    parts = []
    for view, features in zip(VIEWS, maps, strict=True):
        patches = elastic.describe(view, model[view.name], features)
        parts += [patches.ravel(), np.vecdot(patches, model[f"usual {view.name}"]).ravel()]
    return np.asarray(np.rint(127 * np.concatenate(parts)), np.int8)


def compare(model: Model, maps: Sequence[Array], packed: Array) -> list[Comparison]:
    """A probe against rows from `pack`, in each view."""
    results, end = [], 0
    for view, features in zip(VIEWS, maps, strict=True):
        usual = model[f"usual {view.name}"]
        start, middle, end = end, end + usual.size, end + usual.size + usual[..., 0].size
        patches = packed[:, start:middle].astype(np.float32).reshape(-1, *usual.shape)
        alike = elastic.similarities(view, model[view.name], features, patches)
        results.append(Comparison(alike / 127, packed[:, middle:end] / np.float32(127)))
    return results
