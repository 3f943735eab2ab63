"""How a game's next decision finds the tree of its last one."""

from collections import OrderedDict
from threading import Lock
from typing import Any

import numpy as np

from checkers_agents.search.thinking import GameTree
from checkers_agents.search.tree import NONE
from checkers_env import Rules
from checkers_env.engine.game import HISTORY, VIEW
from checkers_env.engine.records import Array

_REMEMBERED_BYTES = 2**27
_BYTES_OF_UPKEEP = 8192  # the Python objects that come with a remembered tree
_SITUATION = [*(VIEW.names or ()), "reversible"]
_LOCK = Lock()  # threads may share an agent, and a lock of its own would keep it from pickling


class TreeMemory:
    """The trees of recent decisions, found again by the positions that can follow each.

    An agent is not told which game a position comes from. A tree is taken for the game's own if it
    foresaw the position, and agrees on all the earlier positions that could still be repeated.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules, self._bytes = rules, 0
        self._trees: OrderedDict[GameTree, tuple[int, list[Any]]] = OrderedDict()
        self._sequels: dict[Any, dict[GameTree, int]] = {}

    def keep(self, tree: GameTree, played: int) -> None:
        """`played` is the node that the chosen hop leads to. It or a child may be the next root."""
        if played == NONE:
            return
        following = np.array([played, *tree.choices(played)["child"]])
        following = following[following != NONE]
        following = following[tree.nodes["edge_count"][following] > 0]
        situations = tree.nodes[following][_SITUATION].tolist()
        size = tree.shrink() + _BYTES_OF_UPKEEP
        with _LOCK:
            for situation, node in zip(situations, following.tolist(), strict=True):
                self._sequels.setdefault(situation, {})[tree] = node
            self._trees[tree], self._bytes = (size, situations), self._bytes + size
            while self._bytes > _REMEMBERED_BYTES:
                self._forget(next(iter(self._trees)))

    def tree_for(self, game: Array, room: int) -> GameTree:
        with _LOCK:
            older, node = self._take(game)
        return GameTree(self._rules, game, room, older, node)

    def _take(self, game: Array) -> tuple[GameTree | None, int]:
        for older, node in self._sequels.get(game[_SITUATION].item(), {}).items():
            if _same_history(older.game[0], game[0], older.nodes["follows_history"][node]):
                self._forget(older)
                return older, node
        return None, NONE

    def _forget(self, tree: GameTree) -> None:
        size, situations = self._trees.pop(tree)
        self._bytes -= size
        for situation in set(situations):
            del self._sequels[situation][tree]
            if not self._sequels[situation]:
                del self._sequels[situation]


def _same_history(earlier: Any, later: Any, may_matter: bool) -> bool:
    if not may_matter or later["reversible"] <= earlier["reversible"]:
        return True
    shared = min(earlier["reversible"] + 1, HISTORY)
    return np.array_equal(earlier["history"][:shared], later["history"][:shared])
