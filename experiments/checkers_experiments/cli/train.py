"""`checkers train`: train an agent by self-play.

Whatever loads torch is imported inside the functions, so that --help answers at once.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from checkers_agents.runtime.command_lines import join_command
from checkers_agents.runtime.paths import user_path
from checkers_experiments.cli.train_help import help_text
from checkers_experiments.training.budgets import budget_text
from checkers_experiments.training.command_line import CommandLine
from checkers_experiments.training.config import RunConfig
from checkers_experiments.training.keys import flatten
from checkers_experiments.training.presets import code_files, presets
from checkers_experiments.user_text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from checkers_experiments.training.loop import RunResult
    from checkers_experiments.training.planning import Plan
    from checkers_experiments.training.run_folder import RunFolder


def main(arguments: list[str]) -> None:
    given = CommandLine(arguments)
    if given.help:
        given.source = None if _names_a_folder(given) else given.source
        print(help_text(given.base(), given.changes()))
        raise SystemExit(0)
    _train(given)


def _train(given: CommandLine) -> None:
    from rich.console import Console

    from checkers_experiments.cli.training_progress import live_progress
    from checkers_experiments.training.loop import run_plan
    from checkers_experiments.training.process_group import launched_rank
    from checkers_experiments.training.run_folder import RunFolder

    folder = RunFolder(_run_dir(given))
    plan = _plan(given, folder)
    config, run_dir = plan.config, folder.path

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.quiet = launched_rank() != 0
    doing = "Resuming" if plan.resumes else "Training"
    for line in (f"{doing} {_summary(config)} in {run_dir}", *plan.changes):
        console.print(printable(line))
    try:
        with live_progress(console) as observer:
            result = run_plan(plan, folder, observer, console.print)
        if not result.finished:
            raise KeyboardInterrupt
        console.print(f"Saved {result.model}")
        if launched_rank() == 0 and config.monitor.final_pairs:
            _show_rating(console, result)
    except KeyboardInterrupt:
        if not folder.state.exists():
            raise
        command = f"checkers train --resume --run-dir {join_command([str(run_dir)])}"
        command += " --trust-code" if code_files(flatten(config.model_dump())) else ""
        raise KeyboardInterrupt(f"The run is saved. To continue it, run: {command}") from None


def _plan(given: CommandLine, folder: "RunFolder") -> "Plan":
    from checkers_experiments.training.planning import plan_new_run, plan_resume

    restarted = int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))  # after a rank was lost
    if not (given.resume or ((given.auto_resume or restarted) and folder.state.exists())):
        return plan_new_run(given.base(), given.changes())
    saved = folder.read_snapshot()
    return plan_resume(folder, saved, given.changes(saved.settings), given.source, given.trust_code)


def _names_a_folder(given: CommandLine) -> bool:
    """Whether a folder stands in the place of a preset, as in `--resume runs/quick`."""
    source, resuming = given.base(), given.resume or given.auto_resume
    path = user_path(source)
    is_config = source.lower() in presets() or path.suffix.lower() == ".toml" or path.is_file()
    return not is_config and (path.is_dir() or (resuming and len(path.parts) > 1))


def _run_dir(given: CommandLine) -> Path:
    from checkers_experiments.training.run_folder import RunFolder

    path = user_path(source := given.base())
    if not _names_a_folder(given):
        return given.run_dir or _default_run_dir(path.stem, given)
    if not (given.resume or given.auto_resume):
        raise ValueError(
            f"{source} is a folder, not a preset or a config file. Use --resume to continue the "
            "run in it, or --init to start a new run from its weights"
        )
    if not (given.resume or RunFolder(path).state.exists()):
        raise ValueError(f"{source} holds no run. To start one there, use --run-dir {source}")
    if given.run_dir:
        raise ValueError(f"name one run to resume, not both {source} and {given.run_dir}")
    given.source, given.resume = None, True
    return path


def _default_run_dir(name: str, given: CommandLine) -> Path:
    from checkers_experiments.training.run_folder import numbered_folders

    # Ranks that looked for a free name could differ, and a requeued job must find its own run.
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 or given.auto_resume:
        return Path("runs", name)
    last, free = numbered_folders(name)
    return last if given.resume else free


def _summary(config: RunConfig) -> str:
    budgets = (budget_text(unit, amount) for unit, amount in config.budgets.items())
    start = f", from {config.init}," if config.init else ""
    return f"{config.learner.name} on {config.variant}{start} for {' or '.join(budgets)}"


def _show_rating(console: "Console", result: "RunResult") -> None:
    from checkers_experiments.evaluation import evaluate, evaluation_table
    from checkers_experiments.evaluation.reports import game_progress
    from checkers_experiments.training.monitor import playing_style, trained_agent

    config, monitor = result.config, result.config.monitor
    files = config.learner.name, config.network.name
    agent = trained_agent(result.model, monitor.final_sims, *files)
    style = playing_style(agent)
    console.print(printable(f"Rating the final network with its {style}."))
    if monitor.checks:
        in_checks = playing_style(trained_agent(result.model, monitor.sims, *files))
        if in_checks != style:
            console.print(
                printable(f"The checks used its {in_checks}, so their ratings are not comparable.")
            )
    with game_progress() as on_game:
        evaluation = evaluate(agent, pairs=monitor.final_pairs, on_game=on_game)
    console.print(evaluation_table(evaluation), soft_wrap=False)
