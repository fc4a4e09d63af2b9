"""Results as rows of text, for the terminal and the HTML pages, and as CSV and JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from facefactor.evaluation.paper import METHODS, Reproduction
from facefactor.evaluation.results import FALSE_ACCEPT_RATES, Evaluation
from facefactor.text import write_csv

COLUMNS = {
    "method": ("Method", "{}"),
    "components": ("m", "{}"),
    "rank1": ("Rank-1", "{:.2%}"),
    "spread": ("±", "{:.1%}"),
    "rank5": ("Rank-5", "{:.1%}"),
    "equal_error_rate": ("EER", "{:.1%}"),
    "identified_at_1pct": ("At 1% FA", "{:.1%}"),
    "p_value": ("p", "{:.2g}"),
    "seconds": ("s/fold", "{:.3f}"),
    "template_bytes": ("Bytes", "{:,}"),
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    """So many leading columns hold words, and the rest numbers."""


def describe(evaluation: Evaluation) -> str:
    data, folds = evaluation.data, evaluation.folds
    strangers = int(np.isnan(evaluation.results[0].trials[0].ranks).sum())
    return (
        f"{len(data.images):,} images of {len(set(data.labels)):,} classes. "
        f"{f'The first of {len(folds)} folds' if len(folds) > 1 else 'One fold'} enrols "
        f"{len(folds[0].gallery):,} and probes with {len(folds[0].probes):,}"
        f"{f', of which {strangers:,} are strangers' if strangers else ''}."
    )


def results_table(evaluation: Evaluation) -> Table:
    records, several = list(evaluation.summary()), len(evaluation.folds) > 1
    shown = {k: v for k, v in COLUMNS.items() if any(record[k] is not None for record in records)}
    rows = [
        [
            "–" if record[key] is None else form.format(record[key])
            for key, (_, form) in shown.items()
        ]
        for record in records
    ]
    first = evaluation.results[0].method
    against = f"{first} at the same m, or else its best" if evaluation.methods[first][1:] else first
    legend = {
        "spread": "±: standard " + ("deviation over folds." if several else "error."),
        "equal_error_rate": "EER: equal error rate.",
        "identified_at_1pct": "At 1% FA: named rightly when 1% of strangers are accepted.",
        "p_value": f"p: {_test(evaluation)} of rank-1 against {against}.",
        "template_bytes": "Bytes: kept for each enrolled image.",
    }
    caption = " ".join(text for key, text in legend.items() if key in shown)
    return Table("Results", [title for title, _ in shown.values()], rows, caption)


def mistakes_table(evaluation: Evaluation, count: int = 3) -> Table:
    data = evaluation.data
    rows = [
        [str(result), data.names[m.probe], *data.labels[[m.probe, m.taken_for]], str(m.rank)]
        for result in map(evaluation.best, evaluation.methods)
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
    tests = [
        [str(a), str(b), f"{100 * (a.rank1 - b.rank1):+.2f}", f"{a.p_value(b):.2g}"]
        for b in map(evaluation.best, ("2dpca-unit", "2dpca"))
        for a in map(evaluation.best, METHODS[1:])
    ]
    return [
        Table(
            reproduction.title,
            ["m", *(title for name in METHODS for title in (name, "paper")), "2dpca"],
            rates,
            "Rank-1 in per cent, ours and then the paper's. 2dpca-unit scales each column to "
            "unit length, as 2DFA does; 2dpca is Yang's, which does not.",
            text_columns=0,
        ),
        Table(
            f"2DFA against 2DPCA, by {_test(evaluation)}",
            ["2DFA", "2DPCA", "Points", "p"],
            tests,
            "Two-sided. As in the paper, each method is at the m that did best on these probes. "
            "On ORL the paper gives p = 0.005 for quartimax.",
            text_columns=2,
        ),
    ]


def write_summary_csv(evaluation: Evaluation, file: TextIO) -> None:
    records = list(evaluation.summary())
    write_csv(file, [records[0], *(record.values() for record in records)])


def write_predictions_csv(evaluation: Evaluation, file: TextIO) -> None:
    """One row for each probe, fold and setting. A stranger has no rank."""
    names, labels = evaluation.data.names, evaluation.data.labels
    write_csv(file, [["method", "components", "fold", "probe", "class", "guess", "score", "rank"]])
    for result in evaluation.results:
        for k, (fold, trial) in enumerate(zip(evaluation.folds, result.trials, strict=True), 1):
            setting, rows = (result.method, result.components, k), []
            for probe, guess, score, rank in zip(
                fold.probes, trial.guesses, trial.scores, trial.ranks, strict=True
            ):
                answer = (labels[guess], score) if guess >= 0 else (None, None)
                place = int(rank) if np.isfinite(rank) else None
                rows.append([*setting, names[probe], labels[probe], *answer, place])
            write_csv(file, rows)


def write_json(evaluation: Evaluation, file: TextIO) -> None:
    """The summary with each result's folds and curves."""
    results = [
        record
        | {"fold_rank1": result.fold_rates.tolist(), "cmc": result.cmc.tolist()}
        | {curve: result.mean(curve) for curve in ("roc", "open_set")}
        for record, result in zip(evaluation.summary(), evaluation.results, strict=True)
    ]
    whole = {
        "data": describe(evaluation),
        "skipped": evaluation.data.skipped,
        "warnings": evaluation.warnings,
        "results": results,
        "false_accept_rates": FALSE_ACCEPT_RATES.tolist(),
    }
    print(json.dumps(whole), file=file)


def _test(evaluation: Evaluation) -> str:
    return "paired t-test" if len(evaluation.folds) > 1 else "McNemar's test"
