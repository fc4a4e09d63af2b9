"""The orthogonal T that maximises Σ b⁴ − γ/p · Σⱼ (Σᵢ b²)² over B = loadings @ T.

γ is 1 for varimax and 0 for quartimax. The criterion has several peaks. The classical iterations
take thousands of steps to the top of one, but their first few choose which. So we set out as R
does, and then climb by a faster way.
"""

from collections import deque

import numpy as np

from facefactor.linalg.arrays import Array

MAX_STEPS = 10_000


def orthomax(loadings: Array, gamma: float, tolerance: float) -> Array:
    """T, (factors, factors). With many factors, and so many peaks, it tries some nearby too."""
    count, rng = loadings.shape[1], np.random.default_rng(0)
    start = _by_svd(loadings, gamma) if gamma else _by_gradient(loadings, gamma)
    best = _climb(loadings, start, gamma, tolerance)
    for _ in range(min(3, (count - 20) // 6)):
        jump = np.linalg.qr(np.eye(count) + rng.standard_normal((count, count)) / count**0.5).Q
        other = _climb(loadings, best.matrix @ jump, gamma, tolerance)
        if other.height > best.height + 1e-9 * abs(best.height):
            best = other
    return best.matrix


def _climb(loadings: Array, start: Array, gamma: float, tolerance: float) -> "_Point":
    """L-BFGS over the angles between all pairs of factors, scaled by each pair's own curvature.

    Where the slope is flat but a pair would still gain from a turn, as with symmetric loadings, it
    takes that turn and goes on.
    """
    identity = np.eye(loadings.shape[1])
    most = float(((loadings**2).sum(axis=1) ** 2).sum())
    flat = tolerance * most
    here = _Point(loadings, start, gamma)
    history: deque[tuple[Array, Array, float]] = deque(maxlen=6)
    for steps in range(MAX_STEPS):
        level = np.abs(here.slope).max() < flat
        if level or steps % 4 == 0 or not history:  # reuse saves a tenth of the time
            bend = here.bend()
            swing = np.hypot(bend, here.slope)
        if level:
            gain = np.triu(swing - bend, 1)
            if gain.max() < flat:
                return here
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


def _by_svd(loadings: Array, gamma: float) -> Array:
    """The first steps of the iteration in R's ``stats::varimax``."""
    matrix, height = np.eye(loadings.shape[1]), 0.0
    means = np.full(len(loadings), gamma / len(loadings))
    for _ in range(30):
        rotated = loadings @ matrix
        squares = rotated * rotated
        left, singular, right = np.linalg.svd(loadings.T @ (rotated * (squares - means @ squares)))
        if singular.sum() <= height * (1 + 1e-6):
            break
        matrix, height = left @ right, singular.sum()
    return matrix


def _by_gradient(loadings: Array, gamma: float) -> Array:
    """The first steps of gradient projection (Jennrich 2001), as in R's GPArotation."""
    identity = np.eye(loadings.shape[1])
    here, length = _Point(loadings, identity, gamma), 1.0
    for _ in range(8 * len(identity)):
        steepness = np.vdot(here.slope, here.slope)
        if steepness <= 3e-5 * here.height**2:
            break
        for _ in range(11):
            left, _, right = np.linalg.svd(identity + length * here.slope)
            there = _Point(loadings, here.matrix @ left @ right, gamma)
            if there.height - here.height > length * steepness:
                break
            length /= 2
        here, length = there, 2 * length
    return here.matrix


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
