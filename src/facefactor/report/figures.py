"""Whole figures: an evaluation's curves, and saving any figure."""

import io
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facefactor.evaluation.results import Evaluation
from facefactor.evaluation.verification import Verification
from facefactor.report import plots

TITLES = {
    "cmc": "Cumulative match",
    "roc": "ROC",
    "sweep": "By the number of components",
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
        drawn["sweep"] = plots.plot_components if _counts_compare(found) else plots.plot_sweep
    if isinstance(found, Evaluation) and found.strangers:
        drawn["open-set"] = plots.plot_open_set
    if found.conditions is not None:
        drawn["conditions"] = plots.plot_conditions
    return {
        name: figure_of(partial(plot, found), TITLES[name] if titled else "")
        for name, plot in drawn.items()
    }


def _counts_compare(found: Evaluation | Verification) -> bool:
    """Whether a component takes the same room in every method, as in the 2DFA paper's."""
    sizes = {r.template_bytes / r.components if r.components else None for r in found.results}
    return len(sizes) == 1


def save_figures(
    found: Evaluation | Verification, folder: str | os.PathLike[str], suffix: str = ".pdf"
) -> list[Path]:
    """Write each figure to the folder, as ``roc.pdf`` and so on, with no title above it."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    files = {
        Path(folder, name + suffix): figure for name, figure in curves(found, titled=False).items()
    }
    for path, figure in files.items():
        save_figure(figure, path)
    return list(files)


def figure_of(draw: Callable[[Axes], object], title: str = "") -> Figure:
    figure = Figure(figsize=(4.9, 3.4), layout="constrained")
    draw(ax := figure.add_subplot())
    if title:
        figure.suptitle(title)
    if legend := ax.get_legend():  # The axes keep their height, however many methods there are.
        inches = legend.get_window_extent().height / figure.dpi
        figure.set_figheight(figure.get_figheight() + inches)
    return figure


def render(figure: Figure, form: str) -> bytes:
    """A figure as a file. SVG keeps text as text, so that the viewer's fonts cover any script.

    PDF embeds TrueType fonts, as many publishers refuse matplotlib's Type 3.
    """
    file = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=form, dpi=110)
    return file.getvalue()


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure in the format that the path's suffix names."""
    Path(path).write_bytes(render(figure, Path(path).suffix[1:].lower()))
