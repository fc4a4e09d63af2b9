import numpy as np
import pytest

from facefactor.datasets import Dataset, Pairs, load_images, make_faces
from facefactor.errors import DataError, WeightsError
from facefactor.evaluation import (
    GalleryMethod,
    detect_faces,
    evaluate,
    evaluate_pairs,
    kth_photo,
    split_people,
)


@pytest.fixture(autouse=True)
def no_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEFACTOR_MODELS", str(tmp_path))


def scenes(blank=()):
    """Three photos each of six people, who stand anywhere before a wall of any shade."""
    faces, people = make_faces(6, 3, light=0.1, pose=0.1, occlusion=0)
    rng, photos = np.random.default_rng(0), np.empty((18, 240, 240), np.uint8)
    for i, (photo, face) in enumerate(zip(photos, faces, strict=True)):
        photo[:] = rng.integers(60, 160)
        top, left = rng.integers(20, 110, 2)
        if i not in blank:
            photo[top : top + 112, left : left + 92] = face
    return Dataset.of(photos, people)


def test_every_method_gets_the_same_crops(caplog):
    photos = scenes()
    faces, folds = detect_faces(photos), kth_photo(photos.labels, 1)
    assert (faces.shape, faces.detector) == ((112, 92), "Haar")
    assert "Haar cascades" in caplog.text
    found = evaluate(faces, ["2dfa", "gallery-2dfa"], folds)
    direct, gallery = (result.trials[0] for result in found.results)
    np.testing.assert_allclose(direct.scores, gallery.scores, rtol=1e-3)
    assert not found.warnings

    mixed = evaluate(photos, ["2dfa", "gallery-2dfa"], folds)
    assert found.results[0].rank1 > mixed.results[0].rank1 + 0.3
    assert "gallery-2dfa cut the faces out of these photos, but 2dfa got" in mixed.warnings[-1]


def test_a_photo_with_no_face_is_a_miss_for_every_method_and_teaches_none():
    faces = detect_faces(scenes(blank=[3, 7]))
    methods, folds = ["pca", "src", "lbph", "multiview"], kth_photo(faces.labels, 1)
    found = evaluate(faces, methods, folds)
    for result in found.results:
        assert folds[0].probes[np.isinf(result.trials[0].ranks)].tolist() == [4, 5, 7]
    assert found.results[0].template_bytes == 4 * 4  # Five enrolled faces span four axes.
    assert found.warnings[-1].startswith("Every method: 3 probes count as misses")


def test_the_training_set_is_cut_out_too_or_else_that_is_pointed_out():
    train, others = split_people(detect_faces(scenes(blank=range(0, 18, 3))))
    folds = kth_photo(others.labels)[1:2]
    assert len(evaluate(others, ["pca", "multiview"], folds, train=train).train.images) == 6
    whole = split_people(scenes())[0]
    assert "not cut out in the same" in evaluate(others, ["pca"], folds, train=whole).warnings[0]


def test_a_photo_of_a_pair_with_no_face_is_taken_whole():
    indices = np.array([[[i, i + 1], [i, (i + 3) % 18]] for i in range(0, 18, 3)]).reshape(-1, 2)
    pairs = detect_faces(Pairs(scenes(blank=[1]), indices, np.arange(12) // 4), shape=(28, 23))
    found = evaluate_pairs(pairs, ["lbph", "multiview"])
    assert found.data.shape == (28, 23)
    assert found.warnings == ["No face was found in 1 photos, so they were taken whole."]
    assert all(np.isfinite(result.scores).all() for result in found.results)


def test_what_cannot_be_searched_says_why(tmp_path):
    with pytest.raises(DataError, match="no face in the enrolled photos"):
        evaluate(detect_faces(scenes(blank=range(18))))
    with pytest.raises(WeightsError, match="missing"):
        detect_faces(scenes(), models=tmp_path)


def test_with_weights_deep_names_the_same_people_from_the_shared_faces(data, models):
    photos = load_images(data / "lfw158", shape=(16, 16)).take(np.arange(0, 60, 5))
    faces, folds = detect_faces(photos, models=models), kth_photo(photos.labels, 1)
    deep = {"deep": GalleryMethod("deep", cropped=False, models=models)}
    shared, own = (evaluate(each, deep, folds).results[0].trials[0] for each in (faces, photos))
    assert faces.detector == "YuNet"
    np.testing.assert_allclose(shared.scores, own.scores, atol=1e-3)
