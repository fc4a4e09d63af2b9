"""Results as LaTeX tables, for the booktabs package."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html.entities import html5
from typing import TextIO

from facefactor.evaluation.leakage import in_brief
from facefactor.evaluation.results import Evaluation
from facefactor.evaluation.verification import Verification
from facefactor.report.tables import HINDSIGHT, Table, describe, result_tables
from facefactor.text import printable

MAX_WIDTH = 96
"""In characters, with one between columns: what fits across both columns of an article."""
MAX_ROWS = 36
"""So many rows and a long caption fit on a page."""
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
"""pdfLaTeX has these letters only as symbols, and names such as "LDA, λ = 1" are common."""
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {html5[f"{name};"]: f"$\\{name}$" for name in GREEK.split()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
        HINDSIGHT: r"$^\dagger$",
        # At the start of a row, these two would be taken for arguments of the line break before.
        "[": "{[}",
        "*": "{*}",
    }
)


def write_latex(found: Evaluation | Verification, file: TextIO) -> None:
    """Each table of results as a ``table*``, with a label such as ``tab:results``.

    Every caption ends with the study's warnings, as a table may be pasted without the others.
    """
    about = describe(found)
    warning = " ".join(in_brief(found.warnings))
    # A warning may quote a class in any script, most of which pdfLaTeX refuses.
    warning = warning and f" Warning: {warning}".encode("latin-1", "replace").decode("latin-1")
    floats = []
    for table in result_tables(found):
        label = "tab:" + re.sub(r"\W+", "-", table.title.lower())
        first, *rest = _pages(table)
        floats.append(_float(first, f"{table.title}. {about} {table.caption}{warning}", label))
        for number, page in enumerate(rest, 2):
            floats.append(_float(page, f"{table.title}, continued.", f"{label}-{number}"))
    print("\n\n".join(floats), file=file)


def _pages(table: Table) -> Iterator[Table]:
    """Cut a table that is too wide or too long. Every part repeats the columns that name a row."""
    columns = list(zip(table.header, *table.rows, strict=True))
    count = 2 if table.header[1] == "m" else 1
    names, parts = columns[:count], [columns[count : count + 1]]
    for column in columns[count + 1 :]:
        if _width([*names, *parts[-1], column]) > MAX_WIDTH:
            parts.append([])
        parts[-1].append(column)
    for part in parts:
        header, *rows = zip(*names, *part, strict=True)
        for start in range(0, len(rows), MAX_ROWS):
            yield replace(table, header=header, rows=rows[start : start + MAX_ROWS])


def _width(columns: Sequence[Sequence[str]]) -> int:
    return sum(1 + max(map(len, column)) for column in columns)


def _float(table: Table, caption: str, label: str) -> str:
    header, *rows = (" & ".join(map(_text, row)) + r" \\" for row in (table.header, *table.rows))
    columns = ("l" * table.text_columns).ljust(len(table.header), "r")
    lines = [
        # The star spans both columns of a page that has two, and changes nothing on any other.
        r"\begin{table*}",
        r"\centering\footnotesize",
        # The usual columns then fit a one-column article too, and the caption clears the top rule.
        r"\setlength{\tabcolsep}{3pt}",
        r"\setlength{\belowcaptionskip}{6pt}",
        rf"\caption{{{_text(caption)}}}",
        rf"\label{{{label}}}",
        rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _text(words: str) -> str:
    # TeX would join two hyphens into a dash.
    return re.sub("-(?=-)", "-{}", printable(words).translate(ESCAPES)).replace("–", "--")
