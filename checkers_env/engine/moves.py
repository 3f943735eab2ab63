"""Which hops are legal, and what each one does. All but the walks over routes take lanes too."""

from checkers_env.engine.bits import bit, count, lowest, scratch, shift_left, shift_right
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.hops import (
    NO_HOP,
    Hops,
    any_hops,
    count_hops,
    direction_of,
    has_hop,
    landing_of,
    make_hop,
    next_hop,
    origin_and_victim,
    origin_of,
    victim_of,
    with_hop,
)
from checkers_env.engine.lanes import any_lane, by_lane_if, like, maybe, where
from checkers_env.engine.position import Position, empty_squares
from checkers_env.engine.rule_masks import RuleMasks

_FRAME_WORDS = 10

MAX_ROUTE = 24  # no side has more pieces to lose


@inlined
def _shifted(squares: int, direction: int, bits: int) -> int:
    return shift_right(squares, bits) if direction < 2 else shift_left(squares, bits)


@inlined
def neighbours(rules: RuleMasks, squares: int, direction: int) -> int:
    return _shifted(squares & rules.has_neighbour[direction], direction, rules.stride[direction])


@inlined
def _flown(rules: RuleMasks, origins: int, direction: int, empty: int) -> int:
    """The origins, and the squares that they reach over empty ones: a Kogge-Stone fill."""
    passable, stride = empty & rules.has_neighbour[3 - direction], rules.stride[direction]
    for doubling in range(3):
        origins |= passable & _shifted(origins, direction, stride << doubling)
        passable &= _shifted(passable, direction, stride << doubling)
    if rules.reach > 7:
        origins |= passable & _shifted(origins, direction, stride << 3)
    return origins


@inlined
def _step_toward(rules: RuleMasks, position: Position, direction: int) -> int:
    able = where(direction < rules.man_step_directions, rules.squares, position.kings)
    return neighbours(rules, position.own & able, direction) & empty_squares(rules, position)


@inlined
def _jump_toward(rules: RuleMasks, position: Position, direction: int) -> int:
    able = where(direction < rules.man_capture_directions, rules.squares, position.kings)
    victims = neighbours(rules, _jumpers(position) & able, direction) & position.foe
    return neighbours(rules, victims, direction) & empty_squares(rules, position)


@inlined
def _jumpers(position: Position) -> int:
    return where(position.jumper, position.jumper, position.own)


@inlined
def steps(rules: RuleMasks, position: Position) -> Hops:
    """The hops that capture nothing, whether or not a capture forbids them."""
    hops = (
        _step_toward(rules, position, 0),
        _step_toward(rules, position, 1),
        _step_toward(rules, position, 2),
        _step_toward(rules, position, 3),
    )
    if rules.kings_fly and any_lane(position.own & position.kings):
        return _with_flights(rules, position, hops, False)
    return hops


@inlined
def jumps(rules: RuleMasks, position: Position) -> Hops:
    """The hops that capture, before any duty to choose among them."""
    hops = (
        _jump_toward(rules, position, 0),
        _jump_toward(rules, position, 1),
        _jump_toward(rules, position, 2),
        _jump_toward(rules, position, 3),
    )
    if rules.kings_safe_from_men and any_lane(position.foe & position.kings):
        hops = _without_men_over_kings(rules, position, hops)
    if rules.kings_fly and any_lane(_jumpers(position) & position.kings):
        return _with_flights(rules, position, hops, True)
    return hops


@outlined
def can_capture(rules: RuleMasks, position: Position) -> bool:
    return any_hops(jumps(rules, position))


@outlined
def _without_men_over_kings(rules: RuleMasks, position: Position, hops: Hops) -> Hops:
    return (
        hops[0] & ~_man_over_king_toward(rules, position, 0),
        hops[1] & ~_man_over_king_toward(rules, position, 1),
        hops[2] & ~_man_over_king_toward(rules, position, 2),
        hops[3] & ~_man_over_king_toward(rules, position, 3),
    )


