"""From a file to the faces that a scan keeps of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from facefactor.gallery.recogniser import Recogniser
from facefactor.images.detection import Photo
from facefactor.images.fingerprint import Fingerprints, fingerprint
from facefactor.images.sources import Source
from facefactor.images.video import Frame
from facefactor.linalg.arrays import Array
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.tracklets import fused
from facefactor.storage.crops import Crop
from facefactor.storage.faces import Position


@dataclass(frozen=True, eq=False)
class NewFace:
    """A face that is ready to be stored."""

    position: Position
    thumbnail: Crop
    template: Array
    fingerprint: bytes | None = None
    """None in a video."""
    tombstones: tuple[int, ...] = ()
    """The erased faces that this one is, in an earlier version of its photo."""


@dataclass(frozen=True)
class Extractor:
    """Finds and embeds faces with the `deep` recogniser. It can be sent to a cluster."""

    recogniser: Recogniser
    min_face: int | None
    erased: Fingerprints

    def in_photo(self, source: Source) -> list[NewFace]:
        assert self.recogniser.network
        with one_blas_thread():
            found = self.recogniser.faces(photo := Photo(source), self.min_face)
            templates = self.recogniser.network.embed([one.face for one in found])
            picture = photo.read(1)[0], photo.shape  # Whatever detail is decoded already will do.
            return [
                NewFace(
                    Position(*one.box),
                    Crop.thumbnail(one.face),
                    template,
                    fingerprint(*picture, one.box),
                    self.erased.matching(*picture, one.box),
                )
                for one, template in zip(found, templates, strict=True)
            ]

    def in_video(self, frames: Iterable[Frame]) -> Iterator[NewFace]:
        """One face for each appearance: its best frame, with the template of several."""
        from facefactor.gallery.video.following import Observer, follow

        for tracklet in follow(frames, Observer.of(self.recogniser, self.min_face)):
            best = tracklet.glimpses[0]
            position = Position(*best.found.box, best.time, tracklet.start, tracklet.end)
            yield NewFace(position, Crop.thumbnail(best.found.face), fused(tracklet.templates))
