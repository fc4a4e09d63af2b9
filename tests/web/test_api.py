import json
import mimetypes
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import numpy as np
import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from PIL import Image

from facefactor import Gallery, faces_in
from facefactor.cli import main
from facefactor.web import Keys, create_app
from facefactor.web.uploads import MAX_UPLOAD

BEARER = {"Authorization": "Bearer open-sesame"}
HOME = "http://127.0.0.1:8765"
PROBE = Path("probes/person 03.png")


@pytest.fixture
def gallery(portrait_folders):
    with Gallery("people.db", cropped=True, method="multiview") as gallery:
        gallery.enroll_many((f"person 0{k}", f"enrolled/person 0{k}.png") for k in range(6))
        yield gallery


@pytest.fixture
def keys():
    return Keys("open-sesame")


@pytest.fixture
def stranger(gallery, keys):
    return TestClient(create_app(gallery, keys), HOME)


@pytest.fixture
def client(stranger):
    return TestClient(stranger.app, HOME, headers=BEARER)


def printed(*arguments):
    return [json.loads(line) for line in CliRunner().invoke(main, arguments).stdout.splitlines()]


def test_it_answers_with_the_command_lines_json(client):
    photo, named = PROBE.read_bytes(), {"file": str(PROBE)}
    answers = client.post("/api/identify", params=named, content=photo).json()
    assert answers == printed("identify", "people.db", str(PROBE), "--json")
    assert answers[0]["name"] == "person 03"
    verdict = client.post("/api/verify", params=named | {"name": "person 04"}, content=photo).json()
    assert [verdict] == printed("verify", "people.db", "person 04", str(PROBE), "--json")
    assert client.get("/api/list").json() == printed("list", "people.db", "--json")
    other = Path("enrolled/person 03.png")
    pair = client.post("/api/compare", files={"first": photo, "second": other.read_bytes()}).json()
    options = "--cropped", "--method=multiview", "--json"
    assert [pair] == printed("compare", str(PROBE), str(other), *options)


def test_enrolling_renaming_and_removing(client, gallery):
    name = "../<b>Zoë</b>"
    new = client.post("/api/enroll", params={"name": name}, content=PROBE.read_bytes()).json()
    assert (new["status"], gallery.photos(name)[0].id) == ("added", new["photo"])
    merge = {"old": name, "new": "person 03", "merge": True}
    assert client.post("/api/rename", params=merge).status_code == 204
    assert len(client.get("/api/list", params={"name": "person 03"}).json()) == 2
    client.post("/api/remove", params={"photo": new["photo"]})
    report = gallery.remove("person 00", dry_run=True).to_dict()
    removed = client.post("/api/remove", params={"name": "person 00"}).json()
    assert (removed, removed["people"]) == (json.loads(json.dumps(report)), ["person 00"])
    assert [person.photos for person in gallery.list()] == [1] * 5


@pytest.mark.parametrize("address", ["identify", "faces", "verify?name=person 03"])
def test_a_form_does_as_well_as_a_body(client, address):
    photo, url = PROBE.read_bytes(), httpx2.URL(f"/api/{address}")
    as_body = client.post(url.copy_add_param("file", "a.png"), content=photo)
    as_form = client.post(url, files={"file": ("a.png", photo)})
    assert (as_form.status_code, as_form.json()) == (200, as_body.json())
    for wrong in {"files": {"image": photo}}, {"files": {"file": photo}, "data": {"top": "1"}}:
        assert "`file`" in client.post(url, **wrong).json()["message"]


def test_answers_carry_the_id_that_someone_was_enrolled_with(client):
    for number, external_id in (10, "007"), (11, "7"):
        photo = {"file": Path(f"enrolled/person {number}.png").read_bytes()}
        new = client.post(f"/api/enroll?name=John&id={external_id}", files=photo).json()
        assert (new["status"], new["external_id"]) == ("added", external_id)
    photo = Path("probes/person 10.png").read_bytes()
    [answer] = client.post("/api/identify", content=photo).json()
    assert answer["external_id"] == answer["candidates"][0]["external_id"] == "007"
    verdict = client.post("/api/verify?name=John [007]", content=photo).json()
    assert (verdict["status"], verdict["external_id"]) == ("match", "007")
    assert {one.get("external_id") for one in client.get("/api/list").json()} == {None, "007", "7"}


