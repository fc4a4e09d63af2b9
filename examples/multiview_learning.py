"""Every multi-view tool, with the top and bottom halves of small digits as the two views."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import facefactor as ff

digits = load_digits()
views = digits.images.reshape(-1, 2, 4, 8)  # (samples, views, rows, cols)
X, new, y, truth = train_test_split(views, digits.target, random_state=0)

print(f"Top half alone: {ff.LDA().fit(X[:, 0], y).score(new[:, 0], truth):.0%}")
fused = make_pipeline(ff.FeatureFusion(ff.LDA()), ff.NearestNeighbor())
print(f"Joined features: {fused.fit(X, y).score(new, truth):.0%}")
print(f"Pooled scores: {ff.ScoreFusion().fit(X, y).score(new, truth):.0%}")
print(f"Proximal SVM: {ff.MultiviewProximalSVM().fit(X, y).score(new, truth):.0%}")

print(f"Correlation of the halves: {ff.MultiviewCCA(3).fit(X).score(new):.2f}")
print(f"Variance of the bottom that the top explains: {ff.ViewTranslator().fit(X).score(new):.0%}")
shared = ff.MultiviewLDA().fit(X, y)
tops = ff.NearestNeighbor().fit(shared.transform_view(X[:, 0], 0), y)
print(f"Bottoms matched to tops: {tops.score(shared.transform_view(new[:, 1], 1), truth):.0%}")

few = np.where(np.arange(len(y)) < 50, y, -1)
print(f"50 labels alone: {ff.CoTraining().fit(X[:50], y[:50]).score(new, truth):.0%}")
print(f"50 labels, co-trained: {ff.CoTraining().fit(X, few).score(new, truth):.0%}")

clusters = ff.MultiviewSpectralClustering(10).fit_predict(X)
print(f"Clusters against digits, NMI: {normalized_mutual_info_score(y, clusters):.2f}")
