import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from facefactor.datasets import Dataset, archives, load_images, make_faces, read_conditions
from facefactor.datasets.lists import read_features
from facefactor.errors import DataError, ImageError

IMAGES, PEOPLE = make_faces(2, 2, shape=(12, 10))


def write(folder, *names):
    for name, image in zip(names, IMAGES, strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name, "PPM" if ".pgm" in name else "PNG")


@pytest.mark.parametrize("wrapper", ["", "unpacked/"])
def test_a_folder_per_class_in_natural_order(tmp_path, wrapper):
    write(
        tmp_path, *(wrapper + name for name in ["s2/2.png", "s2/10.png", "s10/1.png", "s10/2.png"])
    )
    (tmp_path / "README").write_text("Not an image.")
    data = load_images(tmp_path)
    assert data.labels.tolist() == ["s2", "s2", "s10", "s10"]
    np.testing.assert_array_equal(data.images, IMAGES)


def test_a_pattern_finds_the_class_in_the_path(tmp_path):
    write(tmp_path, "one/Ada_King_01.png", "two/Bo_01.PNG")
    assert load_images(tmp_path, pattern="{label}_*.png").labels.tolist() == ["Ada_King", "Bo"]
    assert load_images(tmp_path, pattern="{label}/*").labels.tolist() == ["one", "two"]
    with pytest.raises(DataError, match=r"Bo_01\.PNG: does not match"):
        load_images(tmp_path, pattern="{label}_*_*")


def test_yale_b_without_its_ambient_and_bad_files(tmp_path):
    ends = "A+000E+00.pgm", "_Ambient.pgm", "A+050E-40.pgm.bad"
    write(tmp_path, *(f"yaleB11/yaleB11_P00{end}" for end in ends))
    assert load_images(tmp_path).names == ("yaleB11/yaleB11_P00A+000E+00.pgm",)


def test_mixed_sizes_take_the_commonest(tmp_path):
    write(tmp_path, "b.png", "c.png")
    Image.new("RGB", (600, 400), "red").save(tmp_path / "a.jpg")
    assert load_images(tmp_path).shape == (12, 10)
    assert load_images(tmp_path, shape=(8, 6)).shape == (8, 6)


def test_a_bad_image_is_raised_or_listed(tmp_path):
    write(tmp_path, "a.png")
    (tmp_path / "empty.png").touch()
    with pytest.raises(ImageError, match=r"empty\.png"):
        load_images(tmp_path)
    data = load_images(tmp_path, skip_bad=True)
    assert (data.names, len(data.skipped)) == (("a.png",), 1)


@pytest.mark.parametrize(
    "text",
    [
        'path,label\nin/a.png,"King, Zoë"\nin/b.png,007\n',
        "\ufeffMy faces;;\r\n;;\r\nNo;LABEL ; File name\r\n"
        "1;King, Zoë;in\\a.png\r\n\r\n2;007;in\\b.png\r\n",
        "class\timage\nKing, Zoe\u0308\tin/a.png\n007\tin/b.png",
        "in/a.png;King, Zoë\nin/b.png;007\n",
    ],
    ids=["plain", "spreadsheet", "tabs", "opencv"],
)
def test_a_list_however_it_was_saved(tmp_path, text):
    write(tmp_path, "in/a.png", "in/b.png")
    (tmp_path / "list.csv").write_bytes(text.encode())
    data = load_images(tmp_path / "list.csv")
    assert data.labels.tolist() == ["King, Zoë", "007"]
    np.testing.assert_array_equal(data.images, IMAGES[:2])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"path,label\n\na.png,\n", "line 3: the label is missing"),
        ("a.csv", b"this,that\na.png,Ada\n", "expected a header"),
        ("a.csv", "path,label\na.png,Zoë".encode("latin-1"), "not UTF-8"),
        ("a.csv", b"path,label\n", "no readable images"),
        ("a.npz", b"PK", "cannot be read"),
        ("a.mat", b"", "cannot be read"),
        ("a.xlsx", b"", "expected a folder"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        load_images(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("a.npz", {"images": IMAGES / 255, "labels": PEOPLE.astype("S")}),
        ("a.npz", {"X": IMAGES.reshape(4, -1), "y": PEOPLE}),
        ("a.npz", {"data": np.stack([IMAGES] * 3, axis=-1), "target": PEOPLE}),
        (
            "a.mat",
            {"fea": IMAGES.swapaxes(1, 2).reshape(4, -1) * 1.0, "gnd": PEOPLE[:, None] * 1.0},
        ),
        (
            "a.mat",
            {"faces": np.moveaxis(IMAGES, 0, -1), "labels": PEOPLE.astype(str).astype(object)},
        ),
    ],
)
def test_arrays_as_numpy_and_matlab_lay_them_out(tmp_path, name, arrays):
    path = tmp_path / name
    savemat(path, arrays) if name.endswith("mat") else np.savez(path, **arrays)
    data = load_images(path, shape=(12, 10))
    assert data.labels.tolist() == ["0", "0", "1", "1"]
    np.testing.assert_array_equal(data.images, IMAGES)


