"""`Rules` in the form that kernels read. One compiled engine thus serves every rule set."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import Annotated, cast

import numpy as np

from checkers_env.engine.bits import signed
from checkers_env.engine.records import Array, dtype_of
from checkers_env.geometry import Geometry
from checkers_env.rules import Rules

NO_ENDINGS, INTERNATIONAL_ENDINGS, RUSSIAN_ENDINGS, TURKISH_ENDINGS, POOL_ENDINGS = range(5)
CZECH_ENDINGS, SPANISH_ENDINGS = 5, 6
NEVER = 2**30  # stands for a limit that is switched off
LOW_BITS = 0x0101010101010101  # the lowest of each byte
# In the word of a cell: the two bytes that show the draw rules, and a bit for each of the others.
DRAW_PLANES, PIECE_PLANES = -1 << 48, LOW_BITS >> 16

_MAX_ACTIONS, _MAX_STRIPS = 1800, 20

_ENDINGS = {
    "none": NO_ENDINGS,
    "international": INTERNATIONAL_ENDINGS,
    "russian": RUSSIAN_ENDINGS,
    "turkish": TURKISH_ENDINGS,
    "pool": POOL_ENDINGS,
    "czech": CZECH_ENDINGS,
    "spanish": SPANISH_ENDINGS,
}


class RuleMasks:
    """The switches of a rule set, and its board as bit masks."""

    kings_fly: int
    kings_land_anywhere: int
    kings_safe_from_men: int
    ranks_captures: int  # by any of the next four
    must_take_most: int
    must_take_with_king: int
    must_take_most_kings: int
    must_take_kings_early: int
    may_land_short: int  # a king's ranked captures can include a landing that ends one too soon
    captured_block: int
    last_victim_blocks: int
    crowning_ends_turn: int
    crowns_in_passing: int
    man_step_directions: int  # men use the directions below this number
    man_capture_directions: int
    forward_directions: int
    ply_limit: int
    only_crowning_is_progress: int
    repetition_limit: int
    endings: int
    no_move_result: int

    square_count: int
    cell_count: int
    has_american_actions: int
    reach: int
    countdown_length: int

    squares: int
    crown_row: int
    long_diagonal: int
    spare_bits: int  # above the last square
    stride: Annotated[Array, (np.int64, 4)]  # in bits, from a square to its neighbour
    has_neighbour: Annotated[Array, (np.int64, 4)]
    rays: Annotated[Array, (np.int64, (4, 64))]  # by direction and bit: all squares to the edge
    square_of_bit: Annotated[Array, (np.uint32, 64)]  # on the canonical board, counted from 0
    bit_of_square: Annotated[Array, (np.uint32, 64)]
    number_of_bit: Annotated[Array, (np.uint32, 64)]  # as the rule set numbers White's view
    cell_of_bit: Annotated[Array, (np.uint32, 64)]  # row * size + column

    action_between: Annotated[Array, (np.uint16, (64, 64))]  # by the bits of origin and landing
    origin_of_action: Annotated[Array, (np.uint8, _MAX_ACTIONS)]  # 64 if it leaves the board
    # The second is the jump that the same action stands for, where kings do not fly.
    hops_of_action: Annotated[Array, (np.uint8, (_MAX_ACTIONS, 2))]

    # An observation is drawn in strips of cells, each of which shows at most 8 consecutive bits.
    strip_count: int
    strip_length: int
    strip_cells: Annotated[Array, (np.uint32, _MAX_STRIPS)]  # the first of each
    strip_bits: Annotated[Array, (np.uint32, _MAX_STRIPS)]
    cell_masks: Annotated[Array, (np.int64, 8 * _MAX_STRIPS)]  # its square's bit in each byte


RULE_MASKS = dtype_of(RuleMasks)


def bitboard(geometry: Geometry, squares: Iterable[int]) -> int:
    return signed(sum(1 << geometry.bit_index(square) for square in squares))


def rule_masks_of(rules: Rules) -> RuleMasks:
    """The record to pass to kernels."""
    return cast(RuleMasks, rule_masks_array(rules)[0])


@cache
def rule_masks_array(rules: Rules) -> Array:
    """The same as an array of one, which costs a kernel three microseconds less to receive."""
    array = np.zeros(1, RULE_MASKS)
    tables = array[0]
    for name, value in (_switches(rules) | _masks(rules)).items():
        tables[name] = value
    _tabulate_rays(rules.geometry.canonical, tables)
    geometry = rules.geometry
    for square in geometry.squares:
        index, (row, column) = geometry.bit_index(square), geometry.cell(square)
        tables["number_of_bit"][index] = square
        tables["cell_of_bit"][index] = row * rules.size + column
    _tabulate_actions(rules, tables)
    _tabulate_strips(geometry, tables)
    return array


def _tabulate_rays(geometry: Geometry, tables: np.void) -> None:
    for square in geometry.squares:
        index = geometry.bit_index(square)
        tables["square_of_bit"][index] = square - 1
        tables["bit_of_square"][square - 1] = index
        for direction in range(4):
            if ray := geometry.ray(square, direction):
                tables["rays"][direction, index] = bitboard(geometry, ray)
                tables["has_neighbour"][direction] |= bitboard(geometry, [square])
                tables["stride"][direction] = abs(geometry.bit_index(ray[0]) - index)


def _tabulate_actions(rules: Rules, tables: np.void) -> None:
    geometry, bits = rules.geometry, rules.geometry.bit_index
    between, origins, hops = (
        tables[n] for n in ("action_between", "origin_of_action", "hops_of_action")
    )
    origins[:] = 64
    row_by_row = sorted(geometry.squares, key=geometry.cell)
    for line, (square, direction) in enumerate(product(row_by_row, range(4))):
        ray = list(map(bits, geometry.ray(square, direction)))
        for passed, landing in enumerate(ray[: rules.reach]):
            action = line * rules.reach + passed
            landings = landing, ray[:2][-1] if rules.reach == 1 else landing
            between[bits(square), landings], origins[action] = action, bits(square)
            hops[action] = [64 * (direction ^ rules.mirrored) + bit for bit in landings]


def _strips(geometry: Geometry) -> tuple[list[int], int]:
    """The first cell of each strip, and their length. One that would overrun overlaps instead."""
    size, cells = geometry.size, geometry.size**2
    if geometry.diagonal and size == 8:
        run, length = cells, 16  # two rows are a byte
    elif geometry.mirrored:
        run, length = size, size // 4 * 4  # a row's end and the next one's start are far apart
    else:
        run, length = cells, 8
    places = product(range(0, cells, run), range(0, run, length))
    return [start + min(offset, run - length) for start, offset in places], length


def _tabulate_strips(geometry: Geometry, tables: np.void) -> None:
    firsts, length = _strips(geometry)
    tables["strip_count"], tables["strip_length"] = len(firsts), length
    tables["cell_masks"] = DRAW_PLANES
    for strip, first in enumerate(firsts):
        squares = (geometry.square_at(*divmod(first + n, geometry.size)) for n in range(length))
        bits = {length * strip + n: geometry.bit_index(s) for n, s in enumerate(squares) if s}
        tables["strip_cells"][strip], tables["strip_bits"][strip] = first, min(bits.values())
        for cell, bit in bits.items():
            tables["cell_masks"][cell] |= PIECE_PLANES << bit - min(bits.values())


def _switches(rules: Rules) -> dict[str, object]:
    man_directions = sum(down <= 0 for down, _ in rules.geometry.directions)
    return {
        "kings_fly": rules.kings != "step",
        "kings_land_anywhere": rules.kings == "fly",
        "kings_safe_from_men": not rules.men_capture_kings,
        "ranks_captures": bool(rules.capture_priorities),
        "must_take_most": rules.must_take_most,
        "must_take_with_king": rules.must_take_with_king,
        "must_take_most_kings": rules.must_take_most_kings,
        "must_take_kings_early": rules.must_take_kings_early,
        "may_land_short": rules.kings == "fly" and not rules.must_take_most,
        "captured_block": rules.captured_leave == "after_turn",
        "last_victim_blocks": rules.kings != "step" and not rules.kings_turn_back,
        "crowning_ends_turn": rules.crowning == "ends_turn",
        "crowns_in_passing": rules.crowning == "continues_as_king",
        "man_step_directions": man_directions,
        "man_capture_directions": 4 if rules.men_capture_backward else man_directions,
        "forward_directions": sum(down < 0 for down, _ in rules.geometry.directions),
        "ply_limit": rules.ply_limit or NEVER,
        "only_crowning_is_progress": rules.progress == "crowning",
        "repetition_limit": rules.repetition_limit or NEVER,
        "endings": _ENDINGS[rules.endings],
        "no_move_result": rules.no_move_result,
        "square_count": len(rules.geometry.squares),
        "cell_count": rules.size**2,
        "has_american_actions": rules.num_actions == 128 and not rules.mirrored,
        "reach": rules.reach,
        "countdown_length": min(rules.size**2, rules.ply_limit or NEVER),
    }


def _masks(rules: Rules) -> dict[str, object]:
    geometry, last = rules.geometry.canonical, rules.size - 1
    cells = {square: geometry.cell(square) for square in geometry.squares}
    return {
        "squares": bitboard(geometry, cells),
        "crown_row": bitboard(geometry, (s for s, (row, _) in cells.items() if row == 0)),
        "long_diagonal": bitboard(geometry, (s for s, cell in cells.items() if sum(cell) == last)),
        "spare_bits": 63 - geometry.bit_index(geometry.squares[-1]),
    }
