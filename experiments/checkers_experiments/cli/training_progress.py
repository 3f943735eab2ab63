"""A training run's progress, as the terminal shows it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from checkers_experiments.training.loop import IterationMetrics, Observer
from checkers_experiments.training.state import Counters
from checkers_experiments.user_text import printable

_SECONDS_BETWEEN_LINES = 60
_WIDEST = 100
_BAR_WIDTH, _PERCENT_WIDTH = 12, 4
_INDENT = " " * (_PERCENT_WIDTH + 2)


@contextmanager
def live_progress(console: Console) -> Iterator[Observer]:
    """Print a line at each check, and for the last iteration however the run ends.

    In between, a terminal gets a live bar, and a log file gets a line per minute.
    """
    bar = Progress(
        BarColumn(bar_width=_BAR_WIDTH),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    printed_at, unprinted = -float("inf"), ""

    def show(counters: Counters, progress: float, metrics: IterationMetrics) -> None:
        nonlocal printed_at, unprinted
        width = min(console.width, _WIDEST)
        status = f"{_clock(counters.seconds)}  {counters.steps:>11,} steps"
        losses, check = _losses(metrics), _check(metrics)
        speed = f"{metrics['charts/SPS']:,.0f} steps/s"
        beside_bar = _fill([status, speed, *losses], width - _BAR_WIDTH - _PERCENT_WIDTH - 2, "")
        bar.update(task, completed=progress, description=beside_bar)
        overdue = not console.is_terminal and time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES
        unprinted = _fill([f"{progress:4.0%}  {status}", *losses], width, _INDENT)
        if check or overdue:
            console.print(unprinted)
            printed_at, unprinted = time.monotonic(), ""
        if check:
            console.print(_fill([f"{_INDENT}{metrics.played_with}:", *check], width, _INDENT, " "))

    try:
        with bar:
            task = bar.add_task("starting", total=1)
            yield show
    finally:
        if unprinted:
            console.print(unprinted)


def _losses(metrics: IterationMetrics) -> list[str]:
    """A learner that writes its own `iterate` may have no terms, and only report its losses."""
    names = metrics.loss_terms or [name for name in metrics if name.startswith("losses/")]
    names = [name for name in (*names, "test/accuracy") if name in metrics]
    return [f"{name.removeprefix('losses/')} {_figure(metrics[name])}" for name in names]


def _check(metrics: IterationMetrics) -> list[str]:
    """The rating and the scores, as parts of one sentence."""
    if metrics.played_with is None:
        return []
    scores = [
        f"{value:.2f} vs {name.removeprefix('eval/').removesuffix('/score')}"
        for name, value in metrics.items()
        if name.startswith("eval/") and name.endswith("/score")
    ]
    parts = [f"rating {metrics['eval/rating']:.0f}"] if "eval/rating" in metrics else []
    parts += [f"score {score}" for score in scores[:1]] + scores[1:]
    return [f"{part}," for part in parts[:-1]] + parts[-1:]


def _fill(parts: list[str], width: int, indent: str, gap: str = "  ") -> str:
    """Unlike `textwrap.fill`, this never separates a name from its value."""
    first, *rest = map(printable, parts)
    lines = [first]
    for part in rest:
        if len(lines[-1] + gap + part) <= width:
            lines[-1] += gap + part
        else:
            lines.append(indent + part)
    return "\n".join(lines)


def _figure(value: float) -> str:
    return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
