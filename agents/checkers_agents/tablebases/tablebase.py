"""The public interface: opening tables, and probing boards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.lib.recfunctions import repack_fields

from checkers_agents.runtime.time_limits import clock_stopped
from checkers_agents.tablebases.files import TableFile, solved_rules, tables_folder
from checkers_agents.tablebases.generate import load_or_build
from checkers_agents.tablebases.index import MAX_PIECES, entry_count
from checkers_agents.tablebases.probe import (
    SCORE,
    UNKNOWN,
    WIN,
    best_actions,
    lookup_of,
    one_ply_earlier,
    plies_of,
    probe_game,
)
from checkers_env import Board, Games, Move, Rules, get_rules, variant_name
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import count
from checkers_env.engine.game import GAME, NO_MOVES
from checkers_env.engine.records import Array
from checkers_env.options import whole_number
from checkers_env.variants import Variant

_MAX_ENTRIES = 250_000_000
_MAX_PROOF_WIDTH = 100_000  # games at one ply
_STATE_FIELDS = [
    name for name in GAME.names or () if name not in ("history", "hops", "steps", "padding")
]

Result = Literal["win", "draw", "loss"]


@dataclass(frozen=True)
class Probe:
    """The result for the side to move, and the plies until the loser has no move.

    This is the distance to mate: the winner plays the shortest line and the loser the longest.
    `plies` is None for a draw.
    """

    result: Result
    plies: int | None

    def __str__(self) -> str:
        if self.plies is None:
            return self.result
        return f"{self.result} in {self.plies} {'ply' if self.plies == 1 else 'plies'}"


class Probes(NamedTuple):
    """One entry a game. Where `covered` is false, the other two are 0."""

    covered: Array  # bool: the game has few enough pieces
    values: Array  # int8: 1, 0 or -1 for the side to move
    plies: Array  # int16: 0 for a draw. A capture under way counts as one ply.


class Tablebase:
    """Exact values of all positions with at most `pieces` pieces, ignoring draws by move count."""

    def __init__(self, rules: Rules, file: TableFile, scores: Array, cpu: Cpu) -> None:
        self.rules, self.pieces, self.path = rules, file.pieces, file.path
        self.lookup = lookup_of(file.rules, file.pieces, scores)  # for kernels
        self._cpu = cpu

    @classmethod
    def open(
        cls,
        variant: Variant = "american",
        pieces: int | None = None,
        *,
        folder: str | Path | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> Self:
        """The tables from `folder`, checked, and built first if they are missing or damaged.

        `pieces` defaults to 4, or 3 in Turkish. `folder` defaults to the environment variable
        CHECKERS_TABLEBASES, or else the user's cache. `progress` reports a build on stderr.
        """
        rules, cpu = get_rules(variant), Cpu(threads)
        file = TableFile(solved_rules(rules), table_pieces(rules, pieces), tables_folder(folder))
        label = f"{file.pieces}-piece {variant_name(rules)} tables"
        with clock_stopped():
            return cls(rules, file, load_or_build(file, label, cpu, progress), cpu)

    def covers(self, board: Board) -> bool:
        """Whether `probe` has an answer."""
        record = board.record[0]
        occupied = int(record["own"] | record["foe"])
        return count(occupied) <= self.pieces and self.serves(board.rules)

    def serves(self, rules: Rules) -> bool:
        """Whether these are the tables of `rules` too."""
        return solved_rules(rules) == solved_rules(self.rules)

    def probe(self, board: Board) -> Probe:
        return _probe_of(self._score(board))

    def probe_moves(self, board: Board) -> dict[Move, Probe]:
        """Each legal move's result for the side that plays it, the best first."""
        self._score(board)  # which refuses a board with too many pieces
        board, scores = board.copy(), {}
        for move in board.legal_moves():
            board.push(move)
            scores[move] = one_ply_earlier(self._score(board))
            board.pop()
        return {move: _probe_of(scores[move]) for move in sorted(scores, key=lambda m: -scores[m])}

    def probe_batch(self, games: Games | Sequence[Board]) -> Probes:
        """Probe many games at once. Some may be in mid-capture, or beyond the tables."""
        if not isinstance(games, Games):
            games = Games.from_boards(games) if games else Games(self.rules, np.empty(0, GAME))
        scores = self._scores(games)
        covered = scores != UNKNOWN
        scores *= covered
        values = np.sign(scores).astype(np.int8)
        return Probes(covered, values, (WIN - np.abs(scores)) * (values != 0))

    def in_time(self, board: Board) -> bool:
        """Whether `probe`'s result is proven under the board's own draw rules and history.

        A draw always is. Otherwise the quickest win is played out against every defence, and must
        end before any draw by rule. False is no proof of a draw, since a slower win may exist.
        """
        result = self.probe(board).result
        if result == "draw":
            return True
        games = Games.from_boards([board])
        winner = games.to_play[0] ^ (result == "loss")
        while len(games):
            if (games.records["verdict"] > NO_MOVES).any():
                return False
            games = games.select(~games.finished)
            winning, moves = games.to_play == winner, games.observe()[1]
            moves[winning] = 0
            moves[winning, best_actions(self.lookup, games.select(winning), self._cpu)] = 1
            parents, actions = np.nonzero(moves)
            if len(parents) > _MAX_PROOF_WIDTH:
                return False
            distances, games = self.probe_batch(games).plies[parents], games.select(parents)
            games.step(actions)
            if (self.probe_batch(games).plies > distances).any():  # a detour round a draw
                return False
            games = _distinct(games)
        return True

    def longest_win(self) -> int:
        """In plies. Reads all of the tables."""
        scores = self.lookup.scores
        return WIN - int(scores.min(where=scores > 0, initial=WIN))

    def __repr__(self) -> str:
        return f"Tablebase.open({variant_name(self.rules)!r}, pieces={self.pieces})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy maps the file again, and does not carry its contents."""
        reopen = partial(self.open, folder=self.path.parent, threads=self._cpu.threads)
        return reopen, (self.rules, self.pieces)

    def _score(self, board: Board) -> int:
        score = int(self._scores(Games(board.rules, board.record))[0])
        if score == UNKNOWN:
            raise ValueError(
                f"{board.fen()} has {len(board.pieces())} pieces, "
                f"and these tables reach {self.pieces}"
            )
        return score

    def _scores(self, games: Games) -> Array:
        if not self.serves(games.rules):
            raise ValueError(
                f"these are tables for {variant_name(self.rules)}, "
                f"not for {variant_name(games.rules)}"
            )
        scores = np.empty(len(games), SCORE)
        self._cpu.run(probe_game, len(games), games.rules, self.lookup, games.records, scores)
        return scores


def most_pieces(rules: Rules) -> int:
    """The largest tables that can be built for this board."""
    return max(n for n in range(2, MAX_PIECES + 1) if entry_count(rules, n) <= _MAX_ENTRIES)


def table_pieces(rules: Rules, pieces: int | None) -> int:
    """`pieces`, checked, or the usual number for these rules."""
    if pieces is None:
        return 4 if rules.lines == "diagonal" else 3
    most = most_pieces(rules)
    if isinstance(pieces, int) and pieces > most:
        raise ValueError(
            f"{pieces}-piece tables would take too much memory and disk; "
            f"the most for {variant_name(rules)} is {most} pieces"
        )
    return whole_number("pieces", pieces, 2, most)


def _distinct(games: Games) -> Games:
    """One game for each position and set of counts. A quickest win repeats nothing of its own."""
    states = repack_fields(games.records[_STATE_FIELDS])
    return games.select(np.unique(states.view(f"V{states.itemsize}"), return_index=True)[1])


def _probe_of(score: int) -> Probe:
    return Probe("win" if score > 0 else "loss", plies_of(score)) if score else Probe("draw", None)
