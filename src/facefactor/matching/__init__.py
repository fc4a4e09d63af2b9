"""Faces to scores. Nothing here touches files, SQL or threads. Start with `method.py`."""
