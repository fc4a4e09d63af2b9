"""Store a file's faces, and know among them the faces that the gallery has seen before."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.gallery.scanning.extractor import NewFace
from facefactor.linalg.arrays import Array, unit_length
from facefactor.storage import cache, decisions, erasure, faces, files, people
from facefactor.storage.cache import Encoded, Entry
from facefactor.storage.decisions import Decision
from facefactor.storage.faces import FaceRow

SAME_VIEW = 0.8
"""A face keeps this cosine to itself when its photo is cropped, turned, resized or retouched."""
SAME_PHOTO = 0.9
"""From this cosine on, a face in a new file is taken for the very one in a file that has left."""
SAME_PLACE = 0.5
"""How far a box may move, in face widths, when the same file is searched again."""
JITTER = 0.1
"""How far a box may move, in face widths, when its file is merely saved again."""

Pairs = dict[NewFace, FaceRow]


@dataclass(frozen=True, eq=False)
class Earlier:
    """Some scanned faces, and their unit vectors."""

    rows: Sequence[FaceRow]
    vectors: Array

    @classmethod
    def of(cls, connection: sqlite3.Connection, entry: Entry, contents: Iterable[int]) -> "Earlier":
        by_id = {face.id: face for face in faces.of_contents(connection, contents)}
        ids, rows = cache.read_templates(connection, entry, by_id)
        return cls(
            [by_id[one] for one in ids.tolist()], unit_length(cache.unquantised(rows)[:, :-1])
        )

    def pair(self, found: Sequence[NewFace], least: float) -> Pairs:
        """The new faces that look the same as one of these."""
        if not (found and self.rows):
            return {}
        cosines = np.array([new.template[:-1] for new in found]) @ self.vectors.T
        close = zip(*np.nonzero(cosines >= least), strict=True)
        return _one_to_one((-cosines[k, row], found[k], self.rows[row]) for k, row in close)


@dataclass(frozen=True, eq=False)
class Keeper:
    """Stores the faces of one scan."""

    entry: Entry
    departed: Earlier
    """The faces of decided files that are no longer where they were. A file that was both moved
    and edited is known by these."""
    restoring: bool
    """Whether erased faces come back."""

    def store(
        self,
        connection: sqlite3.Connection,
        content: int,
        found: Sequence[NewFace],
        before: int | None,
        is_sole_heir: bool,
    ) -> dict[int, Encoded]:
        """Replace a content's faces. Returns the templates that the caller is to store.

        ``before`` is what its file held at the last scan. If no other file holds that, the faces
        that are still to be seen keep their IDs, and so all that was said of them.
        """
        own = faces.of_contents(connection, [content])
        known = _by_position(own, found, SAME_PLACE)
        rest, alike = [new for new in found if new not in known], Pairs()
        if before and before != content:
            alike = Earlier.of(connection, self.entry, [before]).pair(rest, SAME_VIEW)
            if is_sole_heir and alike:
                files.set_searched(connection, before, None)  # It no longer has all its faces.
                known, alike = known | alike, {}
        elif same := self.departed.pair(rest, SAME_PHOTO):
            origin = next(iter(same.values())).content
            alike = Earlier.of(connection, self.entry, [origin]).pair(rest, SAME_VIEW)
        unprinted = _unprinted_tombstones(connection, before, found)

        templates = {}
        for new in found:
            old = known.get(new)
            tombstones = [*new.tombstones, *([unprinted[new].id] if new in unprinted else [])]
            if self.restoring:
                decisions.drop(
                    connection, [*tombstones, *([old.id] if old and old.is_erased else [])]
                )
                erasure.sweep(connection, [one for one in tombstones if not old or one != old.id])
            elif old and old.is_erased:
                faces.set_fingerprint(connection, old.id, new.fingerprint)
                continue
            elif tombstones and not old and new not in alike:
                face = faces.add(connection, content, new.position, None, new.fingerprint)
                decisions.put(connection, [Decision(face, "erased")])
                continue
            where = content, new.position, new.thumbnail, new.fingerprint
            if old:
                faces.find_again(connection, face := old.id, *where)
            else:
                face = faces.add(connection, *where, scanned=True)
                _copy_decisions(connection, [alike[new].id] if new in alike else [], face)
            if not (old and old.is_scanned):
                templates[face] = cache.quantised(new.template)
        seen = {old.id for old in known.values()}
        erasure.unscan(connection, [old.id for old in own if old.is_scanned and old.id not in seen])
        return templates


def _by_position(old: Sequence[FaceRow], found: Sequence[NewFace], most: float) -> Pairs:
    distances = ((row.position.distance(new.position), new, row) for new in found for row in old)
    return _one_to_one(one for one in distances if one[0] < most)


def _unprinted_tombstones(
    connection: sqlite3.Connection, before: int | None, found: Sequence[NewFace]
) -> Pairs:
    """An erased face of a video has no fingerprint, so it is known by its frame and its place."""
    times = [new.position.time for new in found if new.position.time is not None]
    if not (before or times):
        return {}
    rows = faces.unprinted_tombstones(connection, before, times)
    return _by_position(rows, found, JITTER)


def _one_to_one(candidates: Iterable[tuple[float, NewFace, FaceRow]]) -> Pairs:
    """The nearest pairs first."""
    pairs: Pairs = {}
    for _, new, row in sorted(candidates, key=lambda candidate: candidate[0]):
        if new not in pairs and row not in pairs.values():
            pairs[new] = row
    return pairs


def _copy_decisions(connection: sqlite3.Connection, origins: Collection[int], face: int) -> None:
    """A copy of an ignored face says nothing of the faces that come after it, so it has no mark."""
    if origins:
        said = decisions.of_faces(connection, origins)
        copies = {
            x._replace(face=face, mark=None if x.verdict == "ignore" else x.mark) for x in said
        }
        photos = people.photos_by(connection, "face", origins)
        decisions.put(
            connection, copies | {Decision(face, "is", x.person) for x in photos if x.person}
        )
