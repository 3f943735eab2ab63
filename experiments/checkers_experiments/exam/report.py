"""The exam's marks as people read them in a terminal."""

from rich.table import Table
from rich.text import Text

from checkers_env import variant_name
from checkers_experiments.exam.results import ExamResult, Mark

_SHARES = {
    "moves_kept": "Results kept (1 move)",
    "wins_converted": "Wins converted",
    "draws_held": "Draws held",
}


def exam_table(exam: ExamResult) -> Table:
    """The agent's marks beside a random mover's."""
    title = f"Endgame exam {exam.version}: {variant_name(exam.rules)}, up to {exam.pieces} pieces"
    table = Table(title=Text(title, "bold"), caption="95% intervals in brackets")
    table.add_column("")
    table.add_column("Positions", justify="right")
    sitters = [exam, exam.random] if exam.random else [exam]
    for heading in ("Agent", "Random")[: len(sitters)]:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, label in _SHARES.items():
        if mark := getattr(exam, name):
            table.add_row(label, str(mark.count), *(_share(getattr(s, name)) for s in sitters))
    if mark := exam.value_error:
        table.add_row("Value error", str(mark.count), *(_error(s.value_error) for s in sitters))
    table.add_section()
    for name in exam.classics:
        table.add_row(name, "1", *("solved" if s.classics[name] else "failed" for s in sitters))
    return table


def _share(mark: Mark) -> str:
    return f"{mark.value:.1%} ({100 * mark.low:.1f}-{100 * mark.high:.1f})"


def _error(mark: Mark | None) -> str:
    return f"{mark.value:.3f} ({mark.low:.2f}-{mark.high:.2f})" if mark else ""
