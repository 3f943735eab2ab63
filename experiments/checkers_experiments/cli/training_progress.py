"""A training run's progress, as the terminal shows it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from checkers_experiments.training.loop import Observer
from checkers_experiments.training.state import Counters

_SECONDS_BETWEEN_LINES = 60


@contextmanager
def live_progress(console: Console) -> Iterator[Observer]:
    """A live bar in a terminal, and plain lines in a log file."""
    columns = BarColumn(bar_width=16), TaskProgressColumn(), TextColumn("{task.description}")
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    printed_at = -float("inf")

    def show(counters: Counters, progress: float, metrics: dict[str, float]) -> None:
        nonlocal printed_at
        status = f"{_clock(counters.seconds)}  {counters.steps:>11,} steps"
        if "test/accuracy" in metrics:
            status += f"  test accuracy {metrics['test/accuracy']:.3f}"
        losses = "  ".join(
            f"{name.removeprefix('losses/').removesuffix('_loss')} {value:.3f}"
            for name, value in metrics.items()
            if name.endswith("_loss")
        )
        scores = "  ".join(
            f"{name.removeprefix('eval/').removesuffix('/score')} {value:.2f}"
            for name, value in metrics.items()
            if name.endswith("/score")
        )
        check = f"rating {metrics['eval/rating']:.0f}  " if "eval/rating" in metrics else ""
        check += f"against {scores}" if scores else ""
        speed = f"{metrics['charts/SPS']:,.0f}/s"
        bar.update(task, completed=progress, description=f"{status}  {speed}  {losses}")
        overdue = not console.is_terminal and time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES
        if check or overdue:
            printed_at = time.monotonic()
            console.print(f"{progress:4.0%}  {status}  {check.strip() or losses}")

    with bar:
        task = bar.add_task("starting", total=1)
        yield show


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
