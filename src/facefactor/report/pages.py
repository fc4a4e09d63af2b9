"""Reports, each one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facefactor.evaluation.paper import Reproduction
from facefactor.evaluation.results import Evaluation
from facefactor.evaluation.verification import Verification
from facefactor.report import plots, sheets, tables
from facefactor.report.figures import curves, figure_of, render
from facefactor.report.tables import Table
from facefactor.text import printable

if TYPE_CHECKING:
    from facefactor.evaluation.exploration import Exploration

Draw = Callable[[Axes], object]


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figures: Sequence[Figure] = ()
    table: Table | None = None


def evaluation_html(evaluation: Evaluation | Verification, title: str = "Evaluation") -> str:
    """The tables of results, the curves, and each method's worst mistakes in identification."""
    sections = [*map(_tabled, tables.result_tables(evaluation)), _curves(evaluation)]
    if isinstance(evaluation, Evaluation):
        sections += _mistakes(evaluation)
    return _page(title, tables.describe(evaluation), _warnings(evaluation), sections)


def reproduction_html(reproduction: Reproduction) -> str:
    """The paper's table beside ours, the paired tests, the curves and its Figure 1."""
    evaluation, faces = reproduction.evaluation, reproduction.figure_1()
    figure_1 = Section(
        "Figure 1: right with 2DFA, wrong with 2DPCA",
        "Each at its best setting. The last row is 2DPCA's answer." if faces else "There are none.",
        [sheets.mistakes_sheet(evaluation.data, faces)] if faces else [],
    )
    sections = [*map(_tabled, tables.paper_tables(reproduction)), figure_1, _curves(evaluation)]
    title = "The 2D factor analysis of Machado (2015), run again"
    warnings = [*filter(None, [reproduction.caveat]), *_warnings(evaluation)]
    return _page(title, tables.describe(evaluation), warnings, sections)


def exploration_html(found: "Exploration", title: str = "Exploration") -> str:
    """What the models learned: scree, factor maps, eigenfaces, reconstructions and scatter."""
    rebuilt = [
        [sheets.Tile(found.images[0], ["original"])]
        + [sheets.Tile(image, [f"{name}, m = {m}"]) for m, image in steps.items()]
        for name, steps in found.reconstructions.items()
    ]
    eigenfaces = [partial(plots.plot_image, face) for face in found.eigenfaces]
    maps = [
        figure_of(partial(plots.plot_scatter, points, found.labels), name)
        for name, points in found.maps.items()
    ]
    sections = [
        Section(
            "Scree",
            "2DFA shares out the variance of the scaled columns, and PCA that of the pixels.",
            [figure_of(partial(plots.plot_scree, found.scree))],
        ),
        *_factor_maps(found),
        Section("Eigenfaces", "PCA's leading axes.", [_grid({"": eigenfaces})]),
        Section(
            "Reconstructions",
            "2DFA keeps m numbers for each row and each column's length; PCA keeps m in all.",
            [sheets.contact_sheet(rebuilt)],
        ),
        Section("The images in two dimensions", "Each class has its own mark.", maps),
    ]
    summary = "{:,} images of {} rows and {} columns.".format(*found.images.shape)
    return _page(title, summary, [], sections)


def _factor_maps(found: "Exploration") -> Iterator[Section]:
    mean = found.images.mean(axis=0)
    models = {"unrotated": found.unrotated, str(found.rotated.rotation): found.rotated}
    for side, shape in ("columns", (1, -1)), ("rows", (-1, 1)):
        rows = {
            name: [
                partial(plots.plot_factor, mean, factor.reshape(shape))
                for factor in getattr(model, f"{side}_").loadings.T
            ]
            for name, model in models.items()
        }
        text = f"The {side} that load on each factor, over the mean image: red is positive."
        yield Section(f"Factors of the {side}", text, [_grid(rows)])


def _curves(found: Evaluation | Verification) -> Section:
    figures = curves(found, titled=True)
    text = "Averaged over the folds." if isinstance(found, Evaluation) else "Over all the pairs."
    if "sweep" in figures:
        text += " Where a method has one curve, it is at the m that did best here, in hindsight."
    return Section("Curves", text, list(figures.values()))


def _mistakes(evaluation: Evaluation) -> Iterator[Section]:
    for result in evaluation.best_results:
        if mistakes := evaluation.mistakes(result):
            sheet = sheets.mistakes_sheet(evaluation.data, mistakes)
            yield Section(f"Worst mistakes of {tables.marked(evaluation, result)}", figures=[sheet])
    if (table := tables.mistakes_table(evaluation, 6)).rows:
        yield Section("The files behind those mistakes", table=table)


def _warnings(evaluation: Evaluation | Verification) -> list[str]:
    return [*(f"Skipped {message}" for message in evaluation.data.skipped), *evaluation.warnings]


def _tabled(table: Table) -> Section:
    return Section(table.title, table.caption, table=table)


def _grid(rows: Mapping[str, Sequence[Draw]], across: int = 8) -> Figure:
    """Numbered pictures under each name, wrapped to so many across."""
    count = max(map(len, rows.values()))
    across, down = min(across, count), ceil(count / across)
    figure = Figure(figsize=(1.2 * across + 0.3, 1.6 * down * len(rows)), layout="constrained")
    for r, (name, draws) in enumerate(rows.items()):
        for i, draw in enumerate(draws):
            ax = figure.add_subplot(down * len(rows), across, r * down * across + i + 1)
            ax.set(xlabel=str(i + 1), ylabel="" if i % across else name)
            draw(ax)
    return figure


def _page(title: str, summary: str, warnings: Sequence[str], sections: Sequence[Section]) -> str:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    pages.filters["printable"] = printable
    pages.filters["svg"] = lambda figure: b64encode(render(figure, "svg")).decode()
    template = pages.get_template("page.html")
    return template.render(title=title, summary=summary, warnings=warnings, sections=sections)
