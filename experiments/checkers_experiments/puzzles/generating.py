"""Generating puzzles, balanced across phases and grades."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from checkers_agents import Tablebase
from checkers_agents.bots.alphabeta import MAX_NODES
from checkers_env import Board, Games, Rules, get_rules
from checkers_env.engine.encoding import FOE_MEN, JUMPER, OWN_MEN
from checkers_env.options import whole_number
from checkers_env.variants import Variant
from checkers_experiments.puzzles.candidates import GAMES_AT_ONCE, played_positions
from checkers_experiments.puzzles.files import all_test_puzzles
from checkers_experiments.puzzles.labelling import Labeller
from checkers_experiments.puzzles.puzzle import HARDEST_GRADE, Phase, Puzzle

DEFAULT_NODES, DEFAULT_HARDEST = 20_000, 3

_MOST_PUZZLES = 10**9
_FEWEST_NODES = 400
_FEWEST_PIECES = 3
_SCREENED_AT_ONCE = 256
_PATIENCE = 512  # games without a puzzle, times the grade, before a kind is given up


def generate_puzzles(
    count: int,
    variant: Variant = "american",
    *,
    seed: int = 0,
    nodes: int = DEFAULT_NODES,
    hardest: int = DEFAULT_HARDEST,
    tables: int | None = None,
    avoid_test_sets: bool = True,
) -> Iterator[Puzzle]:
    """Generate up to `count` distinct puzzles from games between bots, yielding each as found.

    The phases alternate, and so do the grades within each phase. A phase and grade that the games
    stop producing is dropped, so a small board may give fewer than `count` puzzles. For a given
    seed, a larger `count` extends the sequence without changing its start.

    Args:
        nodes: The budget of the search that values each move. A second search, with a quarter of
            this budget, must agree on the solutions.
        hardest: The highest grade, from 1 to 4. Each grade takes several times longer to find than
            the one before.
        tables: The maximum number of pieces in an endgame puzzle. The default is 4, or 3 in
            Turkish.
        avoid_test_sets: Leave out the positions of the test sets that ship with the package.
    """
    rules = get_rules(variant)
    count = whole_number("the number of puzzles", count, 1, _MOST_PUZZLES)
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    nodes = whole_number("nodes", nodes, _FEWEST_NODES, MAX_NODES)
    grades = range(1, 1 + whole_number("hardest", hardest, 1, HARDEST_GRADE))
    tablebase = Tablebase.open(rules, tables)
    labeller = Labeller(rules, tablebase, nodes)
    taken = (
        {_position(puzzle.board()) for puzzle in all_test_puzzles()} if avoid_test_sets else set()
    )

    def of_kind(phase: Phase, pieces: range, grade: int) -> Iterator[Puzzle]:
        """At most one from each game, so that the puzzles are independent."""
        rng, idle_games = np.random.default_rng([seed, pieces.start, grade]), 0
        while idle_games < _PATIENCE * grade:
            games, used = played_positions(rules, pieces, rng), list[int]()
            for start in range(0, len(games), _SCREENED_AT_ONCE):
                some = games.select(slice(start, start + _SCREENED_AT_ONCE))
                some = labeller.promising(some.select(~np.isin(some.ids, used)), phase, grade)
                for row, game in enumerate(some.ids.tolist()):
                    board = Board.from_fen(some.fen(row), rules)
                    if game in used or _position(board) in taken:
                        continue
                    if (puzzle := labeller.puzzle(board, phase)) and puzzle.grade == grade:
                        used.append(game)
                        taken.add(_position(board))
                        yield puzzle
            idle_games = 0 if used else idle_games + GAMES_AT_ONCE

    phases = [
        _in_turns([of_kind(phase, pieces, grade) for grade in grades])
        for phase, pieces in _phases(rules, tablebase.pieces).items()
    ]
    return islice(_in_turns(phases), count)


def _phases(rules: Rules, table_pieces: int) -> dict[Phase, range]:
    """By the pieces on the board. Endings beyond the tables are too deep for a search to label."""
    full = 2 * rules.men_per_side
    middle, opening = (max(full * quarters // 4, table_pieces) + 1 for quarters in (1, 3))
    return {
        "opening": range(opening, full + 1),
        "middlegame": range(middle, opening),
        "endgame": range(min(_FEWEST_PIECES, table_pieces), table_pieces + 1),
    }


def _in_turns(sources: Iterable[Iterator[Puzzle]]) -> Iterator[Puzzle]:
    waiting = deque(sources)
    while waiting:
        if puzzle := next(source := waiting.popleft(), None):
            waiting.append(source)
            yield puzzle


def _position(board: Board) -> bytes:
    """A key from the mover's view. Without men, it is the same for symmetric positions."""
    grid = Games.from_boards([board]).observe()[0][0, :, :, :JUMPER]
    if grid[..., [OWN_MEN, FOE_MEN]].any():
        return bytes(grid.tobytes())
    views = grid, grid[::-1, ::-1]
    return min(bytes(view.tobytes()) for own in views for view in (own, own.swapaxes(0, 1)))
