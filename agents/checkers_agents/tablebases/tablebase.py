"""The public interface: opening tables, and probing boards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from checkers_agents.runtime.checks import require_moves
from checkers_agents.tablebases.blocks import Reader
from checkers_agents.tablebases.choice import Chooser
from checkers_agents.tablebases.files import DistanceFile, ResultFile, solved_rules, tables_folder
from checkers_agents.tablebases.generate import build_if_needed
from checkers_agents.tablebases.index import MAX_PIECES, Material, entry_count, layout_of
from checkers_agents.tablebases.probe import (
    FAR,
    SCORE,
    UNKNOWN,
    WIN,
    Lookup,
    one_ply_earlier,
    plies_of,
    probe_game,
)
from checkers_agents.tablebases.proofs import Prover
from checkers_env import Board, Games, Move, Rules, get_rules, variant_name
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import count
from checkers_env.engine.game import GAME
from checkers_env.engine.loops import looped
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.options import whole_number
from checkers_env.playing.time_limits import clock_stopped
from checkers_env.variants import Variant

_MAX_DISTANCES, _MAX_RESULTS = 250_000_000, 3_000_000_000  # entries
_PROBES_AT_ONCE = 8192

Result = Literal["win", "draw", "loss"]


@dataclass(frozen=True)
class Probe:
    """The endgame tables' verdict on one position.

    Attributes:
        result: "win", "draw" or "loss" for the side to move.
        plies: The number of plies until the game ends, if the winner plays the shortest line and
            the loser the longest (the distance to mate). It is None for a draw, and where the
            tables store no distances.
    """

    result: Result
    plies: int | None

    def __str__(self) -> str:
        if self.plies is None:
            return self.result
        return f"{self.result} in {self.plies} {'ply' if self.plies == 1 else 'plies'}"


class Probes(NamedTuple):
    """The endgame tables' verdicts on a batch of games, with one entry per game.

    Attributes:
        covered: bool. Whether the game has few enough pieces. If not, the other arrays hold 0.
        values: int8. 1 for a win, 0 for a draw and -1 for a loss, for the side to move.
        plies: int16. The distance to mate: 0 for a draw, and -1 if no distance is stored. The rest
            of a multi-jump that is under way counts as one ply.
    """

    covered: Array
    values: Array
    plies: Array


class Tablebase:
    """Endgame tables, which give the exact result of every position with few pieces.

    Create one with `Tablebase.open`. The results ignore draws by move count, and `in_time` checks
    whether one of those could intervene.

    Attributes:
        pieces: The tables cover all positions with at most this many pieces.
        distances: For positions with at most this many pieces, they also give the length of each
            win and loss.
    """

    def __init__(
        self, rules: Rules, distances: DistanceFile, results: ResultFile | None, cpu: Cpu
    ) -> None:
        largest = results or distances
        self.rules, self.pieces, self.distances = rules, largest.pieces, distances.pieces
        self.path, self._cpu = largest.path, cpu
        frames, longest = results.frames() if results else (None, dict[Material, int]())
        layout = layout_of(distances.rules, self.pieces, self.distances)
        self.reader = Reader(layout, distances.scores(), frames)  # for kernels
        self._chooser = Chooser(rules, self.pieces, self.reader, cpu)
        self._prover = Prover(self._chooser, longest)

    @classmethod
    def open(
        cls,
        variant: Variant = "american",
        pieces: int | None = None,
        *,
        distances: int | None = None,
        folder: str | Path | None = None,
        threads: int | None = None,
        progress: bool = True,
    ) -> Self:
        """Open the tables and verify them, building them first if they are missing or damaged.

        Args:
            variant: A rule set's name, or a `Rules`.
            pieces: The maximum number of pieces. The default is 4, or 3 in Turkish.
            distances: The maximum number of pieces for which distances to mate are stored. The
                default is `pieces`. If that would be too large, it is 4, or 3 in Turkish.
            folder: Where the tables are stored. The default is the environment variable
                CHECKERS_TABLEBASES, or else the user's cache folder.
            threads: The number of CPU threads, by default one per core.
            progress: Whether to report a build's progress on stderr.
        """
        rules, cpu, folder = get_rules(variant), Cpu(threads), tables_folder(folder)
        pieces = table_pieces(rules, pieces)
        small = DistanceFile(solved_rules(rules), _distances(rules, pieces, distances), folder)
        large = ResultFile(small.rules, pieces, folder) if pieces > small.pieces else None
        with clock_stopped():
            for file in filter(None, (small, large)):
                label = f"{file.pieces}-piece {variant_name(rules)} tables"
                build_if_needed(file, label, cpu, progress)
            return cls(rules, small, large, cpu)

    def covers(self, board: Board) -> bool:
        """Return whether the board has matching rules and few enough pieces to be probed."""
        record = board.record[0]
        occupied = int(record["own"] | record["foe"])
        return count(occupied) <= self.pieces and self.serves(board.rules)

    def serves(self, rules: Rules) -> bool:
        """Return whether these tables are also valid for `rules`."""
        return solved_rules(rules) == solved_rules(self.rules)

    def probe(self, board: Board) -> Probe:
        """Return the result for the side to move. Raise ValueError if it is not covered."""
        return _probe_of(self._score(board))

    def probe_moves(self, board: Board) -> dict[Move, Probe]:
        """Return a dict from each legal move to its result for the side to move, best first.

        Where the tables store no distances, the first winning move may make no progress towards the
        win. Use `best_actions` to play a win out.
        """
        self._score(board)  # which refuses a board with too many pieces
        board, scores = board.copy(), {}
        for move in board.legal_moves():
            board.push(move)
            scores[move] = one_ply_earlier(self._score(board))
            board.pop()
        return {move: _probe_of(scores[move]) for move in sorted(scores, key=lambda m: -scores[m])}

    def probe_batch(self, games: Games | Sequence[Board]) -> Probes:
        """Probe many games at once. They may be in a multi-jump, or have too many pieces."""
        scores = self._scores(self._as_games(games))
        covered = scores != UNKNOWN
        scores *= covered
        values, plies = np.sign(scores).astype(np.int8), WIN - np.abs(scores)
        plies[plies >= FAR] = -1
        return Probes(covered, values, plies * (values != 0))

    def best_actions(self, games: Games) -> Array:
        """Return the action that the `Perfect` bot would play in each game.

        Every game must be covered by the tables and have a legal move.
        """
        require_moves(games)
        self._covered_scores(games)
        return self._chooser.choose(games)["action"].copy()

    def in_time(self, board: Board) -> bool:
        """Return whether the result of `probe` is proven under the board's draw rules.

        This takes the board's move counts and repetitions into account. For a draw it is always
        True. For a win or a loss, the quickest win is played out against every defence, and must
        finish before any draw rule applies. False does not prove a draw, since another way to win
        may exist.
        """
        self._score(board)  # which refuses a board with too many pieces
        return bool(self.in_time_batch([board])[0])

    def in_time_batch(self, games: Games | Sequence[Board]) -> Array:
        """Return `in_time` for each game as a bool array. It is False for uncovered games."""
        return self._prover.in_time(self._as_games(games), self._scores)

    def longest_win(self) -> int:
        """Return the longest stored distance to mate, in plies. This reads all the distances."""
        scores = self.reader.lookup.scores
        return WIN - int(scores.min(where=scores > 0, initial=WIN))

    def __repr__(self) -> str:
        fewer = f", distances={self.distances}" if self.distances < self.pieces else ""
        return f"Tablebase.open({variant_name(self.rules)!r}, pieces={self.pieces}{fewer})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy maps the file again, and does not carry its contents."""
        folder, threads = self.path.parent, self._cpu.threads
        reopen = partial(self.open, distances=self.distances, folder=folder, threads=threads)
        return reopen, (self.rules, self.pieces)

    def _as_games(self, games: Games | Sequence[Board]) -> Games:
        if isinstance(games, Games):
            return games
        return Games.from_boards(games) if games else Games(self.rules, np.empty(0, GAME))

    def _score(self, board: Board) -> int:
        return int(self._covered_scores(Games(board.rules, board.record))[0])

    def _covered_scores(self, games: Games) -> Array:
        scores = self._scores(games)
        if len(beyond := np.flatnonzero(scores == UNKNOWN)):
            raise ValueError(
                f"{games.fen(beyond[0])} has {piece_counts(games)[beyond[0]]} pieces, and these "
                f"tables cover at most {self.pieces}"
            )
        return scores

    def _scores(self, games: Games) -> Array:
        if not self.serves(games.rules):
            raise ValueError(
                f"these are tables for {variant_name(self.rules)}, "
                f"not for {variant_name(games.rules)}"
            )
        scores, rules = np.empty(len(games), SCORE), rule_masks_array(games.rules)
        arrays = games.records, np.full(len(games), -1), scores

        def run(rows: slice, lookup: Lookup) -> None:
            looped(probe_game)(rows.start, rows.stop, rules, lookup, *arrays)

        self.reader.run_in_parts(run, len(games), _PROBES_AT_ONCE, self._cpu)
        return scores


def piece_counts(games: Games) -> Array:
    counts: Array = np.bitwise_count((games.records["own"] | games.records["foe"]).view(np.uint64))
    return counts


def most_pieces(rules: Rules) -> int:
    """The largest tables that can be built for this board.

    Where men move sideways, a group is a whole slice, and too large to solve during a game.
    """
    return _most_within(rules, _MAX_RESULTS if rules.lines == "diagonal" else _MAX_DISTANCES)


def most_with_distances(rules: Rules) -> int:
    return _most_within(rules, _MAX_DISTANCES)


def _most_within(rules: Rules, entries: int) -> int:
    return max(n for n in range(2, MAX_PIECES + 1) if entry_count(rules, n) <= entries)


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


def _distances(rules: Rules, pieces: int, distances: int | None) -> int:
    most = most_with_distances(rules)
    if distances is None:
        return pieces if pieces <= most else table_pieces(rules, None)
    return whole_number("distances", distances, 2, min(pieces, most))


def _probe_of(score: int) -> Probe:
    if not score:
        return Probe("draw", None)
    return Probe("win" if score > 0 else "loss", plies_of(score) if plies_of(score) < FAR else None)
