"""Scan the server's folders, and write names beside their photos."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from facefactor.text import counted
from facefactor.web.answers import Outcome, PageRoute, Question, render_dialog
from facefactor.web.site import CurrentSite

router = APIRouter(route_class=PageRoute)


@router.post("/scan", response_model=None)
def scan(
    site: CurrentSite, folder: Annotated[int, Query(ge=0)], import_names: bool = False
) -> Outcome:
    """Start on one of the folders that were named when the server started, by its number."""
    if folder >= len(site.folders):
        raise HTTPException(404, "There is no such folder to scan.")
    site.start_scan(site.folders[folder], import_names)
    return {"message": ""}  # The view says how it goes, and it may have failed already.


@router.post("/stop", response_model=None)
def stop(site: CurrentSite) -> Outcome:
    if not site.is_scanning:
        return {"message": "The scan has ended already."}
    site.stop.set()
    return {"message": "Stopping. The next scan will go on from here."}


@router.post("/sidecars", response_model=None)
def write_sidecars(site: CurrentSite, sure: bool = False) -> Outcome:
    if not sure:
        raise Question("sidecars", site, named=site.collection.summary().named)
    sidecars = site.collection.write_sidecars()
    outcome: Outcome = {"message": f"Wrote {counted(len(sidecars.written), 'sidecar')}."}
    if problems := sidecars.errors + sidecars.conflicts:
        title = "Some names were not written"
        outcome["report"] = render_dialog("problems", site, title=title, problems=problems)
    return outcome
