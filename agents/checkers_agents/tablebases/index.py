"""Where each position's entry lies.

A slice holds the positions with one material. Within it, the four kinds of piece are the digits of
one number, each digit being the rank of a set of squares (the combinatorial number system). Kings
choose among the free squares only, so the sole unused entries are those where two men would meet.

A group is the part of a slice in which the men stand on the same squares. It is left by a capture
or by a man's move, and never entered again. Where men move sideways, the whole slice is one group.
"""

from functools import cache
from math import comb
from typing import Annotated, NamedTuple, cast

import numpy as np

from checkers_env.engine.bits import (
    count,
    highest,
    lowest,
    shift_left,
    without_lowest,
    wrapping_add,
)
from checkers_env.engine.compiling import inlined
from checkers_env.engine.position import Position, turned
from checkers_env.engine.records import Array, dtype_of
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.rules import Rules

MAX_PIECES = 6
BLOCK_ENTRIES = 2048  # results that are compressed together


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
    distances: int  # the most pieces with a distance. Larger slices lie among the results.
    starts: Annotated[Array, (np.int64, (MAX_PIECES,) * 4)]  # of each slice, by material
    choose: Annotated[Array, (np.int64, (MAX_PIECES, 65))]  # [k, n] is n choose k


LAYOUT = dtype_of(Layout)


@cache
def slices_of(rules: Rules, pieces: int, alignment: int = 1) -> dict[Material, slice]:
    """The entries of each material, stage by stage. So a table begins with all smaller ones."""
    materials = [
        Material(own_men, own - own_men, foe_men, foe - foe_men)
        for own in range(1, pieces)
        for foe in range(1, pieces - own + 1)
        for own_men in range(own + 1)
        for foe_men in range(foe + 1)
    ]
    slices, start = {}, 0
    for material in sorted(materials, key=lambda material: (material.stage, material)):
        groups, size = groups_of(rules, material)
        slices[material] = slice(start, start + groups * size)
        start += groups * size + -groups * size % alignment
    return slices


def groups_of(rules: Rules, material: Material) -> tuple[int, int]:
    """How many groups a slice has, and the entries in each."""
    squares = len(rules.geometry.squares)
    for_men, free = squares - squares // rules.size, squares - material.own_men - material.foe_men
    men = comb(for_men, material.own_men) * comb(for_men, material.foe_men)
    kings = comb(free, material.own_kings) * comb(free - material.own_kings, material.foe_kings)
    return (men, kings) if rules.lines == "diagonal" else (1, men * kings)


def entry_count(rules: Rules, pieces: int) -> int:
    return max((entries.stop for entries in slices_of(rules, pieces).values()), default=0)


@cache
def layout_of(rules: Rules, pieces: int, distances: int) -> Layout:
    layout = np.zeros(1, LAYOUT)[0]
    layout["pieces"], layout["distances"] = pieces, distances
    layout["choose"] = [[comb(n, k) for n in range(65)] for k in range(MAX_PIECES)]
    slices = slices_of(rules, pieces, BLOCK_ENTRIES) | slices_of(rules, distances)
    for material, entries in slices.items():
        layout["starts"][material] = entries.start
    return cast(Layout, layout)


@cache
def subsets_of(squares: int, most: int) -> Array:
    """[k, rank] is the set of k out of so many squares that has this rank, in the lowest bits."""
    subsets = np.zeros((most + 1, max(comb(squares, k) for k in range(most + 1))), np.uint64)
    for k in range(1, most + 1):
        for top in range(k - 1, squares):
            lower = subsets[k - 1, : comb(top, k - 1)]
            subsets[k, comb(top, k) : comb(top + 1, k)] = lower | np.uint64(1 << top)
    return subsets.view(np.int64)


@inlined
def material_of(position: Position) -> Material:
    own, foe, kings = position.own, position.foe, position.kings
    return Material(
        count(own & ~kings), count(own & kings), count(foe & ~kings), count(foe & kings)
    )


@inlined
def slice_start(layout: Layout, material: Material) -> int:
    return layout.starts[material.own_men, material.own_kings, material.foe_men, material.foe_kings]


