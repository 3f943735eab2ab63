"""An agent's accuracy on puzzles, as data and as a table for the terminal."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from rich.table import Column, Table
from rich.text import Text

from checkers_agents.loading.players import AnyAgent, open_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.runtime.progress import progress_bar
from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Move, Rules, get_rules, variant_name
from checkers_env.engine.records import Array
from checkers_env.options import whole_number
from checkers_env.playing.arena import Arena
from checkers_env.playing.decision import Illegal
from checkers_env.playing.player import Player
from checkers_env.variants import Variant
from checkers_experiments.evaluation.answers import Answers
from checkers_experiments.evaluation.reports import agent_lines, figure_column
from checkers_experiments.exam import Mark
from checkers_experiments.puzzles.files import SET_VERSION, load_puzzles
from checkers_experiments.puzzles.puzzle import Phase, Puzzle

FORMAT_VERSION = 1

_PUZZLES_AT_ONCE = 256


@dataclass(frozen=True)
class PuzzleResult:
    """An agent's answers to a set of puzzles.

    Attributes:
        agent: The agent's description.
        rules: The rule set.
        version: The test set's version, or None if other puzzles were given.
        puzzles: The puzzles that were asked.
        moves: The agent's move in each puzzle, or None where it resigned or forfeited.
        answers: How many answers the agent gave, and how many of them were illegal.
        aids: The help that the agent had, such as a search or endgame tables.
        checkpoint: How far the agent was trained, if it is a checkpoint.
    """

    agent: str
    rules: Rules
    version: int | None
    puzzles: tuple[Puzzle, ...]
    moves: tuple[str | None, ...]
    answers: Answers
    aids: tuple[str, ...]
    checkpoint: CheckpointInfo | None

    @property
    def solved(self) -> Array:
        """A bool array that says whether each puzzle was solved."""
        played = zip(self.puzzles, self.moves, strict=True)
        return np.array([move in puzzle.solutions for puzzle, move in played])

    @property
    def accuracy(self) -> float:
        """The fraction of the puzzles that were solved."""
        return float(self.solved.mean())

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dict that `checkers puzzles AGENT --json` prints."""
        phases = np.array([puzzle.phase for puzzle in self.puzzles])
        grades = np.array([puzzle.grade for puzzle in self.puzzles])
        return {
            "format": FORMAT_VERSION,
            "agent": self.agent,
            "aids": list(self.aids),
            "checkpoint": self.checkpoint and self.checkpoint.to_dict(),
            "variant": variant_name(self.rules),
            "version": self.version,
            **self._figures(np.ones(len(self.puzzles), bool)),
            "by_phase": {p: self._figures(phases == p) for p in get_args(Phase) if p in phases},
            "by_grade": {str(g): self._figures(grades == g) for g in np.unique(grades)},
            "answers": self.answers.to_dict(),
        }

    def _figures(self, which: Array) -> dict[str, float]:
        """`chance` is the accuracy to be expected of a random legal move."""
        mark = Mark.of_share(self.solved[which])
        assert mark is not None
        puzzles = [self.puzzles[index] for index in np.flatnonzero(which)]
        return {
            "puzzles": mark.count,
            "exact": sum(puzzle.exact for puzzle in puzzles),
            "accuracy": mark.value,
            "accuracy_low": mark.low,
            "accuracy_high": mark.high,
            "chance": float(np.mean([len(p.solutions) / len(p.move_values) for p in puzzles])),
        }


def solve_puzzles(
    agent: AnyAgent,
    variant: Variant | None = None,
    *,
    puzzles: Iterable[Puzzle] | None = None,
    limit: int | None = None,
    seed: int = 0,
    move_timeout: float | None = None,
    illegal: Illegal = "raise",
) -> PuzzleResult:
    """Ask an agent for one move in each puzzle, and return how it did.

    The puzzles carry their own solutions, so no endgame tables are needed.

    Args:
        agent: An agent, or its name.
        variant: The rule set. The default is that of `puzzles`, or else the one that the agent was
            made for, or else American.
        puzzles: The puzzles to ask. The default is the test set from `load_puzzles`.
        limit: Ask only this many, from the start of the list. This is useful for a slow agent.
        seed: The seed of an agent that is given by name.
        move_timeout: The time limit per move in seconds, as for `play_match`.
        illegal: With "raise", an illegal move raises an error. With "forfeit", it fails that
            puzzle.
    """
    limit = None if limit is None else whole_number("limit", limit, 1, 2**62)
    given = None if puzzles is None else list(puzzles)
    if given is not None:
        variant = _rules_of(given, variant)
    with open_player(agent, seed, move_timeout, illegal) as player:
        rules = rules_for([player.profile], variant)
        asked = tuple((given or load_puzzles(rules))[:limit])
        moves, answers = _ask(player, asked)
        description, aids, *_, checkpoint = player.profile_in(rules)
    version = None if given else SET_VERSION
    return PuzzleResult(description, rules, version, asked, moves, answers, aids, checkpoint)


def _rules_of(puzzles: list[Puzzle], variant: Variant | None) -> Rules:
    if not puzzles:
        raise ValueError("there must be at least one puzzle")
    rules = get_rules(puzzles[0].variant if variant is None else variant)
    for name in {puzzle.variant for puzzle in puzzles}:
        if get_rules(name) != rules:
            raise ValueError(f"the rules are {variant_name(rules)}, and a puzzle is for {name}")
    return rules


def _ask(player: Player, puzzles: tuple[Puzzle, ...]) -> tuple[tuple[str | None, ...], Answers]:
    moves: list[Move | None] = []
    answers = []
    with progress_bar("Puzzles") as show:
        for start in range(0, len(puzzles), _PUZZLES_AT_ONCE):
            show(start, len(puzzles))
            boards = [puzzle.board() for puzzle in puzzles[start : start + _PUZZLES_AT_ONCE]]
            with Arena.from_boards(boards) as arena:
                arena.play_turn(player, np.arange(len(boards)))
                moves += map(arena.last_move, range(len(boards)))
                answers += arena.answers.sum(axis=1).tolist()
    return tuple(str(move) if move else None for move in moves), Answers.summed(answers)


def puzzle_table(result: PuzzleResult) -> Table:
    """Format the accuracy by phase and grade, beside chance, as a table for `rich.print`."""
    name = f"Puzzles (version {result.version})" if result.version else "Puzzles"
    heading = Text(f"{name}: {variant_name(result.rules)}", "bold")
    for line in agent_lines(result.checkpoint, result.aids, result.answers):
        heading.append("\n" + line, "not bold")
    counts = (Column(label, justify="right") for label in ("Puzzles", "Exact"))
    caption = (
        "95% intervals are in brackets. Higher grades are harder. Exact puzzles have proven "
        "solutions, and the others are model-labelled."
    )
    table = Table(
        "", *counts, *map(figure_column, ("Solved", "Random play")), title=heading, caption=caption
    )
    record = result.to_dict()
    phases = {phase.title(): row for phase, row in record["by_phase"].items()}
    grades = {f"Grade {grade}": row for grade, row in record["by_grade"].items()}
    for section in ({"All": record}, phases, grades):
        for label, row in section.items():
            low, high = 100 * row["accuracy_low"], 100 * row["accuracy_high"]
            solved = f"{row['accuracy']:.1%} ({low:.1f}-{high:.1f})"
            table.add_row(
                label, str(row["puzzles"]), str(row["exact"]), solved, f"{row['chance']:.1%}"
            )
        table.add_section()
    return table
