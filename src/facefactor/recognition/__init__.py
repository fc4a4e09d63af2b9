"""The gallery, its store, and the methods that match a face against it."""
