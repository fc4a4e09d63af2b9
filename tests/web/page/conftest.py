"""The review page in a headless Chromium, on a gallery whose every answer is planted.

Set FACEFACTOR_SCREENSHOTS to a folder to keep a picture of every screen that is checked.
"""

import os
import runpy
import shutil
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facefactor import Gallery
from facefactor.matching import naming

playwright = pytest.importorskip("playwright.sync_api", reason="needs the extra `test-all`")
TIMEOUT_MS = 15_000
playwright.expect.set_options(timeout=TIMEOUT_MS)

planted = runpy.run_path(Path(__file__).parents[2] / "collection" / "conftest.py")
network, studio = planted["network"], planted["studio"]

KINSHIP = 0.52
"""So much of a relative's face is the enrolled person's. Beside that person, it is in doubt."""


@pytest.fixture
def gallery(network, studio, monkeypatch):
    """Ada and Eve are enrolled, and each has a doubtful relative.

    Of those without a name, Bob is in five photos, Cy in four, Flo in three, and Dee and Gus in
    one each.
    """

    def save(name, tiles, taken=None):
        exif = Image.Exif()
        if taken:
            exif.get_ifd(0x8769)[0x9003] = f"{taken}:06:01 12:00:00"
        Image.fromarray(np.hstack(tiles)).save(f"photos/{name}.png", exif=exif.tobytes())

    def relative(name):
        own, other = studio.tile(name, 1) - 128.0, studio.tile(f"{name}'s kin", 0.85) - 128.0
        other -= own * np.vdot(own, other) / np.vdot(own, own)
        return (128 + KINSHIP * own + np.sqrt(1 - KINSHIP**2) * other).clip(0, 255).astype("u1")

    monkeypatch.setattr(naming, "BEYOND_DOUBT", -1)  # Nobody is ever twice in one photo.
    Path("photos").mkdir()
    save("Ada late", [relative("Ada"), studio.tile("Ada")], 2020)
    save("Ada early", [relative("Ada"), studio.tile("Ada")], 1987)
    save("Ada and Eve", [studio.tile("Ada"), studio.tile("Eve")], 2001)
    save("Ada undated", [relative("Ada"), studio.tile("Ada")])
    for name, count in {"Bob": 5, "Cy": 4, "Flo": 3, "Dee": 1, "Gus": 1}.items():
        for number in range(count):
            save(f"{name} {number}", [studio.tile(name)])
    for number in range(2):
        save(f"Eve {number}", [relative("Eve"), studio.tile("Eve")])
    with Gallery(Path("people.db").absolute()) as gallery:
        for name in "Ada", "Eve":
            gallery.enroll(name, studio.tile(name, 1))
        gallery.collection.scan("photos")
        yield gallery


@pytest.fixture
def faces_of(gallery):
    """The IDs of the faces in the files whose names begin so."""
    return lambda start: [
        face.id
        for face in gallery.collection.faces(range(1000))
        if Path(face.path).name.startswith(start)
    ]


@pytest.fixture
def server(gallery):
    """The page of that gallery on a free port of loopback, in this process."""
    import uvicorn

    from facefactor.web import Keys, create_app

    keys = Keys()
    app = create_app(gallery, keys, folders=[Path("photos")])
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.link = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={keys.token}"
        server.thread = threading.Thread(target=server.run, args=[[listener]])
        server.thread.start()
        yield server
        server.should_exit = server.force_exit = True
        server.thread.join()


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def context(browser):
    """It fails its test if a page raises, runs injected script or loads from outside."""
    faults = []
    with browser.new_context(viewport={"width": 1200, "height": 760}, has_touch=True) as context:
        context.set_default_timeout(TIMEOUT_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.accept())
        context.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r))
        yield context
    assert faults == []


class Tab:
    """A page, with what a person does in it."""

    def __init__(self, page, link):
        self.page, self.dialog = page, page.get_by_role("dialog")
        self.cards, self.toast = page.locator("#cards .card"), page.get_by_role("status")
        page.goto(link)
        self.home = page.url

    def open(self, view):
        self.page.goto(self.home + view)

    def press(self, name, within=None):
        """Press a button by keyboard, so that two presses are never a double click."""
        (within or self.page).get_by_role("button", name=name, exact=True).first.press("Enter")

    def answer(self, name):
        self.press(name, self.dialog)

    def name(self, name, within=None):
        field = (within or self.page).locator("[name=name]:visible").first
        field.fill(name)
        field.press("Enter")

    def said(self, text):
        playwright.expect(self.toast).to_contain_text(text)
        self.settle()

    def settle(self):
        self.page.wait_for_selector("body:not([aria-busy=true])")

    def check(self, screen):
        """axe-core finds nothing serious, light on a desktop or dark on a phone, and it fits."""
        axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
        page = self.page
        if not page.evaluate("'axe' in window"):
            page.evaluate(axe.axe_script)
        for (width, height), scheme in ((375, 740), "dark"), ((1200, 760), "light"):
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(color_scheme=scheme)
            page.evaluate("Promise.all([...document.images].slice(0, 1).map((x) => x.decode()))")
            if folder := os.environ.get("FACEFACTOR_SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{screen}-{scheme}.png"))
            assert page.evaluate("document.documentElement.scrollWidth") <= width, screen
            report = page.evaluate("axe.run({resultTypes: ['violations']})")
            serious = [
                (fault["id"], node["html"], node["failureSummary"])
                for fault in report["violations"]
                for node in fault["nodes"]
                if fault["impact"] in ("serious", "critical")
            ]
            assert serious == [], (screen, scheme)


@pytest.fixture
def open_tab(context):
    return lambda link: Tab(context.new_page(), link)


@pytest.fixture
def tab(server, open_tab):
    return open_tab(server.link)


@pytest.fixture
def other_tab(server, open_tab):
    return open_tab(server.link)


@pytest.fixture
def held(tab):
    """Holds back the tab's actions until it is called, as a slow server would."""
    routes = []
    tab.page.route("**/do/*", lambda route: routes.append(route))

    def release():
        while not routes:
            tab.page.wait_for_timeout(10)
        tab.page.route("**/do/*", lambda route: route.continue_())
        for route in routes:
            route.continue_()

    return release
