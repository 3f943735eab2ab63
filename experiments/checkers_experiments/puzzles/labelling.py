"""Telling which positions make puzzles, with the cheapest test first."""

import numpy as np

from checkers_agents import Tablebase
from checkers_agents.alphabeta.evaluation import SCORE_SCALE
from checkers_env import Board, Games, Rules, variant_name
from checkers_env.engine.records import Array
from checkers_env.playing.decision import one_hot
from checkers_env.playing.player import Player
from checkers_experiments.move_values import MoveValuer, after_each_move
from checkers_experiments.puzzles.candidates import strongest_bot
from checkers_experiments.puzzles.puzzle import GRADING_NODES, Phase, Puzzle, best_moves

_MOVES_PER_SOLUTION = 3  # at least, so that guessing seldom works
_MARGIN = 0.3  # by which a solution beats every other move
_SCREENING_MARGIN = 0.2  # a small search need not see all of it
_DECIDED = 0.5  # beyond this value, a search expects a win or a loss
_HOPELESS = 0.85  # beyond this one, a deeper search seldom disagrees
_DIGITS = 3
_SOLVING_NODES = (*GRADING_NODES, 16_000)  # the search that looks for each grade
_FEWEST_SCREENING_NODES = 1000
_BUDGET_RATIO = 4  # between the two searches that must agree


class Labeller:
    """Endgames are labelled by the tables, and other positions by `nodes` after each move."""

    def __init__(self, rules: Rules, tables: Tablebase, nodes: int) -> None:
        self._bot, self._tables, self._variant = strongest_bot(rules), tables, variant_name(rules)
        self._graders = [self._bot(nodes=budget) for budget in GRADING_NODES]
        self._exact = MoveValuer(None, tables)
        self._searchers = [
            Player(self._bot(nodes=budget, tables=tables.pieces))
            for budget in (nodes // _BUDGET_RATIO, nodes)
        ]

    def promising(self, games: Games, phase: Phase, grade: int) -> Games:
        """Those that may well be puzzles of this grade, going by the first hop of each move."""
        games = games.select(games.observe()[1].sum(axis=1) >= _MOVES_PER_SOLUTION)
        valuer = self._exact
        if phase != "endgame":
            nodes = max(_SOLVING_NODES[grade - 1] // _BUDGET_RATIO, _FEWEST_SCREENING_NODES)
            valuer = MoveValuer(Player(self._bot(nodes=nodes)), self._tables)
            games = self._misjudged(games, grade, valuer) if grade > 1 else games
        values = valuer.of_actions(games)
        fits = _is_clear(values, _SCREENING_MARGIN)
        for rank, grader in enumerate(self._graders, 1):
            if rank >= grade - 1:
                chosen = values[fits, grader.search(games.select(fits))["action"]]
                fits[fits] = (chosen == np.nanmax(values[fits], axis=1)) == (rank >= grade)
        return games.select(fits)

    def puzzle(self, board: Board, phase: Phase) -> Puzzle | None:
        """None unless the values are certain enough, and the choice matters."""
        exact = phase == "endgame"
        values = self._proven_values(board) if exact else self._agreed_values(board)
        if values is None:
            return None
        failed = [
            rank
            for rank, grader in enumerate(self._graders, 1)
            if str(grader.choose(board)) not in best_moves(values)
        ]
        source = f"{self._tables.pieces}-piece tables" if exact else self._searchers[-1].name
        grade = 1 + max(failed, default=0)
        return Puzzle(self._variant, board.fen(), phase, grade, exact, source, values)

    def _misjudged(self, games: Games, grade: int, valuer: MoveValuer) -> Games:
        """Those in which this grade's search finds a far better move than the one before it."""
        found = self._graders[grade - 2].search(games)
        is_open = np.abs(np.tanh(found["value"] / SCORE_SCALE)) < _HOPELESS
        games, failing = games.select(is_open), found["action"][is_open]
        solving = self._bot(nodes=_SOLVING_NODES[grade - 1]).search(games)["action"]
        changed = solving != failing
        games = games.select(changed)
        better, worse = (
            np.nanmax(valuer.of_actions(games, one_hot(games.rules, actions[changed])), axis=1)
            for actions in (solving, failing)
        )
        return games.select(better - worse >= _SCREENING_MARGIN)

    def _proven_values(self, board: Board) -> dict[str, float] | None:
        """Every win and loss must come before a draw by rule, and not only the solution's."""
        after = after_each_move(board)
        if (self._tables.probe_batch(after).plies > after.records["plies_left"]).any():
            return None  # they might be provable, but seldom quickly
        if board.rules.repetition_limit != 2:
            # A quickest win returns to the puzzle's position once at most. So that can be left out
            # of the history, and then most wins are proven by their length alone.
            after.records["reversible"] = 0
        return (
            _clear_values(self._exact, board) if self._tables.in_time_batch(after).all() else None
        )

    def _agreed_values(self, board: Board) -> dict[str, float] | None:
        shallow, deep = (MoveValuer(searcher, self._tables) for searcher in self._searchers)
        first = _clear_values(shallow, board)
        second = first and _clear_values(deep, board)
        return second if first and second and best_moves(first) == best_moves(second) else None


def _clear_values(valuer: MoveValuer, board: Board) -> dict[str, float] | None:
    found = valuer.of_moves(board)
    values = {str(move): round(value, _DIGITS) + 0.0 for move, value in found.items()}  # no -0.0
    return values if _is_clear(np.array([list(values.values())]), _MARGIN)[0] else None


def _is_clear(values: Array, margin: float) -> Array:
    """For rows of move values, whether few are best, and all the rest are far worse.

    The best must not lose and the rest must not win, or the choice would not matter.
    """
    best = np.fmax.reduce(values, axis=1)
    is_best = values == best[:, None]
    second = np.fmax.reduce(np.where(is_best, np.nan, values), axis=1)
    are_few = _MOVES_PER_SOLUTION * is_best.sum(axis=1) <= np.isfinite(values).sum(axis=1)
    clear: Array = are_few & (best - second >= margin) & (best > -_DECIDED) & (second < _DECIDED)
    return clear
