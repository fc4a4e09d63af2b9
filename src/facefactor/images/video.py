"""A video file as upright frames with their true times."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np

from facefactor.errors import ImageError
from facefactor.images import pyav
from facefactor.images.decoders.pillow import is_animated
from facefactor.images.face import resize
from facefactor.images.formats import (
    ANIMATIONS,
    MAX_PIXELS,
    PHOTOS,
    VIDEO,
    WEBP,
    format_by_name,
    format_of,
)
from facefactor.images.sources import Source, blaming, describe, open_file
from facefactor.linalg.arrays import Array
from facefactor.linalg.threads import cores, no_fork

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

SELF_CONTAINED = {
    "format_whitelist": "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,ogg,mxf,dv,gif,apng,"
    "webp_anim,yuv4mpegpipe,h264,hevc,m4v,mjpeg,ivf,nut,rm",
    "protocol_whitelist": "none",
}
"""FFmpeg's options that keep a playlist from making it open other files or addresses."""
LUMA_FIRST = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"})
"""Pixel formats whose first plane is 8-bit luma."""
CREATION_TAGS = "com.apple.quicktime.creationdate", "creation_time", "date"
SAME_TIME = 1e-4
"""Two times that differ by fewer seconds are one frame's."""
HOLD = 0.1
"""A frame that is shown for more seconds than this is held, as a slide is."""
BREAK = 60
"""More seconds than this between two frames are a break in the recording, and no held frame."""


@dataclass(frozen=True)
class Display:
    """How a stream's stored frames are to be shown."""

    transposed: bool
    flips: tuple[bool, bool]
    """Whether the rows, and the columns, are then reversed."""
    aspect: float
    """A stored pixel's width over its height."""


@dataclass(frozen=True, eq=False)
class Frame:
    """A decoded frame. Turning it into RGB costs as much again, so that waits until it is asked."""

    time: float
    """Seconds from the start of the file, as a player shows them."""
    stored: "VideoFrame"
    display: Display
    source: Source
    held: float = 0.0
    """For how many seconds past `HOLD` it stays on the screen."""

    @property
    def shape(self) -> tuple[int, int]:
        """The upright (rows, cols)."""
        rows, cols = self.stored.height, round(self.stored.width * self.display.aspect)
        return (cols, rows) if self.display.transposed else (rows, cols)

    def pixels(self) -> Array:
        """The upright picture as RGB uint8."""
        try:
            return self._upright(pyav.convert(self.stored, "rgb24"))
        except OSError:  # FFmpeg cannot convert some colour spaces, such as YCgCo.
            return cv2.cvtColor(self.grey(), cv2.COLOR_GRAY2RGB)

    def grey(self) -> Array:
        """Its luma, which is far quicker to get. Black and white may be 16 and 235."""
        with blaming(self.source, "frames that cannot be read"):
            plane = self.stored.planes[0]
            if self.stored.format.name in LUMA_FIRST and plane.line_size > 0:  # Not bottom up.
                rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)
                return self._upright(rows[:, : plane.width])
            # Luma is taken alike from every colour space, so one that FFmpeg knows is named.
            return self._upright(pyav.convert(self.stored, "gray", src_colorspace="itu709"))

    def followed_at(self, time: float) -> "Frame":
        """The same frame, held until the next one's time."""
        shown = time - self.time
        return replace(self, held=round(shown - HOLD, 3)) if HOLD < shown <= BREAK else self

    def _upright(self, pixels: Array) -> Array:
        if self.stored.interlaced_frame:  # Its odd rows were filmed at another moment.
            pixels = pixels[::2]
        if self.display.transposed:
            pixels = cv2.transpose(pixels)
        for axis in np.flatnonzero(self.display.flips):
            pixels = cv2.flip(pixels, int(axis))
        return np.ascontiguousarray(resize(pixels, self.shape))


def is_video(source: object) -> bool:
    """Whether this is the path of a video or an animation. A still's suffix is believed."""
    if not isinstance(source, str | os.PathLike):
        return False
    by_name = format_by_name(source)
    if by_name in PHOTOS and by_name not in ANIMATIONS:
        return False
    try:
        with open_file(source) as file:
            kind = format_of(file)
            if kind and kind in ANIMATIONS:
                return is_animated(kind, file) and (kind is not WEBP or pyav.reads_animated_webp())
            return (kind or by_name) is VIDEO
    except Exception:  # On damaged data, decoders raise almost any type.
        return False  # Reading it as a photo will say what is wrong.


def read_video(source: Source) -> Iterator[Frame]:
    """Every frame, in order.

    A damaged file gives the frames that can be read, and then raises `ImageError`.
    """
    with _open(source) as (file, stream):
        timed = _timed(file, stream)
        time, stored = next(timed)
        frame = Frame(time, stored, _display(stream, stored), source)
        try:
            # Only the next frame's time says for how long a frame is shown.
            for time, stored in timed:
                yield frame.followed_at(time)
                frame = replace(frame, time=time, stored=stored)
        except Exception:
            yield frame
            raise
        own_end = time + float(stored.duration * (stream.time_base or 0))
        file_end = _stated_duration(file, stream) - (file.start_time or 0) / 1e6
        yield frame.followed_at(max(own_end, file_end))


