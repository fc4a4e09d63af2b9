"""The figures of an evaluation, for its report or as files."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facefactor.evaluation.results import Evaluation
from facefactor.evaluation.verification import Verification
from facefactor.report import plots
from facefactor.report.sheets import save

TITLES = {
    "cmc": "Cumulative match",
    "roc": "ROC",
    "sweep": "By the template's size",
    "open-set": "Open-set identification",
    "conditions": "By condition",
}


def curves(found: Evaluation | Verification, titled: bool) -> dict[str, Figure]:
    """Every figure that these results have, by name."""
    drawn: dict[str, Callable[[Any, Axes], Axes]] = {}
    if isinstance(found, Evaluation):
        drawn["cmc"] = plots.plot_cmc
    drawn["roc"] = plots.plot_roc
    if len(found.results) > len(found.methods):
        drawn["sweep"] = plots.plot_sweep
    if isinstance(found, Evaluation) and found.results[0].trials[0].open_set is not None:
        drawn["open-set"] = plots.plot_open_set
    if found.conditions is not None:
        drawn["conditions"] = plots.plot_conditions
    return {
        name: figure_of(partial(plot, found), TITLES[name] * titled) for name, plot in drawn.items()
    }


def save_figures(
    found: Evaluation | Verification, folder: str | os.PathLike[str], suffix: str = ".pdf"
) -> list[Path]:
    """Write each figure to the folder, as ``roc.pdf`` and so on, with no title above it."""
    Path(folder).mkdir(exist_ok=True)
    files = {Path(folder, name + suffix): figure for name, figure in curves(found, False).items()}
    for path, figure in files.items():
        save(figure, path)
    return list(files)


def figure_of(draw: Callable[[Axes], object], title: str = "") -> Figure:
    figure = Figure(figsize=(4.9, 3.7), layout="constrained")
    draw(figure.add_subplot(title=title))
    return figure
