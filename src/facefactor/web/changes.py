"""Make a change to the gallery, and return the way back from it."""

from collections.abc import Sequence
from functools import partial

from facefactor import Change, Collection, DetectedFace, Enrolment, Gallery, Person
from facefactor.errors import GalleryError
from facefactor.web.history import Reversal
from facefactor.web.naming import label_of


def decided(
    collection: Collection, changes: Sequence[Change], is_partial: bool = False
) -> Reversal:
    """The way back from decisions that were made in this order, which go all or not at all."""

    def undo() -> Reversal:
        redos: list[Change] = []
        try:
            for change in reversed(changes):
                redos.append(collection.undo(change))
        except GalleryError:
            for redo in reversed(redos):
                collection.undo(redo)
            raise
        if all(redo.before == redo.after for redo in redos):
            raise GalleryError("the faces or the person that it was about are gone")
        pairs = zip(changes, reversed(redos), strict=True)
        return decided(collection, redos, any(redo.after != was.before for was, redo in pairs))

    return Reversal(undo, is_partial)


def rename(gallery: Gallery, person: Person, new: str | Person) -> Reversal:
    """Give a person a new name, or merge them into another person."""
    _check_unchanged(gallery, person, new)
    renaming = gallery.rename(person.label, label_of(new), merge=isinstance(new, Person))

    def undo() -> Reversal:
        gallery.undo(renaming)
        return Reversal(partial(rename, gallery, person, new))

    return Reversal(undo)


def enroll(gallery: Gallery, who: str | Person, face: DetectedFace) -> tuple[Enrolment, Reversal]:
    """Enrol a face under a new name, or as a person who was seen to be the same."""
    _check_unchanged(gallery, who)
    [enrolment] = gallery.enroll(label_of(who), face, same_person=True)

    def undo() -> Reversal:
        gallery.undo(enrolment)
        return Reversal(redo)

    def redo() -> Reversal:
        again, reversal = enroll(gallery, who, face)
        if again.status == "present":
            raise GalleryError("they have this photo already")
        return reversal

    return enrolment, Reversal(undo)


def _check_unchanged(gallery: Gallery, *people: str | Person) -> None:
    """Each person must still have their name, and each new name must still be free."""
    ids = {person.label: person.id for person in gallery.list()}
    if any(ids.get(label_of(one)) != (None if isinstance(one, str) else one.id) for one in people):
        raise GalleryError("the people have changed since")