@inlined
def men_are_fixed(rules: RuleMasks) -> bool:
    """Whether every move of a man leaves its group."""
    return rules.man_step_directions == rules.forward_directions


@inlined
def index_in_slice(rules: RuleMasks, layout: Layout, position: Position) -> int:
    return _push_kings(rules, layout, placement_of(rules, layout, position), position)


@inlined
def index_in_group(rules: RuleMasks, layout: Layout, position: Position) -> int:
    placement = 0 if men_are_fixed(rules) else placement_of(rules, layout, position)
    return _push_kings(rules, layout, placement, position)


@inlined
def group_of(rules: RuleMasks, layout: Layout, position: Position) -> int:
    return placement_of(rules, layout, position) if men_are_fixed(rules) else 0


@inlined
def placement_of(rules: RuleMasks, layout: Layout, position: Position) -> int:
    """The men's two digits."""
    uncrowned, men = rules.squares & ~rules.crown_row, ~position.kings
    own_rank = _push_digit(layout, 0, position.own & men, uncrowned)
    return _push_digit(layout, own_rank, position.foe & men, turned(rules, uncrowned))


@inlined
def foe_placements(rules: RuleMasks, layout: Layout, material: Material) -> int:
    return layout.choose[material.foe_men, count(rules.squares & ~rules.crown_row)]


@inlined
def men_at(
    rules: RuleMasks, layout: Layout, subsets: Array, material: Material, placement: int
) -> Position:
    """The inverse of `placement_of`. At an unused placement, the two sides overlap."""
    uncrowned = rules.squares & ~rules.crown_row
    own_rank, foe_rank = _pop_digit(placement, foe_placements(rules, layout, material))
    own = _deposit(subsets[material.own_men, own_rank], uncrowned)
    foe = _deposit(subsets[material.foe_men, foe_rank], turned(rules, uncrowned))
    return Position(own, foe, 0, 0, 0)


@inlined
def position_in_group(
    rules: RuleMasks, layout: Layout, subsets: Array, material: Material, men: Position, index: int
) -> Position:
    """The inverse of `index_in_group`, given the group's men if they are fixed."""
    spaces = rules.square_count - material.own_men - material.foe_men
    index, foe_rank = _pop_digit(
        index, layout.choose[material.foe_kings, spaces - material.own_kings]
    )
    if not men_are_fixed(rules):
        placement, index = _pop_digit(index, layout.choose[material.own_kings, spaces])
        men = men_at(rules, layout, subsets, material, placement)
    free = rules.squares & ~(men.own | men.foe)
    own_kings = _deposit(subsets[material.own_kings, index], free)
    foe_kings = _deposit(subsets[material.foe_kings, foe_rank], free & ~own_kings)
    return Position(men.own | own_kings, men.foe | foe_kings, own_kings | foe_kings, 0, 0)


@inlined
def _push_kings(rules: RuleMasks, layout: Layout, index: int, position: Position) -> int:
    own, foe, kings = position.own, position.foe, position.kings
    free = rules.squares & ~((own | foe) & ~kings)
    index = _push_digit(layout, index, own & kings, free)
    return _push_digit(layout, index, foe & kings, free & ~(own & kings))


@inlined
def _push_digit(layout: Layout, index: int, pieces: int, allowed: int) -> int:
    """Append the rank of `pieces` among all sets of as many `allowed` squares."""
    index *= layout.choose[count(pieces), count(allowed)]
    placed = 0
    while pieces:
        placed += 1
        below = count(allowed & ~shift_left(-1, lowest(pieces)))
        index += layout.choose[placed & 7, below]  # the mask spares a test for a negative index
        pieces = without_lowest(pieces)
    return index


@inlined
def _pop_digit(index: int, base: int) -> tuple[int, int]:
    rest = index // base
    return rest, index - rest * base


@inlined
def _deposit(bits: int, allowed: int) -> int:
    """Move bit n to the nth allowed square, by opening a gap at each of the other squares."""
    first = lowest(allowed)
    gaps = ~allowed & shift_left(-1, first) & ~shift_left(-1, highest(allowed))
    bits = shift_left(bits, first)
    while gaps:
        bits = wrapping_add(bits, bits & shift_left(-1, lowest(gaps)))
        gaps = without_lowest(gaps)
    return bits
