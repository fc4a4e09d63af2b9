"""Uploads that stall, against a server on loopback."""

import os
import signal
import socket
import threading
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from pathlib import Path
from select import select
from urllib.parse import urlsplit

import httpx2
import pytest
import uvicorn

from facefactor import Gallery
from facefactor.web import Keys, create_app, uploads

BEARER = {"Authorization": "Bearer open-sesame"}
MB = 2**20


@pytest.fixture
def gallery(portrait_folders):
    with Gallery("people.db", cropped=True, method="multiview") as gallery:
        gallery.enroll("Ada", "enrolled/person 03.png")
        yield gallery


@pytest.fixture
def port(gallery):
    app = create_app(gallery, Keys("open-sesame"))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@contextmanager
def stalled(port, size):
    """A connection that has sent all but the last byte of its upload."""
    head = "POST /api/identify HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer open-sesame"
    with socket.create_connection(("127.0.0.1", port), timeout=60) as upload:
        upload.sendall(f"{head}\r\nContent-Length: {size + 1}\r\n\r\n".encode() + bytes(size))
        yield upload


def answer_to(upload):
    with HTTPResponse(upload) as response:
        response.begin()
        return response.status, response.getheader("Retry-After")


def identify(port, photo):
    address = f"http://127.0.0.1:{port}/api/identify"
    return httpx2.post(address, content=photo, headers=BEARER, timeout=60, trust_env=False)


@pytest.mark.parametrize("limit", ["PATIENCE", "DEADLINE"])
def test_a_stalled_upload_is_given_up_and_its_room_is_free_again(port, monkeypatch, limit):
    monkeypatch.setattr(uploads, "MAX_HELD", 2 * MB)
    monkeypatch.setattr(uploads, limit, 0.5)
    for _ in range(2):
        with stalled(port, MB) as upload:
            assert answer_to(upload) == (408, None)


def test_large_uploads_are_bounded_together_and_leave_room_for_a_photo(port, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_HELD", 5 * MB)
    with ExitStack() as stack:
        waiting = [stack.enter_context(stalled(port, 2 * MB)) for _ in range(6)]
        while len(waiting) > 2:
            refused, *_ = select(waiting, [], [], 60)[0]
            assert answer_to(refused) == (503, "5")
            waiting.remove(refused)
        photo = Path("probes/person 03.png").read_bytes()
        assert identify(port, photo).json()[0]["name"] == "Ada"


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C as a signal")
def test_a_stalled_upload_does_not_keep_the_server_from_stopping(gallery, serving):
    with serving("people.db", FACEFACTOR_TOKEN="open-sesame") as (server, link):
        port = urlsplit(link).port
        with stalled(port, MB) as upload:
            assert identify(port, b"").status_code == 422  # By now the upload has been taken up.
            server.send_signal(signal.SIGINT)
            assert answer_to(upload) == (503, None)
            assert "Traceback" not in server.communicate()[1]
