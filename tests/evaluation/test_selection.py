import numpy as np
import pytest

from facefactor.datasets import Dataset, Pairs, make_faces
from facefactor.errors import DataError
from facefactor.evaluation import evaluate, evaluate_pairs, split_people

FACES = Dataset.of(*make_faces(16, 4, shape=(24, 20)))
TRAIN, OTHERS = split_people(FACES)


class Columns:
    """Keeps the first m columns."""

    def __init__(self):
        self.n_components = 1

    def fit(self, images, labels):
        self.fitted_ = True

    def transform(self, images):
        return images[:, :, : self.n_components]


def planted(telling, seed):
    """People who differ only in the first ``telling`` columns; the others are noise."""
    rng = np.random.default_rng(seed)
    images = rng.integers(256, size=(20, 4, 2, 16))
    images[..., :telling] = rng.integers(156, size=(20, 1, 2, telling))
    images[..., :telling] += rng.integers(100, size=(20, 4, 2, telling))
    labels = [f"{seed}-{i // 4}" for i in range(80)]
    return Dataset.of(images.reshape(80, 2, 16).astype("u1"), labels)


def test_the_training_people_choose_m_whatever_the_probes_prefer():
    study = {"methods": {"it": Columns()}, "components": [1, 4, 16], "train": planted(4, 0)}
    in_hindsight = evaluate(planted(16, 1), **study)
    assert [record["m_chosen_on"] for record in in_hindsight.summary()] == [None, None, "probes"]
    [record] = evaluate(planted(16, 1), choose_m=True, **study).summary()
    assert (record["components"], record["m_chosen_on"]) == (4, "training")
    assert record["rank1"] == in_hindsight.results[1].rank1


def test_a_count_that_half_of_the_training_people_cannot_give_may_still_be_chosen():
    counts = {"lda": [1, 7, 8], "pca": [1, 31]}
    found = evaluate(OTHERS, ["lda", "pca", "lbph"], components=counts, choose_m=True, train=TRAIN)
    assert [result.components for result in found.results] == [7, 31, None]


def test_m_is_chosen_for_pairs_too():
    indices = np.array([[[i, i + 1], [i, (i + 4) % 80]] for i in range(0, 80, 4)]).reshape(-1, 2)
    pairs = Pairs(planted(16, 1), indices, np.arange(40) // 10)
    study = {"components": [1, 4, 16], "choose_m": True, "train": planted(4, 0)}
    [record] = evaluate_pairs(pairs, {"it": Columns()}, **study).summary()
    assert (record["components"], record["m_chosen_on"]) == (4, "training")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"components": [1, 2]}, "needs a training set"),
        ({"train": TRAIN}, "counts to choose among"),
        ({"train": TRAIN.take(np.arange(13)), "components": [1, 2]}, "four training people"),
    ],
)
def test_what_m_cannot_be_chosen_on_says_why(options, cause):
    with pytest.raises(DataError, match=cause):
        evaluate(OTHERS, choose_m=True, **options)
