import numpy as np
import pytest
from PIL import Image

from facefactor.datasets import load_pairs
from facefactor.errors import DataError

LFW = "2\t1\nAda_King\t1\t2\nAda_King\t1\tBo\t1\nBo\t1\t10\nBo\t10\tCy\t1\n"


@pytest.fixture
def load(tmp_path):
    for name in "Ada_King_0001", "Ada_King_0002", "Bo/1", "Bo/10", "Di_0001":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (8, 8)).save(tmp_path / f"{name}.png")

    def load(text):
        (tmp_path / "pairs.txt").write_bytes(text.encode())
        return load_pairs(tmp_path, tmp_path / "pairs.txt")

    return load


@pytest.mark.parametrize(
    "text",
    [
        LFW,
        "\ufeff" + LFW.replace("\t", "  ").replace("\n", " \r\n\r\n"),
        "name,imagenum1,imagenum2,\n" + LFW.replace("\t", ",").replace("\n", ",\n"),
    ],
    ids=["lfw", "typed", "csv"],
)
def test_pairs_however_they_were_saved(load, text):
    pairs = load(text)
    assert np.array(pairs.data.names)[pairs.indices].tolist() == [
        ["Ada_King_0001.png", "Ada_King_0002.png"],
        ["Ada_King_0001.png", "Bo/1.png"],
        ["Bo/1.png", "Bo/10.png"],
    ]
    assert (pairs.same.tolist(), pairs.folds.tolist()) == ([True, False, True], [0, 0, 1])
    assert (pairs.missing, pairs.left_out) == ([("Cy", 1)], 1)


def test_without_a_count_of_folds_there_are_ten(load):
    pairs = load("30\n" + "Bo 1 10\n" * 30 + "Bo 1 Di 1\n" * 30)
    assert pairs.folds.tolist() == 2 * np.arange(10).repeat(3).tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected lines such as"),
        (LFW + "Bo\t1\n", "line 6"),
        (LFW + "Bo\t1\t10\n", "promises 2 folds of 2 pairs, but 5"),
        ("Cy 1 2\n", "no photo .* such as Cy_0001"),
        ("Bo 1 2\n", "both photos of no pair"),
    ],
)
def test_a_bad_list_is_explained(load, text, cause):
    with pytest.raises(DataError, match=cause):
        load(text)
