"""Download one public file from the Hugging Face hub, or give up soon.

The hub's own `hf_hub_download` retries for a minute or more, and describes the machine in its
headers. A plain request through its client keeps HF_ENDPOINT, HF_HUB_OFFLINE and the proxy
settings, and carries neither a token nor telemetry.
"""

import sys
from queue import Empty, SimpleQueue
from threading import Thread

from huggingface_hub import get_session, hf_hub_url
from rich.console import Console
from rich.progress import DownloadColumn, Progress

PATIENCE = 5.0
"""Seconds without a byte, after which a download has failed."""


def download(repository: str, name: str, size: int) -> bytes:
    """The file, or its start if it has more than ``size`` bytes. Raises `OSError`."""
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
    if chunk is not None:
        raise OSError(" ".join(str(chunk).split()) or type(chunk).__name__) from chunk
    return bytes(content)


def _receive(
    repository: str, name: str, size: int, chunks: SimpleQueue[bytes | Exception | None]
) -> None:
    try:
        url = hf_hub_url(repository, name)
        with get_session().stream("GET", url, timeout=PATIENCE + 1) as response:
            if not response.is_success:
                raise OSError(f"the server answered {response.status_code}")
            for chunk in response.iter_bytes():
                chunks.put(chunk)
                if (size := size - len(chunk)) < 0:
                    break
        chunks.put(None)
    except Exception as error:  # The client's own errors differ between its versions.
        chunks.put(error)
