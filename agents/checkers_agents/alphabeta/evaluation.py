"""The handcrafted static evaluation, for the mover, in hundredths of a man."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, cast

import numpy as np

from checkers_agents.alphabeta.search import Evaluation
from checkers_agents.alphabeta.selectivity import HANDCRAFTED
from checkers_env import Rules
from checkers_env.engine.bits import count, lowest, without_lowest
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.moves import neighbours
from checkers_env.engine.position import Position, empty_squares, hand_over
from checkers_env.engine.records import Array, dtype_of
from checkers_env.engine.rule_masks import RuleMasks, bitboard

MAN = 100
SCORE_SCALE = 125  # a value from -1 to 1 is tanh(score / this), so a man ahead is 0.66
FADING_PLIES = 60  # a lead is scaled down over this many plies before a move-count draw

_NEUTRAL_DISTANCE = 5


class Weights:
    """The weight of each feature under one rule set, and the squares that the features name."""

    king: int
    first_king: int
    early_advance: int  # in quarter points per row advanced, on a full board
    late_advance: int  # the same, on an empty board
    back_rank: int
    bridge: int
    central_man: int
    edge_man: int
    central_king: int
    mobility: int
    support: int
    wing_imbalance: int
    runaway: int
    trade: int
    king_tropism: int
    tempo: int

    starting_pieces: int
    back_rank_squares: int
    bridge_squares: int  # those of them that together guard the whole row
    centre_squares: int
    edge_squares: int
    left_squares: int
    right_squares: int
    near_crown_squares: int
    row_digits: Annotated[Array, (np.int64, 4)]  # squares by each binary digit of their row
    ahead: Annotated[Array, (np.int64, 64)]  # by bit: where a piece could stop that man
    distance: Annotated[Array, (np.int8, (64, 64))]  # by bits, in king steps


WEIGHTS = dtype_of(Weights)

# With stepping kings, with flying kings on diagonals, and with flying kings on ranks and files.
# Guided by a logistic fit to the results of this bot's games against itself.
_FEATURE_WEIGHTS = {
    "king": (122, 210, 380),
    "first_king": (22, 90, 60),
    "early_advance": (-10, 6, 10),
    "late_advance": (12, 12, 20),
    "back_rank": (24, 16, 0),
    "bridge": (4, 8, 0),
    "central_man": (0, 7, -8),
    "edge_man": (0, -2, 14),
    "central_king": (4, 0, 0),
    "mobility": (3, 3, 0),
    "support": (0, 4, 1),
    "wing_imbalance": (-4, -5, -8),
    "runaway": (30, 60, 100),
    "trade": (150, 150, 150),
    "king_tropism": (6, 0, 0),
    "tempo": (3, 5, 5),
}


def handcrafted_evaluation(rules: Rules) -> Evaluation:
    return Evaluation(evaluate, partial(weights_of, rules), HANDCRAFTED)


@cache
def weights_of(rules: Rules) -> Weights:
    """The record to pass to `evaluate`."""
    column = 0 if rules.kings == "step" else 1 if rules.lines == "diagonal" else 2
    by_feature = {name: row[column] for name, row in _FEATURE_WEIGHTS.items()}
    weights = np.zeros(1, WEIGHTS)[0]
    for name, value in (by_feature | _square_masks(rules)).items():
        weights[name] = value
    return cast(Weights, weights)


def _square_masks(rules: Rules) -> dict[str, object]:
    geometry, last, middle = rules.geometry.canonical, rules.size - 1, (rules.size - 1) / 2
    cells = {square: geometry.cell(square) for square in geometry.squares}

    def where(holds: Callable[[int, int], object]) -> int:
        return bitboard(geometry, (square for square, cell in cells.items() if holds(*cell)))

    def digit(place: int) -> int:
        return where(lambda row, _: (last - row) >> place & 1)

    def cone(row: int, column: int) -> int:
        return where(lambda r, c: r < row and abs(c - column) <= row - r)

    ahead, distance = np.zeros(64, np.int64), np.zeros((64, 64), np.int8)
    bits, places = [geometry.bit_index(square) for square in cells], np.array(list(cells.values()))
    gaps = np.abs(places[:, None] - places)
    ahead[bits] = [cone(*cell) for cell in cells.values()]
    distance[np.ix_(bits, bits)] = gaps.max(axis=2) if geometry.diagonal else gaps.sum(axis=2)
    return {
        "starting_pieces": 2 * rules.men_per_side,
        "back_rank_squares": where(lambda row, column: row == last and column > 0),
        "bridge_squares": where(lambda row, column: row == last and column % 4 == 2),
        "centre_squares": where(lambda r, c: max(abs(r - middle), abs(c - middle)) < middle - 1),
        "edge_squares": where(lambda _, column: column in (0, last)),
        "left_squares": where(lambda _, column: column < middle - 1),
        "right_squares": where(lambda _, column: column > middle + 1),
        "near_crown_squares": where(lambda row, _: row <= 3),
        "row_digits": [digit(place) for place in range(4)],
        "ahead": ahead,
        "distance": distance,
    }


@outlined
def evaluate(rules: RuleMasks, weights: Weights, position: Position, plies_left: int) -> int:
    other = hand_over(rules, position)
    pieces = count(position.own | position.foe)
    lead = _material(weights, position) - _material(weights, other)
    value = lead + _placement(rules, weights, position) - _placement(rules, weights, other)
    # A lead counts for more among fewer pieces, so the side that is ahead trades.
    value += _scaled(lead, weights.trade, MAN * (pieces + 2) // 4)
    if weights.king_tropism and abs(lead) > MAN // 2:
        tropism = _king_tropism(weights, position if lead > 0 else other)
        value += weights.king_tropism * (tropism if lead > 0 else -tropism)
    value = -rules.no_move_result * (value + weights.tempo)  # in giveaway, having more is worse
    return _scaled(value, min(plies_left, FADING_PLIES) + 20, FADING_PLIES + 20)


@inlined
def _scaled(value: int, numerator: int, denominator: int) -> int:
    """Rounds toward zero, so that both sides agree on the size."""
    return int(value * numerator / denominator)


@inlined
def _material(weights: Weights, position: Position) -> int:
    kings = count(position.own & position.kings)
    first_king = weights.first_king if kings else 0
    return MAN * (count(position.own) - kings) + weights.king * kings + first_king


@inlined
def _placement(rules: RuleMasks, weights: Weights, position: Position) -> int:
    men, kings = position.own & ~position.kings, position.own & position.kings
    rows = 0
    for place in range(4):
        rows += count(men & weights.row_digits[place]) << place
    full = weights.starting_pieces
    pieces = min(count(position.own | position.foe), full)
    advance = weights.early_advance * pieces + weights.late_advance * (full - pieces)
    value = _scaled(rows, advance, 4 * full)
    if position.foe & ~position.kings:
        value += weights.back_rank * count(men & weights.back_rank_squares)
        value += weights.bridge * count(men & weights.bridge_squares)
    value += weights.central_man * count(men & weights.centre_squares)
    value += weights.edge_man * count(men & weights.edge_squares)
    value += weights.central_king * count(kings & weights.centre_squares)
    value += weights.wing_imbalance * abs(
        count(men & weights.left_squares) - count(men & weights.right_squares)
    )
    candidates = men & weights.near_crown_squares
    while candidates:
        value += 0 if weights.ahead[lowest(candidates)] & position.foe else weights.runaway
        candidates = without_lowest(candidates)
    return value + _mobility_and_support(rules, weights, position)


@inlined
def _mobility_and_support(rules: RuleMasks, weights: Weights, position: Position) -> int:
    """Score the steps that do not expose a piece to capture, and men supported from behind."""
    empty, men = empty_squares(rules, position), position.own & ~position.kings
    exposed = supported = 0
    for direction in range(4):
        # The foe's men look the other way, so their directions are the reverse of ours.
        by_men = 3 - direction < rules.man_capture_directions
        attackers = position.foe if by_men else position.foe & position.kings
        reached = neighbours(rules, attackers, direction)
        exposed |= reached & neighbours(rules, empty, 3 - direction)
    free_steps = 0
    for direction in range(4):
        movers = position.own ^ men
        if direction < rules.man_step_directions:
            movers = position.own
            supported += count(neighbours(rules, men, direction) & men)
        # A piece that steps straight at an attacker leaves it a square to land on.
        by_men = direction < rules.man_capture_directions
        attackers = position.foe if by_men else position.foe & position.kings
        faced = neighbours(rules, attackers, 3 - direction)
        free_steps += count(neighbours(rules, movers, direction) & empty & ~(exposed | faced))
    return weights.mobility * free_steps + weights.support * supported


@inlined
def _king_tropism(weights: Weights, position: Position) -> int:
    """How near the mover's kings are to the foe. Closing in is what turns a lead into a win."""
    kings, tropism = position.own & position.kings, 0
    while kings and position.foe:
        targets, nearest = position.foe, 64
        while targets:
            nearest = min(nearest, weights.distance[lowest(kings), lowest(targets)])
            targets = without_lowest(targets)
        tropism += _NEUTRAL_DISTANCE - max(nearest, 2)
        kings = without_lowest(kings)
    return tropism
