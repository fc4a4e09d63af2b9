"""What a family archive needs: selections, lone and ignored faces, dates, downloads, sidecars."""

from pathlib import Path
from zipfile import ZipFile

from playwright.sync_api import expect

from facefactor import Gallery
from facefactor.web import pages

HOSTILE = "../<img src=x onerror=alert(1)> & '\"Zoë"


def test_faces_are_selected_and_taken_out_of_a_group(tab, gallery, faces_of):
    collection = gallery.collection
    ids = collection.group_of(faces_of("Bob")[0]).ids
    tab.open(f"group/{ids[0]}")
    tab.cards.first.get_by_role("checkbox").click()
    tab.cards.nth(1).locator("img").tap()
    tab.check("group")
    tab.press("Take out", tab.page.locator("#selection"))
    tab.said("Took 2 faces out of the group")
    assert sorted(collection.group_of(ids[0]).ids) == sorted(ids[:2])
    expect(tab.cards).to_have_count(3)

    odd = int(tab.cards.first.get_attribute("id").removeprefix("face-"))
    tab.cards.first.focus()
    tab.page.keyboard.type("Odd one\n")
    expect(tab.dialog).to_contain_text("The rest: 2 faces")
    tab.check("rest")
    tab.answer("No, only the selected")
    tab.said("Named 1 face Odd one")
    assert not set(ids[2:]) - {odd} & set(collection.find("Odd one").ids)
    expect(tab.cards).to_have_count(2)
    tab.press("Undo", tab.toast)
    tab.said("Undone")
    assert sorted(collection.group_of(odd).ids) == sorted(ids[2:])


def test_lone_faces_are_shown_and_ignored_ones_come_back_by_group(tab, gallery, faces_of):
    gallery.collection.ignore(faces_of("Cy"))
    tab.open("once")
    expect(tab.cards).to_have_count(2)
    tab.cards.first.get_by_role("checkbox").click()
    tab.cards.last.get_by_role("checkbox").click(modifiers=["Shift"])
    tab.check("once")
    tab.page.keyboard.press("Delete")
    tab.said("Ignored 2 faces")
    tab.open("ignored")
    expect(tab.cards).to_have_count(3)
    tab.check("ignored")
    tab.page.get_by_role("link", name="See all 4 faces").click()
    expect(tab.cards).to_have_count(4)
    tab.check("ignored-group")
    tab.cards.first.press("Space")
    tab.press("Select all")
    tab.press("Restore", tab.page.locator("#selection"))
    tab.said("Restored 4 faces")
    assert gallery.collection.ignored().ids == faces_of("Dee") + faces_of("Gus")


def test_naming_a_group_returns_to_its_page_of_the_list(tab, monkeypatch):
    monkeypatch.setattr(pages, "GROUPS_PER_PAGE", 2)
    tab.open("groups?page=2")
    tab.page.get_by_role("link", name="See all").first.click()
    tab.page.wait_for_load_state()
    tab.name("Someone")
    tab.said("Named 3 faces")
    expect(tab.page.get_by_role("navigation", name="Pages")).to_contain_text("Page 2 of 2")


def test_a_persons_photos_are_by_date_and_are_narrowed_and_downloaded(tab, gallery):
    def download():
        with tab.page.expect_download() as started:
            tab.page.get_by_role("link", name="Download these").click()
        assert started.value.suggested_filename.endswith("Zoë.zip")
        assert not set(started.value.suggested_filename) & set("/<>")
        with ZipFile(started.value.path()) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    gallery.rename("Ada", HOSTILE)
    tab.open("person/1")
    expect(tab.page.locator("h1")).to_have_text(HOSTILE)
    expect(tab.page.locator(".year")).to_have_text(["1987", "2001", "2020", "No date"])
    tab.check("person")
    Path("photos/Ada late.png").unlink()
    files = download()
    assert list(files) == ["Ada early.png", "Ada and Eve.png", "Ada undated.png", "Left out.txt"]
    assert b"Ada late.png" in files["Left out.txt"]
    tab.page.keyboard.type("eve\n")  # It must narrow the photos, and not rename the person.
    expect(tab.cards).to_have_count(1)
    assert download() == {"Ada and Eve.png": Path("photos/Ada and Eve.png").read_bytes()}
    tab.open("person/1?since=last+year")
    expect(tab.page.get_by_role("alert")).to_contain_text("Expected a date")


def test_names_are_imported_as_text_and_written_to_sidecars(tab, gallery):
    with Gallery() as elsewhere:
        elsewhere.collection.scan("photos")
        elsewhere.collection.enroll(HOSTILE, elsewhere.collection.groups()[0])
        assert len(elsewhere.collection.write_sidecars().written) == 5
    tab.open("scan")
    tab.press("Import names")
    expect(tab.page.locator("#report")).to_contain_text("imported the names of 5 faces")
    tab.press("Write sidecars")
    expect(tab.dialog).to_contain_text("12 named faces")
    tab.check("sidecars")
    tab.answer("Write sidecars")
    tab.said("Wrote")
    assert "Ada" in Path("photos/Ada late.png.xmp").read_text("utf-8")
    tab.open("")
    expect(tab.cards.first.locator("strong")).to_have_text(HOSTILE)
    tab.check("people")
