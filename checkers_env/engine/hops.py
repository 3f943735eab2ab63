"""A hop is one step or one jump. It is written as `64 * direction + landing bit`.

Looking back from the landing square, the first piece of the mover's is the one that hops. So four
bitboards of landing squares, one a direction, list every hop of a position in any rule set.
"""

from checkers_env.engine.bits import bit, count, highest, lowest, shift_left, without_lowest
from checkers_env.engine.compiling import inlined
from checkers_env.engine.lanes import any_lane, by_lane, like, where
from checkers_env.engine.position import Position
from checkers_env.engine.rule_masks import RuleMasks

Hops = tuple[int, int, int, int]

NO_HOP = -1

_USUAL_LANDINGS = 4  # in one direction


@inlined
def make_hop(direction: int, landing: int) -> int:
    return direction << 6 | landing


@inlined
def direction_of(hop: int) -> int:
    return (hop >> 6) & 3


@inlined
def landing_of(hop: int) -> int:
    return hop & 63


@inlined
def origin_of(rules: RuleMasks, position: Position, hop: int) -> int:
    return origin_and_victim(rules, position, hop)[0]


@inlined
def victim_of(rules: RuleMasks, position: Position, hop: int) -> int:
    """The captured piece as a bitboard, which is empty for a step."""
    return origin_and_victim(rules, position, hop)[1]


@inlined
def origin_and_victim(rules: RuleMasks, position: Position, hop: int) -> tuple[int, int]:
    """Where no piece flies, both lie right behind the landing, and lanes need no table."""
    if rules.kings_fly:
        return by_lane(_look_back, rules, position, hop)
    direction = direction_of(hop)
    stride = where((direction == 0) | (direction == 3), rules.stride[0], rules.stride[1])
    back = where(direction < 2, stride, 0 - stride)  # directions 0 and 1 lead to lower bits
    behind = landing_of(hop + back)
    victim = bit(behind) & position.foe
    return landing_of(where(victim, behind + back, behind)), victim


@inlined
def _look_back(rules: RuleMasks, position: Position, hop: int) -> tuple[int, int]:
    direction = direction_of(hop)
    behind = rules.rays[3 - direction, landing_of(hop)]
    own = behind & position.own
    origin = where(direction < 2, lowest(own), highest(own)) & 63
    return origin, rules.rays[direction, origin] & behind & position.foe


@inlined
def any_hops(hops: Hops) -> bool:
    return (hops[0] | hops[1] | hops[2] | hops[3]) != 0


@inlined
def count_hops(hops: Hops) -> int:
    return count(hops[0]) + count(hops[1]) + count(hops[2]) + count(hops[3])


@inlined
def landings_toward(hops: Hops, direction: int) -> int:
    # Indexing a tuple by a variable would compile to a jump that is hard to predict.
    even, odd = where(direction & 2, (hops[2], hops[3]), (hops[0], hops[1]))
    return where(direction & 1, odd, even)


@inlined
def has_hop(hops: Hops, hop: int) -> bool:
    return landings_toward(hops, direction_of(hop)) & bit(landing_of(hop)) != 0


@inlined
def with_hop(hops: Hops, hop: int) -> Hops:
    direction, landing = direction_of(hop), bit(landing_of(hop))
    return (
        hops[0] | where(direction == 0, landing, 0),
        hops[1] | where(direction == 1, landing, 0),
        hops[2] | where(direction == 2, landing, 0),
        hops[3] | where(direction == 3, landing, 0),
    )


@inlined
def next_hop(hops: Hops, previous: int) -> int:
    """The hop after `previous` in ascending order. NO_HOP both starts and ends the sequence."""
    unseen = shift_left(-1, landing_of(previous + 1))
    for direction in range((previous + 1) >> 6, 4):
        landings = landings_toward(hops, direction) & unseen
        if landings:
            return make_hop(direction, lowest(landings))
        unseen = -1
    return NO_HOP


@inlined
def nth_hop(hops: Hops, n: int) -> int:
    """The hop with `n` others before it in ascending order."""
    direction = skipped = total = like(n, 0)
    for landings in (hops[0], hops[1], hops[2]):
        total += count(landings)
        direction += n >= total
        skipped = where(n >= total, total, skipped)
    landings, n, passed = landings_toward(hops, direction), n - skipped, 0
    while passed < _USUAL_LANDINGS or any_lane(n > passed):  # so that the branch is foreseen
        landings, passed = where(n > passed, without_lowest(landings), landings), passed + 1
    return make_hop(direction, by_lane(lowest, landings))
