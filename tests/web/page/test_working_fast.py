"""Typing and clicking quickly harms nothing and loses nothing."""

import threading

import pytest
from playwright.sync_api import expect


def names(gallery):
    return [person.name for person in gallery.list()]


def test_letters_on_identify_land_in_a_name_field(tab, gallery):
    tab.open("identify")
    tab.page.locator("#upload").set_input_files("photos/Bob 0.png")
    tab.name("Bob")
    tab.said("Enrolled Bob")
    for file, keys in ("Cy 0", "/Hugo Chavez"), ("Flo 0", "Hugo Chavez"):
        tab.page.locator("#upload").focus()
        tab.page.locator("#upload").set_input_files(f"photos/{file}.png")
        tab.settle()
        tab.page.keyboard.type(keys)
        expect(tab.page.get_by_label("Name", exact=True)).to_have_value("Hugo Chavez")
    assert names(gallery) == ["Ada", "Bob", "Eve"]


def test_typing_on_names_the_next_group_and_keeps_other_drafts(tab, held, gallery, faces_of):
    tab.open("groups")
    tab.cards.last.get_by_label("Who is this?").fill("a draft")
    tab.name("Bob")
    tab.page.keyboard.type("Julia\nunfini")
    held()
    tab.said("Named 4 faces Julia")
    tab.page.keyboard.type("shed")
    expect(tab.cards.first.get_by_label("Who is this?")).to_have_value("unfinished")
    expect(tab.cards.last.get_by_label("Who is this?")).to_have_value("a draft")
    assert sorted(gallery.collection.find("Julia").ids) == faces_of("Cy")
    assert (names(gallery), len(gallery.collection.ignored())) == (
        ["Ada", "Bob", "Eve", "Julia"],
        0,
    )


def test_review_takes_y_and_n_but_not_from_a_word(tab, gallery):
    tab.open("review")
    tab.page.keyboard.type("Nancy")
    tab.settle()
    assert gallery.collection.summary().doubtful == 5
    tab.page.keyboard.press("ArrowRight")
    tab.page.keyboard.press("n")
    tab.said("Marked 3 faces as not Ada")
    tab.page.keyboard.press("y")
    tab.page.keyboard.press("Control+z")  # It must wait for the "y", and take that back.
    tab.said("Undone: Confirmed 2 faces as Eve")
    assert [face.name for face in gallery.collection.doubtful()] == ["Eve", "Eve"]


def test_a_double_click_acts_once(tab, gallery):
    def double_click(button):
        box = button.bounding_box()
        tab.page.mouse.move(box["x"] + 15, box["y"] + 15)
        for count in 1, 2:  # The server has answered before the second half.
            tab.page.mouse.down(click_count=count)
            tab.page.mouse.up(click_count=count)
            tab.settle()

    def confirmed():
        return sum(face.status == "confirmed" for face in gallery.collection.named())

    tab.open("review")
    double_click(tab.page.get_by_role("button", name="Yes").first)
    assert confirmed() == 3
    tab.open("groups")
    double_click(tab.page.get_by_role("button", name="Ignore").first)
    assert gallery.collection.summary().ignored == 5
    double_click(tab.page.locator("#undo"))
    assert (gallery.collection.summary().ignored, confirmed()) == (0, 3)


@pytest.fixture
def endless_scan(gallery, monkeypatch):
    end = threading.Event()
    monkeypatch.setattr(gallery.collection, "scan", lambda *_, **__: end.wait() and None)
    yield
    end.set()


@pytest.mark.usefixtures("endless_scan")
def test_a_click_outlasts_a_scans_redraw_and_a_dead_server_shows(tab, server):
    tab.open("scan")
    tab.press("Scan this folder")
    expect(tab.page.get_by_role("progressbar")).to_be_visible()
    tab.page.get_by_role("link", name="Unnamed").hover()
    tab.page.mouse.down()
    for _ in range(2):
        tab.page.wait_for_event("response", lambda response: response.url.endswith("/scan"))
    tab.page.mouse.up()
    expect(tab.page.get_by_role("heading", name="A scan is running")).to_be_visible()

    tab.open("scan")
    server.should_exit = True
    server.thread.join()
    expect(tab.page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(tab.page.get_by_role("progressbar")).to_be_hidden()
    tab.check("server-gone")
