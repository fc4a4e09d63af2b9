"""`facefactor serve` on loopback: under load, and with stalled uploads."""

import http.client
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle, islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from harness import PROGRAM, Result, data, show

from facefactor import Gallery

SECONDS, CLIENTS, FACES, NAMED = 60, 8, 200_000, 100
UPLOADS, UPLOAD_BYTES = 12, 90 * 2**20


@contextmanager
def serving(file):
    """Gives the server's process, and a function that opens a connection to it."""
    command = [PROGRAM, "serve", file, "--port=0", "--no-browser"]
    environment = os.environ | {"FACEFACTOR_TOKEN": "benchmark"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)/", server.stdout.readline())[1])
            yield server, lambda: closing(http.client.HTTPConnection("127.0.0.1", port))
        finally:
            server.terminate()


def call(connection, method, address, body=None):
    connection.request(method, address, body, {"Authorization": "Bearer benchmark"})
    response = connection.getresponse()
    response.read()
    return response.status < 300


def load(file):
    people = [sorted(folder.iterdir()) for folder in sorted(data("lfw158").iterdir())]
    probes = [photo.read_bytes() for own in people for photo in own[1:4]]

    def batch():
        start = time.perf_counter()
        return len(list(gallery.identify_many(probes * 2))) / (time.perf_counter() - start)

    def ask(first):
        photos = takewhile(
            lambda _: time.monotonic() < end, islice(cycle(probes), 60 * first, None)
        )
        with connect() as connection:
            return [call(connection, "POST", "/api/identify", photo) for photo in photos]

    with Gallery(file) as gallery:
        gallery.enroll_many((own[0].parent.name, own[0]) for own in people[:100])
        before = batch()
        with serving(file) as (server, connect), ThreadPoolExecutor(CLIENTS) as pool:
            end, memory, enrolled = time.monotonic() + SECONDS, [], []
            clients = pool.map(ask, range(CLIENTS))
            with connect() as connection:
                for number, own in enumerate(people[100 : 100 + SECONDS // 2 - 1]):
                    time.sleep(1.8)
                    photo = own[0].read_bytes()
                    enrolled.append(call(connection, "POST", f"/api/enroll?name={number}", photo))
                    memory.append(psutil.Process(server.pid).memory_info().rss)
            results = [result for client in clients for result in client]
        rate = (before + batch()) / 2
    answers = (
        f"{results.count(False)} errors in {len(results):,}, with {sum(enrolled)} enrolments; "
        f"{memory[4] / 1e6:.0f} MB after 10 s, {memory[-1] / 1e6:.0f} MB at the end"
    )
    work = f"`serve`, a photo from one of {CLIENTS} clients"
    return Result(work, SECONDS / len(results), "`identify_many`", 1 / rate, 0.8, None, answers)


def stalls(file):
    """Each upload sends all but its last byte."""

    def stall(connection):
        headers = {"Authorization": "Bearer benchmark", "Content-Length": UPLOAD_BYTES + 1}
        connection.request("POST", "/api/identify", body, headers)

    body, photo = bytes(UPLOAD_BYTES), min(data("lfw-strangers").iterdir()).read_bytes()
    with serving(file) as (server, connect), ExitStack() as stack:
        *uploads, other = (stack.enter_context(connect()) for _ in range(UPLOADS + 1))
        process = psutil.Process(server.pid)
        assert call(other, "POST", "/api/identify", photo)
        memory = [process.memory_info().rss]
        with ThreadPoolExecutor(UPLOADS) as pool:
            sending = [pool.submit(stall, upload) for upload in uploads]
            while not all(one.done() for one in sending):
                memory.append(process.memory_info().rss)
                time.sleep(0.005)
        assert call(stack.enter_context(connect()), "POST", "/api/identify", photo)
        start = time.perf_counter()
        server.send_signal(signal.SIGINT)
        server.wait()
        seconds = time.perf_counter() - start
    answers = f"{memory[0] / 1e6:.0f} MB before them, {max(memory) / 1e6:.0f} MB at most"
    work = f"Stopping `serve`, with {UPLOADS} stalled uploads of {UPLOAD_BYTES // 2**20} MB"
    return Result(work, seconds, "its limit", 3, 1, None, answers)


def run():
    with TemporaryDirectory() as folder:
        yield load(Path(folder, "load.db"))
        yield stalls(Path(folder, "load.db"))


if __name__ == "__main__":
    show(run())
