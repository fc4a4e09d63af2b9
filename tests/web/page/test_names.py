"""No person is doubled, joined with another or erased without a question."""

from playwright.sync_api import expect


def photos(gallery):
    return {person.label: person.photos for person in gallery.list()}


def test_a_name_in_use_is_asked_about_however_it_is_typed(tab, gallery):
    gallery.rename("Ada", "Tony Blair")
    tab.open("groups")
    for typed in "Tony Blair", "Tony  Blair", "Tony\u200b Blair", "tony blair":
        tab.name(typed)
        expect(tab.dialog).to_contain_text("Tony Blair is enrolled already")
        tab.answer("Cancel")
        tab.settle()
        expect(tab.page.get_by_label("Who is this?").first).to_be_focused()
    assert photos(gallery) == {"Eve": 1, "Tony Blair": 1}
    tab.page.keyboard.press("Enter")
    expect(tab.dialog).to_be_visible()
    tab.check("same-person")
    tab.answer("Yes, this is Tony Blair")
    tab.said("Named 5 faces Tony Blair")

    tab.open("identify")
    tab.page.locator("#upload").set_input_files("photos/Cy 0.png")
    tab.name("Eve")
    tab.answer("Cancel")
    tab.settle()
    tab.name("Ève")
    tab.answer("No, “Ève” is someone else")
    tab.said("Enrolled Ève")
    assert photos(gallery) == {"Eve": 1, "Tony Blair": 6, "Ève": 1}


def test_namesakes_are_told_apart(tab, gallery, studio, faces_of):
    for number, face in enumerate(["Hal", "Ida"]):
        gallery.enroll("Sam", studio.tile(face, 1), external_id=str(number))
    tab.open("groups")
    tab.name("Sam")
    tab.answer("Yes, this is Sam [1]")
    tab.said("Named 5 faces Sam [1]")
    assert sorted(gallery.collection.find("Sam [1]").ids) == faces_of("Bob")


def test_correcting_the_name_on_an_identify_card_renames(tab, gallery, studio):
    studio.shoot("new.png", "Ada")
    tab.open("identify")
    tab.page.locator("#upload").set_input_files("new.png")
    tab.name("Ada Lovelace")
    expect(tab.dialog).to_contain_text("Is Ada misnamed?")
    tab.check("misspelt")
    tab.answer("Rename them Ada Lovelace")
    tab.said("Renamed Ada to Ada Lovelace")
    tab.press("Add photo")
    tab.said("Added a photo of Ada Lovelace")
    assert photos(gallery) == {"Ada Lovelace": 2, "Eve": 1}
    tab.open("person/1")
    expect(tab.page.get_by_label("New name")).to_have_value("Ada Lovelace")


def test_an_erasure_shows_its_faces_and_offers_to_merge_a_duplicate(tab, gallery, studio):
    gallery.enroll("Lovelace", studio.tile("Ada"))
    tab.open("person/3")
    tab.press("Erase person")
    expect(tab.dialog).to_contain_text("a second entry")
    tab.check("erase")
    tab.answer("Merge into Ada")
    tab.said("Merged Lovelace into Ada")
    theirs, before = gallery.remove("Ada", dry_run=True).faces, gallery.collection.summary().faces
    tab.press("Erase person")
    expect(tab.dialog.locator("[src^=thumbnail]")).to_have_count(len(theirs))
    expect(tab.dialog).not_to_contain_text("Merge")
    tab.answer("Erase")
    expect(tab.dialog).to_contain_text("Ada and Eve.png: the path is kept")
    tab.check("problems")
    tab.answer("Close")
    tab.said(f"Erased Ada and {len(theirs)} scanned faces")
    assert photos(gallery) == {"Eve": 1}
    assert gallery.collection.summary().faces == before - len(theirs)
    expect(tab.page.locator("#undo")).to_be_disabled()


def test_someones_only_photo_is_corrected_from_its_own_page(tab, gallery, faces_of):
    [face] = faces_of("Dee")
    gallery.collection.enroll("Wrong", [face])
    tab.open(f"face/{face}")
    tab.press("Not them")
    expect(tab.dialog).to_contain_text("Wrong has no other enrolled photo")
    tab.answer("Cancel")
    tab.name("Dee")
    expect(tab.dialog).to_contain_text("Is Wrong really Dee?")
    tab.check("only-photo")
    tab.answer("Rename them Dee")
    tab.said("Renamed Wrong to Dee")
    assert photos(gallery) == {"Ada": 1, "Dee": 1, "Eve": 1}