def test_real_faces_and_a_photo_of_someone_else(data, models, keys):
    own, other = (min(folder.iterdir()) for folder in sorted((data / "lfw158").iterdir())[:2])
    client = TestClient(create_app(Gallery(), keys), HOME, headers=BEARER)
    faces = client.post("/api/faces", content=own.read_bytes()).json()
    assert faces == [face.to_dict() for face in faces_in(own.read_bytes())]
    assert (len(faces[0]["landmarks"]), len(faces[0]["embedding"])) == (5, 128)
    described = client.get("/openapi.json").json()["components"]["schemas"]["FoundFace"]
    assert list(faces[0]) == described["required"]
    tries = (own, False), (other, False), (other, True)
    assert [
        client.post(f"/api/enroll?name=A&same_person={sure}", content=x.read_bytes()).status_code
        for x, sure in tries
    ] == [200, 409, 200]


def test_health_needs_no_token_and_fails_with_the_gallery(stranger):
    assert stranger.get("/health").json() == {"status": "ok"}
    assert stranger.get("/health", headers={"Host": "rebound.example"}).status_code == 403
    assert stranger.post("/health").status_code == 401
    Path("people.db").write_bytes(b"junk" * 9999)
    failed = stranger.get("/health")
    assert (failed.status_code, "people" in failed.text) == (503, False)


def test_a_server_without_its_weights_says_so(models, portrait_folders, serving):
    with Gallery("deep.db", cropped=True, method="deep") as gallery:
        gallery.enroll("Ada", PROBE)
    with serving("deep.db", "--models=probes") as (server, link):
        failed = httpx2.get(httpx2.URL(link).join("/health"), trust_env=False, timeout=60)
        assert (failed.status_code, "weights" in failed.text) == (503, True)
        assert "probes" not in failed.text
        assert "is missing" in server.stderr.readline()


def test_scripts_have_their_type_whatever_the_system_says(gallery, keys):
    mimetypes.add_type("text/plain", ".js")
    client = TestClient(create_app(gallery, keys), HOME, headers=BEARER)
    assert client.get("/static/page.js").headers["content-type"].startswith("text/javascript")


def test_a_public_address_lets_in_its_own_host_name_and_no_other(gallery, keys):
    app = create_app(gallery, keys, url="https://Example.org:443/faces")
    for home, status in ("https://example.org", 200), ("https://rebound.example", 403):
        client = TestClient(app, home, headers=BEARER | {"Origin": "https://example.org"})
        assert client.get("/faces/api/list").status_code == status


