"""Repair damaged photos of one face under changing light. Saves robust_pca.png."""

import numpy as np
from PIL import Image

from facefactor import PCA, RobustPCA
from facefactor.datasets import make_faces

clean, _ = make_faces(n_people=1, n_photos=48, shape=(56, 46), pose=0, occlusion=0)
rng = np.random.default_rng(0)
damaged = np.where(rng.random(clean.shape) < 0.1, 255, clean)

# Each model learns from 40 damaged photos, then repairs 8 that it has not seen.
rows = [damaged[40:]]
for model in PCA(5), RobustPCA():
    model.fit(damaged[:40])
    rows.append(model.inverse_transform(model.transform(damaged[40:])))
    print(f"{model}: off by {abs(rows[-1] - clean[40:]).mean():.1f} grey levels")

sheet = np.vstack([np.hstack(row) for row in rows]).clip(0, 255).astype(np.uint8)
Image.fromarray(sheet).save("robust_pca.png")