@inlined
def _man_over_king_toward(rules: RuleMasks, position: Position, direction: int) -> int:
    kings = neighbours(rules, position.own & ~position.kings, direction) & position.kings
    return neighbours(rules, kings, direction)


@outlined
def _with_flights(rules: RuleMasks, position: Position, hops: Hops, capturing: bool) -> Hops:
    """Add the steps, or the jumps, that only a flying king can make."""
    return (
        hops[0] | _flights_toward(rules, position, 0, capturing),
        hops[1] | _flights_toward(rules, position, 1, capturing),
        hops[2] | _flights_toward(rules, position, 2, capturing),
        hops[3] | _flights_toward(rules, position, 3, capturing),
    )


@inlined
def _flights_toward(rules: RuleMasks, position: Position, direction: int, capturing: bool) -> int:
    empty = empty_squares(rules, position)
    reached = _flown(rules, _jumpers(position) & position.kings, direction, empty)
    if not capturing:
        return reached & empty
    victims = neighbours(rules, reached, direction) & position.foe
    landings = neighbours(rules, victims, direction) & empty
    if rules.kings_land_anywhere and maybe(landings):
        return _flown(rules, landings, direction, empty)
    return landings


@outlined
def legal_hops(rules: RuleMasks, position: Position) -> Hops:
    hops = captures = jumps(rules, position)
    must_capture = any_hops(captures)
    if maybe(must_capture == 0):
        hops = where(must_capture, captures, steps(rules, position))
    if rules.ranks_captures and maybe(must_capture):
        hops = by_lane_if(count_hops(captures) > 1, hops, _ranking_first, rules, position, captures)
    if rules.may_land_short and maybe(must_capture):
        by_choice = (count_hops(captures) > 1) & (position.own & position.kings != 0)
        return by_lane_if(by_choice, hops, _going_on_where_possible, rules, position, hops)
    return hops


@inlined
def after_hop(rules: RuleMasks, position: Position, hop: int) -> Position:
    """The position after a legal hop, still from the mover's side.

    If it has a jumper the turn goes on. Otherwise the caller hands it over.
    """
    start, victim = origin_and_victim(rules, position, hop)
    origin, landing = bit(start), bit(landing_of(hop))
    own, foe = position.own ^ origin ^ landing, position.foe ^ victim
    kings = position.kings & ~(origin | victim) | where(position.kings & origin, landing, 0)
    crowned = landing & rules.crown_row & ~kings
    after = Position(own, foe, kings | crowned, like(own, 0), like(own, 0))
    jumper = where(victim, landing & ~where(rules.crowning_ends_turn, crowned, 0), 0)
    if maybe(jumper):
        kings |= where(rules.crowns_in_passing, crowned, 0)
        going_on = Position(own, foe, kings, jumper, _blockers_after(rules, position, victim))
        return where((jumper != 0) & can_capture(rules, going_on), going_on, after)
    return after


@inlined
def _blockers_after(rules: RuleMasks, position: Position, victim: int) -> int:
    if rules.captured_block:
        return position.blockers | victim
    # Closing the last victim's square forbids exactly one thing: flying straight back.
    return where(rules.last_victim_blocks, victim, 0)


@outlined
def _going_on_where_possible(rules: RuleMasks, position: Position, captures: Hops) -> Hops:
    """Behind each victim, only the landings from which the capture goes on, if there are any."""
    going_on = victims_with_more = (0, 0, 0, 0)
    hop = next_hop(captures, NO_HOP)
    while hop != NO_HOP:
        if after_hop(rules, position, hop).jumper:
            going_on = with_hop(going_on, hop)
            victims_with_more = with_hop(victims_with_more, _onto_victim(rules, position, hop))
        hop = next_hop(captures, hop)
    allowed = going_on
    hop = next_hop(captures, NO_HOP)
    while hop != NO_HOP:
        if not has_hop(victims_with_more, _onto_victim(rules, position, hop)):
            allowed = with_hop(allowed, hop)
        hop = next_hop(captures, hop)
    return allowed


