"""`checkers train`: train an agent by self-play."""

import os
from pathlib import Path

from rich.console import Console

from checkers_agents.runtime.command_lines import join_command
from checkers_agents.runtime.paths import user_path
from checkers_experiments.cli.training_progress import live_progress
from checkers_experiments.evaluation import evaluate, evaluation_table
from checkers_experiments.evaluation.reports import game_progress
from checkers_experiments.training import RunConfig, RunResult, load_config
from checkers_experiments.training.command_line import CommandLine, Flags
from checkers_experiments.training.config import budget_text, flatten
from checkers_experiments.training.loop import run_plan
from checkers_experiments.training.monitor import trained_agent
from checkers_experiments.training.planning import Plan, plan_new_run, plan_resume
from checkers_experiments.training.presets import DEFAULT_PRESET, code_files, presets
from checkers_experiments.training.process_group import launched_rank
from checkers_experiments.training.run_folder import RunFolder, numbered_folders
from checkers_experiments.user_text import printable

_DESCRIPTION = """Train an agent by self-play.

checkers train [PRESET or FILE] [--run-dir DIR] [--resume | --auto-resume] [options]
checkers train --resume DIR [--trust-code] [options]

The presets are {presets}.

The default is {default}, or that of the --learner.name. A run goes to runs/PRESET, or to
runs/PRESET-2 and so on if that is taken, and --resume alone goes on with the last of those. A
budget given here (minutes, steps, evaluations or flops) replaces the preset's.

With --auto-resume, one command starts the run, and goes on with it whenever it is given again.

A resume takes the run's saved settings, with any edits to its config.toml or to the FILE that is
named. It may change the budget, device, threads, monitor and optimizer.learning_rate. It runs a
learner's, network's or agent's Python file only if the command or its FILE names that file, or with
--trust-code.

Any option may also be written as KEY=VALUE, such as network.width=64. A switch such as
--network.wdl needs no value, and --network.no-wdl turns it off."""


def main(arguments: list[str]) -> None:
    given = CommandLine(arguments)
    folder = RunFolder(_run_dir(given))
    if given.help:
        about = _DESCRIPTION.format(presets=", ".join(presets()), default=DEFAULT_PRESET)
        Flags(load_config(given.base(), given.changes()), about).print_help()
        raise SystemExit(0)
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
        raise KeyboardInterrupt(f"The run is saved. Go on with: {command}") from None


def _plan(given: CommandLine, folder: RunFolder) -> Plan:
    restarted = int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))  # after a rank was lost
    if not (given.resume or ((given.auto_resume or restarted) and folder.state.exists())):
        return plan_new_run(given.base(), given.changes())
    saved = folder.read_snapshot()
    return plan_resume(folder, saved, given.changes(saved.settings), given.source, given.trust_code)


def _run_dir(given: CommandLine) -> Path:
    """A folder in the place of a preset, as in `--resume runs/quick`, is taken from there."""
    source, resuming = given.base(), given.resume or given.auto_resume
    path = user_path(source)
    is_config = source.lower() in presets() or path.suffix.lower() == ".toml" or path.is_file()
    if is_config or not (path.is_dir() or (resuming and len(path.parts) > 1)):
        return given.run_dir or _default_run_dir(path.stem, given)
    if not resuming:
        raise ValueError(
            f"{source} is a folder, not a preset or a config file. A run in it goes on with "
            "--resume, or gives its weights to a new one with --init"
        )
    if not (given.resume or RunFolder(path).state.exists()):
        raise ValueError(f"{source} holds no run. To start one there, write --run-dir {source}")
    if given.run_dir:
        raise ValueError(f"expected one run to resume, not both {source} and {given.run_dir}")
    given.source, given.resume = None, True
    return path


def _default_run_dir(name: str, given: CommandLine) -> Path:
    # Ranks that looked for a free name could differ, and a requeued job must find its own run.
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 or given.auto_resume:
        return Path("runs", name)
    last, free = numbered_folders(name)
    return last if given.resume else free


def _summary(config: RunConfig) -> str:
    budgets = (budget_text(unit, amount) for unit, amount in config.budgets.items())
    start = f", from {config.init}," if config.init else ""
    return f"{config.learner.name} on {config.variant}{start} for {' or '.join(budgets)}"


def _show_rating(console: Console, result: RunResult) -> None:
    config, monitor = result.config, result.config.monitor
    files = config.learner.name, config.network.name
    agent = trained_agent(result.model, monitor.final_sims, *files)
    with game_progress() as on_game:
        evaluation = evaluate(agent, pairs=monitor.final_pairs, on_game=on_game)
    console.print(evaluation_table(evaluation), soft_wrap=False)
