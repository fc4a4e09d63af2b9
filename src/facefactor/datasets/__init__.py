"""Synthetic faces, and loaders for labelled images."""
