"""Thin scikit-learn classes over linalg and images, one family a file."""
