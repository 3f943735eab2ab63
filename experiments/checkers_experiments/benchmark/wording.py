"""How the report, the plots and the terminal name things."""

from checkers_experiments.benchmark.suite import Suite
from checkers_experiments.benchmark.summary import EXAM, PANEL, Row

_EXAM_MARKS = {
    "moves_kept": "Moves that keep the result",
    "wins_converted": "Wins converted",
    "draws_held": "Draws held",
    "value_error": "Value error (lower is better)",
    "classics_solved": "Book endings solved",
}


def search_name(sims: int) -> str:
    return f"{counted(sims, 'simulation')} a move" if sims else "bare policy"


def measure_name(measure: str) -> str:
    if measure.startswith(EXAM):
        return _EXAM_MARKS.get(measure.removeprefix(EXAM), measure)
    return "Panel score" if measure == PANEL else measure[0].upper() + measure[1:]


def budget_name(suite: Suite) -> str:
    ((unit, amount),) = suite.budget.items()
    return counted(amount, unit.removesuffix("s"))


def interval(row: Row) -> str:
    return "no interval" if row["low"] is None else f"{row['low']:.2f} to {row['high']:.2f}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.12g} {noun}{'' if number == 1 else 's'}"
