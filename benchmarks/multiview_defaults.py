"""The multi-view estimators' defaults, beside the best settings in hindsight and plain baselines.

FACEFACTOR_DATA=... python benchmarks/multiview_defaults.py [FIRST_SEED]

The defaults were designed on seeds 0 to 7, so the splits here start from 100. Takes a few minutes.
"""

import sys
from functools import partial
from itertools import product

import numpy as np
import view_tasks
from scipy.spatial.distance import cdist
from second_paper import orl, row, table
from view_tasks import halves, seen, unseen

import facefactor as ff
from facefactor.linalg.multiview import cross_validation

RIDGES = 0.03, 0.3, 1, 3, 10, 30, 100, 1000
RANKS = 2, 4, 6, 8, 12, 16, 24, 40, 64


def new_classes(split, _, test):
    """Enrol one sample of each new class in the first view, in turn; probe with the second view."""
    distances = cdist(test[1], test[0]).reshape(len(split.truth), split.truth.max() + 1, -1)
    return 100 * np.mean(distances.argmin(axis=1) == split.truth[:, None])


def other_view(split, train, test):
    """Match new samples in the second view to the training samples in the first."""
    return 100 * np.mean(split.labels[cdist(test[1], train[0]).argmin(axis=1)] == split.truth)


def all_views(split, train, test):
    return other_view(split, [np.hstack(train)], [None, np.hstack(test)])


def one_photo(split, model):
    """Enrol one sample of each new class, in turn, and probe with the others, in all the views."""
    scores, classes = model.transform(np.hstack(split.test)), split.truth.max() + 1
    nearest = cdist(scores, scores).reshape(len(scores), classes, -1).argmin(axis=1)
    is_probe = ~np.tile(np.eye(nearest.shape[1], dtype=bool), (classes, 1))
    return 100 * np.mean((nearest == split.truth[:, None])[is_probe])


def report_one_photo(name, splits):
    rates, ridges = [], []
    for split in splits:
        sizes, X = joined(split)
        defaults = [ff.MultiviewCCA(**sizes).fit(X, y) for y in (None, split.labels)]
        defaults.append(ff.MultiviewCCA(task="all-views", **sizes).fit(X))
        fixed = ff.MultiviewCCA(40, ridge=1, **sizes).fit(X)
        rates.append([one_photo(split, model) for model in (*defaults, fixed)])
        ridges += [model.ridge_ for model in defaults]
    edges = np.isin(ridges, [min(cross_validation.RIDGES), max(cross_validation.RIDGES)])
    row(name, *(f"{x:.1f}" for x in np.mean(rates, axis=0)), f"{edges.sum()} of {len(edges)}")


def joined(split):
    return {"view_sizes": [view.shape[1] for view in split.train]}, np.hstack(split.train)


def shared_space(kind, split, protocol, ridges=RIDGES):
    """The default's rank-1, and that of every ridge and rank."""
    sizes, X = joined(split)

    def scores(model):
        sides = split.train, split.test
        return [[model.transform_view(x, v) for v, x in enumerate(side)] for side in sides]

    labels = split.labels if kind is ff.MultiviewLDA else None
    default, grid = protocol(split, *scores(kind(**sizes).fit(X, labels))), []
    rank = min(64, *(ff.PCA().fit(view).n_components_ for view in split.train))
    for ridge in ridges:
        model = kind(rank if labels is None else None, ridge=ridge, **sizes)
        sides = scores(model.fit(X, labels))
        grid += [protocol(split, *([x[:, :k] for x in side] for side in sides)) for k in RANKS]
    return default, grid


def proximal(split):
    sizes, X = joined(split)

    def accuracy(**settings):
        model = ff.MultiviewProximalSVM(**sizes, **settings).fit(X, split.labels)
        return 100 * model.score(np.hstack(split.test), split.truth)

    settings = [*product([0.1, 1, 10], [1, 10], [0.1, 3]), (10, 0, 3)]
    return accuracy(), [accuracy(ridge=r, shrinkage=s, agreement=a) for r, s, a in settings]


