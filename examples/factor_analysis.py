"""2DFA against 2DPCA, with one training photo per person."""

import numpy as np
from sklearn.pipeline import make_pipeline

from facefactor import PCA2D, FactorAnalysis2D, NearestNeighbor
from facefactor.datasets import make_faces

images, people = make_faces(n_people=40, n_photos=6)
first = np.arange(len(images)) % 6 == 0

for reducer in (PCA2D(5), FactorAnalysis2D(5)):
    model = make_pipeline(reducer, NearestNeighbor()).fit(images[first], people[first])
    print(f"{reducer}: {model.score(images[~first], people[~first]):.0%} correct")

factors = FactorAnalysis2D(3, rotation="varimax").fit(images)
for loadings, share in zip(factors.loadings_.T, factors.explained_variance_ratio_, strict=True):
    print(f"A factor peaks at column {loadings.argmax()} and explains {share:.0%} of the variance")
