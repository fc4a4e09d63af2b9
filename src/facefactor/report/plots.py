"""Plots of evaluations and of models. Each draws on the axes that it is given, and returns them."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator

from facefactor.errors import DataError
from facefactor.evaluation.results import CMC_DEPTH, FALSE_ACCEPT_RATES, Evaluation
from facefactor.evaluation.verification import Verification
from facefactor.images.folders import natural_key
from facefactor.linalg.arrays import Array
from facefactor.report.tables import HINDSIGHT, marked, rate_title
from facefactor.text import printable

MAX_LEGEND = 10
COLOURS = *(f"C{i}" for i in range(10)), "black", "gold", "navy"
DASHES = "-", "--", "-.", ":"
MARKERS = "os^DvPX"
"""With the dashes, these tell curves apart in grey print too."""


def plot_sweep(evaluation: Evaluation | Verification, ax: Axes) -> Axes:
    """Rank-1, or accuracy on pairs, against the size of a template.

    A component is one number in PCA but a whole column in 2DFA, so counts do not compare.
    """
    for i, method in enumerate(evaluation.methods):
        results = evaluation.methods[method]
        ax.plot([r.template_bytes for r in results], [r.rate for r in results], **_style(i))
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 2, 5)))
    ax.xaxis.set_major_formatter(EngFormatter("B"))
    if high < 4 * low:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.tick_params(which="minor", labelbottom=False)
    return _finish(ax, list(evaluation.methods), "Template size", rate_title(evaluation))


def plot_components(evaluation: Evaluation | Verification, ax: Axes) -> Axes:
    """Rank-1, or accuracy on pairs, against m, for each method that has components."""
    names = []
    for i, method in enumerate(evaluation.methods):
        if results := [r for r in evaluation.methods[method] if r.components]:
            ax.plot(*np.array([(r.components, r.rate) for r in results]).T, **_style(i))
            names.append(method)
    if not names:
        raise DataError("None of these methods has a number of components.")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return _finish(ax, names, "Number of components, m", rate_title(evaluation))


def plot_conditions(evaluation: Evaluation | Verification, ax: Axes) -> Axes:
    """Rank-1, or accuracy on pairs, under each condition, for each method at its best setting."""
    rates = dict(zip(evaluation.results, evaluation.by_condition(), strict=True))
    results = evaluation.best_results
    for i, result in enumerate(results):
        ax.plot([rate for rate, _ in rates[result].values()], **_style(i))
    names = [shorten(name, 16) for name in rates[results[0]]]
    shown = range(0, len(names), 1 + len(names) // 24)
    turn = 90 if len(shown) * max(map(len, names)) > 44 else 0
    ax.set_xticks(shown, [names[i] for i in shown], rotation=turn, parse_math=False)
    return _finish(
        ax, [marked(evaluation, r) for r in results], "Condition", rate_title(evaluation)
    )


def plot_cmc(evaluation: Evaluation, ax: Axes) -> Axes:
    """The cumulative match curve of each method at its best setting."""
    results = evaluation.best_results
    depth = len(set(evaluation.data.labels[evaluation.folds[0].gallery]))
    for i, result in enumerate(results):
        rates = result.cmc[:depth]
        ax.plot(np.arange(1, len(rates) + 1), rates, markevery=1 + len(rates) // 12, **_style(i))
    last = min(depth, CMC_DEPTH)
    ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True).tick_values(1, last))
    ax.set_xticks([1, *ticks[(ticks > 1) & (ticks <= last)]])
    return _finish(
        ax, [marked(evaluation, r) for r in results], "Rank", "Probes at this rank or better"
    )


def plot_roc(evaluation: Evaluation | Verification, ax: Axes) -> Axes:
    """True against false accepts: on the pairs, or over every probe's score for every class."""
    if isinstance(evaluation, Verification):
        curves = {
            marked(evaluation, r): r.roc.at(FALSE_ACCEPT_RATES) for r in evaluation.best_results
        }
        wrong = int(np.count_nonzero(~evaluation.pairs.same))
    else:
        curves = {marked(evaluation, r): r.mean("roc") for r in evaluation.best_results}
        gallery, probes = evaluation.folds[0]
        wrong = len(probes) * (len(set(evaluation.data.labels[gallery])) - 1)
    normed = ", after T-norm" if isinstance(evaluation, Evaluation) and evaluation.t_normed else ""
    return _plot_by_rate(curves, ax, wrong, f"Wrong pairs accepted{normed}", "Right pairs accepted")


