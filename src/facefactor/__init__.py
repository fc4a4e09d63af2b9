"""Identify faces from one photo per person, with 2DFA and the subspace methods around it.

The public names, listed in ``__init__.pyi``, load on first use: importing scikit-learn takes
longer than identifying a face.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
