"""`checkers evaluate`: rate an agent against a ladder of bots."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass

import tyro
from rich.console import Console

from checkers_experiments.evaluation.ladder import DEFAULT_PAIRS, evaluate
from checkers_experiments.evaluation.reports import evaluation_table, game_progress


@dataclass
class Options:
    """Play an agent against each bot of a fixed ladder, and give one rating."""

    agent: tyro.conf.Positional[str]
    """A checkpoint, a run folder, a bot or a Python file, as in runs/quick:sims=64."""
    variant: str | None = None
    """A rule set. By default a checkpoint's own, or else american."""
    pairs: int = DEFAULT_PAIRS
    """Pairs of games against each bot."""
    seed: int = 0
    """Seeds the agents and the choice of openings."""
    json: bool = False
    """Print one JSON object in place of the table."""


def main(arguments: list[str]) -> None:
    options = tyro.cli(
        Options, args=arguments, prog="checkers evaluate", config=[tyro.conf.FlagCreatePairsOff]
    )
    # What an agent file prints must not land among the results.
    with redirect_stdout(sys.stderr), game_progress() as on_game:
        evaluation = evaluate(
            options.agent, options.variant, options.pairs, options.seed, on_game=on_game
        )
    if options.json:
        print(json.dumps(evaluation.to_dict(), allow_nan=False))
    else:
        Console().print(evaluation_table(evaluation))
