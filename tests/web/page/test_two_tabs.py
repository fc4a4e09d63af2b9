"""An undo takes back the change that it names, and a page that is out of date does nothing."""

import random
import re
from pathlib import Path

from playwright.sync_api import expect


def test_a_toast_undoes_its_own_change_and_no_other(tab, other_tab, gallery, faces_of):
    tab.open("groups")
    tab.name("Bob")
    tab.said("Named 5 faces Bob")
    other_tab.open("groups")
    other_tab.press("Ignore")
    other_tab.said("Ignored 4 faces")
    tab.press("Undo", tab.toast)
    tab.said("Undone: Named 5 faces Bob")
    assert (len(gallery.list()), gallery.collection.ignored().ids) == (2, faces_of("Cy"))
    tab.press("Redo", tab.toast)
    tab.said("Redone: Named 5 faces Bob")
    assert sorted(gallery.collection.find("Bob").ids) == faces_of("Bob")

    for photo in Path("photos").glob("Cy *"):
        photo.unlink()
    gallery.collection.scan("photos")
    other_tab.page.keyboard.press("Control+z")
    other_tab.said("“Ignored 4 faces” cannot be undone: the faces or the person")


def test_an_enrolment_outlasts_a_merge_and_its_undo_erases_no_face(tab, gallery):
    faces = gallery.collection.summary().faces
    tab.open("identify")
    tab.page.locator("#upload").set_input_files("photos/Bob 0.png")
    tab.name("Bob")
    tab.said("Enrolled Bob")
    tab.open("person/3")
    tab.name("Ada")
    tab.answer("Merge into Ada")
    tab.said("Merged Bob into Ada")
    for keys, message, people in [
        ("Control+z", "Undone: Merged Bob into Ada", 3),
        ("Control+z", "Undone: Enrolled Bob", 2),
        ("Control+Shift+z", "Redone: Enrolled Bob", 3),
    ]:
        tab.page.locator("#help").press(keys)
        tab.said(message)
        assert (len(gallery.list()), gallery.collection.summary().faces) == (people, faces)


def test_a_stale_page_erases_nobody(tab, other_tab, gallery):
    tab.open("person/2")
    tab.name("Ada")
    tab.answer("Merge into Ada")
    tab.said("Merged Eve into Ada")
    other_tab.open("")
    other_tab.page.keyboard.press("Control+z")
    other_tab.said("Undone")
    tab.page.get_by_role("button", name="Erase photo").last.click()
    tab.said("Nothing was done")
    expect(tab.page.get_by_role("button", name="Erase photo")).to_have_count(1)

    # Nor does a dialog that was open while more faces became theirs.
    tab.press("Erase person")
    expect(tab.dialog).to_contain_text("faces in 1 folder")
    gallery.collection.confirm("Ada", gallery.collection.groups()[0])
    tab.answer("Erase")
    expect(tab.dialog).to_contain_text("What would go has changed")
    tab.answer("Cancel")
    tab.settle()
    assert len(gallery.list()) == 2


class Model:
    """What each of three groups is: None for unnamed, "ignored", or a name."""

    def __init__(self):
        self.groups = dict.fromkeys(["Bob", "Cy", "Flo"])
        self.done, self.undone = [], []

    def decide(self, group, state):
        self.done.append((group, self.groups[group], state, object()))
        self.groups[group], self.undone = state, []

    def reverse(self, step, source, target):
        """Returns whether it could be done."""
        if step not in source:
            return False
        group, before, after, _ = step
        expected, wanted = (after, before) if source is self.done else (before, after)
        source.remove(step)
        if self.groups[group] != expected:
            source.insert(0, step)
            return False
        self.groups[group] = wanted
        target.append(step)
        return True


def test_random_actions_from_two_tabs_agree_with_a_model(tab, other_tab, gallery, faces_of):
    dice, model, outcomes = random.Random(1), Model(), set()
    ids = {group: faces_of(group) for group in model.groups}
    seen = {}

    def card(one, group):
        return one.page.locator(f"#group-{ids[group][0]}")

    def look(one, view):
        """Note what a tab shows now, which must be what the model has."""
        state = None if view == "groups" else "ignored"
        shown = [group for group in ids if card(one, group).count()]
        assert shown == [group for group in ids if model.groups[group] == state]
        seen[one] = view, state, shown, model.done[-1:], model.undone[-1:]

    for one in tab, other_tab:
        one.open("groups")
        look(one, "groups")
    for turn in range(60):
        one = dice.choice([tab, other_tab])
        view, state, shown, done, undone = seen[one]
        moves = ["turn"] + ["decide"] * 3 * bool(shown) + ["undo"] * len(done) * 2
        move = dice.choice(moves + ["redo"] * len(undone) * 3)
        if move == "turn":
            one.open(view := "ignored" if view == "groups" else "groups")
            look(one, view)
            continue
        if move == "decide":
            group = dice.choice(shown)
            new = None if state else dice.choice(["ignored", f"Person {turn}"])
            if new in (None, "ignored"):
                one.press("Ignore" if new else "Restore", card(one, group))
            else:
                one.name(new, card(one, group))
            if works := model.groups[group] == state:
                model.decide(group, new)
        else:
            one.page.locator(f"#{move}").press("Enter")
            stacks = (model.done, model.undone) if move == "undo" else (model.undone, model.done)
            works = model.reverse((done if move == "undo" else undone)[0], *stacks)
        one.settle()
        message = one.toast.text_content()
        assert bool(re.match("Named|Ignored|Restored|Undone|Redone", message)) == works, message
        outcomes.add((move, works))
        look(one, view)
        for group, now in model.groups.items():
            stored = {face.name or face.status for face in gallery.collection.faces(ids[group])}
            assert stored == {now or "unknown"}
        people = {person.name for person in gallery.list()}
        assert people == {"Ada", "Eve", *model.groups.values()} - {None, "ignored"}
    assert len(outcomes) == 6  # Each kind of move was both made and refused.
