"""Take in uploads, within a bound on their memory and on their time."""

import asyncio
from dataclasses import dataclass
from io import BytesIO

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 100 * 2**20
"""The most bytes in one request's body."""
MAX_HELD = 210 * 2**20
"""The most bytes in the bodies of all the requests under way."""
PATIENCE = 20.0
"""Seconds without a byte, after which an upload has stalled."""
DEADLINE = 600.0
"""Seconds in which the whole of an upload must arrive."""


@dataclass
class UploadLimits:
    """Refuses an upload that stalls, or for which there is no room."""

    app: ASGIApp
    held: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size, is_whole = 0, False
        clock = asyncio.get_running_loop().time
        deadline = clock() + DEADLINE

        async def counted() -> Message:
            nonlocal size, is_whole
            if is_whole:
                return await receive()
            message = await _next_part(receive, min(clock() + PATIENCE, deadline))
            is_whole = not message.get("more_body")
            size += (more := len(message.get("body", b"")))
            self.held += more
            # Each upload must leave as much room as it takes, so large ones never shut out a photo.
            if size > MAX_HELD - self.held:
                raise HTTPException(503, "Too many uploads are under way.", {"Retry-After": "5"})
            return message

        try:
            await self.app(scope, counted, send)
        finally:
            self.held -= size


async def _next_part(receive: Receive, deadline: float) -> Message:
    try:
        async with asyncio.timeout_at(deadline):
            message = await receive()
    except TimeoutError:
        raise HTTPException(408, "The upload took too long.", {"Connection": "close"}) from None
    except asyncio.CancelledError:  # uvicorn would print a traceback.
        raise HTTPException(503, "The server is stopping.") from None
    if message["type"] == "http.disconnect":
        raise HTTPException(400, "The upload was broken off.")
    return message


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/")


async def files_in_form(request: Request, *fields: str) -> list[tuple[bytes, str | None]]:
    """The content and name of each field's file. The form may hold nothing else."""
    wanted = " and ".join(f"`{field}`" for field in fields)
    problem = HTTPException(422, f"Send a multipart form with a file in {wanted}, and no more.")
    if not is_form(request):
        raise problem
    parser = MultiPartParser(request.headers, request.stream(), max_files=len(fields), max_fields=0)
    parser.spool_max_size = 2 * MAX_UPLOAD  # Past this it would write to the temporary folder.
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError):
        raise problem from None
    uploads = [file for field in fields if isinstance(file := form.get(field), UploadFile)]
    files = [(await file.read(), file.filename) for file in uploads]
    await form.close()
    if len(files) != len(fields):
        raise problem
    return files


async def body_of(request: Request) -> bytes:
    """As `Request.body`, which holds the body twice."""
    with BytesIO() as body:
        async for part in request.stream():
            body.write(part)
        return body.getvalue()


def named(content: bytes, name: str | None) -> BytesIO:
    """A file in memory, whose name the library's answers and messages will give."""
    file = BytesIO(content)
    file.name = name
    return file
