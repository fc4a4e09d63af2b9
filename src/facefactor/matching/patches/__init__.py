"""The `multiview` method: local patches in three hand-made views. Start with `multiview.py`."""
