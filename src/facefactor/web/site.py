"""What a running server holds: the gallery, the scan under way, and what can be undone."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Request

from facefactor import Gallery, Scan, cores
from facefactor.errors import FaceFactorError
from facefactor.web.history import History

T = TypeVar("T")


class Site:
    def __init__(self, gallery: Gallery, folders: Sequence[Path]) -> None:
        self.gallery, self.collection, self.folders = gallery, gallery.collection, folders
        self.history = History()
        self.acting = threading.Lock()
        """Held from an action's check to its end, so that no other tab comes between them."""
        self.scan: Scan | None = None
        """How far the latest scan has got."""
        self.scan_error: str | None = None
        self.stop = threading.Event()
        self._scanning = threading.Lock()
        self._cores = CapacityLimiter(cores())

    async def work(self, call: Callable[[], T]) -> T:
        """Run what decodes a photo, one to a core, so that memory does not grow with clients."""
        return await to_thread.run_sync(call, limiter=self._cores)

    def method_options(self) -> dict[str, Any]:
        """What makes a call without a gallery work as this gallery does."""
        return {key: getattr(self.gallery, key) for key in ("cropped", "method", "models")}

    @property
    def is_scanning(self) -> bool:
        return self._scanning.locked()

    def start_scan(self, folder: Path, import_names: bool) -> None:
        if not self._scanning.acquire(blocking=False):
            raise HTTPException(409, "A scan is running already.")
        self.scan = self.scan_error = None
        self.stop.clear()
        threading.Thread(target=self._scan, args=[folder, import_names], daemon=True).start()

    def _scan(self, folder: Path, import_names: bool) -> None:
        def watch(scan: Scan) -> None:
            self.scan = scan

        try:
            self.scan = self.collection.scan(
                folder, import_names=import_names, follow_links=False, watch=watch, stop=self.stop
            )
            self.warm_up()
        except (FaceFactorError, OSError) as error:
            self.scan_error = str(error)
        except Exception as error:  # Its text could quote a name, but it must not pass for done.
            self.scan_error = f"it failed with a {type(error).__name__}"
        finally:
            self._scanning.release()

    def warm_up(self) -> None:
        """Do now what the first view would wait for. That view will report any fault."""
        with suppress(FaceFactorError):
            self.gallery.prepare()
            self.collection.groups()


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site)]
