"""The page's routes on a gallery of cropped faces, which has no networks and no scans."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from facefactor import Gallery
from facefactor.web import Keys, create_app


@pytest.fixture
def gallery(portrait_folders):
    with Gallery("people.db", cropped=True, method="2dfa") as gallery:
        gallery.enroll_many((f"person 0{k}", f"enrolled/person 0{k}.png") for k in range(6))
        yield gallery


@pytest.fixture
def client(gallery):
    headers = {"Authorization": "Bearer open-sesame"}
    return TestClient(create_app(gallery, Keys("open-sesame")), "http://127.0.0.1", headers=headers)


def value_of(field, html):
    return re.search(rf'name="{field}" value="([^"]*)"', html)[1]


def test_every_view_opens(client):
    views = "", "person/1", "review", "groups", "once", "ignored", "identify", "scan"
    assert {client.get(f"/{view}").status_code for view in views} == {200}


def test_a_stranger_joins_nobody_without_a_question(client, gallery):
    photo = Path("probes/person 20.png").read_bytes()
    fields = {
        "name": "person 01",
        "box": value_of("box", client.post("/identify", content=photo).text),
    }
    question = client.post("/do/enroll", params=fields, content=photo).json()["ask"]
    assert len(gallery.photos("person 01")) == 1
    client.post("/do/enroll", params=fields | {"same": value_of("same", question)}, content=photo)
    assert len(gallery.photos("person 01")) == 2


def test_someone_whose_photo_is_damaged_can_be_erased(client, gallery):
    with closing(sqlite3.connect("people.db")) as connection, connection:
        connection.execute("UPDATE crops SET image = x'00'")
    fields = {"person": 1, "seen": value_of("seen", client.get("/person/1").text)}
    question = client.post("/do/erase", params=fields).json()["ask"]
    client.post("/do/erase", params=fields | {"sure": value_of("sure", question)})
    assert len(gallery.list()) == 5


@pytest.mark.parametrize("faces", ["", "1,2", "unknown:0:1", "named:99:1", f"ignored:0:{'9' * 30}"])
def test_faces_that_were_never_shown_are_refused(client, faces):
    answer = client.post("/do/decide", params={"verdict": "ignore"}, data={"faces": faces})
    assert answer.status_code in (409, 422)
