"""`checkers train`: train an agent by self-play."""

import os
import shlex
from itertools import count
from pathlib import Path

import tyro
from rich.console import Console

from checkers_agents.networks.agent import NetworkAgent
from checkers_agents.paths import user_path
from checkers_experiments.evaluation import evaluate, evaluation_table
from checkers_experiments.evaluation.reports import game_progress
from checkers_experiments.training import RunConfig, RunResult, load_config, resume, train
from checkers_experiments.training.command_line import CommandLine, parse_command_line
from checkers_experiments.training.config import BUDGETS
from checkers_experiments.training.display import live_progress
from checkers_experiments.training.presets import DEFAULT_PRESET, presets
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.team import launched_rank

_DESCRIPTION = """Train an agent by self-play.

checkers train [PRESET or FILE] [--run-dir DIR] [--resume] [options]

checkers train --resume DIR [options]

The presets are {presets}; the default is {default}. A run goes to runs/PRESET, or to runs/PRESET-2
and so on if that is taken, and --resume alone goes on with the last of those. A budget given here
(minutes, steps or evaluations) replaces the preset's. A resume takes the run's saved settings, and
may change its budget, device, threads, monitor and optimizer.learning_rate.

Any option may also be written as KEY=VALUE, such as network.width=64."""


def main(arguments: list[str]) -> None:
    given = parse_command_line(arguments)
    source, resuming = given.source or DEFAULT_PRESET, given.resume
    run_dir = _run_dir(given, source)
    if int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)):  # torchrun has replaced a lost rank
        resuming = resuming or RunFolder(run_dir).state.exists()
    if resuming and not given.help:
        config = RunFolder(run_dir).read_snapshot().config
    else:
        config = load_config(source)
    changes = given.changes(config)
    config = config.updated(changes)
    if given.help:
        _show_help(config)

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.quiet = launched_rank() != 0
    console.print(f"{'Resuming' if resuming else 'Training'} {_summary(config)} in {run_dir}")
    try:
        with live_progress(console) as observer:
            result = (
                resume(run_dir, changes, observer) if resuming else train(config, run_dir, observer)
            )
        if not result.finished:
            raise KeyboardInterrupt
        console.print(f"Saved {result.model}")
        if launched_rank() == 0 and config.monitor.final_pairs:
            _show_rating(console, result)
    except KeyboardInterrupt:
        if not RunFolder(run_dir).state.exists():
            raise
        command = f"checkers train --resume --run-dir {shlex.quote(str(run_dir))}"
        raise KeyboardInterrupt(f"The run is saved. Go on with: {command}") from None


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


def _run_dir(given: CommandLine, source: str) -> Path:
    """A resume may name its folder in place of a preset, as in `--resume runs/quick`."""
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
    agent = NetworkAgent.load(result.model, monitor.final_sims)
    with game_progress() as on_game:
        evaluation = evaluate(agent, pairs=monitor.final_pairs, on_game=on_game)
    console.print(evaluation_table(evaluation), soft_wrap=False)
