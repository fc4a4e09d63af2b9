"""The recogniser's first two steps, as transformers of grey images from 0 to 255."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facefactor.estimators.base import SampleTransformer
from facefactor.estimators.checks import check_count
from facefactor.images.lighting import normalise_lighting
from facefactor.images.registration import Canvas, fit_reference, register
from facefactor.linalg.arrays import Array


class LightingNormalizer(SampleTransformer):
    """Keep the detail between the Gaussian blurs ``fine`` and ``coarse``, at even contrast.

    Both are in pixels, and the defaults suit a face about 80 pixels wide. Values below zero count
    as black. Nothing is learned. See `normalise_lighting`.
    """

    def __init__(
        self, fine: float = 0.6, coarse: float = 1.4, *, image_shape: tuple[int, int] | None = None
    ) -> None:
        self.fine = fine
        self.coarse = coarse
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if not 0 <= self.fine < self.coarse < np.inf:
            raise ValueError(f"Expected 0 <= fine < coarse, got {self.fine} and {self.coarse}.")
        self._n_features_out = self._stack(X, reset=True)[0].size
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The normalised images, flattened."""
        stack = self._stack(X, reset=False)
        even = [normalise_lighting(image, self.fine, self.coarse) for image in stack.clip(0)]
        return np.array(even, stack.dtype).reshape(len(stack), -1)


class Registration(SampleTransformer):
    """Shift, scale and turn each image onto the mean of the training images.

    The mean is taken over ``max_samples`` of them, evenly spaced. Values below zero count as black.
    """

    def __init__(
        self, max_samples: int = 64, *, image_shape: tuple[int, int] | None = None
    ) -> None:
        self.max_samples = max_samples
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        check_count("max_samples", self.max_samples)
        stack = self._stack(X, reset=True)
        self.reference_ = fit_reference(_canvases(stack[:: -(-len(stack) // self.max_samples)]))
        self._n_features_out = stack[0].size
        return self

    def moves(self, X: ArrayLike) -> Array:
        """Where each face lies, (n, 4): right and down in widths, log scale, radians clockwise."""
        canvases = _canvases(self._stack(X, reset=False))
        return np.array([register(canvas, self.reference_) for canvas in canvases])

    def transform(self, X: ArrayLike) -> Array:
        """The registered images, flattened."""
        stack = self._stack(X, reset=False)
        cut = [canvas.cut(register(canvas, self.reference_)) for canvas in _canvases(stack)]
        return np.array(cut, stack.dtype).clip(0).reshape(len(stack), -1)


def _canvases(stack: Array) -> list[Canvas]:
    rows, cols = stack.shape[1:]
    images = stack.clip(0).astype(np.float32)
    return [Canvas(image, complex(cols, rows) / 2, (rows, cols)) for image in images]