def frame_at(source: Source, time: float) -> Array:
    """The upright picture of the frame that `read_video` gives this time."""
    with _open(source) as (file, stream):
        origin = (file.start_time or 0) / 1e6
        with suppress(Exception):  # Not every container can seek, or has a true clock.
            file.seek(round((time + origin) * 1e6))
            for stored in file.decode(stream):
                if stored.time is None or stored.time - origin > time + SAME_TIME:
                    break
                if stored.time - origin > time - SAME_TIME:
                    return Frame(time, stored, _display(stream, stored), source).pixels()
    for frame in read_video(source):
        if frame.time >= time:
            return frame.pixels()
    raise ImageError(f"{describe(source)}: ends before {time:.1f} seconds")


def creation_time(source: Source) -> str:
    """When it was filmed, as its header writes it; or empty. Apple's tag has the local time."""
    with _open(source) as (file, _):
        tags = {key.lower(): value for key, value in file.metadata.items()}
    return next(filter(None, map(tags.get, CREATION_TAGS)), "")


def frame_count(source: Source) -> int | None:
    """About how many frames there are, if the header can be read and says."""
    try:
        with _open(source) as (file, stream):
            rate = float(stream.average_rate or 0)
            return stream.frames or round((file.duration or 0) / 1e6 * rate) or None
    except ImageError:
        return None


@contextmanager
def _open(source: Source) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    """The container and its main picture stream. Any failure inside becomes an `ImageError`."""
    with no_fork():  # A child would inherit the import's lock.
        import av

    with blaming(source, "not a video that can be read"), ExitStack() as stack:
        file = stack.enter_context(open_file(source))
        # Given a name, FFmpeg would also take it for an address or a pattern of names.
        nameless = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
        container = stack.enter_context(pyav.open_container(nameless, SELF_CONTAINED))
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise ImageError("holds no video that can be read")
        codec = stream.codec_context
        if codec.width * codec.height > MAX_PIXELS:
            raise ImageError(f"frames over the limit of {MAX_PIXELS // 10**6} megapixels")
        codec.options = {"max_pixels": str(MAX_PIXELS)}  # The size can change on the way.
        codec.thread_count, codec.thread_type = min(cores(), 16), "AUTO"
        yield container, stream


def _timed(file: "InputContainer", stream: "VideoStream") -> Iterator[tuple[float, "VideoFrame"]]:
    """Each frame with its time, which never runs back."""
    period = 1 / float(stream.guessed_rate or 25)
    origin = (file.start_time or 0) / 1e6
    time = expected = 0.0
    for stored in _decode(file, stream):
        if stored.time is None:  # A bare stream has no clock.
            time = expected
        elif stored.time - origin < time - 1:  # That of joined recordings starts again.
            origin, time = stored.time - expected, expected
        else:
            time = max(time, stored.time - origin)
        expected = time + period
        yield time, stored


def _decode(file: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
    """The frames that can be read, and then an error if the file is cut short or damaged."""
    import av

    reached = longest_gap = 0.0
    last_frame = damaged_after = None
    # Sound counts towards the end too, because the header's duration covers every stream.
    for packet in file.demux():
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            end = float((stamp + (packet.duration or 0)) * packet.time_base)
            longest_gap = max(longest_gap, end - reached if reached else 0)
            reached = max(reached, end)
        if packet.stream is not stream:
            continue
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            # A recording may begin between two key frames, which is no damage.
            damaged_after = last_frame if damaged_after is None else damaged_after
            continue
        for frame in frames:
            last_frame = frame.time or 0.0
            yield frame
    if last_frame is None:
        raise ImageError("holds no video that can be read")
    duration = _stated_duration(file, stream)
    # At a variable rate, the last frame may be held for as long as any other.
    if reached + longest_gap + 0.3 < 0.99 * duration:
        raise ImageError(f"cut short after {reached:.1f} of {duration:.1f} seconds")
    if damaged_after is not None:
        raise ImageError(f"some frames after {damaged_after:.1f} seconds are damaged")


def _stated_duration(file: "InputContainer", stream: "VideoStream") -> float:
    """The seconds that the header states, or 0 for formats where FFmpeg only guesses."""
    name = file.format.name.split(",")[0]
    if name == "avi":  # FFmpeg scales its duration down to what is left of the file.
        return float(stream.frames * (stream.time_base or 0))
    return (file.duration or 0) / 1e6 if name in ("mov", "matroska", "flv") else 0.0


def _display(stream: "VideoStream", first: "VideoFrame") -> Display:
    side_data = first.side_data.get("DISPLAYMATRIX")
    matrix = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3) if side_data else np.eye(3)
    # The matrix takes a stored (x, y) to the shown (ax + cy, bx + dy).
    (a, b), (c, d) = matrix[:2, :2].tolist()
    transposed = abs(b) > abs(a)
    flips = (b < 0, c < 0) if transposed else (d < 0, a < 0)
    aspect = float(stream.sample_aspect_ratio or 1)
    return Display(transposed, flips, aspect if 1 / 4 <= aspect <= 4 else 1)
