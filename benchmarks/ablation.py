"""What each heuristic is worth: switch it off, and measure again on held-out people.

    python benchmarks/ablation.py [identify collection video detection] [--work FOLDER]

Needs FACEFACTOR_DATA and the weights. A heuristic whose row is no worse than "Everything" should
be deleted. FOLDER keeps scanned galleries and films from one run to the next.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import accuracy_collection as collections
import accuracy_deep as deep
import accuracy_lookalikes as lookalikes
import accuracy_video as videos
import deep_sets as sets
import detection_rates as rates
import numpy as np
from harness import data
from PIL import Image

from facefactor import Gallery, faces_in
from facefactor.gallery.video import following, tracklet
from facefactor.images.detection import find_faces
from facefactor.images.detection.yunet import detector, proposals, verification
from facefactor.images.reading import read_image
from facefactor.matching import grouping, naming, rule
from facefactor.matching.deep import looks, matcher, method
from facefactor.matching.deep.calibration import SFACE


def calibrated(**changes):
    return patch.dict(vars(SFACE), vars(replace(SFACE, **changes)))


def table(switches, measure):
    """``measure`` gives a row's cells by their headings."""
    for number, (name, switch) in enumerate({"Everything": calibrated(), **switches}.items()):
        with switch:
            cells = measure()
        if not number:
            deep.row("", *cells)
        deep.row(name, *cells.values())


def percent(hits):
    return f"{100 * np.mean(hits):.1f}"


def identify(_):
    """Rank-1 on the hard sets; then, at the default rate, people and strangers who are named."""
    people = deep.shots(sets.lfw_open(), cropped=False)
    enrolled, strangers = [own[0] for own in people[:1000]], [own[0] for own in people[1001::2]]
    probes = [shot for own in people[1:670:2] for shot in own[1:]]
    turning = deep.shots(sets.umist()[1::2], cropped=True)
    ends, between = ([x for own in turning for x in own[part]] for part in np.s_[::18, 1:18])
    families = map(faces_in, sorted(data("wider").glob("*Family_Group*.jpg"))[1::2])
    crowds = {
        "Drawn strangers": deep.shots(sets.synthetic(40, 2)[1::2], cropped=True),
        "Other families": deep.shots(filter(None, families), cropped=False),
    }

    def measure():
        cells = {}
        for name, (own, others, _) in deep.hard_sets(3).items():
            others = [shot for theirs in (others or own)[1::2] for shot in theirs[1:]]
            rows = deep.ours([theirs[0] for theirs in own], others)
            cells[name] = percent(rows[:, 0] == rows[:, 1])
        rows = deep.ours(enrolled, probes + strangers)
        is_named, is_right = rows[:, 2] <= 0.01, rows[:, 0] == rows[:, 1]
        cells["Named among 1,000"] = percent((is_named & is_right)[: len(probes)])
        cells["Their strangers"] = percent(is_named[len(probes) :])
        rows = deep.ours(ends, between)
        cells["Turned heads named"] = percent((rows[:, 2] <= 0.01) & (rows[:, 0] == rows[:, 1]))
        for name, crowd in crowds.items():  # One of the crowd is enrolled at a time.
            rows = [
                deep.ours([one], [shot for other in crowd if other is not own for shot in other])
                for own in crowd
                for one in own[:3]
            ]
            cells[name] = percent(np.vstack(rows)[:, 2] <= 0.01)
        return cells

    def afresh():
        matcher.Looks.cache_clear()
        return measure()

    matcher.Looks = method.Looks = cache(looks.Looks)
    of_the_rule = {
        "No further looks at a misaligned face": patch.object(
            looks.Looks, "is_misaligned", lambda _: False
        ),
        "No offset for poor photos": calibrated(low_quality_offset=0),
        "No attenuation by quality": calibrated(low_quality_loss=0),
        "No crowd of drawings": patch.object(rule, "DRAWN", 2),
        "No margin in small galleries": calibrated(small_gallery_margin=0),
    }
    table(of_the_rule, measure)
    of_the_crop = {
        "No other scale": patch.object(looks, "ZOOM", 1),
        "No widening for profiles": patch.object(looks, "PROFILE_WIDENING", 0),
        "No brightening": patch.object(looks, "MIN_GREY", 0),
    }
    table(of_the_crop, afresh)


