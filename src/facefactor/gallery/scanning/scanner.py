"""One run of a scan.

Files are read with no lock held, and saved every few seconds, so a scan that is killed resumes.
"""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from threading import Event
from typing import Any

from facefactor.errors import ImageError
from facefactor.gallery.listings import Scan
from facefactor.gallery.recogniser import Recogniser
from facefactor.gallery.scanning.absence import Absence
from facefactor.gallery.scanning.carry_over import Earlier, Keeper
from facefactor.gallery.scanning.extractor import Extractor, NewFace
from facefactor.gallery.scanning.listing import Listed, OnDisk, Spelling
from facefactor.gallery.state import State
from facefactor.images.fingerprint import Fingerprints, fingerprint
from facefactor.images.metadata import Metadata, read_metadata
from facefactor.images.reading import read_reduced
from facefactor.images.sources import Source, describe, file_digest, in_memory
from facefactor.images.video import is_video, read_video
from facefactor.linalg.parallel import parallel_map
from facefactor.storage import cache, erasure, faces, files
from facefactor.storage.cache import Encoded, Entry
from facefactor.storage.faces import FaceRow
from facefactor.storage.files import DEFAULT_SEARCH, File
from facefactor.storage.settings import gallery_id

SAVE_SECONDS = 2
"""How often a scan saves its work."""
FINE_ENOUGH = 32
"""A plain scan does not search again what was searched for faces this narrow, in pixels."""


@dataclass(frozen=True)
class Options:
    """Those of `Collection.scan`."""

    min_face: int | None
    scheduler: str | None
    import_names: bool
    restore_erased: bool
    watch: Callable[[Scan], object]
    stop: Event


@dataclass(frozen=True, eq=False)
class Reading:
    """One file on its way through a scan."""

    file: Listed
    content: int | None = None
    """Set if the file is unchanged, so that only its metadata is read."""
    digest: bytes = b""
    version: object = None
    """What `_version` gave before the file was read."""
    is_video: bool = False
    metadata: Metadata | None = None
    source: Source | None = None
    """Set while it has yet to be searched."""
    faces: Sequence[NewFace] | None = None
    """Set once it has been searched."""
    error: str | None = None

    def as_file(self, content: int) -> File:
        file, taken = self.file, self.metadata.taken if self.metadata else None
        path = os.fsencode(file.path)
        return File(file.place, file.volume, file.stamp, content, path, file.sidecar_stamp, taken)


