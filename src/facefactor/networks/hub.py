"""Download one public file from the Hugging Face hub, or give up soon.

The hub's own `hf_hub_download` retries for a minute or more, and describes the machine in its
headers. A plain request through its client keeps HF_ENDPOINT, HF_HUB_OFFLINE and the proxy
settings, and carries neither a token nor telemetry.
"""

import sys
import time
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from threading import Thread

from huggingface_hub import get_session, hf_hub_url
from rich.console import Console
from rich.progress import DownloadColumn, Progress

PATIENCE = 5.0
"""Seconds without a byte, after which a download has failed. A redirect starts them again."""
MAX_REDIRECTS = 10
RETRIES = 3
"""How often a server that has too many requests is asked again."""
LONGEST_WAIT = 10
"""A server that asks for a wait of more seconds than this is given up."""


class _BusyError(OSError):
    def __init__(self, retry_after: str) -> None:
        super().__init__("the server answered 429, too many requests")
        self.wait = float(retry_after) if retry_after.isdecimal() else 1.0


def download(repository: str, name: str, size: int) -> bytes:
    """The file, or its start if it has more than ``size`` bytes. Raises `OSError`."""
    for _ in range(RETRIES):
        try:
            return _download_once(repository, name, size)
        except _BusyError as busy:
            if busy.wait > LONGEST_WAIT:
                raise
            time.sleep(busy.wait)
    return _download_once(repository, name, size)


def _download_once(repository: str, name: str, size: int) -> bytes:
    chunks: SimpleQueue[bytes | Exception | None] = SimpleQueue()
    # No socket timeout covers looking up a host, or trying each of its addresses in turn.
    Thread(target=_receive, args=(repository, name, size, chunks), daemon=True).start()
    content = bytearray()
    columns = *Progress.get_default_columns(), DownloadColumn()
    quiet = not (sys.stderr and sys.stderr.isatty())
    with Progress(*columns, console=Console(stderr=True, quiet=quiet), transient=True) as bar:
        task = bar.add_task(f"Downloading {name}", total=size)
        try:
            while isinstance(chunk := chunks.get(timeout=PATIENCE), bytes):
                content += chunk
                bar.advance(task, len(chunk))
        except Empty:
            raise TimeoutError(f"no answer for {PATIENCE:g} seconds") from None
    if isinstance(chunk, _BusyError):
        raise chunk
    if chunk is not None:
        raise OSError(" ".join(str(chunk).split()) or type(chunk).__name__) from chunk
    return bytes(content)


def _receive(
    repository: str, name: str, size: int, chunks: SimpleQueue[bytes | Exception | None]
) -> None:
    try:
        for chunk in _parts(hf_hub_url(repository, name)):
            chunks.put(chunk)
            if (size := size - len(chunk)) < 0:
                break
        chunks.put(None)
    except Exception as error:  # The client's own errors differ between its versions.
        chunks.put(error)


def _parts(url: str) -> Iterator[bytes]:
    """The parts of a file, after an empty one for each answer on the way, as a sign of life."""
    client = get_session()
    for _ in range(1 + MAX_REDIRECTS):
        with client.stream("GET", url, timeout=PATIENCE + 1, follow_redirects=False) as response:
            yield b""
            if response.is_success:
                yield from response.iter_bytes()
                return
            if response.status_code == 429:
                raise _BusyError(response.headers.get("retry-after", ""))
            if response.next_request is None:
                raise OSError(f"the server answered {response.status_code}")
            url = str(response.next_request.url)
    raise OSError("too many redirects")