def plain(split, protocol):
    """Raw features, each view centred; then one LDA, of the views joined or pooled."""
    means = [view.mean(axis=0) for view in split.train]
    sides = [list(map(np.subtract, side, means)) for side in (split.train, split.test)]
    if protocol is all_views:
        raw = [[np.hstack(side)] for side in sides]
        lda = ff.LDA().fit(raw[0][0], split.labels)
    elif len({len(mean) for mean in means}) == 1:
        raw = sides
        lda = ff.LDA().fit(np.vstack(raw[0]), np.tile(split.labels, len(means)))
    else:
        return "–", "–"
    return protocol(split, *raw), protocol(split, *([*map(lda.transform, side)] for side in raw))


def cell(results):
    defaults, grids = zip(*results, strict=True)
    return f"{np.mean(defaults):.1f} ({np.mean(grids, axis=0).max():.1f})"


def report(name, splits, protocol):
    baselines = zip(*(plain(split, protocol) for split in splits), strict=True)
    cells = ["–" if "–" in rates else f"{np.mean(rates):.1f}" for rates in baselines]
    task = "all-views" if protocol is all_views else "cross-view"
    for kind in partial(ff.MultiviewCCA, task=task), ff.MultiviewLDA:
        cells.append(cell(shared_space(kind, split, protocol) for split in splits))
    untold = [shared_space(ff.MultiviewCCA, split, protocol, ridges=())[0] for split in splits]
    cells.insert(2, f"{np.mean(untold):.1f}")
    row(name, *cells, *([cell(map(proximal, splits))] if protocol is all_views else []))


def main(first=100):
    yale, umist = view_tasks.yale(), view_tasks.umist()
    coil, digits = view_tasks.coil(), view_tasks.digits()
    faces = yale[:4, :, ::2].swapaxes(0, 1).reshape(38, 12, 32, 2, 14)
    sides = [faces[:, :, :, side].reshape(38, 12, -1) for side in (0, 1)]

    def splits(divide, views, each=None, count=10):
        return [divide(views, np.random.default_rng(first + k), each) for k in range(count)]

    lightings, columns = (
        view_tasks.yale_lightings(),
        ("Default", "With labels", "`all-views`", "40, ridge=1"),
    )
    table(
        "`MultiviewCCA`, one photo of new people, rank-1 %", "Views", *columns, "Ridge at an edge"
    )
    for name, views in {
        "Yale B, top and bottom halves": halves(lightings, 2),
        "Yale B, left and right halves": halves(lightings, 3),
        "Yale B subsets 1 and 4": yale[[0, 3]],
        "ORL, top and bottom halves": halves(orl().astype(float), 2),
        "UMIST frontal and profile": umist[[2, 0]],
    }.items():
        report_one_photo(name, splits(unseen, views, count=4))

    kinds = "`MultiviewCCA`", "With its `task`", "`MultiviewLDA`"
    table("One view to another, rank-1 % (best)", "Task", "Raw", "Pooled `LDA`", *kinds)
    report("New people, Yale B subsets 1 and 3", splits(unseen, yale[[0, 2]]), new_classes)
    report("New people, Yale B subsets 1 and 4", splits(unseen, yale[[0, 3]]), new_classes)
    report("New people, Yale B left and right halves", splits(unseen, sides), new_classes)
    report("New people, UMIST frontal and profile", splits(unseen, umist[[2, 0]]), new_classes)
    report("New people, UMIST frontal and half", splits(unseen, umist[[2, 1]]), new_classes)
    report("New objects, COIL-20 45° apart", splits(unseen, coil[[0, 2]]), new_classes)
    report("Known digits, mfeat `fou` and `pix`", splits(seen, digits[1::3], 20), other_view)

    table("All views, rank-1 % (best)", "Task", "Joined", "Joined `LDA`", *kinds, "Proximal SVM")
    report("Yale B subsets 3 to 5, 2 each", splits(seen, yale[2:], 2, 4), all_views)
    report("UMIST three poses, 2 each", splits(seen, umist, 2, 4), all_views)
    report("COIL-20 three angles, 2 each", splits(seen, coil, 2, 4), all_views)
    report("mfeat six views, 2 each", splits(seen, digits, 2, 4), all_views)
    report("mfeat six views, 20 each", splits(seen, digits, 20, 2), all_views)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
