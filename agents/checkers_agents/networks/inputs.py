"""What the project's networks read and write. It is more compact than the environments' encoding.

Features are one value a square in five planes, and two values for the draw rules. Two more kinds
of input are optional. Exposure marks each legal hop after which the other side can capture.
Patterns are hashes of small overlapping windows' contents, each the index of a learned embedding.

A policy has one slot for each direction and landing square, which tells all legal hops apart. So
it is no wider where kings fly: International has 200 slots for its 1,800 actions.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from checkers_env import Rules
from checkers_env.devices.base import Buffer, Device
from checkers_env.engine.bits import (
    lowest,
    shift_right,
    without_lowest,
)
from checkers_env.engine.chance import mix
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.game import View
from checkers_env.engine.hops import NO_HOP, direction_of, landing_of, make_hop, next_hop
from checkers_env.engine.moves import after_hop, can_capture, legal_hops
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array
from checkers_env.engine.tables import Tables, bitboard

INPUT_VERSION = 1

PLANES = 5  # own men, own kings, the other side's men and kings, and the capture under way
DRAW_FEATURES = 2
_KEY_BITS = 30


class Inputs(NamedTuple):
    """The buffers that a batch of positions is written to."""

    features: Buffer  # (positions, features) float32
    patterns: Buffer  # (positions, windows) int64
    windows: Buffer  # (windows,) int64: each window's squares


class Layout(NamedTuple):
    """Which inputs a network takes."""

    rules: Rules
    patterns: bool = False
    exposure: bool = False

    @property
    def feature_count(self) -> int:
        planes = PLANES * len(self.rules.geometry.squares)
        return planes + DRAW_FEATURES + self.exposure * slot_count(self.rules)

    def new_inputs(self, device: Device, count: int) -> Inputs:
        windows = _windows(self.rules) if self.patterns else np.zeros(0, np.int64)
        return Inputs(
            device.upload(np.zeros((count, self.feature_count), np.float32)),
            device.upload(np.zeros((count, len(windows)), np.int64)),
            device.upload(windows),
        )


def slot_count(rules: Rules) -> int:
    return 4 * len(rules.geometry.squares)


@cache
def _windows(rules: Rules) -> Array:
    """Blocks of eight or nine playing squares, two cells apart."""
    geometry, span = rules.geometry, 4 if rules.geometry.diagonal else 3
    corners = sorted({*range(0, rules.size - span, 2), rules.size - span})
    blocks = [
        [geometry.square_at(top + down, left + right) for down, right in np.ndindex(span, span)]
        for top in corners
        for left in corners
    ]
    return np.array([bitboard(geometry, filter(None, block)) for block in blocks], np.int64)


@inlined
def slot_of(rules: Tables, hop: int) -> int:
    return direction_of(hop) * rules.square_count + rules.square_of_bit[landing_of(hop)]


@inlined
def hop_in_slot(rules: Tables, slot: int) -> int:
    return make_hop(slot // rules.square_count, rules.bit_of_square[slot % rules.square_count])


@inlined
def write_inputs(
    rules: Tables, view: View, features: Array, patterns: Array, windows: Array
) -> None:
    """Fill one position's rows of `Inputs`."""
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
    for index in range(len(windows)):
        window = windows[index]
        key = mix(mix(window & ~own ^ index) ^ window & foe)  # men and kings alike
        patterns[index] = shift_right(key, 64 - _KEY_BITS)


@outlined
def _mark_exposure(rules: Tables, position: Position, slots: Array) -> None:
    hops = legal_hops(rules, position)
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        after = after_hop(rules, position, hop)
        slots[slot_of(rules, hop)] = not after.jumper and can_capture(
            rules, hand_over(rules, after)
        )
        hop = next_hop(hops, hop)
