"""The one way in which faces and people leave a gallery.

A caller first takes away a face's uses: its file, its enrolment or the decisions about it. `sweep`
then erases whatever has no use left.
"""

import sqlite3
from collections.abc import Collection, Iterable

from facefactor.storage import cache, decisions, faces, files, people
from facefactor.storage.decisions import Decision
from facefactor.storage.files import File
from facefactor.storage.people import PhotoRow
from facefactor.storage.settings import changed
from facefactor.storage.sql import AMONG, blank, delete, listed

IS_ENROLLED = "EXISTS (SELECT 1 FROM photos WHERE face = faces.id)"
IS_DECIDED = "EXISTS (SELECT 1 FROM decisions WHERE face = faces.id)"
HAS_FILE = "EXISTS (SELECT 1 FROM files WHERE content = contents.id)"


def erase_faces(connection: sqlite3.Connection, ids: Collection[int]) -> None:
    """Erase faces of scanned files so that no scan brings them back. Only where each was stays."""
    if not ids:
        return
    decisions.drop(connection, ids)
    decisions.put(connection, [Decision(face, "erased") for face in ids])
    delete(connection, "imports", f"face {AMONG}", listed(ids))
    unenroll(connection, people.photos_by(connection, "face", ids))
    unscan(connection, ids)


def unenroll(connection: sqlite3.Connection, photos: Collection[PhotoRow]) -> None:
    """Take back enrolments, and erase whoever is left with no photo."""
    if not photos:
        return
    people.drop_photos(connection, photos)
    ids = {photo.face for photo in photos}
    cache.forget_enrolled(
        connection, ids - {p.face for p in people.photos_by(connection, "face", ids)}
    )
    owners = {photo.person for photo in photos if photo.person}
    kept = {photo.person for photo in people.photos_by(connection, "person", owners)}
    sweep(connection, ids)
    erase_people(connection, owners - kept)


def erase_people(connection: sqlite3.Connection, ids: Collection[int]) -> None:
    """Erase people who have no photo left, and all that was said of them."""
    if delete(connection, "people", f"id {AMONG}", listed(ids)):
        said = decisions.read(connection, f"person {AMONG}", listed(ids))
        for table in "decisions", "sidecars", "imports":
            delete(connection, table, f"person {AMONG}", listed(ids))
        changed(connection, "photos", "decisions")
        sweep(connection, {decision.face for decision in said})


def unscan(connection: sqlite3.Connection, ids: Collection[int]) -> None:
    """Take faces out of the collection. What was decided of them stays."""
    if not ids:
        return
    update = f"UPDATE faces SET scanned = 0 WHERE id {AMONG} AND scanned RETURNING content"
    contents = {content for (content,) in connection.execute(update, (listed(ids),)).fetchall()}
    files.erase_faceless_paths(connection, contents)
    cache.forget_scanned(connection, ids)
    changed(connection, "faces", "decisions")
    sweep(connection, ids)


def release(connection: sqlite3.Connection, gone: Collection[File]) -> None:
    """After files were dropped, take out the faces of each content that is left in no file."""
    last_places = {file.content: file.place for file in gone}
    # The place lets a later `forget` of that folder find the decisions that stay.
    update = f"UPDATE contents SET searched = NULL, place = ?2 WHERE id = ?1 AND NOT {HAS_FILE}"
    released = [one for one in last_places.items() if connection.execute(update, one).rowcount]
    contents = [content for content, _ in released]
    unscan(
        connection, [one.id for one in faces.of_contents(connection, contents) if one.is_scanned]
    )
    _erase_unused_contents(connection, contents)


def forget(connection: sqlite3.Connection, place: bytes) -> int:
    """Erase all that was scanned or decided within this place. Returns how many files it held."""
    within = files.within(connection, place)
    files.replace(connection, within, ())
    release(connection, within)
    query = f"SELECT id FROM contents WHERE substr(place, 1, length(?1)) = ?1 AND NOT {HAS_FILE}"
    contents = [content for (content,) in connection.execute(query, (place,))]
    ids = [face.id for face in faces.of_contents(connection, contents)]
    decisions.drop(connection, ids)
    sweep(connection, ids)
    return len(within)


def sweep(connection: sqlite3.Connection, ids: Collection[int]) -> None:
    """Erase the crops of those of these faces that are not in use, and their rows if undecided."""
    unused, among = f"id {AMONG} AND NOT scanned AND NOT {IS_ENROLLED}", listed(ids)
    blank(connection, "crops", f"id IN (SELECT crop FROM faces WHERE {unused})", among)
    connection.execute(f"UPDATE faces SET crop = NULL WHERE {unused}", (among,))
    query = f"SELECT id, content FROM faces WHERE {unused} AND NOT {IS_DECIDED}"
    if gone := dict(connection.execute(query, (among,))):
        blank(connection, "faces", f"id {AMONG}", listed(gone))
        delete(connection, "imports", f"face {AMONG}", listed(gone))
        _erase_unused_contents(connection, filter(None, gone.values()))


def _erase_unused_contents(connection: sqlite3.Connection, contents: Iterable[int]) -> None:
    has_face = "EXISTS (SELECT 1 FROM faces WHERE content = contents.id)"
    query = f"SELECT id FROM contents WHERE id {AMONG} AND NOT {HAS_FILE} AND NOT {has_face}"
    if unused := [content for (content,) in connection.execute(query, (listed(contents),))]:
        delete(connection, "contents", f"id {AMONG}", listed(unused))
