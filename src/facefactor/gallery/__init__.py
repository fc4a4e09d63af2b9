"""The one place that joins photos, methods and storage. Start with `gallery.py`."""
