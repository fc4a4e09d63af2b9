"""The page says what happened, in its own words."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from facefactor import Gallery
from facefactor.web.wording import sentence


def drop(tab, *paths, link=None):
    items = [{"mimeType": "text/uri-list", "data": link}] if link else []
    data = {"items": items, "files": [*map(os.path.abspath, paths)], "dragOperationsMask": 1}
    session = tab.page.context.new_cdp_session(tab.page)
    for kind in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 5, "y": 300, "data": data})


def test_every_drop_gets_an_answer(tab, gallery):
    drop(tab, "photos")
    tab.said("That is a folder")
    drop(tab, link=tab.home)
    tab.said("That is a link")
    drop(tab, "photos/gone.png")
    tab.said("gone.png cannot be read")
    drop(tab, "photos/Ada and Eve.png", "photos/Cy 0.png")
    tab.said("Only Ada and Eve.png was looked at")
    tab.check("identify")
    tab.page.set_viewport_size({"width": 375, "height": 667})
    expect(tab.page.locator(".card").first).to_be_in_viewport(ratio=1)
    assert tab.page.locator(".boxes text").first.bounding_box()["height"] >= 14

    drop(tab, "photos/Ada late.png")
    drop(tab, "photos/Bob 0.png")
    expect(tab.page.locator(".card strong")).to_have_text(["Unknown"])
    Path("photos/Bob 0.png").rename("moved.png")
    tab.name("Bob")
    tab.said("Enrolled Bob")
    assert len(gallery.collection.find("Bob")) == 5


def test_a_save_is_reported_even_if_its_redraw_fails(tab):
    tab.open("groups")
    tab.page.route("**/groups", lambda route: route.abort())
    tab.name("Bob")
    tab.said("Named 5 faces Bob. The page could not be brought up to date")
    tab.page.context.clear_cookies()
    tab.press("Undo", tab.toast)
    tab.said("Open the new link")
    expect(tab.toast).not_to_contain_text("bearer")


@pytest.mark.skipif(os.name != "posix", reason="makes a symbolic link")
def test_a_scans_report_is_whole_and_an_outward_link_hides_no_deletion(tab, gallery, studio):
    studio.shoot("outside.png", "Hal")
    Path("photos/link.png").symlink_to(Path("outside.png").absolute())
    Path("photos/Dee 0.png").unlink()
    Path("photos/Gus 0.png").rename("photos/moved.png")
    Path("photos/new.jxl").write_text("notes")
    before = gallery.collection.summary().faces
    tab.open("scan")
    tab.press("Scan this folder")
    for words in "1 moved", "forgot 1 deleted", "new.jxl", "link.png: a link that leads outside":
        expect(tab.page.locator("#report")).to_contain_text(words)
    assert gallery.collection.summary().faces == before - 1
    tab.check("scan")

    shutil.rmtree("photos")
    Path("photos").mkdir()
    for name in "a.jpg", "b.jpg":
        Path("photos", name).write_text("no photo")
    tab.press("Scan this folder")
    for name in "a.jpg", "b.jpg":
        expect(tab.page.get_by_role("alert").get_by_text(name)).to_be_visible()
    tab.check("scan-failed")


def test_the_error_view_keeps_the_gallerys_path_to_itself(tab):
    tab.open("face/999")
    expect(tab.page.locator("main p")).to_have_text("No scanned face has the ID 999.")
    tab.check("trouble")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("p.db: Ada is enrolled already; --merge joins the two", "Ada is enrolled already."),
        ("a.jpg: no face; if it is cropped, use --cropped", "a.jpg: no face."),
        ("no weights. Get them, and name their folder with --models", "No weights. Get them."),
        ("a--b.jpg: it is empty; try another", "a--b.jpg: it is empty; try another."),
    ],
)
def test_advice_for_the_command_line_is_left_out(message, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sentence(Gallery("p.db"), message) == shown


def test_the_plain_views_pass_axe(tab, faces_of):
    for view in "review", "groups", f"face/{faces_of('Eve')[0]}", "identify":
        tab.open(view)
        tab.check(view.partition("/")[0].replace("identify", "drop"))
    tab.page.keyboard.press("?")
    expect(tab.dialog).to_be_visible()
    tab.check("shortcuts")
