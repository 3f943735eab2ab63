"""Saved games of version 1, whose history held a hash of each position in place of the steps."""

import numpy as np

from checkers_env.engine.bits import bit, highest, lowest, widened, without_lowest
from checkers_env.engine.compiling import kernel, outlined
from checkers_env.engine.game import GAME
from checkers_env.engine.history import HISTORY, step_between
from checkers_env.engine.position import (
    Position,
    empty_squares,
    hand_over,
    load_position,
    position_key,
)
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_of
from checkers_env.rules import Rules

_SHARED_BYTES = 112  # the fields before the history
VERSION_1_BYTES = _SHARED_BYTES + 8 * HISTORY


def games_of_version_1(rules: Rules, saved: Array) -> Array:
    """From (games, VERSION_1_BYTES) uint8 to the same for today's records."""
    records = np.zeros((len(saved), GAME.itemsize), np.uint8)
    records[:, :_SHARED_BYTES] = saved[:, :_SHARED_BYTES]
    keys = np.ascontiguousarray(saved[:, _SHARED_BYTES:]).view(np.int64)
    if not _recover_steps(rule_masks_of(rules), records.view(GAME).reshape(-1), keys):
        raise ValueError("this state is damaged: a game's history does not lead to its position")
    return records


@kernel
def _recover_steps(rules: RuleMasks, games: Array, keys: Array) -> bool:
    for index in range(len(games)):
        game = games[index]
        position, mover = load_position(game), widened(game.player)
        for ply in range(game.reversible, max(game.reversible - HISTORY + 1, 0), -1):
            after, mover = hand_over(rules, position), mover ^ 1
            position = _before(rules, after, keys[index, ply - 1 & HISTORY - 1])
            if position.own == after.own:
                return False
            squares, by_a_king = position.own ^ after.own, position.kings != after.kings
            step = step_between(rules, lowest(squares), highest(squares), by_a_king, mover)
            game.history[ply & HISTORY - 1] = step
    return True


@outlined
def _before(rules: RuleMasks, after: Position, key: int) -> Position:
    """Find the previous position, which has this hash, by moving one piece back."""
    landings = after.own
    while landings:
        landing, origins = bit(lowest(landings)), empty_squares(rules, after)
        while origins:
            squares = landing | bit(lowest(origins))
            kings = after.kings ^ squares if after.kings & landing else after.kings
            before = Position(after.own ^ squares, after.foe, kings, 0, 0)
            if position_key(before) == key:
                return before
            origins = without_lowest(origins)
        landings = without_lowest(landings)
    return after
