"""Rotation of factor loadings towards simple structure."""

from collections import deque
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from facefactor.linalg.arrays import Array, float_type, reciprocal
from facefactor.linalg.eigen import column_signs

RotationName = Literal["varimax", "quartimax", "promax"]

PROMAX_POWER = 4
FIRST_STEPS = 30
MAX_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Rotation:
    """Rotated loadings. In every field the factors are in the same order and have the same sign."""

    loadings: Array
    """(variables, factors); for promax, the pattern."""
    matrix: Array
    """(factors, factors): ``loadings = unrotated @ matrix``."""
    correlations: Array
    """(factors, factors), between the factors: the identity except for promax."""

    @property
    def variances(self) -> Array:
        """The variance that each factor explains. Rotation does not change the total."""
        variances: Array = (self.loadings * (self.loadings @ self.correlations)).sum(axis=0)
        return variances


def rotate(
    loadings: ArrayLike,
    method: RotationName | None = "varimax",
    *,
    kaiser: bool = True,
    tolerance: float = 1e-10,
) -> Rotation:
    """Rotate a (variables, factors) loading matrix. None leaves it unrotated.

    Factors come back by falling variance, each with its largest loading positive. With ``kaiser``,
    rows are scaled to unit length for the orthogonal rotation, so that weak variables count as
    much as strong ones. Promax follows R's ``stats::promax``: varimax, then a least-squares fit to
    the signed fourth power of those loadings, at their own row lengths. ``tolerance`` is the slope
    that counts as flat, as a share of the most that the criterion could be.
    """
    if method is not None and method not in get_args(RotationName):
        raise ValueError(
            f"Expected a rotation in {get_args(RotationName)} or None, got {method!r}."
        )
    given = np.asarray(loadings)
    unrotated = given.astype(np.float64)
    if unrotated.ndim != 2 or unrotated.size == 0:
        raise ValueError(f"Expected loadings of shape (variables, factors), got {given.shape}.")
    if not np.isfinite(unrotated).all():
        raise ValueError("Expected finite loadings, got NaN or infinity.")

    # A factor with no loadings, as past the rank of a small sample, takes no part.
    live = np.flatnonzero(unrotated.any(axis=0))
    matrix, correlations = np.eye(unrotated.shape[1]), np.eye(unrotated.shape[1])
    if method is not None and len(live) > 1:
        part = np.ix_(live, live)
        scaled = unrotated[:, live] / np.abs(unrotated).max()
        gamma = 0 if method == "quartimax" else 1
        matrix[part] = orthomax(_unit_rows(scaled) if kaiser else scaled, gamma, tolerance)
        if method == "promax":
            oblique, correlations[part] = _promax(scaled @ matrix[part])
            matrix[part] = matrix[part] @ oblique

    found = Rotation(unrotated @ matrix, matrix, correlations)
    order = np.argsort(-found.variances, kind="stable")
    tidy = np.diag(column_signs(found.loadings))[:, order]
    fields = found.loadings @ tidy, matrix @ tidy, tidy.T @ correlations @ tidy
    return Rotation(*(field.astype(float_type(given)) for field in fields))


def _unit_rows(loadings: Array) -> Array:
    """Kaiser's normalisation. A row of zeros or rounding noise has no direction and is left out."""
    lengths = np.linalg.norm(loadings, axis=1)
    real = lengths > 1e-12 * lengths.max()
    unit: Array = loadings[real] / lengths[real, None]
    return unit


def _promax(varimax: Array) -> tuple[Array, Array]:
    """The oblique step and the factor correlations, after Hendrickson and White (1964)."""
    target = varimax * np.abs(varimax) ** (PROMAX_POWER - 1)
    target *= reciprocal(np.abs(target).max(axis=0))
    fit = np.linalg.lstsq(varimax, target)[0]
    if np.linalg.matrix_rank(fit) < len(fit):
        raise ValueError("Promax expects linearly independent factors; ask for fewer.")
    inverse = np.linalg.inv(fit)
    scale = np.linalg.norm(inverse, axis=1)
    inverse /= scale[:, None]
    return fit * scale, inverse @ inverse.T


