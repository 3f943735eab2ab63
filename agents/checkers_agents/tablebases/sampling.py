"""Random endgames. They come from the rules alone, with no table's knowledge."""

import numpy as np

from checkers_env.board import Board
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import bit
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import GAME, ONGOING, begin
from checkers_env.engine.moves import can_capture
from checkers_env.engine.position import Position, turned
from checkers_env.engine.records import Array
from checkers_env.engine.rng import new_rngs, random_below
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.games import Games
from checkers_env.options import whole_number
from checkers_env.rules import Rules
from checkers_env.variants import Variant, get_rules

_MAX_COUNT = 100_000
_FEWEST, _MOST = 3, 12  # pieces. With one each, a Turkish game is over.
_MAX_LEAD = 2


def random_endgames(variant: Variant, count: int, pieces: int = 4, seed: int = 0) -> list[Board]:
    """Return `count` random endgame positions, as boards.

    Each has from 3 to `pieces` pieces, is not over, and has no capture available. Positions may
    repeat. Every total number of pieces is equally likely, and neither side is more than two pieces
    ahead. A piece is a king with probability 1/2, or always if it is on its crowning row.

    For a given `seed`, a larger `count` extends the list without changing its start.
    """
    games = random_endgame_games(get_rules(variant), count, pieces, seed)
    return [games.board(index) for index in range(len(games))]


def random_endgame_games(rules: Rules, count: int, pieces: int, seed: int) -> Games:
    """`random_endgames` as one batch."""
    pieces = whole_number("pieces", pieces, _FEWEST, min(_MOST, 2 * rules.men_per_side))
    count = whole_number("count", count, 0, _MAX_COUNT)
    records, rngs = np.zeros(count, GAME), new_rngs(seed, count)
    Cpu().run(_sample, count, rules, records, rngs, pieces, rules.men_per_side)
    return Games(rules, records)


@inlined
def _sample(
    index: int, rules: RuleMasks, games: Array, rngs: Array, most: int, most_a_side: int
) -> None:
    total = _FEWEST + random_below(rngs, index, most - _FEWEST + 1)
    fewest_a_side = max((total - _MAX_LEAD + 1) // 2, total - most_a_side)
    own = fewest_a_side + random_below(rngs, index, total - 2 * fewest_a_side + 1)
    player = random_below(rngs, index, 2)
    while True:
        position = _random_position(rules, own, total, rngs, index)
        begin(rules, games[index], position, player)
        if games[index].verdict == ONGOING and not can_capture(rules, position):
            return


@inlined
def _random_position(
    rules: RuleMasks, own_count: int, total: int, rngs: Array, index: int
) -> Position:
    own = foe = kings = 0
    for placed in range(total):
        is_own = placed < own_count
        last_row = rules.crown_row if is_own else turned(rules, rules.crown_row)
        square = 0
        while not square & ~(own | foe):
            square = bit(rules.bit_of_square[random_below(rngs, index, rules.square_count)])
        if random_below(rngs, index, 2) or square & last_row:
            kings |= square
        own, foe = (own | square, foe) if is_own else (own, foe | square)
    return Position(own, foe, kings, 0, 0)
