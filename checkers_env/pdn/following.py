"""The kernels that follow a game's written moves through the engine's legal ones.

A short move can stand for several routes. Each is a reading of the game, and all readings go on
side by side until later moves leave one, so no move is looked at twice.
"""

from checkers_env.engine.bits import bit
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.game import play
from checkers_env.engine.hops import landing_of
from checkers_env.engine.position import load_position, store_position
from checkers_env.engine.records import Array, Int32, dtype_of
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.turns import MAX_ROUTE, OUT_OF_ROOM, Turn, list_turns

MAX_READINGS = 32
ROW_LENGTH = 2 * MAX_ROUTE + 1

WHOLE, ILLEGAL, AMBIGUOUS = range(3)


class Link:
    """Ties the turn with the same index into its reading."""

    parent: Int32
    guesses: Int32  # moves so far that were taken for short forms, though they fit a route exactly
    same_ends: Int32  # legal routes that have this turn's first and last square


LINK = dtype_of(Link)


@kernel
def follow(
    rules: RuleMasks,
    start: Array,
    black_starts: bool,
    written: Array,
    turns: Array,
    links: Array,
    chosen: Array,
    rows: Array,
) -> tuple[int, int]:
    """How far the moves lead from `start[0]`: a verdict or OUT_OF_ROOM, and a number of plies.

    For each move, `written` has the count of its squares, and then each as a set of the squares
    that it could be. For each ply, `chosen` gets an index into `turns` and `links`, and `rows` gets
    square numbers: the origin, then each landing and the piece taken on the way to it.
    """
    store_position(turns[0], load_position(start[0]))
    links[0].guesses = 0
    first, end, at, plies, verdict = 0, 1, 0, 0, WHOLE  # the live readings end in turns[first:end]
    while at < len(written):
        squares, black = written[at + 1 : at + 1 + written[at]], black_starts != (plies % 2 == 1)
        kept = end
        for parent in range(first, end):
            kept = _extend(rules, black, squares, turns, links, parent, end, kept)
            if kept == OUT_OF_ROOM:
                return OUT_OF_ROOM, 0
        if kept == end or kept - end > MAX_READINGS:
            verdict = ILLEGAL if kept == end else AMBIGUOUS
            break
        first, end, at, plies = end, kept, at + 1 + len(squares), plies + 1

    best = rival = first
    for reading in range(first + 1, end):
        if links[reading].guesses < links[best].guesses:
            best = rival = reading
        elif links[reading].guesses == links[best].guesses:
            rival = reading
    while verdict != ILLEGAL and best != rival:  # back to where the two part
        verdict, plies = AMBIGUOUS, plies - 1
        best, rival = links[best].parent, links[rival].parent
    for ply in range(plies - 1, -1, -1):
        chosen[ply] = best
        _write_row(rules, black_starts != (ply % 2 == 1), turns[best], rows[ply])
        best = links[best].parent
    return verdict, plies


@kernel
def play_out(rules: RuleMasks, start: Array, turns: Array, chosen: Array, games: Array) -> None:
    """Write to `games` the start, and then the game after each turn that `follow` has chosen."""
    games[0] = start[0]
    for ply in range(len(chosen)):
        turn = turns[chosen[ply]]
        games[ply + 1] = games[ply]
        for hop in range(turn.length):
            play(rules, games[ply + 1], turn.hops[hop] + 0)


@inlined
def _extend(
    rules: RuleMasks,
    black: bool,
    squares: Array,
    turns: Array,
    links: Array,
    parent: int,
    first: int,
    kept: int,
) -> int:
    """Add to `turns[first:kept]` the routes from `parent` that fit. Returns the new `kept`."""
    listed_from, listed_to = kept, list_turns(rules, load_position(turns[parent]), turns, kept)
    if listed_to == OUT_OF_ROOM:
        return OUT_OF_ROOM
    same_ends, any_exact = 0, False
    for index in range(listed_from, listed_to):
        if _has_ends(rules, black, turns[index], squares):
            same_ends += 1
            exact = turns[index].length + 1 == len(squares)
            any_exact |= exact and _passes_through(rules, black, turns[index], squares)
    for index in range(listed_from, listed_to):
        turn = turns[index]
        if _has_ends(rules, black, turn, squares) and _passes_through(rules, black, turn, squares):
            guesses = links[parent].guesses + (any_exact and turn.length + 1 != len(squares))
            slot = first  # readings that reach one position become one
            while slot < kept and load_position(turns[slot]) != load_position(turn):
                slot += 1
            if slot == kept or guesses < links[slot].guesses:
                turns[slot] = turn
                link = links[slot]
                link.parent, link.guesses, link.same_ends = parent, guesses, same_ends
            kept += slot == kept
    return kept


@inlined
def _square(rules: RuleMasks, black: bool, index: int) -> int:
    """The number of the square that has this bit index in the mover's view."""
    square = rules.square_of_bit[index]
    return rules.square_count - square if black else square + 1


@inlined
def _is_among(rules: RuleMasks, black: bool, index: int, squares: int) -> bool:
    return bit(_square(rules, black, index) - 1) & squares != 0


@inlined
def _has_ends(rules: RuleMasks, black: bool, turn: Turn, squares: Array) -> bool:
    last = landing_of(turn.hops[turn.length - 1])
    return _is_among(rules, black, turn.origin, squares[0]) and _is_among(
        rules, black, last, squares[-1]
    )


@inlined
def _passes_through(rules: RuleMasks, black: bool, turn: Turn, squares: Array) -> bool:
    """Whether the route lands on the squares written between the ends, in their order."""
    wanted, last = 1, len(squares) - 1
    for hop in range(turn.length - 1):
        if wanted < last and _is_among(rules, black, landing_of(turn.hops[hop]), squares[wanted]):
            wanted += 1
    return wanted == last


@inlined
def _write_row(rules: RuleMasks, black: bool, turn: Turn, row: Array) -> None:
    row[0] = _square(rules, black, turn.origin)
    for hop in range(turn.length):
        row[2 * hop + 1] = _square(rules, black, landing_of(turn.hops[hop]))
        if turn.victims[hop] < 64:
            row[2 * hop + 2] = _square(rules, black, turn.victims[hop])
