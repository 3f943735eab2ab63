"""Proving that a win comes before any draw by rule, which the tables ignore."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.lib.recfunctions import repack_fields

from checkers_agents.tablebases.choice import GROUP_FIELDS, Chooser
from checkers_agents.tablebases.index import MAX_PIECES, Material, groups_of
from checkers_agents.tablebases.probe import FAR, UNKNOWN, WIN
from checkers_env import Games
from checkers_env.engine.game import GAME, NO_MOVES
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import NEVER

_MAX_WIDTH = 100_000  # games at one ply
_MAX_SOLVED = 3_000_000  # entries in the groups that one proof needs: a few seconds of work
_GROUP_OVERHEAD = 1000  # in entries, so that a proof cannot go through countless tiny groups
_STATE_FIELDS = [
    name for name in GAME.names or () if name not in ("history", "hops", "steps", "padding")
]


class Prover:
    def __init__(self, chooser: Chooser, longest: dict[Material, int]) -> None:
        """`longest` has the most plies to a conversion in each slice of the results."""
        self._chooser = chooser
        self._longest_ahead = _longest_ahead(longest)

    def in_time(self, games: Games, probe: Callable[[Games], Array]) -> Array:
        """To keep `probe` would make a cycle, and tables that are dropped would stay mapped."""
        scores = probe(games)
        decisive = (scores != 0) & (scores != UNKNOWN) & (games.records["verdict"] <= NO_MOVES)
        proven: Array = (scores == 0) | (decisive & self._has_time_to_spare(games, scores))
        for row in np.flatnonzero(decisive & ~proven):
            winner = games.to_play[row] ^ (scores[row] < 0)
            proven[row] = self._beats_every_defence(games.select([row]), winner, probe)
        return proven

    def _beats_every_defence(
        self, games: Games, winner: int, probe: Callable[[Games], Array]
    ) -> bool:
        costs: dict[tuple[int, ...], int] = {}
        while len(games):
            winning, moves = games.to_play == winner, games.observe()[1]
            attacks = games.select(winning)
            choices = self._chooser.choose_by_results(attacks)
            for group in set(choices[GROUP_FIELDS][choices["needs_group"]].tolist()):
                costs[group] = groups_of(games.rules, Material(*group[:4]))[1] + _GROUP_OVERHEAD
            if sum(costs.values()) > _MAX_SOLVED:
                return False
            choices = self._chooser.break_ties(attacks, choices)
            moves[winning] = 0
            moves[winning, choices["action"]] = 1
            parents, actions = np.nonzero(moves)
            if len(parents) > _MAX_WIDTH or choices["is_detour"].any():
                return False
            games = games.select(parents)
            games.step(actions)
            if (games.records["verdict"] > NO_MOVES).any():
                return False
            games = _distinct(games.select(~self._has_time_to_spare(games, probe(games))))
        return True

    def _has_time_to_spare(self, games: Games, scores: Array) -> Array:
        """Which wins and losses are over, or certain by their length alone."""
        rules, records = games.rules, games.records
        over: Array = records["verdict"] == NO_MOVES
        if rules.endings not in ("none", "turkish"):  # a capture may start a shorter count
            return over
        plies, left = WIN - np.abs(scores.astype(np.int64)), records["plies_left"]
        certain = (plies < FAR) & (plies <= left)
        if rules.progress == "man_move" or rules.ply_limit is None:
            certain |= self._longest_ahead[_materials(records)] <= left
        # With no earlier position to return to, a quickest win repeats nothing.
        return over | (certain & (records["reversible"] == 0))


def _longest_ahead(longest: dict[Material, int]) -> Array:
    """By material, the most plies to a conversion in it and in all that it can become."""
    ahead = np.full((MAX_PIECES + 1,) * 4, NEVER + 1)
    for material in longest:  # in order of solving
        own_men, own_kings, foe_men, foe_kings = material
        later = [
            side
            for changed, other in product(
                _changes(own_men, own_kings), _changes(foe_men, foe_kings)
            )
            if (side := Material(*changed, *other)) in longest and side != material
        ]
        ahead[material] = max(longest[material], *(ahead[side] for side in later), 0)
    return ahead


def _changes(men: int, kings: int) -> list[tuple[int, int]]:
    """One side's pieces as they are, less a man or a king, and after a crowning."""
    return [(men, kings), (men - 1, kings), (men, kings - 1), (men - 1, kings + 1)]


def _materials(records: Array) -> tuple[Array, ...]:
    """As indices. Counts beyond the tables are capped."""
    kinds = product((records["own"], records["foe"]), (~records["kings"], records["kings"]))
    counts = (np.bitwise_count((side & kind).view(np.uint64)) for side, kind in kinds)
    return tuple(np.minimum(count, MAX_PIECES) for count in counts)


def _distinct(games: Games) -> Games:
    """One game for each position and set of counts. A quickest win repeats nothing of its own."""
    states = repack_fields(games.records[_STATE_FIELDS])
    return games.select(np.unique(states.view(f"V{states.itemsize}"), return_index=True)[1])
