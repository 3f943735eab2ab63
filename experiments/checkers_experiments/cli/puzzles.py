"""`checkers puzzles`: score an agent on puzzles, or make puzzles to train on."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import tyro
from rich.console import Console

from checkers_agents.runtime.progress import progress_bar
from checkers_env.playing.decision import Illegal
from checkers_env.saving import file_kind
from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.cli.streams import run_guarded
from checkers_experiments.puzzles import (
    Puzzle,
    generate_puzzles,
    puzzle_table,
    read_puzzles,
    solve_puzzles,
    write_puzzles,
)
from checkers_experiments.puzzles.generating import DEFAULT_HARDEST, DEFAULT_NODES
from checkers_experiments.user_text import printable

_FOR_SCORING = ("agent", "file", "limit", "move_timeout", "illegal", "json")
_FOR_GENERATING = ("out", "nodes", "hardest", "tables", "split", "overwrite")


@command_options
class Options:
    """Score an agent on the test puzzles, by phase of the game and by difficulty.

    With --generate, make new puzzles instead. The options from --out onwards are for that.
    """

    agent: Annotated[str | None, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")] = None
    """The agent to score: a bot, a run folder, a checkpoint or a Python file. Options follow a
    colon, as in pretrained:sims=64."""
    variant: str | None = None
    """The rule set. By default it is the file's or the checkpoint's own, or else american."""
    seed: int = 0
    """The seed for the agent, or for the games that puzzles are taken from."""
    file: Annotated[Path | None, tyro.conf.arg(metavar="FILE.jsonl")] = None
    """Score the agent on the puzzles in this file, instead of the test set."""
    limit: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Use only the first N puzzles. They cover the phases and the difficulty grades evenly."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The time limit per move, or inf for none. By default it is 5 minutes."""
    illegal: Illegal = "raise"
    """What happens after an illegal move: the command stops with an error, or the agent fails that
    puzzle."""
    json: bool = False
    """Print the results as one JSON object."""
    generate: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Generate N puzzles, and write them to --out."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="FILE.jsonl")] = None
    """The file to write, with one puzzle per line."""
    nodes: int = DEFAULT_NODES
    """The number of nodes to search for the value of each move, in openings and middlegames."""
    hardest: Annotated[int, tyro.conf.arg(metavar="GRADE")] = DEFAULT_HARDEST
    """The highest difficulty grade to generate, from 1 to 4. Each grade takes several times longer
    than the one before."""
    tables: Annotated[int | None, tyro.conf.arg(metavar="PIECES")] = None
    """The maximum number of pieces in an endgame puzzle. By default it is 4, or 3 in Turkish."""
    split: Literal["train", "test"] = "train"
    """Puzzles for train include prompts, and avoid the positions of the built-in test sets. Puzzles
    for test do neither."""
    overwrite: bool = False
    """Allow --out to replace an existing file."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "puzzles", arguments)
    generates = options.generate is not None
    for name in _FOR_SCORING if generates else _FOR_GENERATING:
        if getattr(options, name) != getattr(Options, name):
            given = "an agent" if name == "agent" else f"--{name.replace('_', '-')}"
            raise ValueError(
                f"{given} {'cannot be combined with' if generates else 'needs'} --generate"
            )
    if options.generate is not None and options.out:
        _generate(options, options.generate, options.out)
    elif options.agent:
        _score(options, options.agent)
    else:
        raise ValueError("name an agent to score, or give --generate N --out FILE.jsonl")


def _score(options: Options, agent: str) -> None:
    job = partial(
        solve_puzzles,
        agent,
        options.variant,
        puzzles=read_puzzles(options.file) if options.file else None,
        limit=options.limit,
        seed=options.seed,
        move_timeout=options.move_timeout,
        illegal=options.illegal,
    )
    result = run_guarded(job, [agent], options.move_timeout, options.json)
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        Console().print(puzzle_table(result))


def _generate(options: Options, count: int, out: Path) -> None:
    """Ctrl-C keeps the puzzles that have been found, since they may have taken hours."""
    file_kind(out, "jsonl")
    trains, stopped = options.split == "train", False

    def found() -> Iterator[Puzzle]:
        nonlocal stopped
        puzzles = generate_puzzles(
            count,
            options.variant or "american",
            seed=options.seed,
            nodes=options.nodes,
            hardest=options.hardest,
            tables=options.tables,
            avoid_test_sets=trains,
        )
        done = 0
        try:
            with progress_bar("Puzzles") as show:
                for done, puzzle in enumerate(puzzles, 1):
                    show(done, count)
                    yield puzzle
        except KeyboardInterrupt:
            if not done:
                raise
            stopped = True
        if not done:
            raise ValueError("no puzzles were found in the games of this rule set")

    written = write_puzzles(found(), out, prompts=trains, overwrite=options.overwrite)
    if stopped:
        raise KeyboardInterrupt(printable(f"{out} holds the first {written:,} puzzles."))
    shortfall = f", and not {count:,}, since no more were found" * (written < count)
    print(printable(f"Wrote {out}: {written:,} puzzles{shortfall}"))
