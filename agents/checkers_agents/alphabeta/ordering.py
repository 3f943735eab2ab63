"""Move ordering: the transposition table's hop first, then by history and killer heuristics."""

from checkers_agents.alphabeta.state import Frame, Memory, Search
from checkers_env.engine.bits import bit, lowest, without_lowest
from checkers_env.engine.compiling import inlined
from checkers_env.engine.hops import NO_HOP, direction_of, landing_of, make_hop

_MAX_HISTORY = 4096


@inlined
def clear_history(memory: Memory) -> None:
    for side in range(2):
        for hop in range(256):
            memory.history[side, hop] = _MAX_HISTORY // 2


@inlined
def clear_killers(search: Search) -> None:
    for height in range(len(search.killers)):
        search.killers[height] = NO_HOP


@inlined
def update_history(memory: Memory, frame: Frame, raised_alpha: bool) -> None:
    """A hop's score is a moving average of how often it raised alpha."""
    score, target = memory.history[frame.side, frame.hop], _MAX_HISTORY if raised_alpha else 0
    memory.history[frame.side, frame.hop] = score + ((target - score) >> 4)


@inlined
def pick_hop(search: Search, memory: Memory, frame: Frame) -> int:
    """Take the most promising of the frame's untried hops."""
    hop = frame.best_hop
    if hop == NO_HOP or not frame.untried[direction_of(hop)] & bit(landing_of(hop)):
        best, killer = -1, search.killers[frame.height]
        for direction in range(4):
            landings = frame.untried[direction]
            while landings:
                candidate = make_hop(direction, lowest(landings))
                bonus = search.selectivity.killer_bonus if candidate == killer else 0
                best = max(best, (memory.history[frame.side, candidate] + bonus << 8) + candidate)
                landings = without_lowest(landings)
        hop = best & 255
    frame.untried[direction_of(hop)] ^= bit(landing_of(hop))
    return hop
