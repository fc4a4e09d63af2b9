"""Protocols, metrics and the paper's experiments."""
