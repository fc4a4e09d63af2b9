"""One tool for each multi-view strategy in sections 4 and 5 of Anichebe et al. (2023)."""
