"""Decide whose a tracklet is, from its best glimpses together."""

from dataclasses import replace

from facefactor.gallery.identification import Identifier, Question
from facefactor.gallery.results import Identification
from facefactor.gallery.video.following import Observer
from facefactor.gallery.video.tracklet import Tracklet
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.method import Ranking
from facefactor.matching.tracklets import as_one_photo, fuse_rankings
from facefactor.storage.crops import Crop

RANKED_GLIMPSES = 5
"""So many of the best glimpses are ranked one by one, where their templates cannot be fused."""


@one_blas_thread()
def decide(
    tracklet: Tracklet, observer: Observer, question: Question, identifier: Identifier
) -> Identification:
    """The answer for a tracklet as it stands."""
    best = tracklet.glimpses[0]
    ranking = _rank(tracklet, observer, question, identifier)
    answer = identifier.decide(None, best.found.box, ranking, question)
    start, end, time = (round(t, 3) for t in (tracklet.start, tracklet.end, best.time))
    number, picture = tracklet.number, Crop.thumbnail(best.found.face).image
    return replace(answer, start=start, end=end, time=time, appearance=number, picture=picture)


def _rank(
    tracklet: Tracklet, observer: Observer, question: Question, identifier: Identifier
) -> Ranking | None:
    known, network, top = identifier.known, identifier.recogniser.network, question.top
    faces = [glimpse.found.face for glimpse in tracklet.glimpses]
    if identifier.matcher is None:
        return None
    # The caller's own views need the faces, and so does a method that changed during the video.
    if not (known and network and observer.method == network.key and not network.embeddings):
        count = min(max(top, 10), len(identifier.people))
        return fuse_rankings(identifier.matcher.rank(faces[:RANKED_GLIMPSES], count), top)
    return known.rank(known.compare(as_one_photo(known.rule, tracklet.templates)), top)
