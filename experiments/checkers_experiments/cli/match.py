"""`checkers match`: play two agents against each other."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import tyro
from rich.console import Console

from checkers_env.playing.decision import Illegal
from checkers_experiments.cli.arguments import read_options
from checkers_experiments.cli.streams import run_guarded
from checkers_experiments.evaluation.match import play_match
from checkers_experiments.evaluation.reports import game_progress, match_table
from checkers_experiments.evaluation.results import MatchResult
from checkers_experiments.evaluation.sequential import Sprt


@dataclass
class Options:
    """Play A against B with both colours from each opening, and report from A's side."""

    a: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="A")]
    """A bot, a checkpoint, a run folder or a Python file, as in alphabeta:depth=6."""
    b: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="B")]
    """Its opponent."""
    variant: str | None = None
    """A rule set. By default a checkpoint's own, or else american."""
    pairs: int | None = None
    """Pairs of games. By default 156, up to 1,000 with --sprt, or one for each of --openings."""
    seed: int = 0
    """Seeds the agents. 0 plays the usual openings, and any other seed new ones."""
    openings: Path | None = None
    """A PDN file or a list of FENs to start from."""
    max_plies: int | None = None
    """Stop a game as a draw after this many. By default 600 if the rules have no ply limit."""
    adjudicate: int | None = None
    """Stop a game as a draw once the endgame tables for this many pieces call it one."""
    sprt: Annotated[tuple[float, float] | None, tyro.conf.arg(metavar="ELO0 ELO1")] = None
    """Stop once a sequential test has decided between these two leads for A, as in 0 20."""
    alpha: float = Sprt.alpha
    """That test's chance of choosing ELO1 when ELO0 is true."""
    beta: float = Sprt.beta
    """Its chance of choosing ELO0 when ELO1 is true."""
    pdn: Path | None = None
    """Write each game to this file as it ends."""
    overwrite: bool = False
    """Let --pdn replace a file that exists."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The most time for a move, or inf. By default 5 minutes."""
    illegal: Illegal = "raise"
    """What an illegal move does: stop with an error, or lose that game."""
    json: bool = False
    """Print one JSON object in place of the table."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "match", arguments)
    if not options.sprt and (options.alpha, options.beta) != (Sprt.alpha, Sprt.beta):
        raise ValueError("--alpha and --beta belong to --sprt; intervals are always at 95%")
    # A worker would not have this process's pipes, such as /dev/stdin.
    piped = any(
        str(path).startswith(("/dev/std", "/dev/fd/")) for path in (options.pdn, options.openings)
    )
    agents = [] if piped else [options.a, options.b]
    match = run_guarded(partial(_play, options), agents, options.move_timeout, options.json)
    if options.json:
        print(json.dumps(match.to_dict(), allow_nan=False))
    else:
        Console().print(match_table(match))


def _play(options: Options) -> MatchResult:
    with game_progress() as on_game:
        return play_match(
            options.a,
            options.b,
            options.variant,
            options.pairs,
            options.seed,
            options.openings,
            max_plies=options.max_plies,
            adjudicate=options.adjudicate,
            sprt=Sprt(*options.sprt, options.alpha, options.beta) if options.sprt else None,
            pdn=options.pdn,
            overwrite=options.overwrite,
            move_timeout=options.move_timeout,
            illegal=options.illegal,
            on_game=on_game,
        )
