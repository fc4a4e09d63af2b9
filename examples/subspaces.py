"""Compare PCA, kernel PCA and LDA as front ends for a nearest-neighbour face recogniser."""

from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from facefactor import LDA, LDA2D, PCA, KernelPCA, NearestNeighbor
from facefactor.datasets import make_faces

faces, people = make_faces(n_people=15, n_photos=10, shape=(56, 46))

for reducer in PCA(30), PCA(30, whiten=True), KernelPCA(30), LDA(), LDA2D(5):
    accuracy = cross_val_score(make_pipeline(reducer, NearestNeighbor()), faces, people).mean()
    print(f"{reducer!s:35} {accuracy:.0%}")

pca = PCA(0.95).fit(faces)
error = abs(pca.inverse_transform(pca.transform(faces)) - faces).mean()
print(f"{pca.n_components_} components rebuild {faces[0].size} pixels to {error:.1f} grey levels")
