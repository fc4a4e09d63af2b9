"""Erase people, photos and faces. The command, Python and the page all come through here."""

import os
import re
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from facefactor.errors import NotEnrolledError, PartlyRemovedError, WeightsError
from facefactor.gallery.corrections import correcting
from facefactor.gallery.decisions import no_such_face
from facefactor.gallery.index import FaceIndex
from facefactor.gallery.labels import Labels
from facefactor.gallery.names import find_person, not_enrolled
from facefactor.storage import decisions, erasure, faces, files, names, people
from facefactor.storage.database import Database
from facefactor.storage.people import PhotoRow, Who
from facefactor.storage.settings import Revisions, read_revisions
from facefactor.storage.sql import AMONG, listed, rebuild
from facefactor.text import folded


@dataclass(frozen=True)
class Removal:
    """What an erasure took, or would take."""

    people: tuple[str, ...] = ()
    photos: tuple[int, ...] = ()
    """The IDs of enrolled photos."""
    faces: tuple[int, ...] = ()
    """The IDs of scanned faces."""
    folders: Mapping[str, int] = field(default_factory=dict)
    """How many of those faces each folder has."""
    spared: Mapping[str, int] = field(default_factory=dict)
    """By the name of someone else, how many faces stay because they seem to be that person's."""
    sidecars: tuple[str, ...] = ()
    """The XMP files that the names are taken out of."""
    unreached: tuple[str, ...] = ()
    """A message for each sidecar that may still hold a name."""
    paths: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The stored paths that still spell a name, each with the IDs of the faces that keep it."""

    def to_dict(self) -> dict[str, Any]:
        """What ``remove --json`` prints."""
        return asdict(self)


@dataclass(frozen=True)
class _Plan:
    revisions: Revisions
    people: Sequence[Who]
    photos: Sequence[PhotoRow]
    faces: Collection[int]
    """Those in scanned files, and those that were confirmed in files that are gone."""
    missing: NotEnrolledError | None
    spared: Mapping[str, int] = field(default_factory=dict)


def remove(
    database: Database,
    index: FaceIndex,
    called: Sequence[str] = (),
    photos: Sequence[int] = (),
    scanned: Sequence[int] = (),
    dry_run: bool = False,
) -> Removal:
    """Erase what is there of these people, photos and faces. Then raise if some were not."""
    while True:
        with database.read() as connection:
            plan = _asked(database, connection, called, photos, scanned)
            has_faces = faces.any_scanned(connection)
        if plan.people and has_faces:
            plan = _with_guesses(plan, _labels(database, index), index, scanned)
        with database.read() if dry_run else correcting(database) as connection:
            if read_revisions(connection) == plan.revisions:  # If not, whose a face is may differ.
                removal = _carry_out(connection, plan, dry_run)
                break
    if not dry_run:
        index.clear()
    if plan.missing:
        error = PartlyRemovedError(str(plan.missing))
        error.removal = removal
        raise error
    return removal


def _asked(
    database: Database,
    connection: sqlite3.Connection,
    called: Sequence[str],
    photo_ids: Sequence[int],
    face_ids: Sequence[int],
) -> _Plan:
    """What was named, and what people said belongs with it. A person goes with their last photo."""
    if not people.are_sound(connection):
        raise database.damaged()
    found = {name: find_person(database, connection, name) for name in called}
    gone = {person.id for person in found.values() if person}
    asked = people.photos_by(connection, "id", photo_ids)
    chosen = set(faces.scanned_among(connection, face_ids).tolist())
    taken = {*asked, *people.photos_by(connection, "face", chosen)}
    theirs = people.photos_by(connection, "person", {*gone, *(x.person or 0 for x in taken)})
    last = {x.person or 0 for x in taken} - {x.person for x in theirs if x not in taken} - {0}
    if bereft := last - gone - {photo.person for photo in asked}:
        [person, *_] = people.read_people(connection, f"id {AMONG}", listed(bereft))
        raise database.error(
            f"that would leave {person.name} with no enrolled photo; "
            "enrol another first, or remove them by name"
        )
    gone |= last
    taken |= {photo for photo in theirs if photo.person in gone}
    kept = {
        x.face
        for x in people.photos_by(connection, "face", {x.face for x in taken})
        if x.person and x not in taken
    }
    own = {photo.face for photo in taken} - kept
    confirmed = decisions.read(connection, f"verdict = 'is' AND person {AMONG}", listed(gone))
    ids = (
        chosen
        | {*faces.scanned_among(connection, own).tolist(), *(x.face for x in confirmed)} - kept
    )
    # The same photo in the background would keep the face in the file.
    taken |= {x for x in people.photos_by(connection, "face", own) if x.person is None}

    missing = None
    if absent := [name for name in called if not found[name]]:
        missing = not_enrolled(database, connection, *absent)
    elif absent := [str(x) for x in photo_ids if x not in {photo.id for photo in asked}]:
        missing = NotEnrolledError(f"{database.label}: no photo has the ID {', '.join(absent)}")
    elif set(face_ids) - chosen:
        missing = no_such_face(database, *sorted(set(face_ids) - chosen))
    who = people.read_people(connection, f"id {AMONG}", listed(gone))
    return _Plan(read_revisions(connection), who, sorted(taken), ids, missing)


def _labels(database: Database, index: FaceIndex) -> Labels:
    try:
        return index.labels()
    except WeightsError as error:
        raise WeightsError(
            f"{database.label}: nobody was removed, because it takes the weights to "
            f"find their scanned faces: {error}"
        ) from error


def _with_guesses(plan: _Plan, labels: Labels, index: FaceIndex, chosen: Sequence[int]) -> _Plan:
    """Add the matched faces and the lone doubtful ones, and spare those that anyone else claims.

    A doubtful group is more likely a relative, so it stays.
    """
    numbers = [k for k, person in enumerate(labels.people) if person in plan.people]
    guesses, groups = labels.names, labels.groups.labels
    is_theirs = np.isin(guesses.people, numbers)
    is_lone = labels.groups.sets.sizes[groups] == 1
    if (is_theirs & ~guesses.is_sure & ~is_lone).any():  # A burst is a lone face too.
        firsts = np.unique(index.sightings(labels))
        is_lone = np.bincount(groups[firsts])[groups] == 1
    is_doomed = (is_theirs & (guesses.is_sure | is_lone)) | np.isin(labels.faces, list(plan.faces))
    others = labels.without(numbers).names
    is_spared = is_doomed & others.is_sure & ~np.isin(labels.faces, chosen)
    claimants, counts = np.unique(others.people[is_spared], return_counts=True)
    spared = {labels.people[k].name: n for k, n in zip(claimants, counts.tolist(), strict=True)}
    ids = {*plan.faces, *labels.faces[is_doomed].tolist()} - {*labels.faces[is_spared].tolist()}
    return replace(plan, faces=ids, spared=spared)


def _carry_out(connection: sqlite3.Connection, plan: _Plan, dry_run: bool) -> Removal:
    located = faces.locate(connection, plan.faces)
    folders: dict[str, int] = {}
    for at in located.values():
        for folder in {os.path.dirname(path) for path in at.paths}:  # noqa: PTH120
            folders[folder] = folders.get(folder, 0) + 1
    spellings = {
        name for one in plan.people for name in (one.name, *names.of_person(connection, one.id))
    }
    cleaned = unreached = tuple[str, ...]()
    if plan.people or located:
        from facefactor.gallery.sidecars import take_names_out

        cleaned, unreached = take_names_out(connection, plan.people, located, dry_run)
    paths = _paths_spelling(connection, spellings, plan)
    if not dry_run:
        erasure.erase_faces(connection, plan.faces)
        erasure.unenroll(
            connection, people.photos_by(connection, "id", [x.id for x in plan.photos])
        )
        names.note_removed(connection, spellings)
        _erase_file_names(connection, spellings)
        noted = {one.path for one in names.read_written(connection)}
        names.mark_telltale(connection, (x for x in noted if any(_spells(x, y) for y in spellings)))
        names.drop_telltale(
            connection, [] if plan.people else [x for at in located.values() for x in at.paths]
        )
    who = tuple(one.name for one in plan.people)
    photos = tuple(x.id for x in plan.photos if x.person)
    return Removal(
        who,
        photos,
        tuple(sorted(located)),
        dict(sorted(folders.items())),
        plan.spared,
        cleaned,
        unreached,
        paths,
    )


def _paths_spelling(
    connection: sqlite3.Connection, spellings: Collection[str], plan: _Plan
) -> dict[str, tuple[int, ...]]:
    """Those that stay stored after the plan, because someone else is in the photo."""
    paths: dict[str, tuple[int, ...]] = {}
    for name in spellings:
        found = files.read(connection, "CAST(path AS TEXT) LIKE ?", _roughly(name))
        found = [file for file in found if file.path and _spells(os.fsdecode(file.path), name)]
        left: dict[int, list[int]] = {}
        for face in faces.of_contents(connection, {file.content for file in found}):
            if face.is_scanned and face.id not in plan.faces:
                left.setdefault(face.content, []).append(face.id)
        paths |= {
            os.fsdecode(x.path or b""): tuple(left[x.content]) for x in found if x.content in left
        }
    return dict(sorted(paths.items()))


def _erase_file_names(connection: sqlite3.Connection, spellings: Collection[str]) -> None:
    """Someone else's photo may be called "Ada and Bob.jpg". Nothing needs that name."""
    for name in spellings:
        photos = people.read_photos(connection, "file LIKE ?", _roughly(name))
        if ids := [photo.id for photo in photos if _spells(photo.file or "", name)]:
            connection.execute(f"UPDATE photos SET file = NULL WHERE id {AMONG}", (listed(ids),))
            rebuild(connection, "photos")


def _roughly(name: str) -> str:
    """A pattern for SQLite's LIKE. That is quick but knows only ASCII, so `_spells` decides."""
    return "%".join(["", *re.findall(r"[a-z\d]+", name.lower()), ""])


def _spells(path: str, name: str) -> bool:
    """Whether the name stands in it as words, however they are joined: ``ada-lovelace2.jpg``."""
    words = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", folded(name)) or [name]))
    return bool(re.search(rf"(?<![a-z]){words}(?![a-z])", folded(str(Path(path)))))