def collection(work):
    lfw = data("lfw-open")
    file = collections.scanned(work / "open.db", lfw)
    held_out = set(sorted(one.name for one in lfw.iterdir())[1::2])

    def measure():
        grouping.VERSION = repr(SFACE)  # So that groups are made again if the rule has changed.
        found, wrong = collections.found_and_wrong(file, lfw, held_out)
        both, alone = (lookalikes.kin_listed(work, there)[1] for there in (True, False))
        return {
            "Found": percent(found),
            "Someone else": percent(wrong),
            "Relatives listed": percent(both),
            "Relatives listed, person absent": percent(alone),
            "Other families listed": percent(lookalikes.families_listed(work)[0]),
            "East Asian, someone else": percent(lookalikes.east_asians_listed(work)[1]),
        }

    switches = {
        "No second question": calibrated(least_correlation=-1, least_pair_correlation=-1),
        "No crowding": calibrated(crowd_weight=0, crowd_allowance=0),
        "No growing of named sets": patch.object(naming, "_grown", lambda sets, *_: sets),
    }
    table(switches, measure)


def video(work):
    """Each cell is errors, and lines of output for each person."""
    enrolled, few_photos = videos.casting("lfw-open", 20, False)
    more, many_photos = videos.casting("lfw158", 20, False)
    gallery = Gallery()
    gallery.enroll_many(enrolled + more)
    casts = {videos.crossings: few_photos, videos.poor: few_photos, videos.changing: many_photos}
    shots = {kind.__name__: kind(cast) for kind, cast in casts.items()}
    videos.film = cache_films(videos.film)

    def measure():
        rows = {k: videos.measure(gallery, shots[k], work / f"{k}.mp4", False) for k in shots}
        return {kind: f"{row[2]}, {row[5]}" for kind, row in rows.items()}

    switches = {
        "No rejoining": patch.object(following.Follower, "_rejoin", lambda _: None),
        "Slight tracklets reported": patch.object(tracklet, "POOR_QUALITY", -1),
    }
    table(switches, measure)


def cache_films(film):
    truths = {}
    return lambda path, shots: truths.get(path) or truths.setdefault(path, film(path, shots))


def detection(_):
    """WIDER's faces found and false boxes a photo; then the faces named in each hard kind."""
    yunet, wider = rates.DETECTORS["YuNet"], rates.wider_photos()[1::2]
    people = [own[:2] for own in sets.lfw158()[79::4]]
    gallery = Gallery()
    gallery.enroll_many((str(k), own[0]) for k, own in enumerate(people))
    kinds = {
        title: [read_image(change(Image.open(own[1]), k)) for k, own in enumerate(people)]
        for title, change in rates.HARD.items()
        if "megapixels" not in title and "panorama" not in title
    }

    dim = [(read_image(path) // 8, labels) for path, labels in wider[::2]]

    def search(photos):
        outcomes = (rates.outcome(rates.ours(yunet)(photo), labels) for photo, labels in photos)
        return map(np.concatenate, zip(*outcomes, strict=True))

    def measure():
        found, false = search(wider)
        named = [
            str(k) in [answer.name for answer in gallery.identify(find_faces(photo, yunet))]
            for photos in kinds.values()
            for k, photo in enumerate(photos)
        ]
        return {
            "WIDER found": percent(found > 0),
            "False boxes": f"{len(false) / len(wider):.2f}",
            "Found in dim copies": percent(next(search(dim)) > 0),
            "Hard photos named": percent(named),
        }

    switches = {
        "No finer scan of crowds": patch.object(detector, "CROWD", np.inf),
        "No second search": patch.object(detector.YuNet, "_search_again", lambda _, __, x: x),
        "No brightened scans": patch.object(detector, "GAMMA", np.arange(256, dtype=np.uint8)),
        "No brightened close-ups": patch.object(proposals, "WELL_LIT", 0),
        "No turned close-ups": patch.object(verification, "PROMISING", 2),
        "No more turns for large faces": patch.object(detector, "LARGE", np.inf),
        "No levelling": patch.object(verification, "MAX_CORRECTIONS", 0),
        "No wide close-up": patch.object(verification, "SCAN_SHARE", 1),
    }
    table(switches, measure)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (identify, collection, video, detection)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--work", type=Path)
    options = parser.parse_args()
    sets.remember_embeddings()
    with TemporaryDirectory() as temporary:
        for name in options.parts:
            parts[name](options.work or Path(temporary))
            print()
