"""ONNX Runtime sessions, each shared by all the threads of a process."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from facefactor.networks.cache import cache_folder, checksum, short_hash, write_whole

if TYPE_CHECKING:
    from onnx import ModelProto
    from onnxruntime import InferenceSession

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The runtime reads this when it is imported.

Prepare: TypeAlias = Callable[["ModelProto"], "ModelProto"]

_sessions: dict[object, "Future[InferenceSession]"] = {}


def session(path: Path, prepare: Prepare, version: int) -> "InferenceSession":
    """The network in ``path`` as ``prepare`` rewrites it. Each run uses the caller's thread alone.

    The rewritten graph is cached under the name of ``prepare`` and its ``version``, so raise that
    whenever the function's result changes.
    """
    # A forked child makes its own, since a thread of the parent may have been inside this one.
    key = os.getpid(), path, prepare, version
    mine: Future[InferenceSession] = Future()
    shared = _sessions.setdefault(key, mine)
    if shared is mine:  # This thread came first, and the others wait for its result.
        try:
            mine.set_result(_start(_prepared(path, prepare, version)))
        except BaseException as error:
            del _sessions[key]
            mine.set_exception(error)
    return shared.result()


def _prepared(path: Path, prepare: Prepare, version: int) -> Path | bytes:
    """The rewritten graph. Its file is named after its own checksum, so that damage shows."""
    recipe = short_hash((checksum(path), prepare.__module__, prepare.__qualname__, version))
    folder = Path("graphs", recipe)
    with suppress(OSError):
        for cached in (cache_folder() / folder).glob("*.onnx"):
            if checksum(cached) == cached.stem:
                return cached
    import onnx

    graph: bytes = prepare(onnx.load(path)).SerializeToString()
    with suppress(OSError):
        write_whole(cache_folder() / folder / f"{hashlib.sha256(graph).hexdigest()}.onnx", graph)
    return graph


def _start(graph: Path | bytes) -> "InferenceSession":
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # The host program may have imported it before us.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
