"""`checkers match`: play two agents against each other."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import tyro
from rich.console import Console

from checkers_env.playing.decision import Illegal
from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.cli.streams import run_guarded
from checkers_experiments.evaluation.match import play_match
from checkers_experiments.evaluation.reports import game_progress, match_table
from checkers_experiments.evaluation.results import MatchResult
from checkers_experiments.evaluation.sequential import Sprt


@command_options
class Options:
    """Play a match between two agents, and report the result from A's point of view.

    Each opening is played as a pair of games, one with each colour. The bots are random, greedy,
    noisy, mcts, alphabeta, perfect and champion, and pretrained is a trained network.
    """

    a: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="A")]
    """The first agent: a bot, a run folder, a checkpoint or a Python file. Options follow a colon,
    as in alphabeta:depth=6."""
    b: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="B")]
    """The second agent."""
    variant: str | None = None
    """The rule set, such as russian. By default it is the checkpoint's own, or else american."""
    pairs: int | None = None
    """The number of pairs of games. By default it is 156, or up to 1,000 with --sprt, or one for
    each position in --openings."""
    seed: int = 0
    """The seed for the agents and the openings. 0 plays the standard openings."""
    openings: Path | None = None
    """Start the games from the positions in this PDN file or list of FENs."""
    max_plies: int | None = None
    """Call a game a draw after this many plies. By default it is 600 if the rules have no ply limit
    of their own."""
    adjudicate: int | None = None
    """Call a game a draw as soon as the endgame tables for this many pieces show that it is one."""
    sprt: Annotated[tuple[float, float] | None, tyro.conf.arg(metavar="ELO0 ELO1")] = None
    """Run a sequential probability ratio test (SPRT), and stop once it decides whether A leads by
    ELO0 or by ELO1, as in --sprt 0 20."""
    alpha: float = Sprt.alpha
    """The SPRT's false positive rate: the probability of accepting ELO1 when ELO0 is true."""
    beta: float = Sprt.beta
    """The SPRT's false negative rate: the probability of accepting ELO0 when ELO1 is true."""
    pdn: Path | None = None
    """Write each game to this PDN file as soon as it ends."""
    overwrite: bool = False
    """Allow --pdn to replace an existing file."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The time limit per move, or inf for none. By default it is 5 minutes."""
    illegal: Illegal = "raise"
    """What happens after an illegal move: the command stops with an error, or the agent loses that
    game."""
    json: bool = False
    """Print the results as one JSON object."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "match", arguments)
    if not options.sprt and (options.alpha, options.beta) != (Sprt.alpha, Sprt.beta):
        raise ValueError("--alpha and --beta need --sprt. Confidence intervals are always 95%")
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
