"""The review page of a real `facefactor serve`. Screenshots of these tests show real faces."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from facefactor import Gallery

SLOW_MS = 120_000
"""How long to wait for the networks."""


def test_from_an_empty_gallery_to_a_named_collection(open_tab, serving, data, models, tmp_path):
    people = [sorted(folder.iterdir()) for folder in sorted((data / "lfw158").iterdir())[3:83:20]]
    (photos := tmp_path / "photos").mkdir()
    for own in people:
        for photo in own[1:5]:
            shutil.copy(photo, photos)
    party = tmp_path / "party.jpg"
    Image.fromarray(np.hstack([Image.open(own[0]) for own in people[:2]])).save(party)
    file, folders = tmp_path / "people.db", ("--scan", photos, "--scan", data / "lfw158")
    with serving(file, *folders) as (_, link), Gallery(file) as gallery:
        tab = open_tab(link)
        page = tab.page
        assert "token" not in page.url
        for view in "review", "groups", "once", "ignored", "":
            tab.open(view)
            expect(page.locator(".empty a").first).to_be_visible()
        tab.check("empty")

        tab.open("identify")
        page.locator("#upload").set_input_files(party)
        expect(page.locator(".card").first).to_be_visible(timeout=SLOW_MS)
        tab.name("First")
        tab.said("Enrolled First")
        tab.check("real-identify")

        tab.open("scan")
        tab.press("Scan this folder")
        expect(page.get_by_role("heading", name="The scan is done")).to_be_visible(timeout=SLOW_MS)
        assert len(gallery.collection.find("First")) >= 3
        tab.open("groups")
        tab.name("Second")
        tab.said("faces Second")
        assert len(gallery.collection.find("Second")) >= 3
        tab.open("person/2")
        tab.press("Erase person")
        expect(tab.dialog).to_contain_text("no undo")
        tab.answer("Erase")
        tab.said("Erased Second")

        tab.open("scan")
        page.get_by_role("button", name="Scan this folder").last.click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        tab.check("scanning")
        tab.press("Stop")
        expect(page.get_by_role("heading", name="was stopped")).to_be_visible(timeout=SLOW_MS)


def test_another_site_in_the_same_browser_gets_nothing(context, serving, portrait_folders):
    page, cookies = context.new_page(), []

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
