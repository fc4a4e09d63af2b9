"""One graph of nearest neighbours from several views."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from facefactor.linalg.arrays import Array, blocks


def joint_neighbors(views: Sequence[Array], count: int) -> csr_array:
    """The symmetric (n, n) graph that links each sample to the ``count`` nearest over all views.

    Each view's distances are scaled to the same mean square, and then added. Adding their squares,
    as joining the views would, lets one view's outlier overrule all the others.
    """
    n = len(views[0])
    centred = [view - view.mean(axis=0, dtype=np.float64) for view in views]
    scaled = [view / (np.linalg.norm(view) or 1) for view in centred]
    norms = [np.einsum("ij,ij->i", view, view) for view in scaled]
    nearest = np.empty((n, count), np.int32)
    for rows in blocks(n, n, 1 << 20):
        distances = np.zeros((rows.stop - rows.start, n))
        for view, norm in zip(scaled, norms, strict=True):
            distances += np.sqrt(np.maximum(norm[rows, None] + norm - 2 * view[rows] @ view.T, 0))
        np.fill_diagonal(distances[:, rows], np.inf)
        nearest[rows] = np.argpartition(distances, count - 1, axis=1)[:, :count]
    starts = np.arange(0, nearest.size + 1, count, dtype=np.int32)
    links = csr_array((np.full(nearest.size, 0.5), nearest.ravel(), starts), shape=(n, n))
    return csr_array(links + links.T)