def plot_open_set(evaluation: Evaluation, ax: Axes) -> Axes:
    """Identification against false accepts, for a protocol with strangers."""
    curves = {marked(evaluation, r): r.mean("open_set") for r in evaluation.best_results}
    return _plot_by_rate(
        curves, ax, evaluation.strangers, "Strangers accepted", "Known probes named rightly"
    )


def plot_scree(shares: Mapping[str, Array], ax: Axes) -> Axes:
    """Each model's share of variance by component, for the first 40."""
    for i, values in enumerate(shares.values()):
        ax.plot(np.arange(1, len(values[:40]) + 1), values[:40], **_style(i))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(ax, list(shares), "Component", "Share of variance")


def plot_scatter(points: Array, labels: Array, ax: Axes) -> Axes:
    """Points (n, 2), marked by class. A legend names the classes if there are few."""
    classes = sorted(set(map(str, labels)), key=natural_key)
    if len(classes) > 5 * MAX_LEGEND:
        ax.plot(*points.T, ".")
    else:
        for i, (name, marker) in enumerate(zip(classes, cycle("o^sDP"), strict=False)):
            colour = f"C{(i + i // 10) % 10}"
            ax.plot(*points[labels.astype(str) == name].T, marker, color=colour, markersize=3.5)
    if len(classes) <= MAX_LEGEND:
        _legend(ax, classes)
    ax.set(xticks=[], yticks=[], xlabel="First principal axis", ylabel="Second principal axis")
    return ax


def plot_factor(mean: Array, loadings: Array, ax: Axes) -> Axes:
    """Tint the mean image red where loadings are positive and blue where they are negative.

    ``loadings`` is one factor's: (cols,) for the columns, or (rows, 1) for the rows.
    """
    strength = np.broadcast_to(loadings / (np.abs(loadings).max() or 1), mean.shape)
    tint = colormaps["bwr"](np.where(strength > 0, 1.0, 0.0))
    tint[..., 3] = 0.65 * strength**2
    plot_image(mean, ax).imshow(tint)
    return ax


def plot_image(image: Array, ax: Axes) -> Axes:
    """A grey picture at its own contrast, such as an eigenface."""
    ax.imshow(image, cmap="gray")
    ax.set(xticks=[], yticks=[], frame_on=False)
    return ax


def shorten(text: object, width: int) -> str:
    """A name cut to fit, keeping both ends."""
    whole = printable(text)
    return whole if len(whole) <= width else f"{whole[: width // 2]}…{whole[1 - width // 2 :]}"


def _style(i: int) -> dict[str, Any]:
    colour = COLOURS[i % len(COLOURS)]
    dashes, marker = DASHES[i % len(DASHES)], MARKERS[i % len(MARKERS)]
    return {"color": colour, "linestyle": dashes, "marker": marker, "markersize": 4}


def _percent(rate: float, position: float) -> str:
    return f"{round(100 * rate, 6):g}%"


def _plot_by_rate(curves: Mapping[str, Array], ax: Axes, count: int, *labels: str) -> Axes:
    """With ``count`` chances of a false accept, nothing is known of rates below 1 / count."""
    known = np.clip(1 / count, FALSE_ACCEPT_RATES[0], 0.1) <= FALSE_ACCEPT_RATES
    for i, curve in enumerate(curves.values()):
        points = FALSE_ACCEPT_RATES[known], np.asarray(curve)[known]
        ax.plot(*points, drawstyle="steps-post", markevery=(2 * i % 7, 7), **_style(i))
    ax.set(xscale="log", xlim=(FALSE_ACCEPT_RATES[known][0], 1))
    ax.xaxis.set_major_formatter(_percent)
    ax.tick_params(which="minor", labelbottom=False)
    return _finish(ax, list(curves), *labels)


def _finish(ax: Axes, names: list[str], *labels: str) -> Axes:
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.yaxis.set_major_formatter(_percent)
    ax.set_ylim(top=min(ax.get_ylim()[1], 1 + 0.03 * np.ptp(ax.get_ylim())))
    ax.grid(alpha=0.25)
    _legend(ax, names)
    return ax


def _legend(ax: Axes, names: list[str]) -> None:
    """Above the axes, where it hides no data. A figure with a constrained layout makes room."""
    # Left alone, matplotlib drops a name that starts with _, and typesets one between $ signs.
    lines, blanks = ax.lines[-len(names) :], ["name"] * len(names)
    in_hindsight = any(name.endswith(HINDSIGHT) for name in names)
    legend = ax.legend(
        lines,
        blanks,
        title=f"{HINDSIGHT} m chosen in hindsight" if in_hindsight else None,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3 if max(map(len, names)) <= 12 else 2,
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        handlelength=3,
        columnspacing=1,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shorten(name, 24), parse_math=False)
