"""What a search learns as it goes: the transposition table, and the order in which to try hops."""

from checkers_agents.bots.alphabeta.state import DECIDED, UNKNOWN, Frame, Search
from checkers_env.engine.bits import bit, lowest, without_lowest
from checkers_env.engine.compiling import inlined
from checkers_env.engine.hops import NO_HOP, direction_of, landing_of, make_hop
from checkers_env.engine.records import Array

_AT_LEAST, _AT_MOST = 1, 2  # an exact value is both
_TOP_MERIT = 4096


@inlined
def recall(search: Search, table: Array, frame: Frame, height: int) -> int:
    """The frame's value if the table settles it. Its best hop so far is noted in any case."""
    entry = table[frame.table_key & (len(table) - 1)]
    if entry.key != frame.table_key or entry.game != search.game + 1:
        return UNKNOWN
    frame.best_hop = entry.hop
    value = _nearer(entry.value + 0, -height)
    if entry.depth >= frame.depth and (
        (entry.bound & _AT_LEAST and value >= frame.beta)
        or (entry.bound & _AT_MOST and value <= frame.alpha)
    ):
        return value
    return UNKNOWN


@inlined
def remember(search: Search, table: Array, frame: Frame, height: int) -> None:
    entry = table[frame.table_key & (len(table) - 1)]
    if entry.game == search.game + 1 and entry.depth > frame.depth + 2:
        return
    entry.key, entry.game, entry.depth = frame.table_key, search.game + 1, frame.depth
    entry.value, entry.hop = _nearer(frame.best, height), frame.best_hop
    entry.bound = (_AT_LEAST if frame.best > frame.first_alpha else 0) | (
        _AT_MOST if frame.best < frame.beta else 0
    )


@inlined
def _nearer(value: int, hops: int) -> int:
    """The table counts the way to a win from its own position, and the search from the root."""
    if abs(value) < DECIDED:
        return value
    return value + hops if value > 0 else value - hops


@inlined
def reset_merits(search: Search) -> None:
    for side in range(2):
        for hop in range(256):
            search.merit[side, hop] = _TOP_MERIT // 2


@inlined
def judge_hop(search: Search, frame: Frame, good: bool) -> None:
    merit = search.merit[frame.side, frame.hop]
    search.merit[frame.side, frame.hop] = merit + (((_TOP_MERIT if good else 0) - merit) >> 4)


@inlined
def take_hop(search: Search, frame: Frame) -> int:
    """Remove the most promising untried hop: the table's first, then by merit."""
    hop = frame.best_hop
    if hop == NO_HOP or not frame.untried[direction_of(hop)] & bit(landing_of(hop)):
        best = -1
        for direction in range(4):
            landings = frame.untried[direction]
            while landings:
                candidate = make_hop(direction, lowest(landings))
                best = max(best, (search.merit[frame.side, candidate] << 8) + candidate)
                landings = without_lowest(landings)
        hop = best & 255
    frame.untried[direction_of(hop)] ^= bit(landing_of(hop))
    return hop
