"""A suite's tables for a paper. They need the package booktabs."""

from collections.abc import Iterator, Sequence

from checkers_experiments.benchmark.rows import Row, select
from checkers_experiments.benchmark.summary import (
    AGAINST,
    EXAM,
    RATING,
    SuiteResult,
    counted,
    figure,
    measure_name,
)
from checkers_experiments.user_text import printable

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, either would be read as an option of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)


def latex_tables(result: SuiteResult) -> str:
    tables = (table for variant in result.suite.variants for table in _tables(result, variant))
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *tables]) + "\n"


def _tables(result: SuiteResult, variant: str) -> Iterator[str]:
    summary = select(result.summary, variant=variant)
    exam = [row for row in summary if row["measure"].startswith(EXAM)]
    rated = select(summary, measure=RATING)
    panel = [row for row in summary if row not in exam + rated]
    for title, rows, column in (
        ("The rating on the ladder", rated, "measure"),
        ("The score per game against the panel", panel, "measure"),
        ("The endgame exam", exam, "measure"),
        (
            "The column's score head to head",
            select(result.head_to_head, variant=variant),
            "opponent",
        ),
    ):
        if rows:
            fewest, most = min(row["seeds"] for row in rows), max(row["seeds"] for row in rows)
            seeds = f"{fewest} to " * (fewest < most) + counted(most, "seed")
            caption = (
                f"{title}, in {variant}, after {result.budget} of training: the "
                f"interquartile mean over {seeds}."
            )
            if any(row["low"] is not None for row in rows):
                caption += " Brackets hold its 95% interval, where the seeds support one."
            if result.failures:
                caption += " Runs that failed are left out."
            yield _table(result, rows, column, caption)


def _table(result: SuiteResult, rows: list[Row], column: str, caption: str) -> str:
    """Algorithms run across, since their names are shorter than those of the measures."""
    names = result.algorithms
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_text(caption)}}}",
        rf"\begin{{tabular}}{{l{'c' * len(names)}}}",
        r"\toprule",
        _line(["", *map(_text, names)]),
    ]
    for sims in result.suite.evaluation.sims:
        search = result.search_name(sims)
        heading = rf"\multicolumn{{{len(names) + 1}}}{{l}}{{\emph{{{search}}}}}"
        lines += [r"\midrule", _line([heading])]
        for label in dict.fromkeys(row[column] for row in rows):
            own = select(rows, sims=sims, **{column: label})
            title = measure_name(label if column == "measure" else AGAINST + label)
            lines.append(_line([_text(title), *(_cell(select(own, algorithm=n)) for n in names)]))
    lines += [r"\bottomrule", r"\end{tabular}"]
    lines += [rf"\par{{\footnotesize {_text(aids)}.\par}}" for aids in result.aids_lines()]
    return "\n".join([*lines, r"\end{table}"])


def _cell(found: list[Row]) -> str:
    if not found:
        return "--"
    row = found[0]
    if row["low"] is None:
        return figure(row, "iqm")
    return rf"{figure(row, 'iqm')} {{\tiny [{figure(row, 'low')}, {figure(row, 'high')}]}}"


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    return printable(text).translate(_ESCAPES)
