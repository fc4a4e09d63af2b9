"""Let in only whoever has the token, and only from our own page."""

import logging
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facefactor.web.address import PublicAddress
from facefactor.web.uploads import MAX_UPLOAD

LOOPBACK = "localhost", "127.0.0.1", "::1"
COOKIE = "facefactor"
HEALTH = "/health"
"""The one path that needs no token."""
HEADERS = {
    "Cache-Control": "no-store",  # A browser's cache would keep faces on its disk.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'self'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _secret() -> str:
    return secrets.token_urlsafe(24)


@dataclass(repr=False)
class Keys:
    """What opens a server. A program sends the ``token``; a browser trades it for a cookie."""

    token: str = field(default_factory=_secret)
    link: str = field(default_factory=_secret)
    """Works as the token does, but only until the server ends, so it may be printed."""
    ticket: str | None = field(default_factory=_secret)
    """Lets one in once. A browser is started with it, since other users see its arguments."""
    cookie: str = field(default_factory=_secret)
    prefix: str = field(default_factory=lambda: f"/{secrets.token_hex(8)}")
    """The cookie's path. Cookies ignore ports, so under "/" it would go to every local server."""

    def is_token(self, given: str) -> bool:
        return _same(given, self.token) or _same(given, self.link)


@dataclass
class Guard:
    """Checks each request before any of its body is read."""

    app: ASGIApp
    keys: Keys
    hosts: tuple[str, ...] | None
    """The names that the server may be called by; None for any."""
    public: PublicAddress | None = None
    """Behind a proxy, the only address from which the page may be used."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        root = self.public.path if self.public else scope.get("root_path", "")
        # A proxy may pass the sub-path on, or take it off.
        path = scope["path"]
        path = (path.removeprefix(root) or "/") if f"{path}/".startswith(f"{root}/") else path
        prefix = self.keys.prefix if path.startswith(f"{self.keys.prefix}/") else ""
        scope = {**scope, "path": root + path, "root_path": root + prefix}
        try:
            answer = self._intercept(Request(scope), root, path) or self.app
            await answer(scope, receive, send_with_headers)
        except Exception as error:  # Its text and traceback could quote a name.
            logging.getLogger("facefactor").error("A request failed: %s", type(error).__name__)

    def _intercept(self, request: Request, root: str, path: str) -> Response | None:
        """What to answer instead of the app, if anything. ``path`` is what follows ``root``."""
        keys, headers = self.keys, request.headers
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self.hosts and name not in self.hosts and not (self.public and name == self.public.host):
            return refusal(403, "This server does not answer to that host name.")
        if request.method == "GET" and path == HEALTH:
            return None
        page = root + keys.prefix
        if request.method == "GET" and path == "/" and self._redeem(request):
            welcome = RedirectResponse(f"{page}/", 303)
            secure = self.public is not None and self.public.origin.startswith("https:")
            welcome.set_cookie(COOKIE, keys.cookie, path=page, secure=secure, httponly=True)
            return welcome

        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_program = scheme.lower() == "bearer" and keys.is_token(given.strip())
        is_page = request.scope["root_path"] == page
        if not (is_program or (is_page and _same(request.cookies.get(COOKIE, ""), keys.cookie))):
            return _ask_for_token(request)
        # A browser names the origin of every POST, and of whatever a script could read.
        origin = headers.get("origin", None if is_program or request.method == "GET" else "null")
        if origin is not None and not self._is_own(origin.lower(), host):
            return refusal(403, "Other sites may not use this server. Behind a proxy, give --url.")
        length = headers.get("content-length", "0")
        if not length.isdecimal() or len(length) > 18 or int(length) > MAX_UPLOAD:
            return refusal(413, f"An upload may have up to {MAX_UPLOAD // 2**20} MB.")
        return None

    def _is_own(self, origin: str, host: str) -> bool:
        return origin == self.public.origin if self.public else origin.partition("://")[2] == host

    def _redeem(self, request: Request) -> bool:
        """Whether the link's token is good. A ticket is used up by this."""
        given = request.query_params.get("token", "")
        if self.keys.ticket and _same(given, self.keys.ticket):
            self.keys.ticket = None
            return True
        return self.keys.is_token(given)


@dataclass(frozen=True)
class Refusal:
    """An error in the shape of the command line's."""

    status: Literal["error"]
    message: str


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse(asdict(Refusal("error", message)), status, headers)


def _ask_for_token(request: Request) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"}
    advice = "Open the link that `facefactor serve` printed when it last started"
    if request.headers.get("sec-fetch-mode") == "navigate":  # A person will read this.
        return PlainTextResponse(f"{advice}.", 401, challenge)
    return refusal(401, f"{advice}, or send its token as a bearer.", challenge)


def _same(given: str, secret: str) -> bool:
    return bool(given) and secrets.compare_digest(given.encode(), secret.encode())
