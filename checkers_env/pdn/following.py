"""The kernels that follow a game's written moves through the engine's legal ones.

A short move can stand for several routes. Each is a reading of the game, and all readings go on
side by side until later moves leave one, so no move is looked at twice.
"""

from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.game import play
from checkers_env.engine.hops import any_hops
from checkers_env.engine.moves import legal_hops
from checkers_env.engine.position import load_position, store_position
from checkers_env.engine.records import Array, Int32, dtype_of
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.turns import OUT_OF_ROOM, list_turns
from checkers_env.moves import CAPTURES, write_row
from checkers_env.notation.move_text import BY_VICTIMS, SHORT, fit, flight, is_among

MAX_READINGS = 32

WHOLE, FINISHED, ILLEGAL, AMBIGUOUS = range(4)  # FINISHED is WHOLE, with no move left to play


class Link:
    """Ties the turn with the same index into its reading."""

    parent: Int32
    guesses: Int32  # moves so far that were taken for short forms, though they fit a route exactly
    by_ends: Int32  # whether all routes between this turn's ends lead to one position
    fit: Int32
    flight: Int32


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

    For each move, `written` has the count of its squares, whether it may omit its landing, and
    then for each square the set of those that it could be. For each ply, `chosen` gets an index
    into `turns` and `links`, and `rows` gets the route. One more row is needed to work in.
    """
    store_position(turns[0], load_position(start[0]))
    links[0].guesses = 0
    first, end, at, plies, verdict = 0, 1, 0, 0, WHOLE  # the live readings end in turns[first:end]
    spare_row = rows[len(rows) - 1]
    while at < len(written):
        move, black = written[at + 1 : at + 2 + written[at]], black_starts != (plies % 2 == 1)
        kept = end
        for parent in range(first, end):
            kept = _extend(rules, black, move, spare_row, turns, links, parent, end, kept)
            if kept == OUT_OF_ROOM:
                return OUT_OF_ROOM, 0
        if kept == end or kept - end > MAX_READINGS:
            verdict = ILLEGAL if kept == end else AMBIGUOUS
            break
        first, end, at, plies = end, kept, at + 1 + len(move), plies + 1

    best = rival = first
    for reading in range(first + 1, end):
        if links[reading].guesses < links[best].guesses:
            best = rival = reading
        elif links[reading].guesses == links[best].guesses:
            rival = reading
    while verdict != ILLEGAL and best != rival:  # back to where the two part
        verdict, plies = AMBIGUOUS, plies - 1
        best, rival = links[best].parent, links[rival].parent
    if verdict == WHOLE and not any_hops(legal_hops(rules, load_position(turns[best]))):
        verdict = FINISHED
    for ply in range(plies - 1, -1, -1):
        chosen[ply] = best
        write_row(rules, black_starts != (ply % 2 == 1), turns[best], rows[ply])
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
            play(rules, games[ply + 1], widened(turn.hops[hop]))


@inlined
def _extend(
    rules: RuleMasks,
    black: bool,
    move: Array,
    row: Array,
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
    no_landing, squares = move[0] != 0, move[1:]
    best, same_ends, by_ends = BY_VICTIMS, -1, True
    for index in range(listed_from, listed_to):
        turn, link = turns[index], links[index]
        write_row(rules, black, turn, row)
        path = row[: turn.length + 1]
        captures = row[CAPTURES : CAPTURES + (turn.length if row[CAPTURES] else 0)]
        link.fit, link.flight = fit(path, captures, squares, no_landing), flight(path, captures)
        best = max(best, widened(link.fit))
        if is_among(path[0], squares[0]) and is_among(path[turn.length], squares[len(squares) - 1]):
            by_ends &= same_ends < 0 or load_position(turns[same_ends]) == load_position(turn)
            same_ends = index
    for index in range(listed_from, listed_to):
        turn, fits, flown = turns[index], links[index].fit, links[index].flight
        if fits >= min(best, SHORT):
            guesses = links[parent].guesses + (fits < best)
            slot = first  # readings that reach one position become one
            while slot < kept and load_position(turns[slot]) != load_position(turn):
                slot += 1
            link = links[slot]
            if slot == kept or (guesses, flown) < (link.guesses, link.flight):
                turns[slot] = turn
                link.parent, link.guesses, link.flight = parent, guesses, flown
                link.by_ends = by_ends
            kept += slot == kept
    return kept
