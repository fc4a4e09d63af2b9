import io
import re
import shutil
import subprocess
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from facefactor import report
from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import CopyWarning, evaluate, explore, kth_photo, open_set
from facefactor.report.figures import curves

NAMES = ["<b>x</b>", "=1+1", r"$\oops$", "_山田\x1b[2J"]
SHOWN = [*NAMES[:3], r"_山田\x1b[2J"]
# Labels that ignore the faces, so that every class has mistakes to show.
DATA = Dataset.of(make_faces(4, 5, shape=(24, 20))[0], NAMES * 5)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.figures = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, content = dict(attributes)["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            self.figures.append(set(ElementTree.fromstring(b64decode(content)).itertext()))

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def evaluation():
    folds = open_set(kth_photo(DATA.labels), DATA.labels, 0.25)
    return evaluate(DATA, {"<b>it</b>": "2dfa"}, folds, components=[2, 3])


def test_an_evaluation_page_keeps_names_as_text(evaluation):
    page = Page(report.evaluation_html(evaluation, "<script>"))
    assert not page.tags & {"b", "script", "link"}
    assert {*SHOWN, "<b>it</b>", f"{evaluation.results[0].rank1:.2%}"} <= set(page.texts)
    *curves, mistakes = page.figures
    assert len(curves) == 4
    assert set(SHOWN) <= mistakes


def test_an_exploration_page_names_the_classes():
    page = Page(report.exploration_html(explore(DATA, components=2)))
    assert len(page.figures) == 7
    assert set(SHOWN) <= page.figures[-1]


def test_predictions_hold_no_formula(evaluation):
    file = io.StringIO()
    report.write_predictions_csv(evaluation, file)
    rows = [line.split(",") for line in file.getvalue().splitlines()[1:]]
    assert len(rows) == 2 * 5 * 16
    assert {row[4] for row in rows} == {SHOWN[0], "'=1+1", *SHOWN[2:]}
    assert all((row[4] == row[5]) == (row[7] == "1") for row in rows)


def test_latex_keeps_names_as_text():
    file = io.StringIO()
    report.write_latex(evaluate(DATA, {r"[a_b] & 5% \x{~}": "2dfa"}, by=DATA.labels), file)
    text = file.getvalue()
    assert r"{[}a\_b] \& 5\% \textbackslash{}x\{\textasciitilde{}\} & 2 & " in text
    assert r"\$\textbackslash{}oops\$" in text
    assert text.count(r"\toprule") == text.count(r"\bottomrule") == 2


def latex(found):
    file = io.StringIO()
    report.write_latex(found, file)
    return file.getvalue()


@pytest.fixture(scope="module")
def crowded():
    """Eleven methods, four counts and twenty conditions, with a training set that leaks."""
    methods = {f"a long name for method {i}": "2dfa" for i in range(11)}
    folds, by = open_set(kth_photo(DATA.labels), DATA.labels, 0.25), np.arange(20) + 100
    with pytest.warns(CopyWarning):
        return evaluate(DATA, methods, folds, components=range(1, 5), train=DATA, by=by)


def test_every_latex_table_has_a_label_and_the_first_parts_have_the_warnings(crowded):
    text = latex(crowded)
    labels = re.findall(r"\\label\{(.*)\}", text)
    assert len(set(labels)) == text.count(r"\toprule") > 3
    assert labels[:3] == ["tab:results", "tab:results-2", "tab:open-set"]
    assert text.count("looks like a copy") == text.count("also named in the training set") == 3
    assert text.count(r"$^\dagger$ & ") >= 2 * 11


def test_a_tiny_p_is_printed_as_a_bound():
    data = Dataset.of(*make_faces(30, 3, shape=(24, 20), light=0.1, pose=0.1))
    noise = np.random.default_rng(0).normal(size=(90, 2))
    assert r"& \textless{}0.001 &" in latex(evaluate(data, {"noise": noise, "2dfa": "2dfa"}))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_latex_compiles_and_fits_the_page(tmp_path, crowded, layout):
    folds = open_set(kth_photo(DATA.labels), DATA.labels, 0.25)
    text = latex(evaluate(DATA, {"[a_b]--&": "2dfa", "*{5%}#λΣ≤": "pca"}, folds))
    text += latex(crowded) if layout == "twocolumn" else ""
    head = rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (tmp_path / "a.tex").write_text(head + text + r"\end{document}", "utf-8")
    command = "pdflatex", "-interaction=nonstopmode", "a.tex"
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log
    assert b"too large" not in log


def test_legends_hide_no_data_and_mark_hindsight(crowded):
    for name, figure in curves(crowded, titled=True).items():
        figure.draw_without_rendering()
        [ax] = figure.axes
        box = ax.get_legend().get_window_extent()
        assert not box.overlaps(ax.bbox)
        assert all(figure.bbox.contains(*corner) for corner in box.corners())
        assert ax.bbox.height > 2.3 * figure.dpi
        assert ("hindsight" in ax.get_legend().get_title().get_text()) == (name != "sweep")


def test_a_sweep_is_drawn_against_m_unless_components_differ_in_size():
    def axis(*methods):
        [ax] = curves(evaluate(DATA, methods, components=[2, 3]), titled=False)["sweep"].axes
        return ax.lines[0].get_xdata().tolist()

    assert axis("2dpca", "varimax") == [2, 3]
    assert axis("pca", "varimax") == [8, 12]


def test_a_match_curve_starts_at_rank_one(evaluation):
    assert report.plot_cmc(evaluation, Figure().add_subplot()).get_xticks()[0] == 1


@pytest.mark.parametrize("plot", [report.plot_cmc, report.plot_roc, report.plot_sweep])
def test_curves_differ_by_more_than_colour(plot):
    lines = plot(evaluate(DATA), Figure().add_subplot()).lines
    assert len({line.get_marker() for line in lines}) == 3
    assert len({line.get_linestyle() for line in lines}) == 3


def test_a_plot_draws_on_the_axes_it_is_given(evaluation):
    ax = Figure().add_subplot()
    assert report.plot_sweep(evaluation, ax) is ax
    expected = [[result.template_bytes, result.rank1] for result in evaluation.results]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected)
