"""The address at which browsers reach a server that stands behind a proxy."""

import re
from dataclasses import dataclass
from typing import Self

URL = re.compile(
    r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?((?:/[\w~-][\w.~-]*)*)/?",
    re.ASCII | re.IGNORECASE,
)
USUAL_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True)
class PublicAddress:
    origin: str
    """As a browser writes it in the header of that name."""
    host: str
    path: str
    """Empty, or with a slash at its start and none at its end."""

    @classmethod
    def parse(cls, url: str) -> Self:
        if not (found := URL.fullmatch(url)):
            raise ValueError(f"expected an address like https://example.org/faces, got {url!r}")
        scheme, host, port = (part.lower() for part in found.groups("")[:3])
        port = "" if port == USUAL_PORTS[scheme] else port
        return cls(f"{scheme}://{host}{port}", host.strip("[]"), found[4])

    def __str__(self) -> str:
        return self.origin + self.path
