"""`checkers train`: train an agent by self-play."""

import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import tyro
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from checkers_agents.paths import user_path
from checkers_experiments.evaluation import evaluate, evaluation_table
from checkers_experiments.evaluation.reports import game_progress
from checkers_experiments.training import RunConfig, RunResult
from checkers_experiments.training.command_line import CommandLine, parse_command_line
from checkers_experiments.training.config import BUDGETS, flatten
from checkers_experiments.training.loop import Observer, run_plan
from checkers_experiments.training.monitor import trained_agent
from checkers_experiments.training.planning import Plan, plan_new_run, plan_resume
from checkers_experiments.training.presets import DEFAULT_PRESET, code_files, presets
from checkers_experiments.training.process_group import launched_rank
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.state import Counters
from checkers_experiments.user_text import printable

_DESCRIPTION = """Train an agent by self-play.

checkers train [PRESET or FILE] [--run-dir DIR] [--resume] [options]

checkers train --resume DIR [--trust-code] [options]

The presets are {presets}; the default is {default}, or that of the --learner.name. A run goes to
runs/PRESET, or to runs/PRESET-2 and so on if that is taken, and --resume alone goes on with the
last of those. A budget given here (minutes, steps or evaluations) replaces the preset's.

A resume takes the run's saved settings, with any edits to its config.toml or to the FILE that is
named. It may change the budget, device, threads, monitor and optimizer.learning_rate. It runs a
learner's, network's or agent's Python file only if the command or its FILE names that file, or with
--trust-code.

Any option may also be written as KEY=VALUE, such as network.width=64."""
_SECONDS_BETWEEN_LINES = 60


def main(arguments: list[str]) -> None:
    given = parse_command_line(arguments)
    folder = RunFolder(_run_dir(given))
    if given.help:
        _show_help(plan_new_run(given.base(), given.changes()).config)
    plan = _plan(given, folder)
    config, run_dir = plan.config, folder.path

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.quiet = launched_rank() != 0
    doing = "Resuming" if plan.resumes else "Training"
    for line in (f"{doing} {_summary(config)} in {run_dir}", *plan.changes):
        console.print(printable(line))
    try:
        with _live_progress(console) as observer:
            result = run_plan(plan, folder, observer)
        if not result.finished:
            raise KeyboardInterrupt
        console.print(f"Saved {result.model}")
        if launched_rank() == 0 and config.monitor.final_pairs:
            _show_rating(console, result)
    except KeyboardInterrupt:
        if not folder.state.exists():
            raise
        command = f"checkers train --resume --run-dir {shlex.quote(str(run_dir))}"
        command += " --trust-code" if code_files(flatten(config.model_dump())) else ""
        raise KeyboardInterrupt(f"The run is saved. Go on with: {command}") from None


def _plan(given: CommandLine, folder: RunFolder) -> Plan:
    restarted = int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))  # after a rank was lost
    if not (given.resume or (restarted and folder.state.exists())):
        return plan_new_run(given.base(), given.changes())
    saved = folder.read_snapshot()
    return plan_resume(folder, saved, given.changes(saved.settings), given.source, given.trust_code)


def _show_help(config: RunConfig) -> None:
    """List every key with its meaning and its value, and exit."""
    description = _DESCRIPTION.format(presets=", ".join(presets()), default=DEFAULT_PRESET)
    tyro.cli(
        type(config),
        default=config,
        args=["--help"],
        prog="checkers train",
        description=description,
    )


def _run_dir(given: CommandLine) -> Path:
    """A folder in the place of a preset, as in `--resume runs/quick`, is taken from there."""
    source = given.base()
    path = user_path(source)
    is_config = source.lower() in presets() or path.suffix.lower() == ".toml" or path.is_file()
    if is_config or not (path.is_dir() or (given.resume and len(path.parts) > 1)):
        return given.run_dir or _default_run_dir(path.stem, given.resume)
    if not given.resume:
        raise ValueError(
            f"{source} is a folder, not a preset or a config file. A run in it goes on with "
            "--resume, or gives its weights to a new one with --init"
        )
    if given.run_dir:
        raise ValueError(f"expected one run to resume, not both {source} and {given.run_dir}")
    given.source = None
    return path


def _default_run_dir(name: str, resuming: bool) -> Path:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:  # ranks that looked for a free name could differ
        return Path("runs", name)
    last = Path("runs", name)
    for number in count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        if not folder.is_dir() or not any(not f.name.startswith(".") for f in folder.iterdir()):
            break
        last = folder
    return last if resuming else folder


def _summary(config: RunConfig) -> str:
    budgets = (f"{spend:,.12g} {name}" for name in BUDGETS if (spend := getattr(config, name)))
    return f"{config.learner.name} on {config.variant} for {' or '.join(budgets)}"


def _show_rating(console: Console, result: RunResult) -> None:
    monitor = result.config.monitor
    agent = trained_agent(result.model, monitor.final_sims, result.config.network.name)
    with game_progress() as on_game:
        evaluation = evaluate(agent, pairs=monitor.final_pairs, on_game=on_game)
    console.print(evaluation_table(evaluation), soft_wrap=False)


@contextmanager
def _live_progress(console: Console) -> Iterator[Observer]:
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
        speed = f"{metrics['charts/SPS']:,.0f}/s"
        bar.update(task, completed=progress, description=f"{status}  {speed}  {losses}")
        overdue = not console.is_terminal and time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES
        if scores or overdue:
            printed_at = time.monotonic()
            console.print(f"{progress:4.0%}  {status}  {f'against {scores}' if scores else losses}")

    with bar:
        task = bar.add_task("starting", total=1)
        yield show


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
