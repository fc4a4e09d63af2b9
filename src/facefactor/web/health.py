"""Whether `identify` works, for a monitor that has no token."""

import asyncio
from dataclasses import dataclass

import numpy as np
from starlette.responses import JSONResponse, Response

from facefactor import Gallery
from facefactor.errors import FaceFactorError, WeightsError
from facefactor.web.guard import refusal

SIDE = 112
"""The blank picture's width and height in pixels."""


def fault_of(gallery: Gallery) -> FaceFactorError | None:
    """Identify a blank picture as if it were a face, and return the error, if there is one."""
    try:
        gallery.identify(np.zeros((SIDE, SIDE), np.uint8), boxes=[(0, 0, SIDE, SIDE)])
    except FaceFactorError as error:
        return error
    return None


@dataclass
class Health:
    """Callers share the trial that is under way, so that no number of them fills the cores."""

    gallery: Gallery
    _trial: asyncio.Task[FaceFactorError | None] | None = None

    async def health(self) -> Response:
        """Status 200 if `identify` works, and otherwise 503. It needs no token."""
        if self._trial is None or self._trial.done():
            self._trial = asyncio.create_task(asyncio.to_thread(fault_of, self.gallery))
        fault = await asyncio.shield(self._trial)
        if fault is None:
            return JSONResponse({"status": "ok"})
        # The error's own text has paths, and could quote a name.
        lacking = "weights are" if isinstance(fault, WeightsError) else "gallery is"
        return refusal(503, f"The {lacking} missing or cannot be used.")
