import base64
import io
import os
import pickle
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from facefactor.errors import ImageError
from facefactor.images import sources
from facefactor.images.folders import image_files
from facefactor.images.reading import read_image
from facefactor.images.sources import in_memory, path_of
from facefactor.images.video import is_video, read_video

PIXELS = np.random.default_rng(0).integers(256, size=(90, 80), dtype=np.uint8)


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "ada.png")
    return tmp_path / "ada.png"


def test_open_files_are_read_from_their_start_and_left_as_they_were(photo):
    written = io.BytesIO()
    written.write(photo.read_bytes())
    with photo.open("rb") as opened:
        for file in opened, written, opened:
            position = file.tell()
            assert (read_image(file) == PIXELS).all()
            assert file.tell() == position
        assert path_of(in_memory(opened)) == str(photo)


def test_a_stream_that_cannot_seek_is_read_once_and_kept(photo):
    reading, writing = os.pipe()
    os.write(writing, photo.read_bytes()[:4000])
    os.write(writing, photo.read_bytes()[4000:])
    os.close(writing)
    with os.fdopen(reading, "rb", buffering=0) as stream:
        content = in_memory(stream)
        assert not stream.closed
    assert (read_image(content) == read_image(content)).all()
    assert path_of(content) is None


def test_content_travels_with_its_name_or_its_fault(photo):
    paths = photo, photo.with_name("gone.png")
    good, bad = pickle.loads(pickle.dumps([in_memory(path, paths=True) for path in paths]))
    photo.unlink()
    assert (read_image(good) == PIXELS).all()
    assert path_of(good) == str(photo)
    with pytest.raises(ImageError, match=r"^\S*gone\.png: No such file[^:]*$"):
        read_image(bad)


def test_files_that_cannot_serve(photo, monkeypatch):
    with photo.open() as text, pytest.raises(ImageError, match=r"ada\.png: .*binary mode"):
        read_image(in_memory(text))
    with photo.open("rb") as file:
        monkeypatch.setattr(sources, "MAX_BYTES", 100)
        with pytest.raises(ImageError, match="over the limit"):
            read_image(file)
    with pytest.raises(ImageError, match=r"ada\.png: .*closed"):
        read_image(in_memory(file))


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
@pytest.mark.parametrize("prefix", ["", "data:image/png;base64,"])
def test_an_error_quotes_one_line_of_its_input(photo, prefix, encode):
    text = prefix + encode(photo.read_bytes()).decode()
    with pytest.raises(ImageError, match=r"^.{,250}\Z") as caught:
        read_image(text)
    assert len("".join(traceback.format_exception(caught.value))) < 3000


def is_locked(path):
    script = (
        "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    )
    return b"locked" in subprocess.run([sys.executable, "-c", script, path], stderr=-1).stderr


@pytest.mark.parametrize("name", ["people.gallery", "people", "people.jpg", "a?b #%20.mp4"])
@pytest.mark.parametrize("state", ["empty", "first transaction", "committed"])
def test_a_database_keeps_its_lock_whatever_it_is_called(photo, name, state):
    path = photo.with_name(name)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA cache_size = 1")
        if state == "committed":
            database.execute("CREATE TABLE old (x)")
            photo.with_name("hard link").hardlink_to(path)
        photo.with_name("link").symlink_to(path)
        database.execute("BEGIN IMMEDIATE")
        if state == "first transaction":
            database.execute("CREATE TABLE new AS SELECT randomblob(200000)")

        assert set(image_files(photo.parent, videos=True)) <= {photo, path}
        assert not is_video(path)
        for read in read_image, lambda path: next(read_video(path)):
            with pytest.raises(ImageError, match=r"empty|database"):
                read(path)

        assert in_memory(path, paths=True).problem
        assert is_locked(path)
        path.read_bytes()
        assert os.name == "nt" or not is_locked(path)


def test_a_photo_of_a_whole_number_of_pages_is_still_a_photo(photo):
    photo.write_bytes(photo.read_bytes().ljust(16384, b"\0"))
    assert (read_image(photo) == PIXELS).all()
