"""Results as rows of text, for the terminal, the HTML pages and LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.metrics import paired_t_test
from facefactor.evaluation.paper import METHODS, Reproduction
from facefactor.evaluation.results import Evaluation, Study
from facefactor.evaluation.verification import Verification
from facefactor.text import counted

RATE_TITLES = {"rank1": "Rank-1", "accuracy": "Accuracy"}
DETAILS = {
    "rank5": ("Rank-5", "{:.1%}"),
    "equal_error_rate": ("EER", "{:.1%}"),
    "true_accepts_at_10pct": ("TA 10%", "{:.1%}"),
    "true_accepts_at_1pct": ("TA 1%", "{:.1%}"),
    "true_accepts_at_0.1pct": ("TA 0.1%", "{:.1%}"),
    "seconds": ("s/fold", "{:.3f}"),
    "template_bytes": ("Bytes", "{:,}"),
}
"""The title and format of each column that follows a rate and its statistics."""
HINDSIGHT = "†"
"""Marks a figure that rests on a choice made after the answers were seen."""
FEW_STRANGERS = 100
"""With fewer people, a threshold for 1% of them rests on the one or two who score highest."""
TRAINING_USES = {"fitted": "used to fit", "background": "background of", "unused": "not used by"}


@dataclass(frozen=True)
class Table:
    """Cells of text under a header. `write_table` prints one."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    """So many leading columns hold words, and the rest numbers."""


def describe(found: Evaluation | Verification) -> str:
    """The data and the protocol, in a few sentences."""
    text = _pairs(found) if isinstance(found, Verification) else _folds(found)
    if found.data.detector:
        text += f" Every method gets the same faces, found and aligned by {found.data.detector}."
    if found.train:
        uses = _methods_by(found, "training_use")
        by_use = (f"{words} {uses[use]}" for use, words in TRAINING_USES.items() if use in uses)
        text += f" Training set: {_size(found.train)}; {'; '.join(by_use)}."
    return text


def result_tables(found: Evaluation | Verification) -> list[Table]:
    """The results; then those with strangers and those by condition, if there are any."""
    tables = [_results(found)]
    if isinstance(found, Evaluation) and found.results[0].identified:
        tables.append(_open_set(found))
    return tables if found.conditions is None else [*tables, _conditions(found)]


def rate_title(found: Evaluation | Verification) -> str:
    return RATE_TITLES[found.rate_name]


def marked(found: Study[Any], result: Any) -> str:
    """A result's name, with a mark if its m was chosen in hindsight."""
    return f"{result}{HINDSIGHT * found.in_hindsight(result)}"


def _methods_by(found: Study[Any], setting: str) -> dict[Any, str]:
    """For each value that a field of `Setup` has, the methods that have it."""
    groups: dict[Any, list[str]] = {}
    for title, setup in found.setups.items():
        groups.setdefault(getattr(setup, setting), []).append(title)
    return {value: ", ".join(titles) for value, titles in groups.items()}


def _size(data: Dataset) -> str:
    return f"{len(data.images):,} images of {len(set(data.labels)):,} classes"


def _folds(evaluation: Evaluation) -> str:
    count, (gallery, probes) = len(evaluation.folds), evaluation.folds[0]
    fold = f"The first of {count} folds" if count > 1 else "One fold"
    text = f"{fold} enrols {len(gallery):,} and probes with {len(probes):,}"
    if evaluation.strangers:
        text += f", of which {evaluation.strangers:,} are strangers"
    return f"{_size(evaluation.data)}. {text}."


def _pairs(verification: Verification) -> str:
    pairs = verification.pairs
    text = (
        f"{len(pairs.indices):,} pairs of {len(pairs.data.images):,} photos in "
        f"{len(set(pairs.folds))} folds; {pairs.same.sum():,} show one person."
    )
    if pairs.missing:
        person, number = pairs.missing[0]
        text += (
            f" Left out: {counted(pairs.left_out, 'more pair')}, for want of "
            f"{counted(len(pairs.missing), 'photo')} such as {person}_{number:04}."
        )
    return text


def _results(found: Evaluation | Verification) -> Table:
    records = list(found.summary())
    columns = _rate_columns(found, rate_title(found), "estimate")
    for key, (title, form) in DETAILS.items():
        title = "Seconds" if key == "seconds" and isinstance(found, Verification) else title
        columns[title] = ["–" if r.get(key) is None else form.format(r[key]) for r in records]
    normed = isinstance(found, Evaluation) and found.t_normed
    notes = {
        "EER": f"EER: equal error rate{', after T-norm in every row' if normed else ''}.",
        "TA 10%": "TA: true accepts at that false-accept rate, at a threshold set in hindsight.",
        "Bytes": "Bytes: kept for each enrolled image.",
    }
    return _table(found, "Results", columns, notes)


def _open_set(found: Evaluation) -> Table:
    note = (
        "At 1% FA: known probes named rightly when 1% of strangers are accepted, with the "
        "threshold set in hindsight."
    )
    gallery, probes = (set(found.data.labels[side]) for side in found.folds[0])
    if (strangers := len(probes - gallery)) < FEW_STRANGERS:
        note += f" With only {counted(strangers, 'stranger')}, its CI and p are optimistic."
    columns = _rate_columns(found, "At 1% FA", "identified")
    return _table(found, "Open set", columns, {"At 1% FA": note})


