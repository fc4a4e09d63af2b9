"""Plots of evaluations and of models. Each draws on the axes that it is given, and returns them."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from facefactor.evaluation.results import FALSE_ACCEPT_RATES, Evaluation
from facefactor.images.folders import natural_key
from facefactor.linalg.arrays import Array
from facefactor.text import printable

MAX_LEGEND = 10


def plot_sweep(evaluation: Evaluation, ax: Axes) -> Axes:
    """Rank-1 against the number of components. A method with one setting is a level line."""
    for colour, results in enumerate(evaluation.methods.values()):
        rates = [result.rank1 for result in results]
        if len(results) > 1:
            ax.plot([result.components or 0 for result in results], rates, ".-", color=f"C{colour}")
        else:
            ax.axhline(rates[0], color=f"C{colour}", linestyle="--")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(ax, list(evaluation.methods), "Components, m", "Rank-1")


def plot_cmc(evaluation: Evaluation, ax: Axes) -> Axes:
    """The cumulative match curve of each method at its best setting."""
    results = list(map(evaluation.best, evaluation.methods))
    depth = len(set(evaluation.data.labels[evaluation.folds[0].gallery]))
    for result in results:
        rates = result.cmc[:depth]
        ax.plot(np.arange(1, len(rates) + 1), rates, ".-", markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(ax, list(map(str, results)), "Rank", "Probes at this rank or better")


def plot_roc(evaluation: Evaluation, ax: Axes) -> Axes:
    """True against false accepts, over every probe's score for every class."""
    fold = evaluation.folds[0]
    pairs = len(fold.probes) * (len(set(evaluation.data.labels[fold.gallery])) - 1)
    return _rates(evaluation, ax, "roc", pairs, "Wrong pairs accepted", "Right pairs accepted")


def plot_open_set(evaluation: Evaluation, ax: Axes) -> Axes:
    """Identification against false accepts, for a protocol with strangers."""
    strangers = int(np.isnan(evaluation.results[0].trials[0].ranks).sum())
    labels = "Strangers accepted", "Known probes named rightly"
    return _rates(evaluation, ax, "open_set", strangers, *labels)


def plot_scree(shares: Mapping[str, Array], ax: Axes) -> Axes:
    """Each model's share of variance by component, for the first 40."""
    for values in shares.values():
        ax.plot(np.arange(1, len(values[:40]) + 1), values[:40], ".-")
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


def _rates(evaluation: Evaluation, ax: Axes, curve: str, count: int, *labels: str) -> Axes:
    results = list(map(evaluation.best, evaluation.methods))
    for result in results:
        ax.plot(FALSE_ACCEPT_RATES, result.mean(curve), drawstyle="steps-post")
    # Nothing is known of rates below one in so many.
    ax.set(xscale="log", xlim=(np.clip(1 / count, FALSE_ACCEPT_RATES[0], 0.1), 1))
    ax.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    ax.tick_params(which="minor", labelbottom=False)
    return _finish(ax, list(map(str, results)), *labels)


def _finish(ax: Axes, names: list[str], *labels: str) -> Axes:
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.25)
    _legend(ax, names)
    return ax


def _legend(ax: Axes, names: list[str]) -> None:
    """Left alone, matplotlib drops a name that starts with _, and typesets one between $ signs."""
    legend = ax.legend(ax.lines[-len(names) :], ["name"] * len(names), fontsize="small")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shorten(name, 28), parse_math=False)
