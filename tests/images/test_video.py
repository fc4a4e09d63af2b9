import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from facefactor.errors import ImageError
from facefactor.images.pyav import reads_animated_webp
from facefactor.images.video import frame_at, frame_count, is_video, read_video

NEW_PYAV = pytest.mark.skipif(not reads_animated_webp(), reason="needs PyAV 19")
PICTURE = np.zeros((32, 48, 3), np.uint8)
PICTURE[:16, :16] = 255, 0, 0
STEADY = [number / 10 for number in range(40)]


def write(path, times=STEADY, codec="libx264", sound=0, aspect=1, **options):
    rng = np.random.default_rng(0)
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream(codec, 10, width=48, height=32)
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        audio = file.add_stream("pcm_s16le", 8000, layout="mono") if sound else None
        for time in times:
            noise = rng.integers(20, size=PICTURE.shape, dtype=np.uint8)
            frame = av.VideoFrame.from_ndarray(np.maximum(PICTURE, noise))
            frame.pts, frame.time_base = round(10 * time), Fraction(1, 10)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        for second in range(sound):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, 8000 * second
            file.mux(audio.encode(frame))
    return path


def times(source):
    return [frame.time for frame in read_video(source)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mov", "a.ts", "a.flv", "a.h264"])
def test_frames_come_with_their_times(tmp_path, name):
    path = write(tmp_path / name)
    assert is_video(path)
    assert times(path) == pytest.approx(STEADY, abs=0.002)


def test_content_decides_and_may_be_in_memory(tmp_path):
    path = write(tmp_path / "a.mp4").rename(tmp_path / "http: %02d.txt")
    for source in path, path.read_bytes():
        assert (len(times(source)), frame_count(source)) == (40, 40)
    assert is_video(path)
    assert not is_video(PICTURE)
    assert not is_video(tmp_path / "gone.mp4")


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    content = write(tmp_path / "a.mp4").read_bytes()
    assert b"VideoHandler" in content
    assert times(content.replace(b"VideoHandler", b"Vid\xe9oHandler")) == pytest.approx(STEADY)


def test_variable_rate_and_long_sound_are_no_damage(tmp_path):
    uneven = [0, 0.1, 0.2, 2, 2.1, 5, 9]
    assert times(write(tmp_path / "a.webm", uneven, "libvpx")) == pytest.approx(uneven)
    assert times(write(tmp_path / "a.mkv", sound=12)) == pytest.approx(STEADY)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_frame_is_held_until_the_next_but_not_through_a_break(tmp_path, name):
    path = write(tmp_path / name, [0, 0.1, 5.1, 5.2, 900, 900.1, 900.2, 900.3])
    assert [frame.held for frame in read_video(path)][:5] == [0, 4.9, 0, 0, 0]


def test_the_last_frame_is_held_until_the_sound_ends(tmp_path):
    *_, last = read_video(write(tmp_path / "a.mkv", [0, 5], sound=10))
    assert last.held == 4.9


def write_one(path, frame, **options):
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 10, {"crf": "1", **options}, width=48, height=32)
        stream.codec_context.pix_fmt = frame.format.name
        file.mux(stream.encode(frame) + stream.encode())
    return path


def test_an_interlaced_frame_is_one_of_its_fields(tmp_path):
    woven = np.zeros((32, 48, 3), np.uint8)
    woven[::2, :16] = woven[1::2, 32:] = 255
    stored = av.VideoFrame.from_ndarray(woven).reformat(format="yuv420p")
    (frame,) = read_video(write_one(tmp_path / "a.ts", stored, **{"x264-params": "tff=1"}))
    for picture in frame.grey(), frame.pixels()[..., 0]:
        assert np.array_equal(picture > 128, np.tile(np.arange(48) < 16, (32, 1)))


@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le"])
def test_a_colour_space_that_ffmpeg_cannot_convert_is_still_read(tmp_path, layout):
    stored = av.VideoFrame.from_ndarray(PICTURE).reformat(format=layout)
    path = write_one(tmp_path / "a.mp4", stored, **{"x264-params": "colormatrix=YCgCo"})
    (frame,) = read_video(path)
    assert ((frame.pixels()[..., 0] > 50) == (PICTURE[..., 0] > 0)).mean() > 0.97


@pytest.mark.parametrize("name", ["a.gif", pytest.param("a.webp", marks=NEW_PYAV)])
def test_an_animation_is_a_video_and_a_still_is_not(tmp_path, name):
    pictures = [np.maximum(PICTURE, np.roll(PICTURE, 8 * step, axis=1)) for step in range(4)]
    first, *rest = map(Image.fromarray, pictures)
    first.save(path := tmp_path / name)
    assert not is_video(path)
    first.save(path, save_all=True, append_images=rest, duration=[100, 500, 100, 2000], lossless=1)
    assert is_video(path)
    frames = list(read_video(path))
    assert [(x.time, x.held) for x in frames] == [(0, 0), (0.1, 0.4), (0.6, 0), (0.7, 1.9)]
    for frame, picture in zip(frames, pictures, strict=True):
        assert np.array_equal(frame.pixels(), picture)
        assert np.array_equal(frame_at(path, frame.time), picture)


def test_a_video_trimmed_without_coding_it_again_starts_at_the_cut(tmp_path):
    with av.open(write(tmp_path / "a.mp4")) as whole, av.open(tmp_path / "b.mp4", "w") as trimmed:
        stream = trimmed.add_stream_from_template(whole.streams.video[0])
        for packet in whole.demux():
            if packet.size:
                cut = int(2 / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - cut, packet.dts - cut, stream
                trimmed.mux(packet)
    assert times(tmp_path / "b.mp4") == pytest.approx(STEADY[:20])


def test_time_runs_on_through_joined_recordings(tmp_path):
    assert times(write(tmp_path / "a.ts").read_bytes() * 2)[-1] == pytest.approx(7.9)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), PICTURE),
        ((0, 1, -1, 0), np.rot90(PICTURE, -1)),
        ((-1, 0, 0, -1), np.rot90(PICTURE, 2)),
        ((0, -1, 1, 0), np.rot90(PICTURE)),
        ((-1, 0, 0, 1), PICTURE[:, ::-1]),
    ],
)
def test_frames_are_upright(tmp_path, matrix, shown):
    content = bytearray(write(tmp_path / "a.mp4", [0]).read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    (frame,) = read_video(bytes(content))
    assert frame.shape == shown.shape[:2]
    assert np.abs(frame.pixels().astype(int) - shown).mean() < 15
    assert ((frame.grey() > 55) == (shown[..., 0] > 0)).mean() > 0.98


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    assert next(read_video(write(tmp_path / "a.mp4", aspect=2))).pixels().shape == (32, 96, 3)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_file_that_is_cut_short_gives_its_frames_and_then_says_so(tmp_path, name, options):
    path = write(tmp_path / name, codec="libx264", crf="1", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    frames = []
    with pytest.raises(ImageError, match=rf"{name}: cut short after \d\.\d of 4\.0 seconds"):
        frames.extend(read_video(path))
    assert len(frames) > 10


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8", ".ffconcat"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.ts\n#EXT-X-ENDLIST\n",
        "no video",
    ],
)
def test_a_playlist_opens_nothing_else(tmp_path, text, suffix):
    write(tmp_path / "other.ts")
    (path := tmp_path / f"list{suffix}").write_text(text)
    with pytest.raises(ImageError, match=r"list\.\w+: not a video"):
        times(path)


def test_a_path_is_never_an_address(tmp_path):
    with pytest.raises(ImageError, match="No such file"):
        times(f"file:{write(tmp_path / 'a.mp4')}")
