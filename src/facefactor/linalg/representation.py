"""Write a probe as a weighted sum of enrolled samples, and see what each class leaves unexplained.

A dictionary is a table (atoms, p) whose rows have unit length, and so have the probes (n, p).
"""

import numpy as np

from facefactor.linalg.arrays import Array, unit_length
from facefactor.linalg.lda import class_means


def variations(table: Array, codes: Array) -> Array:
    """How samples differ from their class's mean: the atoms of Deng, Hu and Guo (2012).

    A class of one sample has no difference to give, and a class of two has only one.
    """
    differences = table - class_means(table, codes)[codes]
    useful = np.vecdot(differences, differences) > 1e-12
    # The two differences of a pair are opposites, between which a lasso could not choose.
    useful[np.unique(codes, return_index=True)[1][np.bincount(codes) == 2]] = False
    return unit_length(differences[useful])


def class_residuals(probes: Array, atoms: Array, codes: Array, weights: Array) -> Array:
    """(n, classes): ‖probe − the weighted atoms of that class alone‖, for weights (n, atoms)."""
    residuals = np.empty((len(probes), codes.max() + 1))
    lengths, products = np.vecdot(probes, probes), probes @ atoms.T
    for code in range(residuals.shape[1]):
        own = codes == code
        # Expanding the square avoids rebuilding every probe's pixels for every class.
        rebuilt = weights[:, own] @ (atoms[own] @ atoms[own].T)
        residuals[:, code] = lengths + np.vecdot(weights[:, own], rebuilt - 2 * products[:, own])
    return np.asarray(np.sqrt(residuals.clip(min=0)))
