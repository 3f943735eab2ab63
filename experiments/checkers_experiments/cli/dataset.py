"""`checkers dataset`: write positions as NumPy arrays."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import tyro

from checkers_experiments.cli.arguments import read_options
from checkers_experiments.cli.streams import run_guarded
from checkers_experiments.dataset import write_dataset
from checkers_experiments.dataset.writing import DEFAULT_PLIES, DEFAULT_TEST_SHARE
from checkers_experiments.user_text import printable


@dataclass
class Options:
    """Write observations, masks, actions and results, with one row for each hop.

    From an agent, each row also has the policy and the value of its search.
    """

    source: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="SOURCE")]
    """A PDN file, or an agent that plays itself, as in champion:nodes=2000."""
    out: Annotated[Path, tyro.conf.arg(metavar="FILE.npz")]
    """The file to write, which numpy.load reads."""
    positions: int | None = None
    """The most rows. By default all of a file, or 100,000 from an agent."""
    variant: str | None = None
    """A rule set. By default the file's or the checkpoint's own, or else american."""
    seed: int = 0
    """Seeds the agent and its openings."""
    test_share: float = DEFAULT_TEST_SHARE
    """The share of positions that are marked for testing. None of them is in a training row."""
    skip_forced: bool = False
    """Leave out the rows with only one legal action."""
    random_plies: Annotated[tuple[int, int], tyro.conf.arg(metavar="FEWEST MOST")] = DEFAULT_PLIES
    """The random turns that open each game of self-play."""
    move_values: bool = False
    """Add q, the value of each legal action, from the endgame tables or else from a search."""
    valued_by: Annotated[str | None, tyro.conf.arg(metavar="AGENT")] = None
    """The agent that searches for q. By default the source, or for a PDN file champion."""
    tables: Annotated[int | None, tyro.conf.arg(metavar="PIECES")] = None
    """The endgame tables for q, or 0 for none. By default 4 pieces, or 3 in Turkish."""
    overwrite: bool = False
    """Let --out replace a file that exists."""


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
