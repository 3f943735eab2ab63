"""Where each position's entry lies.

A slice holds the positions with one material. Within it, the four kinds of piece are the digits of
one number, each digit being the rank of a set of squares (the combinatorial number system). Kings
choose among the free squares only, so the sole unused entries are those where two men would meet.
"""

from functools import cache
from math import comb
from typing import Annotated, NamedTuple, cast

import numpy as np

from checkers_env.engine.bits import bit, count, highest, lowest, shift_left, without_lowest
from checkers_env.engine.compiling import inlined
from checkers_env.engine.position import Position, turned
from checkers_env.engine.records import Array, dtype_of
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.rules import Rules

MAX_PIECES = 6


class Material(NamedTuple):
    """The pieces of the side to move, and those of the other side."""

    own_men: int
    own_kings: int
    foe_men: int
    foe_kings: int

    @property
    def mirror(self) -> "Material":
        """The material after a move that neither captures nor crowns."""
        return Material(self.foe_men, self.foe_kings, self.own_men, self.own_kings)

    @property
    def stage(self) -> tuple[int, int]:
        """Pieces and men. Every capture and every crowning leads to an earlier stage."""
        return sum(self), self.own_men + self.foe_men


class Layout:
    """What kernels need to find an entry."""

    pieces: int
    starts: Annotated[Array, (np.int64, (MAX_PIECES,) * 4)]  # of each slice, by material
    choose: Annotated[Array, (np.int64, (MAX_PIECES, 65))]  # [k, n] is n choose k


LAYOUT = dtype_of(Layout)


@cache
def slices_of(rules: Rules, pieces: int) -> dict[Material, slice]:
    """The entries of each material, stage by stage. So a table begins with all smaller ones."""
    squares = len(rules.geometry.squares)
    for_men = squares - squares // rules.size
    materials = [
        Material(own_men, own - own_men, foe_men, foe - foe_men)
        for own in range(1, pieces)
        for foe in range(1, pieces - own + 1)
        for own_men in range(own + 1)
        for foe_men in range(foe + 1)
    ]
    slices, start = {}, 0
    for material in sorted(materials, key=lambda material: (material.stage, material)):
        own_men, own_kings, foe_men, foe_kings = material
        free = squares - own_men - foe_men
        size = comb(for_men, own_men) * comb(for_men, foe_men)
        size *= comb(free, own_kings) * comb(free - own_kings, foe_kings)
        slices[material] = slice(start, start + size)
        start += size
    return slices


def entry_count(rules: Rules, pieces: int) -> int:
    return max((entries.stop for entries in slices_of(rules, pieces).values()), default=0)


@cache
def layout_of(rules: Rules, pieces: int) -> Layout:
    layout = np.zeros(1, LAYOUT)[0]
    layout["pieces"] = pieces
    layout["choose"] = [[comb(n, k) for n in range(65)] for k in range(MAX_PIECES)]
    for material, entries in slices_of(rules, pieces).items():
        layout["starts"][material] = entries.start
    return cast(Layout, layout)


@inlined
def slice_start(layout: Layout, position: Position) -> int:
    own, foe, kings = position.own, position.foe, position.kings
    return layout.starts[
        count(own & ~kings), count(own & kings), count(foe & ~kings), count(foe & kings)
    ]


@inlined
def index_in_slice(rules: RuleMasks, layout: Layout, position: Position) -> int:
    own, foe, kings = position.own, position.foe, position.kings
    uncrowned = rules.squares & ~rules.crown_row
    free = rules.squares & ~((own | foe) & ~kings)
    index = _push_digit(layout, 0, own & ~kings, uncrowned)
    index = _push_digit(layout, index, foe & ~kings, turned(rules, uncrowned))
    index = _push_digit(layout, index, own & kings, free)
    return _push_digit(layout, index, foe & kings, free & ~(own & kings))


@inlined
def position_at(rules: RuleMasks, layout: Layout, material: Material, index: int) -> Position:
    """The inverse of `index_in_slice`. At an unused entry, the two sides overlap."""
    uncrowned = rules.squares & ~rules.crown_row
    spaces = rules.square_count - material.own_men - material.foe_men
    index, foe_king_rank = _pop_digit(
        index, layout.choose[material.foe_kings, spaces - material.own_kings]
    )
    index, own_king_rank = _pop_digit(index, layout.choose[material.own_kings, spaces])
    own_rank, foe_rank = _pop_digit(index, layout.choose[material.foe_men, count(uncrowned)])
    own_men = _unrank(layout, own_rank, material.own_men, uncrowned)
    foe_men = _unrank(layout, foe_rank, material.foe_men, turned(rules, uncrowned))
    free = rules.squares & ~(own_men | foe_men)
    own_kings = _unrank(layout, own_king_rank, material.own_kings, free)
    foe_kings = _unrank(layout, foe_king_rank, material.foe_kings, free & ~own_kings)
    return Position(own_men | own_kings, foe_men | foe_kings, own_kings | foe_kings, 0, 0)


@inlined
def _push_digit(layout: Layout, index: int, pieces: int, allowed: int) -> int:
    """Append the rank of `pieces` among all sets of as many `allowed` squares."""
    index *= layout.choose[count(pieces), count(allowed)]
    placed = 0
    while pieces:
        placed += 1
        index += layout.choose[placed, count(allowed & ~shift_left(-1, lowest(pieces)))]
        pieces = without_lowest(pieces)
    return index


@inlined
def _pop_digit(index: int, base: int) -> tuple[int, int]:
    rest = index // base
    return rest, index - rest * base


@inlined
def _unrank(layout: Layout, rank: int, number: int, allowed: int) -> int:
    """The set of `number` allowed squares that has this rank."""
    pieces, below = 0, count(allowed)
    while number:
        square = bit(highest(allowed))
        allowed, below = allowed ^ square, below - 1
        if layout.choose[number, below] <= rank:
            rank -= layout.choose[number, below]
            pieces, number = pieces | square, number - 1
    return pieces
