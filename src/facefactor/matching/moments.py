"""Which faces repeat one moment, as in a burst, a raw file and its JPEG, or a resized copy."""

import numpy as np

from facefactor.linalg.arrays import Array, blocks
from facefactor.matching.grouping import Groups
from facefactor.matching.rule import fisher_z

BURST_SECONDS = 3
"""Photos of one person that were taken at most so many seconds apart are of one moment."""
REPEAT_COSINES = 0.8, 0.9
"""So are faces with this cosine, at qualities 0 and 1. Two occasions almost never reach it."""
WINDOW = 256
"""A face's repeats are looked for among at least so many of its group's earlier faces."""


def sightings(groups: Groups, contents: Array, stems: Array, seconds: Array) -> Array:
    """For each face, the first row of its moment.

    ``stems`` are equal for files that differ only in their suffix. ``seconds`` say when each was
    taken, and are 0 if that is not known. The appearances within one video are never one moment.
    """
    labels, links = groups.labels, [_look_alike(groups)]
    for keys, most in (stems, 0), (seconds, BURST_SECONDS):
        order = np.lexsort((contents, keys, labels))
        one, other = order[:-1], order[1:]
        is_near = (labels[one] == labels[other]) & (keys[other] - keys[one] <= most)
        links.append(np.array([one, other])[:, is_near & (keys[one] != 0)])
    pairs = np.hstack(links)
    return _components(len(labels), pairs[:, contents[pairs[0]] != contents[pairs[1]]])


def _look_alike(groups: Groups) -> Array:
    """(2, pairs): each face with the earlier one in its group that it repeats, if there is one."""
    order = groups.members(np.flatnonzero(groups.sets.sizes > 1))
    faces, labels, pairs = groups.faces, groups.labels, [np.empty((2, 0), np.intp)]
    for part in blocks(len(order), 1, WINDOW):
        rows, earlier = order[part], order[max(0, part.start - WINDOW) : part.stop]
        cosines = faces.means[rows] @ faces.means[earlier].T
        cosines *= (labels[rows, None] == labels[earlier]) & (rows[:, None] > earlier)
        least = np.arctanh(np.interp(faces.quality[rows], [0, 1], REPEAT_COSINES))
        is_repeat = fisher_z(cosines.max(axis=1)) - faces.crowding[rows] >= least
        pairs.append(np.array([rows, earlier[cosines.argmax(axis=1)]])[:, is_repeat])
    return np.hstack(pairs)


def _components(count: int, pairs: Array) -> Array:
    """For each node of a graph, the lowest node that it is connected to."""
    roots = np.arange(count)
    while (roots[pairs[0]] != roots[pairs[1]]).any():
        ends = roots[pairs]
        np.minimum.at(roots, ends.max(axis=0), ends.min(axis=0))
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return roots