class Scanner:
    def __init__(
        self, state: State, recogniser: Recogniser, listing: OnDisk, options: Options
    ) -> None:
        self._state = state
        self._database = state.database
        self._listing = listing
        self._options = options
        self.tagged: list[tuple[Listed, Metadata]] = []
        """The photos whose metadata names somebody."""
        self._report, self._spelling = Scan(), Spelling()
        self._moves: dict[str, str] = {}
        """By their old paths, the files that were found at a new one."""
        self._moved: set[int] = set()
        """The contents that were found at a new place."""
        self._unlisted: dict[int, list[File]] = defaultdict(list)
        """By content, the stored files that this scan did not come across."""
        with self._database.read() as connection:
            self._stored = {file.place: file for file in files.read(connection)}
            searched, tombstones = files.read_searched(connection), faces.tombstones(connection)
            decided, self._gallery = faces.decided_contents(connection), gallery_id(connection)
        for place, stored in self._stored.items():
            if place not in listing.files:
                self._unlisted[stored.content].append(stored)
        again = {face.content for face in tombstones if options.restore_erased}
        self._searched = {
            content: digest
            for content, digest, min_face in searched
            if content not in again and self._suffices(min_face)
        }
        entry = Entry(cache.EMBEDDINGS, recogniser.method.key)
        gone = [one for one in decided if not all(map(self._is_there, self._unlisted.get(one, ())))]
        with self._database.read() as connection:
            self._keeper = Keeper(
                entry, Earlier.of(connection, entry, gone), options.restore_erased
            )
        erased = Fingerprints(self._fingerprints(tombstones))
        self._extractor = Extractor(recogniser, options.min_face, erased)

    def run(self) -> Scan:
        listing, pending, unchanged = self._listing, [], 0
        for file in listing.files.values():
            old = self._stored.get(file.place)
            if old is None or old.stamp != file.stamp or old.content not in self._searched:
                pending.append(Reading(file))
                continue
            unchanged += 1
            if old.sidecar_stamp != file.sidecar_stamp or self._options.import_names:
                pending.append(Reading(file, old.content))
        empty = [root for root, within in listing.roots.items() if not within]
        errors = tuple(f"{describe(root)}: no photos or videos in this folder" for root in empty)
        passed_over = tuple(listing.passed_over)
        self._report = Scan(
            len(listing.files),
            unchanged,
            errors=errors,
            passed_over=passed_over,
            skipped=listing.skipped,
        )
        self._count(done=unchanged)
        left = self._read(pending, known=set(self._searched.values()))
        # These were written to while they were read, or were taken for copies of one that failed.
        for file in self._read([Reading(file) for file in left], known=None):
            self._fail(f"{describe(file.path)}: it kept changing while it was read")
        if self._options.stop.is_set():
            return replace(self._report, stopped=True)
        return replace(self._report, **self._forget_what_is_gone())

    def _suffices(self, searched: int) -> bool:
        wanted = self._options.min_face
        return searched <= FINE_ENOUGH if wanted is None else searched == wanted

    def _is_there(self, file: File) -> bool:
        return bool(file.path and self._spelling.is_there(os.fsdecode(file.path)))

    def _fingerprints(self, tombstones: Sequence[FaceRow]) -> dict[int, bytes]:
        """By ID. A face that was scanned in format 2 gets one now, if its photo is unchanged."""
        known = {face.id: face.fingerprint for face in tombstones if face.fingerprint}
        lacking = [
            face for face in tombstones if face.id not in known and face.position.time is None
        ]
        stored, paths = self._stored, {}
        for file in self._listing.files.values() if lacking else ():
            if file.place in stored and stored[file.place].stamp == file.stamp:
                paths[stored[file.place].content] = file.path
        for face in (face for face in lacking if face.content in paths):
            with suppress(ImageError):
                picture = read_reduced(paths[face.content], None)
                known[face.id] = fingerprint(*picture, face.position[:4])
                with self._database.write() as connection:
                    faces.set_fingerprint(connection, face.id, known[face.id])
        return known

    def _read(self, pending: Sequence[Reading], known: set[bytes] | None) -> list[Listed]:
        """Read and save files, searching those whose digests are not ``known``; with None, all.

        Returns the files that have to be read again.
        """
        if not pending:
            return []
        left: list[Listed] = []
        batch: list[Reading] = []
        saved = time.monotonic()
        with closing(self._readings(pending, known)) as readings:
            try:
                for reading in self._state.progress(readings, "Scanning", len(pending)):
                    if reading.digest and _version(reading.file.path) != reading.version:
                        left.append(reading.file)
                        continue
                    batch.append(reading)
                    self._count_read(reading)
                    if time.monotonic() > saved + SAVE_SECONDS:
                        full, batch = batch, []
                        left += self._save(full)
                        saved = time.monotonic()
            finally:
                left += self._save(batch)
        return left

    def _readings(
        self, pending: Sequence[Reading], known: set[bytes] | None
    ) -> Generator[Reading, None, None]:
        tasks = self._mark_new(parallel_map(_inspect, pending, shared=None), known)
        scheduler = self._options.scheduler
        for one in parallel_map(_search_photo, tasks, shared=self._extractor, scheduler=scheduler):
            reading = self._search_video(one) if one.is_video and one.source else one
            if self._options.stop.is_set():
                return
            yield reading

    def _mark_new(self, hashed: Iterable[Reading], known: set[bytes] | None) -> Iterator[Reading]:
        """Mark for a search the first file that has each new content."""
        for reading in hashed:
            if not reading.digest or reading.digest in (known or ()):
                yield reading
                continue
            if known is not None:
                known.add(reading.digest)
            # A cluster's workers may not see this machine's files, so they are sent the bytes.
            sent = bool(self._options.scheduler) and not reading.is_video
            yield replace(reading, source=in_memory(reading.file.path, paths=sent))

    def _search_video(self, video: Reading) -> Reading:
        """A damaged video keeps the faces that came before the damage."""
        frames = takewhile(lambda _: not self._options.stop.is_set(), read_video(video.file.path))
        found: list[NewFace] = []
        try:
            found.extend(self._extractor.in_video(frames))
        except ImageError as error:
            return replace(video, faces=found or None, error=str(error))
        return replace(video, faces=found)

    def _save(self, batch: Sequence[Reading]) -> list[Listed]:
        """One transaction. Returns the copies whose content turned out not to be stored."""
        searched = [one for one in batch if one.faces is not None]
        failed = [one for one in batch if one.error and one.faces is None]
        copies = [one for one in batch if not one.error and one.faces is None and not one.content]
        new = [one.as_file(one.content) for one in batch if one.content]
        new = [x for x in new if x._replace(path=None) != self._stored[x.place]._replace(path=None)]
        old = [self._stored[one.file.place] for one in failed if self._is_spoilt(one)]
        if not (searched or copies or new or old):
            return []
        left = []
        with self._database.write() as connection:
            new += self._store_faces(connection, searched, {one.digest for one in copies})
            for one in copies:
                if content := files.searched_content(connection, one.digest):
                    new.append(one.as_file(content))
                    old += self._moved_from(content, one.file)
                else:
                    left.append(one.file)
            old += [self._stored[file.place] for file in new if file.place in self._stored]
            files.replace(connection, old, new)
            erasure.release(connection, old)
        self._count(done=len(copies) - len(left), moved=len(copies) - len(left))
        return left

    def _store_faces(
        self, connection: sqlite3.Connection, searched: Sequence[Reading], copied: set[bytes]
    ) -> list[File]:
        rows, templates = [], dict[int, Encoded]()
        for one in searched:
            content = files.content_of(connection, one.digest)
            old = self._stored.get(one.file.place)
            # A video that is cut short is read again by every scan, as it may yet arrive whole.
            files.set_searched(
                connection, content, None if one.error else self._options.min_face or DEFAULT_SEARCH
            )
            before = old.content if old else None
            is_sole_heir = (
                len(files.read(connection, "content = ?", before)) == 1
                and self._searched.get(before or 0) not in copied
            )
            templates |= self._keeper.store(
                connection, content, one.faces or (), before, is_sole_heir
            )
            rows.append(one.as_file(content))
        if templates:
            cache.write_templates(connection, self._keeper.entry, templates)
        return rows

    def _is_spoilt(self, failed: Reading) -> bool:
        """Whether a stored photo is now something else, and not merely out of reach."""
        old, stamp = self._stored.get(failed.file.place), failed.file.stamp
        return bool(old and old.stamp != stamp and (failed.digest or stamp.startswith("0 ")))

    def _moved_from(self, content: int, to: Listed) -> list[File]:
        """The files that a content was moved from, wherever they were.

        One whose path is not kept cannot be looked for, but a move keeps its time of change.
        """
        if (old := self._stored.get(to.place)) and old.content == content:
            return []
        self._moved.add(content)
        gone, kept = list[File](), list[File]()
        for file in self._unlisted[content]:
            has_left = not self._is_there(file) if file.path else file.stamp == to.stamp
            (gone if has_left else kept).append(file)
        self._unlisted[content] = kept
        self._moves |= {os.fsdecode(file.path): to.path for file in gone if file.path}
        return gone

    def _forget_what_is_gone(self) -> dict[str, Any]:
        seen = {self._stored[x].content for x in self._listing.files if x in self._stored}
        unlisted = chain.from_iterable(self._unlisted.values())
        gone, away = Absence(self._listing, self._moves).sort(unlisted, seen)
        if gone:
            with self._database.erase() as connection:
                files.replace(connection, gone, ())
                erasure.release(connection, gone)
        forgotten = sum(file.content not in self._moved for file in gone)
        return {"forgotten": self._report.forgotten + forgotten, "away": away}

    def _count_read(self, reading: Reading) -> None:
        if metadata := reading.metadata:
            self._report = replace(self._report, notes=(*self._report.notes, *metadata.problems))
            if metadata.regions and metadata.header:
                self.tagged.append((reading.file, metadata))
                is_news = any(one.gallery != self._gallery for one in metadata.regions)
                self._report = replace(self._report, tagged=self._report.tagged + is_news)
        if reading.error:
            self._fail(reading.error, done=reading.faces is None)
        if reading.faces is not None:
            self._count(done=1, read=1, faces=len(reading.faces))

    def _fail(self, error: str, done: bool = True) -> None:
        self._report = replace(self._report, errors=(*self._report.errors, error))
        self._count(done=done)

    def _count(self, **more: int) -> None:
        totals: dict[str, Any] = {key: getattr(self._report, key) + more[key] for key in more}
        self._report = replace(self._report, **totals)
        self._options.watch(self._report)


def _version(path: str) -> object:
    """It changes with any write, even one that puts the file's time of change back."""
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _inspect(_: None, reading: Reading) -> Reading:
    """Hash a new or changed file, and read the metadata of any."""
    path = reading.file.path
    reading = replace(reading, version=_version(path), is_video=is_video(path))
    try:
        reading = reading if reading.content else replace(reading, digest=file_digest(path))
    except ImageError as error:
        return replace(reading, error=str(error))
    with suppress(ImageError):  # Searching it will say what is wrong.
        return replace(
            reading, metadata=read_metadata(path, reading.file.sidecars, reading.is_video)
        )
    return reading


def _search_photo(extractor: Extractor, reading: Reading) -> Reading:
    if reading.source is None or reading.is_video:
        return reading
    try:
        return replace(reading, source=None, faces=extractor.in_photo(reading.source))
    except ImageError as error:
        return replace(reading, source=None, error=str(error))
