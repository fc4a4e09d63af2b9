"""A scanned collection of photos and videos. Start with `collection.py`."""
