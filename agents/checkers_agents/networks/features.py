"""What the built-in networks read and write inside: a private, compact form of the encoding.

Features are one value a square in five planes, and two values for the draw rules. Exposure, which
is optional, marks each legal hop after which the other side can capture. With exchanges, a mark
also tells how many pieces the hop wins or loses, and one further value holds the best of those.

A policy has one slot for each direction and landing square, which tells all legal hops apart. So
it is no wider where kings fly: International has 200 slots for its 1,800 actions.
"""

from checkers_env import Rules
from checkers_env.engine.bits import count, lowest, shift_right, without_lowest
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.encoding import action_of, hop_of
from checkers_env.engine.game import View
from checkers_env.engine.hops import (
    NO_HOP,
    any_hops,
    count_hops,
    direction_of,
    landing_of,
    next_hop,
)
from checkers_env.engine.moves import after_hop, can_capture, jumps, legal_hops
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.warps import clear_row

INPUT_VERSION = 1

PLANES = 5  # own men, own kings, the other side's men and kings, and the capture under way
DRAW_FEATURES = 2
BEST_MARK_GAIN = -2  # times the lowest mark, if that is negative
_EXPOSED, _PIECE_LOST, _MOST_PIECES = 0.25, 0.75, 2  # the parts of an exchange's mark


def feature_count(rules: Rules, exposure: bool, exchanges: bool) -> int:
    marks = exposure * (exchanges + slot_count(rules))
    return PLANES * len(rules.geometry.squares) + DRAW_FEATURES + marks


def slot_count(rules: Rules) -> int:
    return 4 * len(rules.geometry.squares)


@inlined
def slot_of(rules: RuleMasks, hop: int) -> int:
    return direction_of(hop) * rules.square_count + rules.square_of_bit[landing_of(hop)]


@inlined
def logit_column(rules: RuleMasks, view: View, hop: int, by_slot: bool) -> int:
    return slot_of(rules, hop) if by_slot else action_of(rules, load_position(view), hop)


@inlined
def write_slot_actions(
    index: int, rules: RuleMasks, views: Array, actions: Array, legal: Array
) -> None:
    """The action in each slot that holds a legal hop, and 0 in the others."""
    clear_row(actions, index)
    clear_row(legal, index)
    position = load_position(views[index])
    hops = legal_hops(rules, position)
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        slot = slot_of(rules, hop)
        actions[index, slot], legal[index, slot] = action_of(rules, position, hop), True
        hop = next_hop(hops, hop)


@inlined
def write_slot(index: int, rules: RuleMasks, views: Array, actions: Array, slots: Array) -> None:
    """The slot of an action, or -1 if it is illegal."""
    position = load_position(views[index])
    hop = hop_of(rules, position, legal_hops(rules, position), actions[index])
    slots[index] = -1 if hop == NO_HOP else slot_of(rules, hop)


@inlined
def write_features(row: int, rules: RuleMasks, views: Array, all_features: Array) -> None:
    view, features = views[row], all_features[row]
    own, foe, kings, squares = view.own, view.foe, view.kings, rules.square_count
    clear_row(all_features, row)
    pieces = own | foe
    while pieces:
        index = lowest(pieces)
        plane = 2 * (shift_right(foe, index) & 1) + (shift_right(kings, index) & 1)
        features[plane * squares + rules.square_of_bit[index]] = 1
        pieces = without_lowest(pieces)
    marked = view.jumper | view.blockers
    while marked:
        index = lowest(marked)
        features[4 * squares + rules.square_of_bit[index]] = (
            1 if index == lowest(view.jumper) else -1
        )
        marked = without_lowest(marked)
    features[PLANES * squares] = min(view.repeats, 1)
    features[PLANES * squares + 1] = min(max(1 - view.plies_left / rules.countdown_length, 0), 1)
    marks = features[PLANES * squares + DRAW_FEATURES :]
    if len(marks) == 4 * squares:  # the width of the row tells which marks the network reads
        _mark_exposure(rules, load_position(view), marks)
    elif len(marks):
        marks[0] = BEST_MARK_GAIN * _mark_exchanges(rules, load_position(view), marks[1:])


@outlined
def _mark_exposure(rules: RuleMasks, position: Position, slots: Array) -> None:
    hops = legal_hops(rules, position)
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        after = after_hop(rules, position, hop)
        slots[slot_of(rules, hop)] = not after.jumper and can_capture(
            rules, hand_over(rules, after)
        )
        hop = next_hop(hops, hop)


@outlined
def _mark_exchanges(rules: RuleMasks, position: Position, slots: Array) -> float:
    """Returns the lowest mark, or 0 if none is negative."""
    hops, lowest_mark = legal_hops(rules, position), 0.0
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        mark = _exchange_mark(rules, position, hop)
        slots[slot_of(rules, hop)], lowest_mark = mark, min(lowest_mark, mark)
        hop = next_hop(hops, hop)
    return lowest_mark


@inlined
def _exchange_mark(rules: RuleMasks, position: Position, hop: int) -> float:
    """Play the hop, and then the first legal capture for as long as there is one."""
    lead, side, exposed = count(position.own) - count(position.foe), 1, False
    while True:
        position = after_hop(rules, position, hop)
        if not position.jumper:
            position, side = hand_over(rules, position), -side
        captures = jumps(rules, position)
        if not any_hops(captures):
            lost = lead - side * (count(position.own) - count(position.foe))
            return _EXPOSED * exposed + _PIECE_LOST * min(max(lost, -_MOST_PIECES), _MOST_PIECES)
        exposed |= side < 0
        hop = next_hop(
            legal_hops(rules, position) if count_hops(captures) > 1 else captures, NO_HOP
        )
