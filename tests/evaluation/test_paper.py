import cv2
import pytest

from facefactor.datasets import make_faces
from facefactor.evaluation import reproduce
from facefactor.evaluation.paper import METHODS, TABLE_1, TABLE_2


@pytest.mark.parametrize(("pose", "caveat"), [(0, "the cropped Yale B set"), (8, "2 poses")])
def test_yale_b_enrols_the_frontal_image_in_frontal_light(tmp_path, pose, caveat):
    ends = ["P00A+000E+00", f"P0{pose}A+000E-20", f"P0{pose}A-035E+15"]
    images, people = make_faces(3, 3, shape=(48, 64))
    for i, (image, person) in enumerate(zip(images, people, strict=True)):
        cv2.imwrite(tmp_path / f"yaleB1{person}_{ends[i % 3]}.pgm", image)
    found = reproduce(tmp_path)
    [fold] = found.evaluation.folds
    assert (fold.gallery.tolist(), len(fold.probes)) == ([0, 3, 6], 6)
    assert found.published == TABLE_2
    assert caveat in found.caveat


def test_table_1_on_orl(data):
    found = reproduce(data / "orl")
    evaluation = found.evaluation
    rates = {(r.method, r.components): 100 * r.rank1 for r in evaluation.results}
    assert found.caveat is None
    assert max(100 * evaluation.best(name).rank1 for name in METHODS[1:]) >= 76.92
    for m, printed in TABLE_1.items():
        pca, varimax, quartimax, promax = (
            rates[name, m] - rate for name, rate in zip(METHODS, printed, strict=True)
        )
        assert max(abs(pca), abs(quartimax)) <= 2.5
        assert min(varimax, promax) >= -1.5

    labels, faces = evaluation.data.labels, found.figure_1()
    assert len({labels[face.probe] for face in faces}) == 4
    assert all(labels[f.probe] == labels[f.enrolled] != labels[f.taken_for] for f in faces)
