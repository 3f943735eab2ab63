"""`checkers puzzles`: score an agent on puzzles, or make puzzles to train on."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import tyro
from rich.console import Console

from checkers_agents.runtime.progress import progress_bar
from checkers_env.playing.decision import Illegal
from checkers_env.saving import file_kind
from checkers_experiments.cli.arguments import read_options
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


@dataclass
class Options:
    """Score an agent on the test puzzles, by phase and by grade. With --generate, make puzzles."""

    agent: Annotated[str | None, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")] = None
    """A checkpoint, a run folder, a bot or a Python file, as in pretrained:sims=64."""
    variant: str | None = None
    """A rule set. By default the file's or a checkpoint's own, or else american."""
    seed: int = 0
    """Seeds the agent, or the games from which puzzles are made."""
    file: Annotated[Path | None, tyro.conf.arg(metavar="FILE.jsonl")] = None
    """Score on these puzzles, in place of the test set."""
    limit: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Score on the first N only, which cover the phases and the grades evenly."""
    move_timeout: Annotated[float | None, tyro.conf.arg(metavar="SECONDS")] = None
    """The most time for a move, or inf. By default 5 minutes."""
    illegal: Illegal = "raise"
    """What an illegal move does: stop with an error, or fail that puzzle."""
    json: bool = False
    """Print one JSON object in place of the table."""
    generate: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Make N puzzles, and write them to --out."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="FILE.jsonl")] = None
    """The file to write, with one puzzle on each line."""
    nodes: int = DEFAULT_NODES
    """The nodes searched after each move of an opening or a middlegame."""
    hardest: Annotated[int, tyro.conf.arg(metavar="GRADE")] = DEFAULT_HARDEST
    """The highest grade to make, from 1 to 4. Each is several times slower than the last."""
    tables: Annotated[int | None, tyro.conf.arg(metavar="PIECES")] = None
    """The most pieces in an endgame. By default 4, or 3 in Turkish."""
    split: Literal["train", "test"] = "train"
    """With test, the file has no prompts, and may share positions with the sets that ship."""
    overwrite: bool = False
    """Let --out replace a file that exists."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "puzzles", arguments)
    generates = options.generate is not None
    for name in _FOR_SCORING if generates else _FOR_GENERATING:
        if getattr(options, name) != getattr(Options, name):
            given = "an agent" if name == "agent" else f"--{name.replace('_', '-')}"
            raise ValueError(f"{given} {'cannot go with' if generates else 'needs'} --generate")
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
            raise ValueError("the games of these rules give no puzzles")

    written = write_puzzles(found(), out, prompts=trains, overwrite=options.overwrite)
    if stopped:
        raise KeyboardInterrupt(printable(f"{out} holds the first {written:,} puzzles."))
    shortfall = f", and not {count:,}, since the games gave no more" * (written < count)
    print(printable(f"Wrote {out}: {written:,} puzzles{shortfall}"))
