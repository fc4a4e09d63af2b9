"""Find the images closest to some queries, and save them as a contact sheet."""

import numpy as np

from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import metrics, similar
from facefactor.report import similar_sheet

images, labels = make_faces(8, 8)
asked = np.arange(len(images)) % 8 == 0
data = Dataset.of(images[~asked], labels[~asked])

distances, found = similar(data, images[asked], top=5, method="2dfa", components=5)
print(f"Precision at 5: {metrics.precision_at(labels[asked], labels[~asked][found]):.0%}")
similar_sheet(data, images[asked], found).savefig("similar.png")
