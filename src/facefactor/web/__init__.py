"""The review page and the HTTP API, over the public Python API. It needs the extra ``serve``."""

from facefactor.web.app import create_app
from facefactor.web.guard import LOOPBACK, Keys

__all__ = ["LOOPBACK", "Keys", "create_app"]
