import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from facefactor import NearestNeighbor
from facefactor.datasets import Dataset, Pairs, load_pairs, make_faces
from facefactor.errors import DataError
from facefactor.evaluation import GalleryMethod, evaluate_pairs
from facefactor.matching.deep import Deep

FACES = Dataset.of(*make_faces(6, 2, shape=(24, 20)))
# Each fold has two people: a pair of each, and two pairs of both.
INDICES = (np.array([[0, 1], [2, 3], [0, 2], [1, 3]]) + 4 * np.arange(3)[:, None, None]).reshape(
    -1, 2
)
PAIRS = Pairs(FACES, INDICES, np.arange(12) // 4)


def test_each_fold_is_judged_at_the_threshold_of_the_others():
    # The last fold is separable, but only at a threshold that the others do not suggest.
    features = np.array([0, 1, 10, 11, 0, 1, 10, 11, 0, 20, 90, 110])[:, None]
    [record] = (found := evaluate_pairs(PAIRS, {"it": features})).summary()
    assert found.results[0].right[8:].tolist() == [False, False, True, True]
    assert record["accuracy"] == pytest.approx(found.results[0].right.mean())
    assert record["equal_error_rate"] == pytest.approx(1 / 3)
    assert record["true_accepts_at_1pct"] is None


def test_a_method_learns_from_the_other_folds_alone():
    methods = {"named": "pca", "pipeline": make_pipeline(PCA(), NearestNeighbor())}
    found, flat = evaluate_pairs(PAIRS, methods, components=[2, 3]), FACES.images.reshape(12, -1)
    for result in found.results:
        first, second = PCA(result.components).fit(flat[4:]).transform(flat)[INDICES[:4].T]
        assert result.scores[:4] == pytest.approx(-((first - second) ** 2).sum(axis=1), rel=1e-3)
    assert not found.warnings


def test_people_in_several_folds_are_pointed_out():
    found = evaluate_pairs(Pairs(FACES, INDICES, np.arange(12) % 3), ["2dfa"])
    assert "several folds" in found.warnings[0]


@pytest.mark.parametrize("method", ["2dfa", "multiview"])
def test_a_gallery_scores_pairs(method):
    easy = Dataset.of(*make_faces(6, 2, light=0.1, pose=0.1, occlusion=0))
    found = evaluate_pairs(Pairs(easy, INDICES, PAIRS.folds), {"it": GalleryMethod(method, True)})
    assert found.results[0].roc.equal_error_rate == 0


def test_deep_embeds_the_central_face_of_each_photo_once(data, models, tmp_path, monkeypatch):
    people = sorted(folder.name for folder in (data / "lfw158").iterdir())[:6]
    lines = (f"{a} 1 2\n{a} 1 {b} 2\n" for a, b in zip(people, np.roll(people, 1), strict=True))
    (tmp_path / "pairs.txt").write_text("".join(lines))
    embed, embedded = Deep.encode, []
    monkeypatch.setattr(
        Deep,
        "encode",
        lambda self, model, faces: embedded.extend(faces) or embed(self, model, faces),
    )
    pairs = load_pairs(data / "lfw158", tmp_path / "pairs.txt")
    found = evaluate_pairs(pairs, {"deep": GalleryMethod("deep", models=models)})
    assert found.results[0].roc.equal_error_rate == 0
    assert len(set(map(id, embedded))) == 12
    assert len(embedded) <= 13  # One more measures the size of a template.


def test_what_cannot_be_verified_says_why():
    with pytest.raises(DataError, match="cannot score pairs"):
        evaluate_pairs(PAIRS, {"it": SVC()})
    with pytest.raises(DataError, match="of one person and of two"):
        evaluate_pairs(Pairs(FACES, INDICES[:2], np.arange(2)))
