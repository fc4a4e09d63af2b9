"""A gallery's choices. They stand apart so that ``--help`` can show them without NumPy."""

METHODS = "deep", "multiview", "2dfa"
TOP = 5
FALSE_ACCEPT_RATE = 0.01
