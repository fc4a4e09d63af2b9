import json
from pathlib import Path

import pytest

from facefactor import Gallery
from facefactor.errors import DifferentPersonError

ROSTER = "name,photo,id\nJo Smith,a.png,007\nJo Smith,b.png,7\nZoë,gone.png,8\nZoë,c.png,\n"


@pytest.fixture(autouse=True)
def staff(network, studio):
    for name in "abc":
        studio.shoot(f"staff/{name}.png", name)
        studio.shoot(f"{name}.png", name)


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), (";", "utf-8")])
def test_a_roster_with_namesakes_and_a_bad_row(command, separator, encoding):
    Path("staff/all.csv").write_text(ROSTER.replace(",", separator), encoding, newline="\r\n")
    assert "all.csv, line 4" in command("enroll", "staff/all.csv", status=1)
    lines = command("identify", "a.png", "b.png", "c.png", "--json").splitlines()
    answers = [(one["name"], one.get("external_id")) for one in map(json.loads, lines)]
    assert answers == [("Jo Smith", "007"), ("Jo Smith", "7"), ("Zoë", None)]
    assert "external_id" in command("identify", "a.png", "--csv")


def test_a_photo_of_someone_else_is_refused_unless_it_is_said_to_be_them(command):
    with Gallery("people.db") as gallery:
        gallery.enroll("Jo", "staff/a.png")
        gallery.enroll("Jo", "a.png")
        with pytest.raises(DifferentPersonError, match="--same-person"):
            gallery.enroll("Jo", "b.png")
        assert len(gallery.photos("Jo")) == 2
        command("enroll", "b.png", "--name", "Jo", "--same-person")
        assert len(gallery.photos("Jo")) == 3


def test_a_department_is_not_one_person(studio):
    for name in "abc":
        studio.shoot(f"tree/Sales/{name}.png", name)
    with Gallery() as gallery:
        assert [one.status for one in gallery.enroll_many("tree")].count("error") == 2
