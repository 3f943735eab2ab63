"""A game's last reversible plies, by which a repetition is known exactly, with no hashing.

Each is a piece's step between two squares, kept in 16 bits as player 0 sees the board. A position
has stood before if the steps since then cancel out.
"""

from checkers_env.engine.bits import bit
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.lanes import where
from checkers_env.engine.position import Position, turned
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

HISTORY = 256  # plies within which a repetition is noticed; a power of two

# From player 0's side: the last mover's pieces, the other player's, and the kings of both.
Pieces = tuple[int, int, int]

_BY_A_KING = 1 << 12


@inlined
def step_between(rules: RuleMasks, one: int, other: int, by_a_king: int, mover: int) -> int:
    """The entry for a step between two bits, which are given from the mover's side."""
    last = 63 - rules.spare_bits
    one, other = where(mover, (last - one, last - other), (one, other))
    low, high = where(one < other, (one, other), (other, one))
    return low | high << 6 | where(by_a_king, _BY_A_KING, 0)


@inlined
def before_step(pieces: Pieces, history: Array, reversible: int) -> Pieces:
    """Take back the ply that brought the count of reversible plies to `reversible`."""
    step = int(history[reversible & HISTORY - 1])
    squares = bit(step & 63) ^ bit(step >> 6 & 63)
    return pieces[1], pieces[0] ^ squares, pieces[2] ^ where(step & _BY_A_KING, squares, 0)


@inlined
def pieces_of(rules: RuleMasks, position: Position, player: int) -> Pieces:
    pieces = position.foe, position.own, position.kings
    return _turned(rules, pieces) if player else pieces


@inlined
def position_of(rules: RuleMasks, pieces: Pieces, player: int) -> Position:
    foe, own, kings = _turned(rules, pieces) if player else pieces
    return Position(own, foe, kings, 0, 0)


@inlined
def _turned(rules: RuleMasks, pieces: Pieces) -> Pieces:
    return turned(rules, pieces[0]), turned(rules, pieces[1]), turned(rules, pieces[2])


@inlined
def _is_none(change: Pieces) -> bool:
    return (change[0] | change[1] | change[2]) == 0


@outlined
def times_seen(history: Array, reversible: int, change: Pieces, plies_ahead: int) -> int:
    """How often a position has stood in a game, up to and including its present one.

    Args:
        change: The squares in which that position differs from the present one.
        plies_ahead: How many reversible plies after the present one it stands.
    """
    oldest = max(reversible + plies_ahead - HISTORY + 1, 0)
    if plies_ahead & 1:  # the other side was to move then
        change, reversible = before_step(change, history, reversible), reversible - 1
    seen = int(plies_ahead > 0 and reversible >= oldest and _is_none(change))
    for ply in range(reversible, oldest + 1, -2):
        change = before_step(before_step(change, history, ply), history, ply - 1)
        seen += _is_none(change)
    return seen
