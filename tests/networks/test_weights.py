import hashlib
import os
import pickle
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from facefactor.errors import WeightsError
from facefactor.networks import hub, weights
from facefactor.networks.weights import find_weights

CONTENT = {file.name: file.name.encode() * 40 for file in weights.FILES}
DETECTOR, RECOGNISER = CONTENT


@pytest.fixture(autouse=True)
def small_files(monkeypatch, tmp_path):
    """An empty cache, and published files of a few bytes."""
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.delenv("FACEFACTOR_MODELS", raising=False)
    files = [
        replace(file, size=len(content), sha256=hashlib.sha256(content).hexdigest())
        for file, content in zip(weights.FILES, CONTENT.values(), strict=True)
    ]
    monkeypatch.setattr(weights, "FILES", files)


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A stand-in for the hub, which sends each file in four parts."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers))
            if server.detours:
                status, headers = server.detours.pop(0)
                time.sleep(server.pause)
                self.send_response(status)
                for name, value in ({"Location": self.path} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                return
            content = server.change(CONTENT[self.path.rpartition("/")[2]])
            self.send_response(server.status)
            self.end_headers()
            for start in range(0, len(content), step := len(content) // 4):
                time.sleep(server.pause)
                with suppress(ConnectionError):
                    self.wfile.write(content[start : start + step])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.pause, server.change = [], 200, 0, bytes
        server.detours = []  # The statuses and headers to answer with first.
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        use_hub(monkeypatch, server.server_port)
        yield server
        server.shutdown()


def use_hub(monkeypatch, port):
    template = f"http://127.0.0.1:{port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)


def folder_of(path, **files):
    path.mkdir()
    for name, content in (files or CONTENT).items():
        (path / name).write_bytes(content)
    return path


def test_they_are_fetched_once_and_anonymously(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    found = find_weights()
    assert found.recogniser.read_bytes() == CONTENT[RECOGNISER]
    assert find_weights() == found
    assert [path for path, _ in server.requests] == [
        f"/opencv/face_detection_yunet/resolve/main/{DETECTOR}",
        f"/opencv/face_recognition_sface/resolve/main/{RECOGNISER}",
    ]
    for _, headers in server.requests:
        assert "hf_private" not in str(headers)
        assert ";" not in headers["User-Agent"]


def test_a_damaged_file_in_the_cache_is_fetched_again(server):
    find_weights().detector.write_bytes(CONTENT[DETECTOR][::-1])
    assert find_weights().detector.read_bytes() == CONTENT[DETECTOR]
    assert len(server.requests) == 3


def test_the_order_of_folders(server, tmp_path, monkeypatch):
    given, variable, old = (folder_of(tmp_path / name) for name in "abc")
    assert find_weights(None, remembered=old).folder == old
    monkeypatch.setenv("FACEFACTOR_MODELS", str(variable))
    assert find_weights(None, remembered=old).folder == variable
    assert find_weights(None, given, remembered=old).folder == given
    assert not server.requests


def test_a_remembered_folder_is_only_a_hint(tmp_path):
    dlib = folder_of(tmp_path / "dlib", **{"dlib_face_recognition_resnet_model_v1.dat": b""})
    assert find_weights(remembered=dlib) == find_weights(remembered=tmp_path / "gone")
    with pytest.raises(WeightsError, match=r"dlib's weights.*unset FACEFACTOR_MODELS"):
        find_weights(dlib)


def test_a_named_folder_is_never_passed_over(server, tmp_path):
    with pytest.raises(WeightsError, match="no such folder"):
        find_weights(tmp_path / "typo")
    folder = folder_of(tmp_path / "models")
    path = find_weights(folder).recogniser
    path.write_bytes(CONTENT[RECOGNISER][::-1])
    with pytest.raises(WeightsError, match=f"{RECOGNISER} is damaged"):
        find_weights(folder)
    path.unlink()
    with pytest.raises(WeightsError, match=f"{RECOGNISER} is missing"):
        find_weights(folder)
    with pytest.raises(WeightsError, match="not on this machine"):
        find_weights(download=False)
    assert not server.requests


def test_an_unchanged_file_is_hashed_once(tmp_path, monkeypatch):
    found = find_weights(folder_of(tmp_path / "models"))
    monkeypatch.delattr(hashlib, "file_digest")
    assert find_weights(found.folder).key == found.key


def test_another_machine_finds_its_own(tmp_path, monkeypatch):
    sent = pickle.dumps(find_weights(folder_of(tmp_path / "here")))
    monkeypatch.setenv("FACEFACTOR_MODELS", str(shutil.move(tmp_path / "here", tmp_path / "there")))
    assert pickle.loads(sent).detector == tmp_path / "there" / DETECTOR


@pytest.mark.parametrize(
    ("status", "change", "cause"),
    [(404, bytes, "404"), (200, lambda c: c[:-9], "checksum"), (200, lambda c: c * 2, "checksum")],
)
def test_a_bad_answer_leaves_no_file(server, tmp_path, status, change, cause):
    server.status, server.change = status, change
    with pytest.raises(WeightsError, match=f"^[^\n]*{cause}[^\n]*opencv/face_recognition_sface"):
        find_weights()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_slow_download_goes_on_but_a_silent_server_is_given_up(server, monkeypatch):
    monkeypatch.setattr(hub, "PATIENCE", 1.0)
    server.pause = 0.3
    find_weights().detector.unlink()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_hub(monkeypatch, silent.getsockname()[1])
        with pytest.raises(WeightsError, match="no answer for 1 seconds"):
            find_weights()


def test_each_redirect_gets_its_own_time(server, monkeypatch):
    find_weights().detector.unlink()
    monkeypatch.setattr(hub, "PATIENCE", 1.0)
    server.pause, server.detours = 0.3, [(302, {})] * 4
    assert find_weights().detector.read_bytes() == CONTENT[DETECTOR]


def test_a_busy_server_is_asked_again(server):
    server.detours = [(429, {"Retry-After": "0"})] * hub.RETRIES
    assert find_weights().detector.read_bytes() == CONTENT[DETECTOR]


@pytest.mark.parametrize(
    ("detour", "cause", "requests"),
    [
        ((429, {"Retry-After": "0"}), "429", 1 + hub.RETRIES),
        ((429, {"Retry-After": "3600"}), "429", 1),
        ((302, {}), "too many redirects", 1 + hub.MAX_REDIRECTS),
    ],
)
def test_a_server_that_never_delivers_is_given_up(server, detour, cause, requests):
    server.detours = [detour] * 99
    with pytest.raises(WeightsError, match=cause):
        find_weights()
    assert len(server.requests) == requests


def test_without_a_home_folder_only_a_named_folder_serves(homeless, server, tmp_path):
    assert find_weights(folder_of(tmp_path / "models")).folder == tmp_path / "models"
    with pytest.raises(WeightsError, match=r"no home folder.*FACEFACTOR_MODELS"):
        find_weights()
    assert ([path.name for path in tmp_path.iterdir()], server.requests) == (["models"], [])


def test_the_hub_is_chosen_by_its_usual_variables(server):
    script = "from facefactor.networks.weights import find_weights; find_weights()"
    for offline, cause, requests in ("1", "offline mode", 0), ("0", "checksum", 1):
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        variables = os.environ | variables | {"HF_HUB_OFFLINE": offline}
        run = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
        assert cause in run.stderr.decode().splitlines()[-1]
        assert len(server.requests) == requests
