"""`checkers tournament`: rate several agents together."""

import json
import sys
from pathlib import Path
from typing import Annotated

import tyro
from rich.console import Console

from checkers_agents.players.spec import files_named
from checkers_agents.runtime.progress import progress_bar
from checkers_env.playing.decision import Illegal
from checkers_env.saving import file_kind
from checkers_experiments.cli.arguments import all_but, command_options, read_options
from checkers_experiments.cli.streams import chatter_to_stderr
from checkers_experiments.outputs import Output
from checkers_experiments.tournament import cross_table, play_tournament, standings_table
from checkers_experiments.tournament.playing import DEFAULT_PAIRS
from checkers_experiments.user_text import printable

_INCOMPLETE = 1
_COLUMN_WIDTH = 5


@command_options
class Options:
    """Play a round robin or a gauntlet, and print Elo ratings and a cross-table."""

    agents: Annotated[list[str], tyro.conf.Positional, tyro.conf.arg(metavar="AGENT ...")]
    """Bots, run folders, checkpoints or Python files. If you name only one run folder, all its
    checkpoints play each other."""
    gauntlet: bool = False
    """Play the first agent against each of the others, instead of a round robin."""
    checkpoints: bool = False
    """Enter all the checkpoints of each run folder, and not only its latest weights."""
    anchor: str | None = None
    """The agent whose rating is fixed at 0. By default it is the first."""
    variant: str | None = None
    """The rule set, such as russian. By default it is the checkpoint's own, or else american."""
    pairs: int = DEFAULT_PAIRS
    """Pairs of games per match. A pair plays one opening with both colours."""
    seed: int = 0
    """The seed for the agents and the openings. 0 plays the standard openings."""
    openings: Path | None = None
    """Start the games from the positions in this PDN file or list of FENs."""
    out: Path | None = None
    """Save finished matches between bots and checkpoints in this folder, so that a later command
    can reuse them."""
    workers: int | None = None
    """The number of local worker processes. By default there is one per core. With 0, bots and
    checkpoints play in this process."""
    scheduler: str | None = None
    """Play on the Dask cluster at this address, such as tcp://127.0.0.1:8786."""
    plot: Path | None = None
    """Draw the ratings and the cross-table to this .png, .svg or .pdf file."""
    overwrite: bool = False
    """Allow --plot to replace an existing file."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The time limit per move, or inf for none. By default it is 5 minutes."""
    illegal: Illegal = "raise"
    """What happens after an illegal move: the command stops with an error, or the agent loses that
    game."""
    json: bool = False
    """Print the results as one JSON object."""


def main(arguments: list[str]) -> int | None:
    options = read_options(Options, "tournament", arguments)
    plot = _plot_file(options, options.plot) if options.plot else None
    terms = all_but(options, "plot", "overwrite", "json")
    try:
        with chatter_to_stderr(strict=options.json), progress_bar("Matches") as show:
            tournament = play_tournament(**terms, on_match=show)
    except KeyboardInterrupt:
        advice = (
            "Run the same command again to continue."
            if options.out
            else "Use --out DIR to keep finished matches."
        )
        raise KeyboardInterrupt(advice) from None
    if options.json:
        print(json.dumps(tournament.to_dict(), allow_nan=False))
    else:
        console = Console()
        console.print(standings_table(tournament))
        console.print("\nEach row's score against each column, in percent (numbered as above):")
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
