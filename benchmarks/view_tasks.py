"""Public data sets arranged as views, for `multiview_defaults.py`.

Each set is ``views[v][class, sample]``, a flattened image or a row of features.
"""

import re
from dataclasses import dataclass

import numpy as np
from harness import data
from PIL import Image
from second_paper import mfeat

SIZE = 28, 32


@dataclass(frozen=True)
class Split:
    train: list
    labels: np.ndarray
    test: list
    truth: np.ndarray


def pictures(files):
    return np.array(
        [Image.open(file).convert("L").resize(SIZE, Image.BOX) for file in files], float
    )


def yale():
    """The five lighting subsets, by angle from the camera axis: six photos of each."""
    subsets = [[] for _ in range(5)]
    for folder in sorted(data("yaleb").glob("yaleB*")):
        files = np.array(sorted(folder.glob("*E[+-]??.pgm")))
        angles = np.radians([[*map(int, re.findall(r"[+-]\d+", file.name))] for file in files])
        subset = np.digitize(np.degrees(np.arccos(np.cos(angles).prod(axis=1))), [12, 25.1, 51, 77])
        for number, people in enumerate(subsets):
            own = files[subset == number]
            people.append(pictures(own[np.linspace(0, len(own) - 1, 6).round().astype(int)]))
    return np.reshape(subsets, (5, len(subsets[0]), 6, -1))


def yale_lightings():
    """(people, 58 lightings, rows, cols), which is as many as everyone has."""
    folders = sorted(data("yaleb").glob("yaleB*"))
    return np.array([pictures(sorted(folder.glob("*E[+-]??.pgm"))[:58]) for folder in folders])


def halves(faces, axis):
    """Faces (people, samples, rows, cols) cut in two along an axis."""
    return [half.reshape(*faces.shape[:2], -1) for half in np.split(faces, 2, axis)]


def umist():
    """Profile, half profile and frontal: six poses of each."""
    faces = pictures(sorted(data("umist").glob("p*/*.png"))).reshape(20, 19, -1)
    return faces[:, 1:].reshape(20, 3, 6, -1).swapaxes(0, 1)


def coil():
    """Twelve angles 30° apart, and the same turned on by 20° and by 45°."""
    names = [f"obj{k + 1}__{angle}.png" for k in range(20) for angle in range(72)]
    objects = pictures(data("coil20") / name for name in names).reshape(20, 72, -1)
    return np.array([np.roll(objects, -step, axis=1)[:, ::6] for step in (0, 4, 9)])


def digits():
    views, y = mfeat()
    return [view[np.argsort(y, kind="stable")].reshape(10, 200, -1)[:, :90] for view in views]


def unseen(views, rng, each=None):
    """Learn from half of the classes, with ``each`` samples of each, and test on the others."""
    known, new = np.array_split(rng.permutation(len(views[0])), 2)
    chosen = np.sort(rng.permutation(views[0].shape[1])[:each])
    return _split([view[known][:, chosen] for view in views], [view[new] for view in views])


def seen(views, rng, each):
    """Learn from ``each`` samples of every class, and test on up to 30 others."""
    known, new = np.split(rng.permutation(views[0].shape[1]), [each])
    return _split([view[:, known] for view in views], [view[:, new[:30]] for view in views])


def _split(*sides):
    fields = []
    for views in sides:
        classes, each = views[0].shape[:2]
        fields += (
            [view.reshape(classes * each, -1) for view in views],
            np.arange(classes).repeat(each),
        )
    return Split(*fields)
