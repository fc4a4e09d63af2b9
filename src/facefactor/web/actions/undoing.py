"""Undo or redo the very change that a button names."""

from fastapi import APIRouter, HTTPException

from facefactor.errors import FaceFactorError
from facefactor.web.answers import Outcome, PageRoute
from facefactor.web.site import CurrentSite, Site
from facefactor.web.wording import reason

router = APIRouter(route_class=PageRoute)


@router.post("/undo", response_model=None)
def undo(site: CurrentSite, step: int) -> Outcome:
    return {"message": _reverse(site, step, "undone"), "redo": step}


@router.post("/redo", response_model=None)
def redo(site: CurrentSite, step: int) -> Outcome:
    return {"message": _reverse(site, step, "redone"), "undo": step}


def _reverse(site: Site, number: int, done: str) -> str:
    with site.acting:
        step = site.history.find(number)
        if step.is_undone == (done == "undone"):
            raise HTTPException(409, f"“{step.title}” was {done} already.")
        try:
            step = site.history.reverse(step)
        except FaceFactorError as error:
            why = reason(site.gallery, error).removeprefix("this cannot be undone, as ")
            raise HTTPException(409, f"“{step.title}” cannot be {done}: {why}.") from error
    if step.reversal.is_partial:
        return f"Partly {done}: {step.title}. Some of its faces or people are gone."
    return f"{done.capitalize()}: {step.title}."
