"""`checkers dataset`: write positions as NumPy arrays."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import tyro

from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.cli.streams import run_guarded
from checkers_experiments.dataset import write_dataset
from checkers_experiments.dataset.writing import DEFAULT_PLIES, DEFAULT_TEST_SHARE
from checkers_experiments.user_text import printable


@command_options
class Options:
    """Write positions from recorded games or from an agent's self-play as NumPy arrays.

    Each row is one action, with its observation, its action mask and the result of the game. Each
    jump of a multiple capture is one action. Rows from an agent also have the policy and the value
    of its search.
    """

    source: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="SOURCE")]
    """A PDN file, or an agent that plays against itself, such as champion:nodes=2000."""
    out: Annotated[Path, tyro.conf.arg(metavar="FILE.npz")]
    """The file to write. Read it with numpy.load."""
    positions: int | None = None
    """The maximum number of rows. By default it is all of a file, or 100,000 from an agent."""
    variant: str | None = None
    """The rule set. By default it is the file's or the checkpoint's own, or else american."""
    seed: int = 0
    """The seed for the agent and its openings."""
    test_share: float = DEFAULT_TEST_SHARE
    """The fraction of positions that go to the test split. None of them also appears in the
    training split."""
    skip_forced: bool = False
    """Leave out the rows that have only one legal action."""
    random_plies: Annotated[tuple[int, int], tyro.conf.arg(metavar="MIN MAX")] = DEFAULT_PLIES
    """The minimum and the maximum number of random moves at the start of each self-play game."""
    move_values: bool = False
    """Add the array q with the value of each legal action. It comes from the endgame tables where
    they apply, and otherwise from a search."""
    valued_by: Annotated[str | None, tyro.conf.arg(metavar="AGENT")] = None
    """The agent whose search gives q. By default it is SOURCE, or champion for a PDN file."""
    tables: Annotated[int | None, tyro.conf.arg(metavar="PIECES")] = None
    """Use endgame tables for up to this many pieces for q. 0 uses none. By default it is 4, or 3 in
    Turkish."""
    overwrite: bool = False
    """Allow --out to replace an existing file."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "dataset", arguments)
    agents = filter(None, [options.source, options.valued_by])
    written = run_guarded(partial(write_dataset, **vars(options)), agents, None, False)
    if written.games_left_out:
        fault = f"Games left out: {written.games_left_out:,}. The first: {written.first_fault}"
        print(printable(fault), file=sys.stderr)
    print(
        printable(f"Wrote {written.path}: {written.positions:,} positions of {written.variant}")
        + f" from {written.games:,} games, {written.test_positions:,} of them for testing"
        + f" and {written.forced_positions:,} forced"
    )
    if written.checkpoint:
        print(f"Weights: {written.checkpoint}")
