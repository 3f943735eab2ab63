"""What the project's networks read and write. It is more compact than the environments' encoding.

Features are one value a square in five planes, and two values for the draw rules. Exposure, which
is optional, marks each legal hop after which the other side can capture.

A policy has one slot for each direction and landing square, which tells all legal hops apart. So
it is no wider where kings fly: International has 200 slots for its 1,800 actions.
"""

from typing import NamedTuple

import numpy as np

from checkers_env import Rules
from checkers_env.devices.base import Buffer, Device
from checkers_env.engine.bits import lowest, shift_right, without_lowest
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.game import View
from checkers_env.engine.hops import NO_HOP, direction_of, landing_of, make_hop, next_hop
from checkers_env.engine.moves import after_hop, can_capture, legal_hops
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

INPUT_VERSION = 1

PLANES = 5  # own men, own kings, the other side's men and kings, and the capture under way
DRAW_FEATURES = 2


class Layout(NamedTuple):
    """Which inputs a network takes."""

    rules: Rules
    exposure: bool = False

    @property
    def feature_count(self) -> int:
        planes = PLANES * len(self.rules.geometry.squares)
        return planes + DRAW_FEATURES + self.exposure * slot_count(self.rules)

    def new_features(self, device: Device, count: int) -> Buffer:
        return device.upload(np.zeros((count, self.feature_count), np.float32))


def slot_count(rules: Rules) -> int:
    return 4 * len(rules.geometry.squares)


@inlined
def slot_of(rules: RuleMasks, hop: int) -> int:
    return direction_of(hop) * rules.square_count + rules.square_of_bit[landing_of(hop)]


@inlined
def hop_in_slot(rules: RuleMasks, slot: int) -> int:
    return make_hop(slot // rules.square_count, rules.bit_of_square[slot % rules.square_count])


@inlined
def write_features(rules: RuleMasks, view: View, features: Array) -> None:
    own, foe, kings, squares = view.own, view.foe, view.kings, rules.square_count
    for index in range(len(features)):
        features[index] = 0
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
    features[PLANES * squares + 1] = max(1 - view.plies_left / rules.countdown_length, 0)
    if len(features) > PLANES * squares + DRAW_FEATURES:
        _mark_exposure(rules, load_position(view), features[PLANES * squares + DRAW_FEATURES :])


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
