"""`checkers tournament`: rate several agents together."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro
from rich.console import Console

from checkers_agents.players.spec import files_named
from checkers_agents.runtime.progress import progress_bar
from checkers_env.playing.decision import Illegal
from checkers_env.saving import file_kind
from checkers_experiments.cli.arguments import all_but, read_options
from checkers_experiments.cli.streams import chatter_to_stderr
from checkers_experiments.outputs import Output
from checkers_experiments.tournament import cross_table, play_tournament, standings_table
from checkers_experiments.tournament.playing import DEFAULT_PAIRS
from checkers_experiments.user_text import printable

_INCOMPLETE = 1
_COLUMN_WIDTH = 5


@dataclass
class Options:
    """Play a round robin or a gauntlet, and give joint ratings and a cross-table."""

    agents: Annotated[list[str], tyro.conf.Positional, tyro.conf.arg(metavar="AGENT ...")]
    """Bots, checkpoints, run folders or Python files. A run alone enters all its checkpoints."""
    gauntlet: bool = False
    """The first agent meets each of the others, and they do not meet."""
    checkpoints: bool = False
    """Every run folder enters all its checkpoints."""
    anchor: str | None = None
    """The agent whose rating is 0. By default the first."""
    variant: str | None = None
    """A rule set. By default a checkpoint's own, or else american."""
    pairs: int = DEFAULT_PAIRS
    """Pairs of games in each match."""
    seed: int = 0
    """Seeds the agents. 0 plays the usual openings, and any other seed new ones."""
    openings: Path | None = None
    """A PDN file or a list of FENs to start from."""
    out: Path | None = None
    """Keep the finished matches of bots and checkpoints in this folder, and reuse them."""
    workers: int | None = None
    """Local processes. By default one a core; 0 plays bots and checkpoints in this process."""
    scheduler: str | None = None
    """Play on the Dask cluster at this address, such as tcp://127.0.0.1:8786."""
    plot: Path | None = None
    """Draw the ratings and the cross-table to this .png, .svg or .pdf file."""
    overwrite: bool = False
    """Let --plot replace a file that exists."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The most time for a move, or inf. By default 5 minutes."""
    illegal: Illegal = "raise"
    """What an illegal move does: stop with an error, or lose that game."""
    json: bool = False
    """Print one JSON object in place of the tables."""


def main(arguments: list[str]) -> int | None:
    options = read_options(Options, "tournament", arguments)
    plot = _plot_file(options, options.plot) if options.plot else None
    terms = all_but(options, "plot", "overwrite", "json")
    try:
        with chatter_to_stderr(strict=options.json), progress_bar("Matches") as show:
            tournament = play_tournament(**terms, on_match=show)
    except KeyboardInterrupt:
        advice = "The same command goes on" if options.out else "--out DIR would keep the matches"
        raise KeyboardInterrupt(f"{advice}.") from None
    if options.json:
        print(json.dumps(tournament.to_dict(), allow_nan=False))
    else:
        console = Console()
        console.print(standings_table(tournament))
        console.print("Each row's score against each column, in percent:")
        fitting = max(1, console.width // _COLUMN_WIDTH - 2)
        for first in range(0, len(tournament.standings), fitting):
            console.print(cross_table(tournament, slice(first, first + fitting)))
    for failure in tournament.failures:
        print(printable(f"error: {failure}", keep="\n"), file=sys.stderr)
    if plot:
        with plot.destination() as path:
            tournament.plot(path)
    return _INCOMPLETE if tournament.failures else None


def _plot_file(options: Options, path: Path) -> Output:
    from checkers_experiments.plotting import FILE_KINDS  # Matplotlib is slow to import

    file_kind(path, *FILE_KINDS)
    if path.parent == options.out and not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    named = (file for agent in options.agents for file in files_named(agent))
    return Output(path, options.overwrite, [options.openings, *named])
