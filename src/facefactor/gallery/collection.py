"""Scan photos and videos once, then find anyone in them and discover who else is there."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from operator import index
from typing import TYPE_CHECKING

import numpy as np

from facefactor.errors import DataError, ImageError, WeightsError
from facefactor.gallery import decisions
from facefactor.gallery.decisions import MAX_ENROLLED, Change, Deciding, no_such_face
from facefactor.gallery.index import FaceIndex
from facefactor.gallery.labels import DOUBTFUL, IGNORED, NO_LABELS, UNKNOWN, Labels
from facefactor.gallery.listings import Faces, Scan, ScannedFace, Sidecars, Summary
from facefactor.gallery.names import check_name, labels_of, normal_name, person_called
from facefactor.gallery.recogniser import Location
from facefactor.gallery.state import State
from facefactor.images.detection import Found
from facefactor.images.face import shrink
from facefactor.images.reading import read_reduced
from facefactor.images.sources import Source, describe
from facefactor.images.video import frame_at
from facefactor.linalg.arrays import Array
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.known import Known
from facefactor.matching.method import Roster
from facefactor.storage import erasure, files, names
from facefactor.storage import faces as stored
from facefactor.storage.crops import THUMBNAIL_BYTES, Crop
from facefactor.storage.people import Who

if TYPE_CHECKING:
    from PIL.Image import Image

    from facefactor.gallery.copying import Copies

Given = Iterable[int | ScannedFace]


class Collection:
    """The faces that were scanned into a gallery. `Gallery.collection` is one.

    Names are worked out when they are asked for, so they follow every enrolment and decision.
    A decision takes faces or their IDs. Whatever the gallery's method, this uses the networks, and
    raises `WeightsError` without them.
    """

    def __init__(self, state: State, index: FaceIndex) -> None:
        self._state, self._database, self._index = state, state.database, index

    @property
    def has_faces(self) -> bool:
        """Whether any face is stored."""
        with self._database.read() as connection:
            return stored.any_scanned(connection)

    @property
    def exclusions(self) -> list[str]:
        """The patterns that every scan leaves out."""
        if not self._database.exists():
            return []
        with self._database.read() as connection:
            return files.read_exclusions(connection)

    def scan(
        self,
        *paths: Location,
        min_face: int | None = None,
        exclude: Sequence[str] = (),
        include: Sequence[str] = (),
        import_names: bool = False,
        restore_erased: bool = False,
        follow_links: bool = True,
        scheduler: str | None = None,
        watch: Callable[[Scan], object] | None = None,
        stop: threading.Event | None = None,
    ) -> Scan:
        """Read what is new or changed in these folders or files, and forget what was deleted.

        - ``exclude`` are glob patterns to leave out, now and later, until ``include`` drops them.
        - ``import_names`` takes the named regions in the photos' XMP as confirmed faces.
        - ``restore_erased`` reads again the faces that were erased from these photos.
        - Without ``follow_links``, a link that leads out of its path is skipped.
        - ``watch`` is told of each step, and setting ``stop`` ends the scan with its work saved.

        Photos are searched on every core, or on the Dask cluster at the address ``scheduler``.
        """
        from facefactor.gallery import importing
        from facefactor.gallery.scanning.listing import list_paths
        from facefactor.gallery.scanning.scanner import Options, Scanner

        exclude, include = _patterns(exclude), _patterns(include)
        recogniser = self._state.for_collection()
        recogniser.searcher(min_face)  # A bad size should show before the work.
        patterns = {*self.exclusions, *exclude}.difference(include)
        listing = list_paths(paths, sorted(patterns), follow_links)
        if not (self._database.exists() or any(file.stamp for file in listing.files.values())):
            raise ImageError(f"no photos or videos in {', '.join(map(describe, paths))}")
        with self._state.adding() as connection:
            files.change_exclusions(connection, exclude, include)
        self._index.embed_again_if_stale()
        watch, stop = watch or (lambda _: None), stop or threading.Event()
        options = Options(min_face, scheduler, import_names, restore_erased, watch, stop)
        scanner = Scanner(self._state, recogniser, listing, options)
        scan = scanner.run()
        if scan.read and not scan.stopped and self.has_faces:
            self._index.group()
        if import_names and not scan.stopped:
            count, notes = importing.import_names(self._database, self._index, scanner.tagged)
            scan = replace(scan, imported=count, notes=(*scan.notes, *notes))
        return scan

    def forget(self, *paths: Location) -> int:
        """Erase all that was scanned or decided in these folders or files, and count the files."""
        from facefactor.gallery.scanning.listing import spellings_of

        with self._database.erase() as connection:
            known = [os.fsdecode(file.path) for file in files.read(connection) if file.path]
            spelt = [spelling for path in paths for spelling in spellings_of(path, known)]
            count = sum(erasure.forget(connection, files.place_of(path)) for path in spelt)
            names.drop_telltale(connection, spelt)
        self._index.clear()
        return count

    def summary(self) -> Summary:
        """How many files and faces there are, and how many each person has."""
        if not self._database.exists():
            return Summary()
        with self._database.read() as connection:
            file_count = files.count(connection)
        labels = self._labels()
        owners = labels.names.people[labels.is_named]
        by_person = np.bincount(owners, minlength=len(labels.people)).tolist()
        by_status = np.bincount(labels.status, minlength=IGNORED + 1).tolist()
        return Summary(
            files=file_count,
            faces=len(labels.faces),
            named=len(owners),
            doubtful=by_status[DOUBTFUL],
            ignored=by_status[IGNORED],
            unnamed=by_status[UNKNOWN],
            people=dict(zip(labels_of(labels.people), by_person, strict=True)),
        )

    def find(
        self,
        name: str,
        *others: str,
        since: str | date | None = None,
        until: str | date | None = None,
    ) -> Faces:
        """An enrolled person's faces, best first. At most about 1% are someone else's.

        With several names, it gives their faces in the photos that show them all. ``since`` and
        ``until`` are dates or ISO 8601 text, such as "1987" or "2020-06", and include their ends.
        They leave out the photos that have no date.
        """
        people, period = [self._person(one) for one in (name, *others)], _period(since, until)
        labels = self._labels()
        each = [labels.is_of(person) & labels.is_named for person in people]
        wanted = np.any(each, axis=0)
        for theirs in each if others else ():
            wanted &= np.isin(labels.contents, labels.contents[theirs])
        return self._ranked(labels, wanted & self._taken_in(labels, period))

    def find_like(
        self,
        photo: Source | Found,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
    ) -> Faces:
        """As `find`, for whoever is the main face of a photo."""
        recogniser, period = self._state.for_collection(self._state.stored()), _period(since, until)
        network = recogniser.network
        assert network
        with one_blas_thread():
            template = network.encode({}, [recogniser.main_face(photo).face]).vectors
        roster = Roster({"background": template[:0]}, np.zeros(1, np.intp), template, {})
        labels = self._labels().of_stranger(Known.of(network.rule(), roster))
        return self._ranked(labels, labels.is_named & self._taken_in(labels, period))

    def named(self) -> Faces:
        """Every face that has a name, file by file."""
        labels = self._labels()
        return self._faces(labels, labels.is_named)

    def doubtful(self, name: str | None = None) -> Faces:
        """The faces that may be someone's, or this person's, least certain first."""
        labels, wanted = self._doubtful(name)
        return self._ranked(labels, wanted, best_first=False)

    def questions(self, name: str | None = None) -> list[Faces]:
        """The doubtful faces by group, the largest first. One answer settles a whole group."""
        labels, wanted = self._doubtful(name)
        return self._grouped(labels, wanted, 1, None)

    def ignored(self) -> Faces:
        """The faces that were set aside with `ignore`, and those that joined their groups since."""
        labels = self._labels()
        return self._faces(labels, labels.status == IGNORED)

    def groups(self, min_size: int = 2, *, ignored: bool = False) -> list[Faces]:
        """The faces without a name, or the ``ignored`` ones, gathered into people.

        The most seen come first, and those seen fewer than ``min_size`` times are left out. A
        burst, or the copies of one shot, count as being seen once.
        """
        labels = self._labels()
        wanted = labels.status == IGNORED if ignored else labels.is_unnamed
        return self._grouped(labels, wanted, min_size, labels.groups.typicality)

    def group_of(self, face: int, *, ignored: bool = False) -> Faces:
        """The unnamed, or ``ignored``, faces of this one's group, the most typical first."""
        labels, row = self._row(face)
        groups = labels.groups
        wanted = labels.status == IGNORED if ignored else labels.is_unnamed
        rows = np.flatnonzero(wanted & (groups.labels == groups.labels[row]))
        rows = rows[np.argsort(-groups.typicality[rows], kind="stable")]
        return Faces(self._database, labels, rows, groups.typicality)

    def face(self, face: int) -> ScannedFace:
        """The face with this ID. Raises `NotEnrolledError` if there is none."""
        labels, row = self._row(face)
        for found in Faces(self._database, labels, np.array([row])):
            return found
        raise no_such_face(self._database, face)

    def faces(self, ids: Iterable[int]) -> Faces:
        """Those of these faces that are there, in the order of their IDs."""
        labels = self._labels()
        return self._faces(labels, np.isin(labels.faces, _ids(ids)))

    def faces_beside(self, face: int) -> Faces:
        """All the faces of the file that this one is in."""
        labels, row = self._row(face)
        return self._faces(labels, labels.contents == labels.contents[row])

    def thumbnail(self, face: int) -> bytes:
        """A face as a small JPEG file, which needs no access to its photo."""
        with self._database.read() as connection:
            crop = stored.read_crops(
                connection, stored.scanned_among(connection, [index(face)])
            ).get(face)
        if crop is None:
            raise no_such_face(self._database, face)
        if not crop.is_intact():
            raise self._database.damaged()
        is_thumbnail = len(crop.image) <= THUMBNAIL_BYTES and crop.image.startswith(b"\xff\xd8")
        return (crop if is_thumbnail else Crop.thumbnail(crop.face())).image

    def picture(self, face: int, side: int = 1600) -> tuple[Array, tuple[int, int]]:
        """A face's upright photo or frame with no side over ``side``, and its full (rows, cols)."""
        with self._database.read() as connection:
            at = stored.locate(connection, [index(face)]).get(face)
        if at is None:
            raise no_such_face(self._database, face)
        path = max(at.paths, key=os.path.exists)
        if at.position.time is None:
            pixels, shape = read_reduced(path, side)
        else:
            pixels = frame_at(path, at.position.time)
            shape = pixels.shape[:2]
        return shrink(pixels, side), shape

    def sheet(self, rows: Iterable[Iterable[int]], titles: Sequence[str] = ()) -> "Image":
        """A contact sheet, as a Pillow image, with the thumbnail and ID of each of these faces.

        Each of the ``titles`` stands at the start of its row.
        """
        from facefactor.images.annotation import contact_sheet

        cells = [[(self.thumbnail(one), str(one)) for one in row] for row in rows]
        return contact_sheet(cells, titles)

    def copy(
        self, faces: Iterable[ScannedFace], folder: Location, *, link: bool = False
    ) -> "Copies":
        """Put these faces' photos into a folder, as copies or symbolic links.

        Nothing is overwritten: a second ``a.jpg`` becomes ``a (2).jpg``. It can be run again.
        """
        from facefactor.gallery.copying import copy_photos

        return copy_photos(faces, folder, link, self._state.progress)

    def write_sidecars(self) -> Sidecars:
        """Write the named faces as regions into an XMP sidecar beside each photo."""
        from facefactor.gallery.sidecars import write_sidecars

        return write_sidecars(self._database, self.named(), self._state.progress)

    def enroll(self, name: str, faces: Given) -> Change:
        """Say that these faces are this person's, and enrol the best ten as photos of them.

        A face that was said not to be theirs is passed over, unless only such faces are given.
        """
        check_name(name := normal_name(name), self._database.label)
        return self._decide(faces, lambda d, ids: d.name(d.person(name, True), ids, MAX_ENROLLED))

    def confirm(self, name: str, faces: Given) -> Change:
        """Say that these faces are an enrolled person's. It passes over what `enroll` does."""
        return self._decide(faces, lambda d, ids: d.name(d.person(name), ids))

    def reject(self, name: str, faces: Given) -> Change:
        """Say that these faces are not this person's. Faces that are like them stay out too."""
        return self._decide(faces, lambda d, ids: d.say(ids, "not", d.person(name).id))

    def ignore(self, faces: Given) -> Change:
        """Leave these faces out of every search, group and export. An ignored group stays so."""
        return self._decide(faces, lambda d, ids: d.say(ids, "ignore"))

    def split(self, faces: Given) -> Change:
        """Take these faces out of their group, into one of their own. No name passes between."""
        rest = self._others_in_groups(ids := _ids(faces), lambda labels: labels.is_unnamed)
        return self._decide(ids, lambda d, ids: d.take_apart(ids, rest))

    def clear(self, faces: Given) -> Change:
        """Drop all that was said of these faces."""
        ids, still_ignored = _ids(faces), []
        with suppress(WeightsError):
            # Some of these may be ignored only for having joined an ignored group. Ignoring the
            # rest of it afresh makes them faces that were there, and were left out on purpose.
            still_ignored = self._others_in_groups(ids, lambda labels: labels.status == IGNORED)

        def clear(deciding: Deciding, ids: Sequence[int]) -> None:
            deciding.say(ids, None)
            deciding.ignore_afresh(still_ignored)

        return self._decide(ids, clear)

    def undo(self, change: Change) -> Change:
        """Take back a decision, and return the change that would redo it.

        Take back several in the reverse of their order. Raises `GalleryError` if more was said of
        those faces since.
        """
        return decisions.undo(self._database, change)

    def _decide(self, faces: Given, act: Callable[[Deciding, Sequence[int]], None]) -> Change:
        if not (ids := _ids(faces)):
            return Change(())
        with self._database.write() as connection:
            act(deciding := Deciding(self._database, connection), ids)
            return deciding.change()

    def _labels(self) -> Labels:
        """An empty collection needs no weights."""
        return self._index.labels() if self.has_faces else NO_LABELS

    def _row(self, face: int) -> tuple[Labels, int]:
        if len(rows := np.flatnonzero((labels := self._labels()).faces == face)):
            return labels, rows[0]
        raise no_such_face(self._database, face)

    def _person(self, name: str) -> Who:
        with self._database.read() as connection:
            return person_called(self._database, connection, name)

    def _doubtful(self, name: str | None) -> tuple[Labels, Array]:
        person = None if name is None else self._person(name)
        labels = self._labels()
        return labels, (labels.status == DOUBTFUL) & (labels.is_of(person) if person else True)

    def _taken_in(self, labels: Labels, period: tuple[str, str] | None) -> Array | bool:
        if period is None:
            return True
        with self._database.read() as connection:
            return np.isin(labels.contents, files.taken_between(connection, *period))

    def _others_in_groups(self, ids: list[int], among: Callable[[Labels], Array]) -> list[int]:
        labels = self._labels()
        groups, is_given, is_among = labels.groups.labels, np.isin(labels.faces, ids), among(labels)
        is_other = np.isin(groups, groups[is_given & is_among]) & is_among & ~is_given
        return list(labels.faces[is_other].tolist())

    def _faces(self, labels: Labels, wanted: Array) -> Faces:
        return Faces(self._database, labels, np.flatnonzero(wanted))

    def _ranked(self, labels: Labels, wanted: Array, best_first: bool = True) -> Faces:
        rows = np.flatnonzero(wanted)
        scores = labels.names.scores[rows]
        order = np.argsort(-scores if best_first else scores, kind="stable")
        return Faces(self._database, labels, rows[order])

    def _grouped(
        self, labels: Labels, wanted: Array, min_size: int, scores: Array | None
    ) -> list[Faces]:
        parts = labels.groups.among(wanted, self._index.sightings(labels), min_size)
        return [Faces(self._database, labels, rows, scores) for rows in parts]


def _ids(faces: Given) -> list[int]:
    if isinstance(faces, Faces):
        return faces.ids
    return list(dict.fromkeys(x.id if isinstance(x, ScannedFace) else index(x) for x in faces))


def _patterns(patterns: Sequence[str]) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns)


def _period(since: str | date | None, until: str | date | None) -> tuple[str, str] | None:
    """Both ends as the local time in ISO 8601, or as much of it as was given."""
    from facefactor.images.metadata import iso_date

    ends = []
    for end in since, until:
        text = (
            end.isoformat()[:19] if isinstance(end, date) else (end or "").strip().replace(" ", "T")
        )
        is_iso = re.fullmatch(r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d)?)?)?)?", text)
        if text and not (is_iso and iso_date(text[:10])):
            raise DataError(f"expected a date such as 2020-06-30, 2020-06 or 2020, got {end!r:.40}")
        ends.append(text)
    return (ends[0], ends[1]) if any(ends) else None
