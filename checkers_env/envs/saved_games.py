"""Checks on engine records that come from a file, since kernels take them on trust."""

import numpy as np

from checkers_env.engine.game import GAME, ONGOING, VIEW
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array, rule_masks_of
from checkers_env.engine.stepping import set_up
from checkers_env.rules import Rules


def are_sound(rules: Rules, records: Array) -> bool:
    """Whether all positions are valid and all games unfinished. Other dtypes always pass."""
    if records.dtype not in (VIEW, GAME):
        return True
    records = records.reshape(-1)
    return _are_possible(rules, records) and (records.dtype == VIEW or _are_open(rules, records))


def _are_possible(rules: Rules, views: Array) -> bool:
    own, foe, kings, jumper, blockers = (
        views[name].view(np.uint64) for name in ("own", "foe", "kings", "jumper", "blockers")
    )
    pieces, off_board = own | foe, ~rule_masks_array(rules)["squares"].view(np.uint64)
    faults = (
        own & foe | pieces & blockers | (pieces | blockers) & off_board,
        kings & ~pieces | jumper & ~own,
        np.bitwise_count(jumper) > 1,
        np.maximum(np.bitwise_count(own), np.bitwise_count(foe)) > rules.men_per_side,
        views["player"] & ~1,
    )
    return not any(fault.any() for fault in faults)


def _are_open(rules: Rules, games: Array) -> bool:
    rule_masks, afresh = rule_masks_of(rules), games.copy()
    for index in range(len(afresh)):
        set_up(rule_masks, afresh[index : index + 1])
    playable = games["hops"].any(axis=1) & (games["verdict"] == ONGOING)
    return bool(playable.all()) and np.array_equal(afresh["hops"], games["hops"])
