"""Fisher's linear discriminant analysis, of flattened images and of their rows."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from facefactor.estimators.base import SampleTransformer
from facefactor.estimators.checks import PIXELS, check_amount, check_count, encode_labels
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array, float_type
from facefactor.linalg.lda import class_mean_scores, class_means, discriminants
from facefactor.linalg.one_photo import general_appearance
from facefactor.linalg.pca import Eigenspace, project


class LDA(ClassifierMixin, SampleTransformer):
    """The directions that best separate the classes: Fisherfaces, if the samples are faces.

    They maximise wᵀBw / wᵀ(W + ridge)w, for between-class scatter B and within-class scatter W.
    A class with only one image gets a second, the first three terms of its SVD, so W exists even
    with one photo per person. That needs a stack or ``image_shape``.

    Parameters
    ----------
    n_components : a count, or None for all, which is at most one less than the classes.
    ridge : regularisation; 0 for none. Its unit is the median variance of the r principal axes,
        times r/n, so it fades as samples are added.
    pca_components : keep at most so many principal axes first, as Fisherfaces does (Belhumeur,
        Hespanha and Kriegman 1997). The faintest axes are mostly noise, and do not carry over to
        new people. Components past those that exist are zero.

    Attributes
    ----------
    components_ : (n_components_, features), scaled to unit variance within the classes.
    separations_ : (n_components_,), the ratios reached, largest first.
    centroids_ : (classes, n_components_), each class's mean score.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        ridge: float = 1.0,
        pca_components: int | None = None,
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.pca_components = pca_components
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from a stack (n, rows, cols) or a table (n, features), and n labels."""
        table = self._table(X, reset=True, dtype=PIXELS)
        self.classes_, codes = encode_labels(y, len(table))
        self.priors_ = np.bincount(codes) / len(codes)
        count = int(min(len(self.classes_) - 1, self._dimensions()))
        if self.n_components is not None:
            limit = f"{len(self.classes_)} classes, n_features={table.shape[1]}"
            count = check_count("n_components", self.n_components, count, limit)

        table, codes = _with_second_photos(table, codes, self.image_shape_)
        ridge, space = check_amount("ridge", self.ridge), self._eigenspace(table)
        means, sizes = class_mean_scores(space, codes), np.bincount(codes)
        self.separations_, (self.components_,) = discriminants([space], means, sizes, ridge, count)
        self.mean_ = space.mean.astype(float_type(table))
        self.centroids_ = project(class_means(space.table, codes), space.mean, self.components_)
        self.n_components_ = self._n_features_out = count
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Project onto the directions: (n, n_components_)."""
        return self._scores(X)

    def decision_function(self, X: ArrayLike) -> Array:
        """(n, classes): the logits of ``predict_proba``. With two classes, (n,): the log odds."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: ArrayLike) -> Array:
        """(n, classes), taking each class as a unit Gaussian around its centroid."""
        return np.asarray(softmax(self._logits(X), axis=1))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class of each sample."""
        best = self._logits(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def _logits(self, X: ArrayLike) -> Array:
        scores = self._scores(X)
        offsets = np.log(self.priors_) - (self.centroids_**2).sum(axis=1) / 2
        return np.asarray(scores @ self.centroids_.T + offsets, scores.dtype)

    def _dimensions(self) -> float:
        """Of the space that the directions lie in."""
        return int(self.n_features_in_)

    def _eigenspace(self, table: Array) -> Eigenspace:
        if self.pca_components is None:
            return Eigenspace.of(table)
        count = check_count("pca_components", self.pca_components)
        return Eigenspace.of(table, min(count, *table.shape))

    def _scores(self, X: ArrayLike) -> Array:
        """Always an array, whereas ``set_output`` can make ``transform`` return a data frame."""
        return project(self._table(X, reset=False, dtype=PIXELS), self.mean_, self.components_)


class LDA2D(SampleTransformer):
    """Fisher's directions for the rows of images, as 2DPCA is PCA for them (Li and Yuan 2005).

    ``transform`` gives (image - mean_) · components_ᵀ, flattened to (n, rows · n_components_).
    Lone photos and ``ridge`` are as in `LDA`. ``n_components`` is at most the number of columns;
    None takes all the directions that separate anything.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        ridge: float = 1.0,
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from a stack (n, rows, cols), or flattened images, and n labels."""
        stack = self._stack(X, reset=True, dtype=PIXELS)
        n, rows, cols = stack.shape
        self.classes_, codes = encode_labels(y, n)
        count = cols if self.n_components is None else self.n_components
        check_count("n_components", count, cols, f"the images have {cols} columns")

        table, codes = _with_second_photos(stack.reshape(n, -1), codes, (rows, cols))
        # Every row of every image is a sample, and each row of each class has its own mean.
        moments = factors.image_moments(table.reshape(-1, rows, cols), unit_columns=False)
        pairs = factors.spectrum(moments.scatter, 1, float_type(table))
        every_row, trace = table.reshape(-1, cols), moments.scatter.trace()
        space = Eigenspace.from_eigenpairs(every_row, np.zeros(cols), trace, *pairs)
        means = (class_means(table, codes) - moments.mean.ravel()).reshape(-1, cols) @ space.vectors
        sizes, ridge = np.bincount(codes).repeat(rows), check_amount("ridge", self.ridge)
        ratios, (axes,) = discriminants([space], means, sizes, ridge, count)
        self.mean_ = moments.mean.astype(float_type(table))
        count = self.n_components or max(1, int(np.count_nonzero(ratios)))
        self.separations_, self.components_ = ratios[:count], axes[:count]
        self.n_components_, self._n_features_out = count, rows * count
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Project each image's rows: (n, rows · n_components_)."""
        stack = self._stack(X, reset=False, dtype=PIXELS)
        scores = factors.project(stack, self.mean_, self.components_.T, unit_columns=False)
        return self._flattened(scores)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _with_second_photos(
    table: Array, codes: Array, shape: tuple[int, ...] | None
) -> tuple[Array, Array]:
    """Add a smoothed copy of each image that is alone in its class (Gao, Zhang and Zhang 2008)."""
    alone = np.bincount(codes)[codes] == 1
    if alone.any() and shape is not None and min(shape[:2]) > 1:
        # A colour image's channels go side by side.
        images = table[alone].astype(float_type(table)).reshape(alone.sum(), shape[0], -1)
        copies = general_appearance(images).reshape(len(images), -1)
        return np.concatenate([table, copies]), np.concatenate([codes, codes[alone]])
    if alone.all():
        raise ValueError(
            "Every class has one sample, so the scatter within classes must come from the images' "
            "structure. Expected a stack (n, rows, cols) or image_shape=(rows, cols)."
        )
    return table, codes
