"""Write who is in each scanned photo into an XMP sidecar beside it, and take names out again.

A gallery changes only the regions that it wrote or imported.
"""

import errno
import os
import shutil
import sqlite3
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from facefactor.errors import ImageError
from facefactor.gallery.listings import ScannedFace, Sidecars
from facefactor.gallery.scanning.listing import stamp_of
from facefactor.images.decoders.header import Header
from facefactor.images.folders import in_apple_library
from facefactor.images.formats import BY_SUFFIX, RAW, VIDEO, format_by_name
from facefactor.images.metadata import read_sidecar, sidecar_names
from facefactor.images.reading import read_header
from facefactor.images.sources import blaming, describe
from facefactor.images.xmp import Packet, Region, stored_area
from facefactor.linalg.parallel import parallel_map
from facefactor.networks.cache import write_whole
from facefactor.progress import Progress
from facefactor.storage import faces, files, names
from facefactor.storage.database import Database
from facefactor.storage.faces import Located
from facefactor.storage.names import Written
from facefactor.storage.people import Who
from facefactor.storage.settings import gallery_id
from facefactor.text import folded, printable


@dataclass
class _Photo:
    """What an export has to do beside one photo, and what it did."""

    path: str
    stamp: str
    named: list[ScannedFace] = field(default_factory=list)
    imported: set[str] = field(default_factory=set)
    """The names that the gallery took from its regions."""
    sidecars: list[str] = field(default_factory=list)
    changed: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)


def write_sidecars(
    database: Database, named: Iterable[ScannedFace], progress: Progress
) -> Sidecars:
    """Photos in which nobody is named are visited too, to take out names that no longer hold."""
    named = [face for face in named if face.time is None]
    with database.read() as connection:
        gallery, is_removed = gallery_id(connection), names.removed_test(connection)
        stored = files.read(connection, "path NOT NULL")
        photos = {(path := os.fsdecode(x.path or b"")): _Photo(path, x.stamp) for x in stored}
        # A photo that no longer has a face has no stored path, but may have a sidecar of ours.
        faceless = {x.place: x.stamp for x in files.read(connection, "path IS NULL")}
        for path in {one.path.rpartition(".")[0] for one in names.read_written(connection)}:
            if stamp := faceless.get(files.place_of(path)):
                photos[path] = _Photo(path, stamp)
        for path, name in _imported_by_path(connection):
            photos[path].imported.add(name)
    for face in named:
        for path in photos.keys() & (face.path, *face.copies):
            photos[path].named.append(face)
    jobs = [photos[path] for path in sorted(photos) if format_by_name(path) is not VIDEO]
    errors = [
        f"{describe(x.path)}: nothing is written inside an Apple Photos library"
        for x in jobs
        if x.named and in_apple_library(x.path)
    ][:1]
    jobs = [job for job in jobs if not in_apple_library(job.path)]
    stems = cache(_stems_in)
    for job in jobs:
        job.sidecars = _sidecars_to_write(job, stems)
    # They are noted first, so that `remove` can find a sidecar even if this is killed.
    written = {
        Written(x, face.person or 0, face.name or "")
        for job in jobs
        for x in job.sidecars
        for face in job.named
    }
    with database.write() as connection:
        names.add_written(connection, written)
    work = parallel_map(_export, jobs, shared=(gallery, is_removed))
    done = list(progress(work, "Writing", len(jobs)))
    with database.write() as connection:
        updated = {path for job in done if not job.errors for path in job.sidecars}
        names.drop_written(
            connection,
            [x for x in names.read_written(connection) if x.path in updated and x not in written],
        )
    return Sidecars(
        tuple(path for job in done for path in job.changed),
        (*errors, *(error for job in done for error in job.errors)),
        tuple(dict.fromkeys(conflict for job in done for conflict in job.conflicts)),
    )