def _rate_columns(found: Study[Any], title: str, estimate: str) -> dict[str, list[str]]:
    """Each result's name and rate, with its statistics. ``estimate`` names the rate's property."""
    rows = []
    for result in found.results:
        own, p = getattr(result, estimate), "–"
        if baseline := found.baseline(result):
            p = _p(own.p_value(getattr(baseline, estimate)))
            by_size = baseline.template_bytes == result.template_bytes
            p += HINDSIGHT * (found.in_hindsight(baseline) and not by_size)
        m = f"{result.components or '–'}{HINDSIGHT * found.in_hindsight(result)}"
        interval = "{:.1f}–{:.1f}".format(*(100 * end for end in own.interval))
        rows.append([result.method, m, f"{own.value:.2%}", f"{own.error:.1%}", interval, p])
    titles = "Method", "m", title, "±", "95% CI", "p"
    return dict(zip(titles, map(list, zip(*rows, strict=True)), strict=True))


def _table(
    found: Evaluation | Verification,
    title: str,
    columns: dict[str, list[str]],
    notes: dict[str, str],
) -> Table:
    """Drop the columns that have no figure, and explain the others, given ``notes`` by title."""
    columns = {name: cells for name, cells in columns.items() if set(cells) != {"–"}}
    against = found.results[0].method
    if len(found.methods[against]) > 1:
        against += " at the same size, or else its best"
    statistics = {
        "±": "±, CI: standard error and interval over people.",
        "p": f"p: paired test over people against {against}.",
    }
    caption = [text for name, text in (statistics | notes).items() if name in columns]
    if len(found.results) > len(found.methods):
        caption.append(_hindsight(found))
    if chosen := _methods_by(found, "chosen_on_training").get(True):
        caption.append(f"m was chosen on the training people for {chosen}.")
    distances = _methods_by(found, "distance")
    if named := [f"{name} for {titles}" for name, titles in distances.items() if name]:
        caption.append(f"Distance: {'; '.join(named)}.")
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), " ".join(caption))


def _hindsight(found: Study[Any]) -> str:
    return f"{HINDSIGHT}: rests on the m that did best on these {found.unit}, chosen in hindsight."


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def _conditions(found: Evaluation | Verification) -> Table:
    """A row for each setting, or for each condition where that makes the table narrower."""
    rate, unit = rate_title(found), found.unit.capitalize()
    rates = found.by_condition()
    rows: list[Sequence[str]] = [
        ["Method", *rates[0]],
        *(
            [marked(found, result), *(f"{own:.1%}" for own, _ in conditions.values())]
            for result, conditions in zip(found.results, rates, strict=True)
        ),
        [unit, *(f"{count:,}" for _, count in rates[0].values())],
    ]
    turned: list[Sequence[str]] = list(zip(["Condition", *rates[0]], *rows[1:], strict=True))
    header, *body = min(rows, turned, key=_width)
    caption = f"{unit} are counted over all the folds."
    if len(found.results) > len(found.methods):
        caption += f" {_hindsight(found)}"
    return Table(f"{rate} by condition", header, body, caption)


def _width(rows: Sequence[Sequence[str]]) -> int:
    return sum(2 + max(map(len, column)) for column in zip(*rows, strict=True))


def mistakes_table(evaluation: Evaluation, count: int = 3) -> Table:
    data = evaluation.data
    rows = [
        [
            marked(evaluation, result),
            data.names[m.probe],
            *data.labels[[m.probe, m.taken_for]],
            str(m.rank),
        ]
        for result in evaluation.best_results
        for m in evaluation.mistakes(result, count)
    ]
    header = "Method", "Probe", "Class", "Taken for", "Own rank"
    return Table("Worst mistakes", header, rows, text_columns=4)


def paper_tables(reproduction: Reproduction) -> list[Table]:
    """Our rates beside the paper's, and 2DFA tested against both readings of 2DPCA."""
    evaluation = reproduction.evaluation
    rates = []
    for *results, plain in zip(*evaluation.methods.values(), strict=True):
        printed = reproduction.published.get(plain.components or 0)
        cells = [str(plain.components)]
        for i, result in enumerate(results):
            cells += f"{100 * result.rank1:.2f}", f"{printed[i]:.2f}" if printed else ""
        rates.append([*cells, f"{100 * plain.rank1:.2f}"])
    return [
        Table(
            reproduction.title,
            ["m", *(title for name in METHODS for title in (name, "paper")), "2dpca"],
            rates,
            "Rank-1 in per cent, ours and then the paper's. 2dpca-unit scales each column to "
            "unit length, as 2DFA does; 2dpca is Yang's, which does not.",
            text_columns=0,
        ),
        _paper_tests(evaluation),
    ]


def _paper_tests(evaluation: Evaluation) -> Table:
    """The paper tests only on ORL, where it has folds."""
    header, rows = ["2DFA", "2DPCA", "Points", "p over people"], []
    caption = f"Two-sided. {_hindsight(evaluation)} The paper does the same."
    if has_folds := len(evaluation.folds) > 1:
        header.append("p, paper's test")
        caption += (
            " The paper's own test is a paired t-test over folds, which gave it p = 0.005 for "
            "quartimax on ORL. Folds share their people, so that test says nothing of new people."
        )
    for b in map(evaluation.best, ("2dpca-unit", "2dpca")):
        for a in map(evaluation.best, METHODS[1:]):
            tests = [a.p_value(b)]
            if has_folds:
                tests.append(paired_t_test(a.fold_rates, b.fold_rates))
            gap = f"{100 * (a.rank1 - b.rank1):+.2f}"
            rows.append([marked(evaluation, a), marked(evaluation, b), gap, *map(_p, tests)])
    return Table("2DFA against 2DPCA", header, rows, caption, text_columns=2)