@inlined
def _onto_victim(rules: RuleMasks, position: Position, hop: int) -> int:
    """The same value for all hops that take one piece in one direction."""
    return make_hop(direction_of(hop), lowest(victim_of(rules, position, hop)))


@outlined
def _ranking_first(rules: RuleMasks, position: Position, captures: Hops) -> Hops:
    """The first hops of the routes that the capture priorities allow, found by walking them all.

    Routes that share their first hops rank as their rests do, so this holds in mid-capture too.
    """
    stack = scratch()
    best, highest, depth = (0, 0, 0, 0), 0, 0
    _enter(stack, 0, position, captures)
    while True:
        depth, after = _walk_on(rules, stack, depth)
        if depth < 0:
            return best
        if after.jumper:
            depth += 1
            _enter(stack, depth, after, jumps(rules, after))
            continue
        rank = _rank(rules, stack, depth, after)
        if rank >= highest:
            first = hop_on_route(stack, 0)[1]
            best, highest = with_hop(best if rank == highest else (0, 0, 0, 0), first), rank


@inlined
def _rank(rules: RuleMasks, stack: list[int], depth: int, end: Position) -> int:
    """A finished route as a number, in which each priority outweighs all those after it."""
    start, first = hop_on_route(stack, 0)
    by_king = order = 0
    kings_taken = start.foe & start.kings & ~end.foe
    if rules.must_take_with_king:
        by_king = shift_right(start.kings, origin_of(rules, start, first)) & 1
    if rules.must_take_kings_early and kings_taken:
        for at in range(depth + 1):  # a bit for each hop that takes a king, the first one highest
            position, hop = hop_on_route(stack, at)
            order |= count(victim_of(rules, position, hop) & kings_taken) << MAX_ROUTE - 1 - at
    pieces, kings = depth * rules.must_take_most, count(kings_taken) * rules.must_take_most_kings
    return (pieces << 16 | by_king << 8 | kings) << MAX_ROUTE | order


@inlined
def begin_routes(rules: RuleMasks, stack: list[int], position: Position) -> None:
    """Start a walk over the legal routes from `position`, in `scratch()` memory, at depth 0."""
    _enter(stack, 0, position, legal_hops(rules, position))


@inlined
def next_route(rules: RuleMasks, stack: list[int], depth: int) -> tuple[int, Position]:
    """The depth of the next route's last hop, or -1 if none is left, and the position after it.

    That position is still from the mover's side. Pass the depth to the next call.
    """
    while True:
        depth, after = _walk_on(rules, stack, depth)
        if depth < 0 or not after.jumper:
            return depth, after
        depth += 1
        _enter(stack, depth, after, legal_hops(rules, after))


@inlined
def hop_on_route(stack: list[int], depth: int) -> tuple[Position, int]:
    """The position at this depth of the route being walked, and the hop that leaves it."""
    at = depth * _FRAME_WORDS
    position = Position(stack[at], stack[at + 1], stack[at + 2], stack[at + 3], stack[at + 4])
    return position, stack[at + 9]


@inlined
def _enter(stack: list[int], depth: int, position: Position, hops: Hops) -> None:
    at = depth * _FRAME_WORDS
    stack[at], stack[at + 1], stack[at + 2], stack[at + 3], stack[at + 4] = position
    stack[at + 5], stack[at + 6], stack[at + 7], stack[at + 8] = hops
    stack[at + 9] = NO_HOP


@inlined
def _walk_on(rules: RuleMasks, stack: list[int], depth: int) -> tuple[int, Position]:
    """Play the deepest hop that has not been tried. Returns its depth, or -1, and its result."""
    while depth >= 0:
        at = depth * _FRAME_WORDS
        position, tried = hop_on_route(stack, depth)
        hop = next_hop((stack[at + 5], stack[at + 6], stack[at + 7], stack[at + 8]), tried)
        if hop != NO_HOP:
            stack[at + 9] = hop
            return depth, after_hop(rules, position, hop)
        depth -= 1
    return depth, Position(0, 0, 0, 0, 0)