def test_an_official_split_shows_in_the_names(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=IMAGES[:2], y_train=[3, 4], x_test=IMAGES[3:], y_test=[4])
    assert load_images(tmp_path / "a.npz").names == ("x_train[0]", "x_train[1]", "x_test[0]")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": IMAGES, "labels": np.array([{}] * 4)}, "allow_pickle"),
        ({"images": IMAGES, "labels": [1, 2, 3]}, "3 labels do not fit"),
        ({"images": IMAGES.reshape(4, -1), "labels": PEOPLE}, "not square"),
        ({"images": IMAGES * np.nan, "labels": PEOPLE}, "NaN"),
        ({"pictures": IMAGES}, "found pictures"),
    ],
)
def test_unusable_arrays_are_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DataError, match=f"a.npz.*{cause}"):
        load_images(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_a_large_archive_is_refused_unread(tmp_path, name, monkeypatch):
    path, arrays = tmp_path / name, {"images": np.zeros((3, 400, 400)), "labels": [1, 2, 3]}
    savemat(path, arrays, do_compression=True) if "mat" in name else np.savez(path, **arrays)
    monkeypatch.setattr(archives, "MAX_BYTES", 3 * 10**6)
    monkeypatch.delattr(archives, "_load")
    with pytest.raises(DataError, match=f"{name}: unpacks to 4 MB, over the limit of 3 MB"):
        load_images(path)


def test_a_list_of_mixed_sizes_names_the_odd_image():
    with pytest.raises(DataError, match=r"images\[2\] has shape \(10, 12\).*\(12, 10\)"):
        Dataset.of([*IMAGES[:2], IMAGES[2].T], [1, 2, 3])


def test_conditions_from_a_pattern_or_a_column(tmp_path):
    write(tmp_path, "ada/left_1.png", "ada/right_2.png", "bo/left.png")
    table = tmp_path / "list.csv"
    table.write_text("File;Person;Lamp 2\nbo/left.png;bo;on\nada/left_1.png;ada;off\n")
    folder = load_images(tmp_path)
    assert read_conditions(folder, "{label}/{pose}_*").tolist() == ["left", "right", "(none)"]
    assert read_conditions(folder, f"{table}:lamp2").tolist() == ["off", "(none)", "on"]
    assert read_conditions(load_images(table), "Lamp 2").tolist() == ["on", "off"]
    with pytest.raises(DataError, match="'path' and 'pose'"):
        read_conditions(load_images(table), "pose")
    with pytest.raises(DataError, match="no image a condition"):
        read_conditions(folder, "{pose}.jpg")


def test_features_are_matched_by_the_end_of_the_path(tmp_path):
    table = tmp_path / "features.csv"
    table.write_text(",path,label,x,y\n0,C:\\faces\\b\\1.png,b,3,4\n1,faces/a/1.png,a,1,2e0\n")
    assert read_features(table, ["a/1.png", "b/1.png"]).tolist() == [[1, 2], [3, 4]]
    with pytest.raises(DataError, match="lines 2 and 3 could both be"):
        read_features(table, ["1.png"])
    with pytest.raises(DataError, match="no row for c/"):
        read_features(table, ["c/1.png"])
    table.write_text("path;note;x\na.png;sharp;0,5\n")
    with pytest.raises(DataError, match=r"line 2: .* column 'x', got '0,5'"):
        read_features(table, ["a.png"])


def test_a_dark_image_keeps_the_scale_of_its_stack():
    stack = np.stack([np.full((2, 2), 1.0), np.full((2, 2), 200.0)])
    assert Dataset.of(stack, ["a", "b"]).images[:, 0, 0].tolist() == [1, 200]
