"""Synthetic people as a data set. They are drawn in `images`, since recognition needs some too."""

from facefactor.images.synthetic import make_faces

__all__ = ["make_faces"]
