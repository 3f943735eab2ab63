"""Which hops are legal, and what each one does."""

from checkers_env.engine.bits import bit, lowest, rotate_left, scratch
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
    origin_of,
    passed_squares,
    victim_of,
    with_hop,
    with_landings,
)
from checkers_env.engine.position import Position, empty_squares
from checkers_env.engine.rule_masks import RuleMasks

_FRAME_WORDS = 10


@inlined
def neighbours(rules: RuleMasks, squares: int, direction: int) -> int:
    return rotate_left(squares & rules.has_neighbour[direction], rules.rotation[direction])


@inlined
def _flights(rules: RuleMasks, origins: int, direction: int, empty: int) -> int:
    """The squares that pieces reach by flying over empty ones."""
    reached = 0
    front = neighbours(rules, origins, direction) & empty
    while front:
        reached |= front
        front = neighbours(rules, front, direction) & empty
    return reached


@inlined
def _step_toward(rules: RuleMasks, position: Position, direction: int) -> int:
    able = rules.squares if direction < rules.man_step_directions else position.kings
    return neighbours(rules, position.own & able, direction) & empty_squares(rules, position)


@inlined
def _jump_toward(rules: RuleMasks, position: Position, direction: int) -> int:
    able = rules.squares if direction < rules.man_capture_directions else position.kings
    victims = neighbours(rules, _jumpers(position) & able, direction) & position.foe
    return neighbours(rules, victims, direction) & empty_squares(rules, position)


@inlined
def _jumpers(position: Position) -> int:
    return position.jumper if position.jumper else position.own


@inlined
def steps(rules: RuleMasks, position: Position) -> Hops:
    """The hops that capture nothing, whether or not a capture forbids them."""
    hops = (
        _step_toward(rules, position, 0),
        _step_toward(rules, position, 1),
        _step_toward(rules, position, 2),
        _step_toward(rules, position, 3),
    )
    if rules.kings_fly and position.own & position.kings:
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
    if rules.kings_fly and _jumpers(position) & position.kings:
        return _with_flights(rules, position, hops, True)
    return hops


@outlined
def can_capture(rules: RuleMasks, position: Position) -> bool:
    return any_hops(jumps(rules, position))


@outlined
def _with_flights(rules: RuleMasks, position: Position, hops: Hops, capturing: bool) -> Hops:
    """Add the steps, or the jumps, that only a flying king can make."""
    empty, kings = empty_squares(rules, position), _jumpers(position) & position.kings
    for direction in range(4):
        landings = _flights(rules, kings, direction, empty)
        if capturing:
            victims = neighbours(rules, kings | landings, direction) & position.foe
            landings = neighbours(rules, victims, direction) & empty
            if rules.kings_land_anywhere:
                landings |= _flights(rules, landings, direction, empty)
        hops = with_landings(hops, direction, landings)
    return hops


@outlined
def legal_hops(rules: RuleMasks, position: Position) -> Hops:
    captures = jumps(rules, position)
    if not any_hops(captures):
        return steps(rules, position)
    if rules.must_take_most and count_hops(captures) > 1:
        return _taking_most(rules, position, captures)
    if rules.kings_land_anywhere and position.own & position.kings:
        return _going_on_where_possible(rules, position, captures)
    return captures


@inlined
def after_hop(rules: RuleMasks, position: Position, hop: int) -> Position:
    """The position after a legal hop, still from the mover's side.

    If it has a jumper the turn goes on. Otherwise the caller hands it over.
    """
    start = origin_of(rules, position, hop)
    origin, landing = bit(start), bit(landing_of(hop))
    victim = passed_squares(rules, start, hop) & position.foe
    own, foe = position.own ^ origin ^ landing, position.foe ^ victim
    kings = position.kings & ~(origin | victim) | (landing if position.kings & origin else 0)
    crowned = landing & rules.crown_row & ~kings
    if victim and not (crowned and rules.crowning_ends_turn):
        going_on = Position(
            own,
            foe,
            kings | crowned if rules.crowns_in_passing else kings,
            landing,
            _blockers_after(rules, position, victim),
        )
        if can_capture(rules, going_on):
            return going_on
    return Position(own, foe, kings | crowned, 0, 0)


@inlined
def _blockers_after(rules: RuleMasks, position: Position, victim: int) -> int:
    if rules.captured_block:
        return position.blockers | victim
    # Closing the last victim's square forbids exactly one thing: flying straight back.
    return victim if rules.kings_fly else 0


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
def _taking_most(rules: RuleMasks, position: Position, captures: Hops) -> Hops:
    """The first hops of the longest routes, found by walking every route."""
    stack = scratch()
    best, most, depth = (0, 0, 0, 0), 0, 0
    _enter(stack, 0, position, captures)
    while True:
        depth, after = _walk_on(rules, stack, depth)
        if depth < 0:
            return best
        if after.jumper:
            depth += 1
            _enter(stack, depth, after, jumps(rules, after))
        elif depth >= most:
            first = hop_on_route(stack, 0)[1]
            best, most = with_hop(best if depth == most else (0, 0, 0, 0), first), depth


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
