"""`identify` with the deep method on uncropped LFW photos, against the usual dlib loop.

Both sides use whichever build of dlib is installed. Needs FACEFACTOR_MODELS.
"""

import sys

import numpy as np
from accuracy import central, usual_dlib
from harness import compare, data, show

from facefactor import Gallery

PEOPLE = 40


def run():
    people = sorted(data("lfw158").iterdir())[:PEOPLE]
    firsts = {person.name: min(person.iterdir()) for person in people}
    probes = [photo for person in people for photo in sorted(person.iterdir())[1:6]]
    known = np.array([usual_dlib(photo) for photo in firsts.values()])

    def theirs():
        for photo in probes:
            yield people[np.linalg.norm(known - usual_dlib(photo), axis=1).argmin()].name

    def ours():
        for answers in gallery.identify_many(probes):
            yield next((one.name for one in central(answers).candidates), None)

    def rank1(names):
        return f"{np.mean([n == p.parent.name for n, p in zip(names, probes, strict=True)]):.1%}"

    build = "with" if sys.modules["dlib"].DLIB_USE_BLAS else "without"
    with Gallery(method="deep") as gallery:
        gallery.enroll_many(firsts.items())
        gallery.prepare()
        yield compare(
            f"`deep`, {len(probes)} uncropped LFW photos",
            lambda: list(ours()),
            {f"the usual loop; dlib {build} BLAS on both sides": lambda: list(theirs())},
            lambda one, other: f"rank-1 {rank1(one)} against {rank1(other)}",
        )


if __name__ == "__main__":
    show(run())
