"""`checkers train`: train an agent by self-play."""

import argparse
import os
from itertools import count
from pathlib import Path
from typing import Any

import tyro
from rich.console import Console

from checkers_agents.networks.agent import NetworkAgent
from checkers_experiments.evaluation import evaluate, evaluation_table
from checkers_experiments.evaluation.reports import game_progress
from checkers_experiments.training import RunConfig, RunResult, load_config, resume, train
from checkers_experiments.training.config import BUDGETS, flatten
from checkers_experiments.training.display import live_progress
from checkers_experiments.training.presets import DEFAULT_PRESET, presets
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.team import launched_rank

_STOPPED = 130
_DESCRIPTION = """Train an agent by self-play.

checkers train [PRESET or FILE] [--run-dir DIR] [--resume] [options]

The presets are {presets}; the default is {default}. A run goes to runs/PRESET, or to runs/PRESET-2
and so on if that is taken, and --resume alone goes on with the last of those. A budget given here
(minutes, steps or evaluations) replaces the preset's."""


def main(arguments: list[str]) -> int | None:
    source, run_dir, resuming, flags = _split(arguments)
    run_dir = run_dir or _default_run_dir(Path(source or DEFAULT_PRESET).stem, resuming)
    if int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)):  # torchrun has replaced a lost rank
        resuming = resuming or RunFolder(run_dir).state.exists()
    if resuming:
        config = RunFolder(run_dir).read_snapshot().config
    else:
        config = load_config(source or DEFAULT_PRESET)
    changes = _parse_changes(config, flags)

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.quiet = launched_rank() != 0
    config = config.updated(changes)
    with live_progress(console) as observer:
        console.print(f"{'Resuming' if resuming else 'Training'} {_summary(config)} in {run_dir}")
        result = (
            resume(run_dir, changes, observer) if resuming else train(config, run_dir, observer)
        )
    if not result.finished:
        console.print(f"Stopped and saved. Go on with: checkers train --resume --run-dir {run_dir}")
        return _STOPPED
    console.print(f"Saved {result.model}")
    if launched_rank() == 0 and config.monitor.final_pairs:
        _show_rating(console, result)
    return None


def _split(arguments: list[str]) -> tuple[str | None, Path | None, bool, list[str]]:
    """The arguments that decide which settings there are, and the flags that change those."""
    named = bool(arguments) and not arguments[0].startswith("-")
    parser = argparse.ArgumentParser("checkers train", add_help=False, allow_abbrev=False)
    parser.add_argument("--run-dir", "--run_dir", type=Path)
    parser.add_argument("--resume", action="store_true")
    known, flags = parser.parse_known_args(arguments[named:])
    if not named and flags and not flags[0].startswith("-"):
        return flags[0], known.run_dir, known.resume, flags[1:]
    return arguments[0] if named else None, known.run_dir, known.resume, flags


def _parse_changes(config: RunConfig, flags: list[str]) -> dict[str, Any]:
    """The settings that the flags name, as dotted keys."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--learner.name", dest="learner")
    if learner := parser.parse_known_args(flags)[0].learner:  # it brings flags of its own
        config = config.updated({"learner.name": learner})
    description = _DESCRIPTION.format(presets=", ".join(presets()), default=DEFAULT_PRESET)
    parsed = tyro.cli(
        type(config), default=config, args=flags, prog="checkers train", description=description
    )
    named = {flag.removeprefix("--").partition("=")[0] for flag in flags}
    before = flatten(config.model_dump())
    return {
        key: value
        for key, value in flatten(parsed.model_dump()).items()
        if value != before[key] or (key in named and key in (*BUDGETS, "learner.name"))
    }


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
