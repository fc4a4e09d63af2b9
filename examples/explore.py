"""See how rotation turns 2DFA's factors into regions of the face."""

from matplotlib.figure import Figure

from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import explore
from facefactor.report import plot_factor

found = explore(Dataset.of(*make_faces(20, 5)), components=4, rotation="varimax")
mean = found.images.mean(axis=0)

figure = Figure(figsize=(6, 4), layout="constrained")
for model, row in zip([found.unrotated, found.rotated], figure.subplots(2, 4), strict=True):
    print(f"{model.rotation or 'unrotated':10}", model.explained_variance_ratio_.round(2))
    row[0].set_ylabel(model.rotation or "unrotated")
    for loadings, ax in zip(model.loadings_.T, row, strict=True):
        plot_factor(mean, loadings, ax)
figure.savefig("factors.png")