def orthomax(loadings: Array, gamma: float, tolerance: float) -> Array:
    """The orthogonal T that maximises Σ b⁴ − γ/p · Σⱼ (Σᵢ b²)² over B = loadings @ T.

    γ is 1 for varimax and 0 for quartimax. After `_set_out`, the climb is L-BFGS over the angles
    between all pairs of factors, scaled by each pair's own curvature. Where the slope is flat but
    a pair would still gain from a turn, as with symmetric loadings, it takes that turn and goes on.
    """
    identity = np.eye(loadings.shape[1])
    most = float(((loadings**2).sum(axis=1) ** 2).sum())
    flat = tolerance * most
    here = _Point(loadings, _set_out(loadings, gamma), gamma)
    history: deque[tuple[Array, Array, float]] = deque(maxlen=6)
    for steps in range(MAX_STEPS):
        level = np.abs(here.slope).max() < flat
        if level or steps % 4 == 0 or not history:  # curvature changes slowly
            bend = here.bend()
            swing = np.hypot(bend, here.slope)
        if level:
            gain = np.triu(swing - bend, 1)
            if gain.max() < flat:
                return here.matrix
            pair = np.unravel_index(np.argmax(gain > gain.max() - flat), gain.shape)
            step = np.zeros_like(identity)
            step[pair], step[pair[::-1]] = np.pi / 4, -np.pi / 4
            history.clear()
        else:
            step = _quasi_newton(here.slope, 4 * swing + flat, history)

        # Cayley's transform turns the antisymmetric angles into a rotation.
        while True:
            turn = 2 * np.linalg.inv(identity - step / 2) - identity
            there = _Point(loadings, here.matrix @ turn, gamma)
            if there.height >= here.height - 1e-13 * most:
                break
            step /= 2
        change = here.slope - there.slope
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
        else:
            history.clear()
        here = there
    raise RuntimeError(f"The rotation did not converge in {MAX_STEPS} steps.")


def _set_out(loadings: Array, gamma: float) -> Array:
    """The first steps of the classical SVD iteration.

    The criterion has several peaks. That iteration takes thousands of steps to reach the top of
    one, but its first few choose which, and so we nearly always end on the same peak as R.
    """
    matrix, height = np.eye(loadings.shape[1]), 0.0
    means = np.full(len(loadings), gamma / len(loadings))
    for _ in range(FIRST_STEPS):
        rotated = loadings @ matrix
        squares = rotated * rotated
        left, singular, right = np.linalg.svd(loadings.T @ (rotated * (squares - means @ squares)))
        if singular.sum() <= height * (1 + 1e-6):
            break
        matrix, height = left @ right, singular.sum()
    return matrix


class _Point:
    """The orthomax criterion around one rotation.

    Turning factors j and k by θ changes it by bend·(cos 4θ − 1) + slope·sin 4θ, exactly, with
    entry (j, k) of those two matrices (Kaiser 1958).
    """

    def __init__(self, loadings: Array, matrix: Array, gamma: float) -> None:
        self.matrix, self.weight = matrix, gamma / len(loadings)
        self.rotated = loadings @ matrix
        self.squares = self.rotated * self.rotated
        self.gram = self.rotated.T @ self.rotated
        pull = self.rotated.T @ (self.rotated * self.squares)
        pull -= self.gram * (self.weight * self.gram.diagonal())
        self.own = pull.diagonal()
        self.height = self.own.sum()
        self.slope = pull - pull.T

    def bend(self) -> Array:
        sums = self.gram.diagonal()
        shared = 6 * (self.squares.T @ self.squares)
        shared -= 2 * self.weight * (sums[:, None] * sums + 2 * self.gram**2)
        bend: Array = (self.own[:, None] + self.own - shared) / 4
        return bend


def _quasi_newton(slope: Array, scale: Array, history: deque[tuple[Array, Array, float]]) -> Array:
    """The L-BFGS step by Nocedal's two loops, with ``scale`` as the first guess at curvature."""
    step = slope.copy()
    weights = []
    for moved, change, curvature in reversed(history):
        weights.append(np.vdot(moved, step) / curvature)
        step -= weights[-1] * change
    step /= scale
    for moved, change, curvature in history:
        step += (weights.pop() - np.vdot(change, step) / curvature) * moved
    return step