def take_names_out(
    connection: sqlite3.Connection,
    people: Sequence[Who],
    erased: Mapping[int, Located],
    dry_run: bool,
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Take out these people's regions, and those on these faces.

    Returns the sidecars that were changed, and a message for each that may still hold a name.
    """
    ids, gallery = {person.id for person in people}, gallery_id(connection)
    noted = {one.path for one in names.read_written(connection) if one.person in ids}
    spellings = {
        folded(x) for one in people for x in (one.name, *names.of_person(connection, one.id))
    }
    listed = cache(_sidecars_in)
    # A sidecar may have moved with its photo, or have been copied under the other usual name.
    imported, boxes = defaultdict(set), defaultdict(list)
    for path, name in _imported_by_path(connection, ids, erased):
        for sidecar in _sidecars_beside(path, listed):
            imported[sidecar].add(name)
    for at in (at for at in erased.values() if at.position.time is None):
        for path in at.paths:
            for sidecar in _sidecars_beside(path, listed):
                boxes[sidecar].append((path, at.position[:4]))
    paths = {*imported, *boxes, *(x for one in noted for x in _sidecars_beside(one, listed))}
    missing = noted - paths
    for folder in {os.path.split(path)[0] for path in missing}:  # It may have been renamed.
        paths.update(path for own in listed(folder).values() for path in own)

    def is_doomed(region: Region, path: str) -> bool:
        if region.gallery != gallery and region.name not in imported.get(path, ()):
            return False
        if folded(region.name) in spellings:
            return True
        headers = ((read_header(photo), box) for photo, box in boxes[path] if not people)
        return any(region.is_at(stored_area(box, x.shape, x.orientation)) for x, box in headers)

    cleaned, unreached = [], []
    for path in sorted(paths):
        is_ours = path in imported or path in noted
        try:
            with blaming(path, "cannot be updated"):
                packet = _parsed(path)
                if doomed := [region for region in packet.regions() if is_doomed(region, path)]:
                    for region in doomed:
                        packet.remove(region)
                    if not dry_run:
                        _replace(Path(path), packet)
                    cleaned.append(path)
        except ImageError as error:
            unreached += [str(error)] if is_ours else []
            continue
        if (doomed or is_ours) and any(name in folded(packet.text()) for name in spellings):
            unreached.append(f"{describe(path)}: another program's tags still give the name")
    if len(missing) > len(set(cleaned) - noted):
        found = {Path(path).name for path in cleaned}
        unreached += [
            f"{describe(x)}: not found" for x in sorted(missing) if Path(x).name not in found
        ]
    return tuple(cleaned), tuple(unreached)


def _imported_by_path(
    connection: sqlite3.Connection,
    people: Collection[int] | None = None,
    also: Collection[int] = (),
) -> list[tuple[str, str]]:
    """Each photo's path with a name that was imported from it: all, or these people's or faces'."""
    rows = [
        x
        for x in names.read_imported(connection)
        if people is None or x.person in people or x.face in also
    ]
    located = faces.locate(connection, {row.face for row in rows})
    return [(path, x.name) for x in rows if x.face in located for path in located[x.face].paths]


def _sidecars_to_write(photo: _Photo, stems: Callable[[Path], Counter[str]]) -> list[str]:
    """Those that are there; or else the ones that readers look for.

    digiKam and Immich read ``photo.jpg.xmp``, and Lightroom reads ``photo.xmp`` beside a raw file.
    So where a raw file and a JPEG share a stem, ``photo.xmp`` is the raw file's.
    """
    path, (long, _, short, _) = Path(photo.path), (options := sidecar_names(photo.path))
    is_raw = format_by_name(path) is RAW
    owns_short = is_raw or stems(path.parent)[path.stem] < 2
    there = [next(filter(os.path.lexists, both), None) for both in (options[:2], options[2:])]
    if existing := list(filter(None, there if owns_short else there[:1])):
        return existing
    return ([long, short] if is_raw else [long]) if photo.named else []


def _export(shared: tuple[str, Callable[[str], bool]], photo: _Photo) -> _Photo:
    try:
        header = read_header(photo.path) if photo.named else None
        if header and stamp_of(photo.path) != photo.stamp:
            raise ImageError(f"{describe(photo.path)}: changed since it was scanned; scan it again")
    except ImageError as error:
        photo.errors.append(str(error))
        return photo
    for path in photo.sidecars:
        try:
            with blaming(path, "cannot be updated"):
                if _update(path, photo, header, *shared):
                    photo.changed.append(Path(path))
        except ImageError as error:
            photo.errors.append(f"{error}; it was left as it is")
    return photo


def _update(
    path: str, photo: _Photo, header: Header | None, gallery: str, is_removed: Callable[[str], bool]
) -> bool:
    """Make the gallery's regions in one sidecar those of the photo's named faces."""
    packet, is_new = _starting_point(path, photo, header, gallery, is_removed)
    regions = packet.regions()
    ours = [
        x for x in regions if (x.gallery == gallery and not x.is_copy) or x.name in photo.imported
    ]
    theirs, wanted = [region for region in regions if region not in ours], []
    for face in photo.named if header else ():
        assert header
        new = Region(
            face.name or "", stored_area(face.box, header.shape, header.orientation), gallery
        )
        here = [region for region in theirs if region.is_at(new.area)]
        if named := [region.name for region in here if region.name]:
            if folded(new.name) not in map(folded, named):
                photo.conflicts.append(
                    f"{describe(photo.path)}: a face that is {new.name} here is tagged "
                    f"{printable(named[0])} there, and stays so"
                )
            continue
        same = [
            x
            for x in ours
            if x.name == new.name
            and (x.area == new.area or (x.name in photo.imported and x.is_at(new.area)))
        ]
        ours = [region for region in ours if region not in same]
        if not same:
            wanted.append(new)
            ours += here  # A nameless region, as phones write, gives way to the named one.
    if not (wanted or ours or is_new):
        return False
    for region in wanted:
        packet.add(region)
    for region in ours:
        packet.remove(region)
    if header:
        packet.set_size(*header.stored_size)
    _replace(Path(path), packet)
    return True


def _starting_point(
    path: str, photo: _Photo, header: Header | None, gallery: str, is_removed: Callable[[str], bool]
) -> tuple[Packet, bool]:
    """The sidecar as it is. A new one starts as a copy of what it will hide from its readers.

    Copied regions are marked, so that `remove` can take them out again.
    """
    embedded = Packet()
    with suppress(ImageError):  # No reader shows anything of a packet that is not sound.
        embedded = Packet(header.xmp) if header and header.xmp else embedded
    source = next(filter(os.path.lexists, [path, *sidecar_names(photo.path)[2:]]), None)
    packet, inherited = _parsed(source) if source else embedded, embedded.regions()
    if source is None:
        for region in inherited:
            packet.remove(region)
    if not packet.regions():
        copies: list[Region] = []
        for region in inherited:
            if not (is_removed(region.name) or any(region.is_at(x.area) for x in copies)):
                copies.append(replace(region, gallery=gallery, is_copy=True))
                packet.add(copies[-1])
    return packet, source != path


def _parsed(path: str) -> Packet:
    return Packet(content) if (content := read_sidecar(path)) else Packet()


def _stems_in(folder: Path) -> Counter[str]:
    """How many photos have each name, less its suffix."""
    with suppress(OSError):
        kinds = ((one.stem, BY_SUFFIX.get(one.suffix.lower())) for one in folder.iterdir())
        return Counter(stem for stem, kind in kinds if kind and kind is not VIDEO)
    return Counter()


def _sidecars_in(folder: str) -> dict[str, list[str]]:
    """By the part of their names before the first dot."""
    found = defaultdict(list)
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208
            if name.lower().endswith(".xmp"):
                found[name.partition(".")[0]].append(str(Path(folder, name)))
    return found


def _sidecars_beside(path: str, listed: Callable[[str], dict[str, list[str]]]) -> list[str]:
    folder, name = os.path.split(path)
    return listed(folder).get(name.partition(".")[0], [])


def _replace(sidecar: Path, packet: Packet) -> None:
    """The new file keeps the old one's owner, mode and extended attributes, as far as we may."""
    sidecar = sidecar.resolve()
    if not sidecar.exists():
        write_whole(sidecar, packet.to_bytes())
        return
    status = sidecar.stat()
    if not (stat.S_IMODE(status.st_mode) & 0o222 and os.access(sidecar, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    write_whole(sidecar, packet.to_bytes(), partial(_take_over, sidecar, status))


def _take_over(old: Path, status: os.stat_result, new: Path) -> None:
    with suppress(OSError, AttributeError):  # Windows has no owners of this kind.
        os.chown(new, status.st_uid, status.st_gid)
    shutil.copystat(old, new)
    os.utime(new)  # Readers tell by the time that it has changed.
