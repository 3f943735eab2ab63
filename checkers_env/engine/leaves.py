"""Perft, the count of leaves that proves the rules right. It plays one hop in each lane."""

from checkers_env.engine.bits import lowest, widened, without_lowest
from checkers_env.engine.compiling import INDEX_BITS, inlined, kernel, outlined
from checkers_env.engine.hops import (
    NO_HOP,
    Hops,
    any_hops,
    count_hops,
    landing_of,
    landings_toward,
    make_hop,
    next_hop,
)
from checkers_env.engine.lanes import LANES, at, by_lane, by_lane_if, consecutive, like, where
from checkers_env.engine.moves import after_hop, jumps, legal_hops, steps
from checkers_env.engine.position import (
    Position,
    StoredPosition,
    hand_over,
    load_position,
    store_position,
)
from checkers_env.engine.records import Array, dtype_of
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.turns import OUT_OF_ROOM, list_turns

_MOST_HOPS = 256  # of one position


class Branch(StoredPosition):
    """A hop that waits on the stack. Of those that leave a position, only the lowest holds it."""

    turns_left: int
    lowest: int
    hop: int


class Count:
    leaves: int
    top: int  # of the stack, or OUT_OF_ROOM


BRANCH, COUNT = dtype_of(Branch), dtype_of(Count)


@kernel
def count_leaves(
    rule_masks: Array, root: Array, depth: int, counts: Array, stack: Array, turns: Array
) -> None:
    """From `root[0]`, which has a move. With room in `turns`, routes of one effect count once."""
    rules, count, position = rule_masks[0], counts[0], load_position(root[0])
    count.leaves = count.top = 0
    hops = legal_hops(rules, position)
    for _ in range(LANES):  # idle branches fill the lanes when few others are left
        _push_hop(count, stack, position, next_hop(hops, NO_HOP), 0)
    _push(rules, count, stack, turns, position, hops, depth)
    leaves = like(consecutive(0), 0)
    while count.top > LANES:
        branches = at(stack, consecutive(count.top - LANES))
        count.top = max(count.top - LANES, LANES)
        position, hop, turns_left = by_lane(_load, stack, branches)
        position = after_hop(rules, position, hop)
        ends_turn = position.jumper == 0
        leaves += ends_turn & (turns_left == 1)
        position = where(ends_turn, hand_over(rules, position), position)
        turns_left = turns_left - ends_turn
        # Captures that may merge are listed as whole routes, so their hops need no ranking.
        hops = steps(rules, position) if len(turns) else legal_hops(rules, position)
        are_leaves = (turns_left == 1) & (any_hops(jumps(rules, position)) == 0)
        leaves += where(are_leaves, count_hops(hops), 0)
        goes_on = (turns_left > 0) & (are_leaves == 0)
        by_lane_if(goes_on, 0, _push, rules, count, stack, turns, position, hops, turns_left)
    by_lane(_add, count, leaves)


@inlined
def _load(stack: Array, branch: Branch) -> tuple[Position, int, int]:
    first = stack[branch.lowest & INDEX_BITS]
    return load_position(first), branch.hop, first.turns_left


@inlined
def _add(count: Count, leaves: int) -> None:
    count.leaves += leaves


@inlined
def _push(
    rules: RuleMasks,
    count: Count,
    stack: Array,
    turns: Array,
    position: Position,
    hops: Hops,
    turns_left: int,
) -> int:
    first = top = count.top
    if top == OUT_OF_ROOM or top + _MOST_HOPS + len(turns) > len(stack):
        count.top = OUT_OF_ROOM
    elif len(turns) and any_hops(jumps(rules, position)):
        _push_distinct_routes(rules, count, stack, turns, position, turns_left)
    else:
        store_position(stack[first], position)
        stack[first].turns_left = turns_left
        for direction in range(4):
            landings = landings_toward(hops, direction)
            while landings:
                branch = stack[top & INDEX_BITS]
                branch.lowest, branch.hop = first, make_hop(direction, lowest(landings))
                top, landings = top + 1, without_lowest(landings)
        count.top = top
    return 0


@inlined
def _push_hop(count: Count, stack: Array, position: Position, hop: int, turns_left: int) -> None:
    branch = stack[count.top]
    store_position(branch, position)
    branch.turns_left, branch.lowest, branch.hop = turns_left, count.top, hop
    count.top += 1


@outlined
def _push_distinct_routes(
    rules: RuleMasks, count: Count, stack: Array, turns: Array, start: Position, turns_left: int
) -> None:
    """Only the last hop of each."""
    routes = list_turns(rules, start, turns, 0)
    if routes == OUT_OF_ROOM:
        count.top = OUT_OF_ROOM
    for index in range(routes):
        if _repeats_a_route(turns, index):
            continue
        if turns_left == 1:
            count.leaves += 1
        else:
            position, hops, last = start, turns[index].hops, turns[index].length - 1
            for step in range(last):
                position = after_hop(rules, position, widened(hops[step]))
            _push_hop(count, stack, position, widened(hops[last]), turns_left)


@inlined
def _repeats_a_route(turns: Array, index: int) -> bool:
    """Whether an earlier route has the same ends and leads to the same position."""
    turn = turns[index]
    for earlier in range(index):
        other = turns[earlier]
        if (
            load_position(other) == load_position(turn)
            and other.origin == turn.origin
            and landing_of(other.hops[other.length - 1]) == landing_of(turn.hops[turn.length - 1])
        ):
            return True
    return False
