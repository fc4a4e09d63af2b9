"""Take the names in photos' metadata as confirmed faces, unless they are plainly wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.errors import GalleryError
from facefactor.gallery.decisions import Deciding
from facefactor.gallery.index import FaceIndex
from facefactor.gallery.labels import Labels
from facefactor.gallery.names import check_name, normal_name
from facefactor.gallery.scanning.listing import Listed
from facefactor.images.metadata import Metadata
from facefactor.images.sources import describe
from facefactor.images.xmp import stored_area
from facefactor.matching.known import SAME_LOOK
from facefactor.matching.rule import Rule
from facefactor.matching.sets import FaceSets
from facefactor.matching.strays import GOOD_QUALITY, UNLIKE_SCORE
from facefactor.storage import decisions, faces, files, names, people
from facefactor.storage.database import Database
from facefactor.storage.names import Imported
from facefactor.text import folded


@dataclass(frozen=True)
class Tag:
    """A name that a photo's metadata gives to one of its scanned faces."""

    path: str
    face: int
    written: str
    name: str
    """As the gallery spells it."""


def import_names(
    database: Database, index: FaceIndex, tagged: Sequence[tuple[Listed, Metadata]]
) -> tuple[int, list[str]]:
    """Returns how many faces were named, and a message for each name that was not taken."""
    notes: list[str] = []
    if not (tags := _new_tags(database, tagged, notes)):
        return 0, notes
    by_name = defaultdict(list)
    for tag, rival in zip(tags, _objections(tags, index.labels(), index.rule()), strict=True):
        if rival:
            notes.append(
                f"{describe(tag.path)}: not imported, as the face tagged {tag.name} "
                f"seems to be {rival}"
            )
        else:
            by_name[tag.name].append(tag)
    count = 0
    with database.write() as connection:
        present = set(faces.scanned_among(connection, [tag.face for tag in tags]).tolist())
        for name, own in by_name.items():
            if not (own := [tag for tag in own if tag.face in present]):
                continue
            deciding = Deciding(database, connection)
            try:
                person = deciding.person(name, may_be_new=True)
            except GalleryError as error:  # Several people have this name.
                notes.append(f"{error}; {len(own)} tagged faces were not imported")
                continue
            # The confirmed faces teach the gallery too, so one enrolled photo is enough.
            is_new = not people.photos_by(connection, "person", [person.id])
            deciding.name(person, [tag.face for tag in own], enrolling=int(is_new))
            names.add_imported(connection, (Imported(x.face, person.id, x.written) for x in own))
            count += len(own)
    return count, notes


def _new_tags(
    database: Database, tagged: Sequence[tuple[Listed, Metadata]], notes: list[str]
) -> list[Tag]:
    """The tags on faces that nobody has decided on, and that were not imported before."""
    tags: dict[int, Tag] = {}
    with database.read() as connection:
        everyone, imported = people.read_people(connection), names.read_imported(connection)
        settled = {x.face for x in imported} | {x.face for x in people.read_photos(connection)}
        settled |= {x.face for x in decisions.read(connection, "verdict != 'apart'")}
        # A name that was imported before follows its person through a rename or a merge.
        by_id = {person.id: person.label for person in everyone}
        spellings = {folded(x.name): by_id[x.person] for x in imported if x.person in by_id}
        spellings |= {folded(person.name): person.name for person in everyone}
        is_removed = names.removed_test(connection)
        for file, metadata in tagged:
            stored = files.read(connection, "place = ?", file.place)
            rows = faces.of_contents(connection, [one.content for one in stored])
            header = metadata.header
            assert header
            areas = {
                x.id: stored_area(x.position[:4], header.shape, header.orientation) for x in rows
            }
            for region in metadata.regions:
                name = normal_name(region.name)
                if folded(name) not in spellings and is_removed(name):
                    continue
                try:
                    check_name(name, describe(file.path))
                except GalleryError as error:
                    notes.append(str(error))
                    continue
                near = [face for face, area in areas.items() if region.is_at(area)]
                face = min(
                    near,
                    key=lambda x: np.hypot(*np.subtract(areas[x], region.area)[:2]),
                    default=None,
                )
                if face is None:
                    notes.append(f"{describe(file.path)}: no face is where {name} is tagged")
                elif face not in settled:
                    tag = Tag(
                        file.path, face, region.name, spellings.setdefault(folded(name), name)
                    )
                    tags.setdefault(face, tag)
        present = set(faces.scanned_among(connection, tags).tolist())
    return [tag for tag in tags.values() if tag.face in present]


def _objections(tags: Sequence[Tag], labels: Labels, rule: Rule) -> list[str | None]:
    """For each tag, whose its face clearly is instead, or None.

    People tag childhood photos and profiles that no network could place, so a tag is refused only
    if it is unlike the name's other faces, and is also outvoted in its group or alone in it.
    """
    rows = np.searchsorted(labels.faces, [tag.face for tag in tags]).clip(max=len(labels.faces) - 1)
    groups = labels.groups.labels[rows].tolist()
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for group, tag in zip(groups, tags, strict=True):
        votes[group][tag.name] += 1
    tagged = {group: Counter(own) for group, own in votes.items()}
    for row in np.flatnonzero(labels.names.is_sure & np.isin(labels.groups.labels, groups)):
        votes[labels.groups.labels[row]][labels.people[labels.names.people[row]].name] += 1
    scores, others = _likeness_to_the_rest(tags, labels.groups.faces[rows], labels, rule)

    objections: list[str | None] = []
    for tag, row, group, score, count in zip(tags, rows, groups, scores, others, strict=True):
        own = votes[group][tag.name]
        rival, most = next((x for x in votes[group].most_common(2) if x[0] != tag.name), (None, 0))
        is_unlike = score < UNLIKE_SCORE and labels.groups.faces.quality[row] >= GOOD_QUALITY
        if most > own if not count else most >= own and score < SAME_LOOK:
            objections.append(rival)
        else:
            is_stray = is_unlike and count >= 2 and tagged[group][tag.name] == 1
            objections.append("someone else" if is_stray else None)
    return objections


def _likeness_to_the_rest(
    tags: Sequence[Tag], tagged: FaceSets, labels: Labels, rule: Rule
) -> tuple[list[float], list[float]]:
    """Each tagged face's score with the mean of its name's other faces, and how many those are."""
    sets, called = tagged, [tag.name for tag in tags]
    if known := labels.known:
        sets = FaceSets.joined([tagged, known.named.sets])
        called += [labels.people[person].name for person in known.named.people]
    numbers = np.unique(called, return_inverse=True)[1]
    whole = sets.pooled(numbers)[numbers[: len(tags)]]
    sizes = whole.sizes - 1
    means = (whole.means * whole.sizes[:, None] - tagged.means) / sizes.clip(min=1)[:, None]
    rest = FaceSets(means, sizes.clip(min=1), whole.quality, whole.crowding)
    return rule.compare(tagged, rest).score.tolist(), sizes.tolist()
