"""The endgame tables that a game may use: those on disk, and those that build in seconds."""

from functools import cache, partial
from threading import Lock

from checkers_agents import Tablebase
from checkers_agents.tablebases.files import solved_rules, stored_tables
from checkers_agents.tablebases.index import entry_count
from checkers_agents.tablebases.tablebase import most_with_distances, table_pieces
from checkers_env import VARIANTS, Board, Rules
from checkers_experiments.analysis.endgames import largest_stored

_QUICK_ENTRIES = 8_000_000  # four pieces on 8x8, and three on 10x10


class Endgames:
    """Safe to share among threads. It knows the files that were there when it was made."""

    def __init__(self) -> None:
        self._stored = cache(partial(largest_stored, stored_tables()))
        self._opened: dict[tuple[Rules, int], Tablebase] = {}
        self._opening = Lock()

    def reach(self, rules: Rules) -> int:
        """The most pieces for which there is a verdict, or 0."""
        return max(self._stored(solved_rules(rules))[0], _quickly_built(rules))

    def for_perfect(self, rules: Rules) -> int:
        """`reach`, unless the bot, which takes distances wherever they fit, would build those."""
        pieces, distances = self._stored(solved_rules(rules))
        stored = pieces if pieces > most_with_distances(rules) else distances
        return max(stored, _quickly_built(rules))

    def covering(self, board: Board) -> Tablebase | None:
        """None beyond the tables' reach."""
        rules, pieces = solved_rules(board.rules), max(len(board.pieces()), 2)
        if pieces > self.reach(board.rules):
            return None
        stored = self._stored(rules)
        pieces, distances = stored if pieces <= stored[0] else (pieces, pieces)
        with self._opening:
            if (rules, pieces) not in self._opened:
                self._opened[rules, pieces] = Tablebase.open(
                    board.rules, pieces, distances=distances
                )
            return self._opened[rules, pieces]


def _quickly_built(rules: Rules) -> int:
    """Only for the named rule sets, or requests could fill the disk with derived ones."""
    if solved_rules(rules) not in map(solved_rules, VARIANTS.values()):
        return 0
    sizes = range(2, table_pieces(rules, None) + 1)
    return max(pieces for pieces in sizes if entry_count(rules, pieces) <= _QUICK_ENTRIES)