@pytest.mark.parametrize("url", ["example.org", "https://a/b?c", "https://a//b", "https://a/.."])
def test_a_bad_public_address_is_refused(url):
    result = CliRunner().invoke(main, ["serve", "people.db", f"--url={url}"])
    assert (result.exit_code, "expected an address" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("address", "body"),
    [
        ("identify", b""),
        ("identify", b"junk" * 9999),
        ("identify?top=0", PROBE),
        ("identify?false_accept_rate=nan", PROBE),
        ("verify?name=nobody", PROBE),
        ("enroll", PROBE),
        ("enroll?name=%0A", PROBE),
        ("enroll?name=a&box=1,2,3", PROBE),
        ("enroll?name=a&box=900,900,9,9", PROBE),
        ("enroll?name=person 03&replace=true", b"junk"),
        ("compare", PROBE),
        ("rename?old=person 01&new=person 02", b""),
        ("enroll?name=Zo%EB", PROBE),
        ("identify?false-accept-rate=0.001", PROBE),
        ("remove?name=person 01&photos=2", b""),
        ("remove?name=person 01&name=person 02", b""),
        ("remove", b""),
        ("remove?name=nobody", b""),
        (f"remove?photo={10**30}", b""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_a_plain_message_and_changes_nothing(client, address, body):
    before = client.get("/api/list").json()
    response = client.post(f"/api/{address}", content=PROBE.read_bytes() if body is PROBE else body)
    assert 400 <= response.status_code < 500
    assert 0 < len(response.json()["message"]) < 300
    assert client.get("/api/list").json() == before


def test_the_description_has_every_route_of_the_api(client):
    routes = "identify", "faces", "verify", "compare", "enroll", "list", "rename", "remove"
    paths = client.get("/openapi.json").json()["paths"]
    assert list(paths) == [*(f"/api/{name}" for name in routes), "/health"]


def test_the_description_has_the_fields_of_answers_and_refusals(client):
    described = client.get("/openapi.json").json()
    responses = described["paths"]["/api/verify"]["post"]["responses"]
    for status, name in ("200", "person 03"), ("4XX", "nobody"):
        answer = client.post("/api/verify", params={"name": name}, content=PROBE.read_bytes())
        kind = responses.pop(status)["content"]["application/json"]["schema"]["$ref"]
        schema = described["components"]["schemas"][kind.rpartition("/")[2]]
        assert set(schema["required"]) <= answer.json().keys() <= schema["properties"].keys()
    assert not responses


def test_the_page_knows_a_name_however_its_accents_are_typed(client, gallery):
    gallery.rename("person 00", "Zoë")
    assert "Zoë" in client.get("/", params={"q": "ZOE "}).text
    merge = {"person": gallery.list()[1].id, "name": "Zoe\u0308"}
    assert "Merge person" in client.post("/do/rename", params=merge).json()["ask"]


def test_every_request_needs_the_token(stranger, keys):
    for path in "/", "/api/list", "/openapi.json", "/static/page.js", "/crop/1", "/nothing":
        for headers in {}, {"Authorization": "Bearer "}, {"Authorization": "Bearer open-sesam"}:
            assert stranger.get(path, headers=headers).status_code == 401
        assert stranger.get(f"{keys.prefix}{path}").status_code == 401
    assert stranger.get("/?token=").status_code == 401
    assert stranger.post("/api/remove?name=person 01&token=open-sesame").status_code == 401


def test_a_browser_trades_the_token_for_a_cookie_that_other_sites_cannot_use(stranger, keys):
    page = stranger.get("/?token=open-sesame")
    assert ("person 03" in page.text, "open-sesame" in str(page.url)) == (True, False)
    cookie = page.history[0].headers["set-cookie"]
    assert ("HttpOnly" in cookie, f"Path={keys.prefix}" in cookie) == (True, True)
    remove = f"{keys.prefix}/api/remove?name=person 01"
    for origin in [{}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:9000"}]:
        assert stranger.post(remove, headers=origin).status_code == 403
    rebound = {"Host": "rebound.example:8765"} | BEARER
    assert stranger.get(f"{keys.prefix}/api/list", headers=rebound).status_code == 403
    assert stranger.post(remove, headers={"Origin": HOME}).status_code == 200


def test_the_ticket_that_starts_a_browser_works_once(stranger, keys):
    link = f"/?token={keys.ticket}"
    assert [stranger.get(link, follow_redirects=False).status_code for _ in "12"] == [303, 401]


def test_only_the_named_folders_can_be_scanned(client):
    for folder in "0", "-1", "probes", "/":
        assert client.post("/do/scan", params={"folder": folder}).status_code in (404, 422)


@pytest.mark.skipif(os.name != "posix", reason="reads the temporary folder's time")
def test_a_link_does_not_lead_a_scan_out_of_its_folder(gallery, keys, models):
    (named := Path("named").absolute()).mkdir()
    (named / "own.png").write_bytes(PROBE.read_bytes())
    (named / "folder").symlink_to(Path("enrolled").absolute())
    (named / "file.png").symlink_to(Path("probes/person 01.png").absolute())
    client = TestClient(create_app(gallery, keys, folders=[named]), HOME, headers=BEARER)
    client.post("/do/scan", params={"folder": 0})
    while "data-polling" in client.get("/scan").text:
        time.sleep(0.1)
    assert gallery.collection.summary().files == 1


def test_a_real_server(gallery, serving):
    Path("temporary").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (1200, 1200), "u1")
    Image.fromarray(noise).save("large.png")
    environment = {"FACEFACTOR_TOKEN": "open-sesame", "TMPDIR": str(Path("temporary").absolute())}
    with serving("people.db", **environment) as (server, link):
        address, photo = urlsplit(link), PROBE.read_bytes()
        assert "open-sesame" not in link
        client = httpx2.Client(
            base_url=f"http://{address.netloc}", headers=BEARER, timeout=120, trust_env=False
        )
        assert "person 03" in httpx2.Client(trust_env=False, follow_redirects=True).get(link).text
        printed_token = {"Authorization": f"Bearer {address.query.removeprefix('token=')}"}
        assert client.get("/api/list", headers=printed_token).status_code == 200
        os.utime("temporary", (0, 0))
        files = dict.fromkeys(["first", "second"], Path("large.png").read_bytes())
        assert client.post("/api/compare", files=files).status_code == 200
        assert Path("temporary").stat().st_mtime == 0

        with socket.create_connection((address.hostname, address.port), timeout=60) as upload:
            head = "POST /api/identify HTTP/1.1\r\nHost: localhost\r\n"
            head += "Authorization: Bearer open-sesame"
            upload.sendall(f"{head}\r\nContent-Length: {MAX_UPLOAD + 1}\r\n\r\n".encode())
            assert upload.recv(12) == b"HTTP/1.1 413"

        def request(number):
            if number % 6:
                return client.post("/api/identify", content=photo).json()[0]["name"]
            new = Path(f"enrolled/person {10 + number // 6}.png").read_bytes()
            return client.post(f"/api/enroll?name=new {number}", content=new).json()["status"]

        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(request, range(24))) == {"person 03", "added"}
        remove = [sys.executable, "-m", "facefactor", "remove", "people.db", "person 03"]
        subprocess.run(remove, check=True)
        assert request(1) is None
        client.post("/api/verify?name=person 03", content=photo)
        server.terminate()
        assert server.communicate() == ("", "")
