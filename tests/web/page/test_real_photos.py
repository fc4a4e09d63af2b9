"""The review page in a real headless Chromium, against `facefactor serve`.

Set FACEFACTOR_SCREENSHOTS to a folder to keep a picture of every view. They show real faces.
"""

import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image, ImageFilter

from facefactor import Gallery

playwright = pytest.importorskip("playwright.sync_api", reason="needs the extra `test-all`")
expect = playwright.expect
expect.set_options(timeout=120_000)

HOSTILE = "<img src=x onerror=alert(1)> & '\"Zoë"
UNLABELLED = """[...document.querySelectorAll("button, input:not([type=hidden]), a[href]")]
    .filter((one) => !one.closest("dialog") && !one.querySelector("[alt]")?.alt)
    .filter((one) => !(one.textContent.trim() || one.ariaLabel || one.labels?.length))
    .concat([...document.querySelectorAll("img:not([alt])")])
    .map((one) => one.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser):
    """A page that fails its test if it raises, runs injected script or loads from outside."""
    faults = []
    with browser.new_context(viewport={"width": 1200, "height": 760}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
    assert faults == []


def check(page, view):
    """The view has labelled controls and whole pictures, and fits a phone in dark mode."""
    page.wait_for_load_state()
    assert page.evaluate(UNLABELLED) == []
    for size, scheme in ((375, 740), "dark"), ((1200, 760), "light"):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        page.evaluate("Promise.all([...document.images].slice(0, 2).map((one) => one.decode()))")
        if folder := os.environ.get("FACEFACTOR_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{view}-{scheme}.png"))


def visit(page, tab):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=tab).click()
    expect(page.locator("nav [aria-current]")).to_have_text(tab)


def said(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def test_from_an_empty_gallery_to_a_named_collection(page, serving, data, models, tmp_path):
    people = [sorted(folder.iterdir()) for folder in sorted((data / "lfw158").iterdir())[3:83:20]]
    (photos := tmp_path / "photos").mkdir()
    for own in people:
        for photo in own[1:5]:
            shutil.copy(photo, photos)
    for number in 5, 7:  # The poorer of two faces that match one person is always in doubt.
        sharp, other = (Image.open(photo) for photo in people[0][number : number + 2])
        pair = np.hstack([sharp, other.filter(ImageFilter.GaussianBlur(4.5))])
        Image.fromarray(pair).save(photos / f"<b>{number}.jpg")
    file = tmp_path / "people.db"
    with serving(file, "--scan", photos) as (_, link), Gallery(file) as gallery:
        page.goto(link)
        assert "token" not in page.url
        for tab in "Review", "Unnamed", "People":
            visit(page, tab)
            expect(page.locator(".empty a").first).to_be_visible()
        check(page, "empty")

        page.get_by_role("link", name="Add a photo").click()
        check(page, "drop")
        page.locator("#upload").set_input_files(people[0][0])
        page.get_by_label("Name", exact=True).first.fill(HOSTILE)
        page.keyboard.press("Enter")
        said(page, f"Enrolled {HOSTILE}")
        page.locator("#upload").set_input_files(people[0][1])
        expect(page.locator("main .card strong").first).to_have_text(HOSTILE)
        check(page, "identify")

        visit(page, "Scan")
        page.get_by_role("button", name="Scan this folder").click()
        expect(page.get_by_role("heading", name="The scan is done")).to_be_visible()
        check(page, "scan")

        visit(page, "Review")
        check(page, "review")
        [least_certain] = gallery.collection.doubtful()[:1]
        for key, message, status in [
            ("n", "Marked as not", "unknown"),
            ("u", "Undone", "doubtful"),
            ("y", "Confirmed", "confirmed"),
        ]:
            page.locator("main .card").first.focus()
            page.keyboard.press(key)
            said(page, message)
            assert gallery.collection.face(least_certain.id).status == status

        visit(page, "Unnamed")
        check(page, "groups")
        page.get_by_label("Who is this?").first.fill("second")
        page.keyboard.press("Enter")
        said(page, "faces second")
        assert len(gallery.collection.find("second")) >= 4
        page.get_by_role("link", name="See all").first.click()
        check(page, "group")
        page.get_by_role("button", name="Ignore all").click()
        said(page, "Ignored")
        page.get_by_role("link", name="ignored face").click()
        check(page, "ignored")

        visit(page, "People")
        check(page, "people")
        page.get_by_role("link", name="second").click()
        check(page, "person")
        page.get_by_role("link", name="Open this face").first.click()
        expect(page.get_by_role("heading", name="second")).to_be_visible()
        check(page, "face")

        page.go_back()
        before = gallery.collection.summary()
        page.get_by_label("New name").fill(HOSTILE)
        page.keyboard.press("Enter")
        page.get_by_role("dialog").get_by_role("button", name="Merge").click()
        said(page, "Merged")
        assert [person.name for person in gallery.list()] == [HOSTILE]
        page.get_by_role("status").get_by_role("button", name="Undo").click()
        said(page, "Undone")
        assert gallery.collection.summary() == before

        for answer, left in ("Cancel", 2), ("Erase", 1):
            page.get_by_role("button", name="Erase person").click()
            expect(page.get_by_role("dialog")).to_contain_text("no undo")
            check(page, "erase")
            page.get_by_role("dialog").get_by_role("button", name=answer).click()
            expect(page.locator("body")).to_have_attribute("aria-busy", "false")
            assert len(gallery.list()) == left
        expect(page.locator("#undo")).to_be_disabled()


def test_a_scan_in_progress_and_the_views_of_trouble(page, serving, data, models, tmp_path):
    (unplugged := tmp_path / "unplugged").mkdir()
    folders = "--scan", unplugged, "--scan", data / "lfw158"
    with serving(tmp_path / "people.db", *folders) as (_, link):
        page.goto(link.partition("?")[0])
        assert page.inner_text("body").startswith("Open the link")
        page.goto(link)
        page.goto(f"{page.url}person/99")
        expect(page.locator("main")).to_contain_text("no longer enrolled")
        check(page, "trouble")

        visit(page, "Scan")
        page.get_by_role("button", name="Scan this folder").last.click()
        page.get_by_role("button", name="Stop").focus()
        drawn = page.query_selector("main")
        page.wait_for_function("(main) => !main.isConnected", arg=drawn)
        check(page, "scanning")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="The scan was stopped")).to_be_visible()

        unplugged.rmdir()
        page.get_by_role("button", name="Scan this folder").first.click()
        expect(page.get_by_role("alert")).to_contain_text("unplugged")
        check(page, "scan-failed")


def test_another_site_in_the_same_browser_gets_nothing(page, serving, portrait_folders):
    cookies = []

    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<form method=post></form>")

    with Gallery("people.db", cropped=True, method="2dfa") as gallery:
        gallery.enroll_many("enrolled")
    with serving("people.db") as (_, link), HTTPServer(("127.0.0.1", 0), OtherSite) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(link)
        home = page.url  # The other site is even told the secret path.
        assert urlsplit(home).path != "/"
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        attempts = """async (home) => {
            const image = Object.assign(new Image(), {src: home + "crop/1"});
            const options = {method: "POST", mode: "no-cors", credentials: "include"};
            const results = await Promise.allSettled([
                image.decode(),
                fetch(home + "api/list", {credentials: "include"}),
                fetch(home + "api/remove?name=person 01", options),
            ]);
            return results.map((result) => result.status);
        }"""
        assert page.evaluate(attempts, home) == ["rejected"] * 3
        with page.expect_response("**/api/remove*") as posted:
            submit = "(action) => Object.assign(document.forms[0], {action}).submit()"
            page.evaluate(submit, f"{home}api/remove?name=person 02")
        assert posted.value.status == 403
        other.shutdown()
    assert (len(Gallery("people.db").list()), set(cookies)) == (24, {None})
