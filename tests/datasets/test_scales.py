import numpy as np
import pytest

from facefactor.datasets import Dataset, load_images

RAMP = np.arange(256).reshape(4, 8, 8)


@pytest.mark.parametrize(
    "stack",
    [RAMP.astype("u2"), RAMP.astype("u2") * 16, RAMP / 255, RAMP * 1e-4, RAMP / 127.5 - 1],
    ids=["bytes in uint16", "12 bits", "0 to 1", "tiny", "-1 to 1"],
)
def test_any_scale_keeps_its_grey_levels(stack):
    assert np.array_equal(Dataset.of(stack, range(4)).images, RAMP)


def test_the_parts_of_an_archive_share_one_scale_and_need_no_labels(tmp_path):
    np.savez(tmp_path / "scans.npz", train_images=RAMP[:1] * 16, test_images=RAMP[1:] * 16)
    assert np.array_equal(load_images(tmp_path / "scans.npz").images, RAMP)
