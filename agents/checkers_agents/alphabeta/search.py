"""Iterative deepening of a principal variation search, one hop a node, on an explicit stack.

A value changes sign, and depth is spent, only when a turn ends. Of the evaluation, the search knows
only `evaluate` and the `weights` that it hands on.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from checkers_agents.alphabeta.lines import clear_line, copy_line, extend_line
from checkers_agents.alphabeta.ordering import (
    clear_history,
    clear_killers,
    pick_hop,
    update_history,
)
from checkers_agents.alphabeta.state import (
    DECIDED,
    END_OF_LINE,
    LONGEST_TABLE_WIN,
    MAX_HEIGHT,
    NO_WINDOW,
    REDUCTION_TABLE,
    UNKNOWN,
    WIN,
    Frame,
    Memory,
    Search,
    Selectivity,
)
from checkers_agents.alphabeta.timing import (
    begin_timing,
    end_timing,
    has_seen_enough,
    is_out_of_nodes,
)
from checkers_agents.alphabeta.transposition import (
    count_search,
    expect_probe,
    forget,
    probe,
    store,
    warm,
)
from checkers_agents.tablebases.probe import (
    Lookup,
    covers,
    has_missed,
    is_left_out,
    plies_of,
    stored_score,
)
from checkers_env.engine.bits import count, lowest, shift_left, without_lowest
from checkers_env.engine.compiling import inlined, kernel, outlined, source_digest
from checkers_env.engine.draws import (
    clocks_after,
    load_clocks,
    plies_left,
    stopped_clocks,
    store_clocks,
)
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import Game, hops_of
from checkers_env.engine.history import HISTORY, before_step, pieces_of, position_of
from checkers_env.engine.hops import NO_HOP, any_hops, count_hops, make_hop, next_hop, victim_of
from checkers_env.engine.moves import after_hop, jumps, legal_hops
from checkers_env.engine.position import (
    Position,
    hand_over,
    load_position,
    position_key,
    store_position,
)
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks

# A later hop is searched with a null window, a late one at reduced depth too, and again if it
# fails high.
_REDUCED, _NULL_WINDOW, _FULL_WINDOW = range(3)

_STEADY_DEPTH, _WIDENING = 4, 4  # where aspiration windows begin, and their growth after a miss
_NEAR_DRAW = 24  # within this many plies of a move-count draw, the count is hashed


# (rules, weights, position, plies until a draw by count) to the mover's score. It is compiled.
Evaluate = Callable[[RuleMasks, Any, Position, int], int]


class Evaluation(NamedTuple):
    """What the search is given to play one rule set."""

    evaluate: Evaluate
    weights_for_thread: Callable[[], Any]  # what `evaluate` reads, and any memory that it writes
    selectivity: Array  # the pruning that was tuned for it
    first_iteration_nodes: int = 0  # allowed for finishing depth 1, however small the budget


class Workspace(NamedTuple):
    """What one thread's search reads and writes."""

    games: Array
    results: Array
    lines: Array  # for each game, the actions of its principal variation
    weights: Any  # from `Evaluation.weights_for_thread`
    tablebase: Lookup
    search: Array  # of one `Search`
    frames: Array
    slots: Array  # for each game, its row in the next two, or a negative number
    memories: Array
    tables: Array
    spare_memories: Array  # one row each, for the games that have no slot
    spare_tables: Array


@cache
def search_kernel(evaluate: Evaluate) -> Callable[..., None]:
    """The search with this evaluation built in. It is compiled at its first call."""

    def run_search(rules: RuleMasks, space: Workspace, stop: int, node_budget: int) -> None:
        """Search the games before `stop`, and pause after `node_budget` nodes or a missed block."""
        search = space.search[0]
        while search.game < stop and node_budget > 0:
            game, slot = space.games[search.game], space.slots[search.game]
            memory = space.memories[slot] if slot >= 0 else space.spare_memories[0]
            table = space.tables[slot] if slot >= 0 else space.spare_tables[0]
            if not search.running:
                _recall(search, memory, table, slot >= 0)
                _begin(rules, search, space.frames[0], game, space.lines[search.game])
            while search.running and node_budget > 0:
                _visit(rules, evaluate, space, memory, table)
                node_budget = 0 if has_missed(space.tablebase) else node_budget - 1
            if not search.running:
                end_timing(search, memory)
                result = space.results[search.game]
                result.action = space.lines[search.game, 0]
                result.value, result.depth, result.nodes = search.value, search.depth, search.nodes
                search.game += 1

    run_search.__qualname__ = f"run_search_{source_digest(evaluate.__module__)}"
    return kernel(run_search)


@outlined
def _recall(search: Search, memory: Memory, table: Array, is_kept: bool) -> None:
    if is_kept and memory.first_search:
        warm(table)
    else:
        forget(memory, table)
        clear_history(memory)
        memory.saved = 0
    count_search(memory)
    begin_timing(search, memory, is_kept)


@outlined
def _begin(rules: RuleMasks, search: Search, root: Frame, game: Game, line: Array) -> None:
    search.running, search.hop = 1, next_hop(hops_of(game), NO_HOP)
    search.nodes = search.depth = search.value = search.height = 0
    line[0], line[1] = action_of(rules, load_position(game), search.hop), END_OF_LINE
    clear_killers(search)
    root.side = game.player
    store_position(root, load_position(game))
    # After an unclaimed draw every line would score 0, so the draw clocks are stopped.
    store_clocks(root, load_clocks(game) if game.plies_left > 0 else stopped_clocks())
    pieces = pieces_of(rules, load_position(game), game.player)
    for back in range(1, min(root.reversible + 1, HISTORY)):
        pieces = before_step(pieces, game.history, game.reversible + 1 - back)
        earlier = position_of(rules, pieces, game.player ^ (back & 1))
        search.keys[HISTORY - back] = position_key(earlier)
    root.depth, root.alpha, root.beta = 1, -WIN, WIN


@inlined
def _visit(
    rules: RuleMasks, evaluate: Evaluate, space: Workspace, memory: Memory, table: Array
) -> None:
    """Enter one node, back up every value that this settles, and set up the next node."""
    search, frames = space.search[0], space.frames
    height = search.height
    value = _enter(rules, evaluate, space, memory, table, frames[height])
    if has_missed(space.tablebase):
        return  # the node is entered again once the tablebase block is loaded
    search.nodes += 1
    while value != UNKNOWN and height > 0:
        height -= 1
        frame = frames[height]
        value = value if frames[height + 1].side == frame.side else -value
        value = _back_up(rules, search, memory, frame, value)
        if value != UNKNOWN and frame.table_key:
            store(memory, table, frame)
    root = frames[0]
    if height == 0 and root.best > root.original_alpha:  # the old best hop is always tried first
        if search.hop != root.best_hop or root.best < root.beta:  # a fail high has no line
            copy_line(search.lines[0], space.lines[search.game])
        search.changes += search.hop != root.best_hop
        search.hop, search.value = root.best_hop, root.best
    if value == UNKNOWN:
        _descend(rules, search, frames[height], frames[height + 1])
        search.height = height + 1
    else:
        _next_iteration(search, memory, root, value)
    if is_out_of_nodes(search) or (root.hop_count == 1 and search.skips_forced):
        search.running = 0


@inlined
def _next_iteration(search: Search, memory: Memory, root: Frame, value: int) -> None:
    """Go one turn deeper, or if the value fell outside the aspiration window, widen that."""
    search.height = 0
    if root.original_alpha < value < root.beta:
        search.depth, root.depth = root.depth, root.depth + 1
        may_deepen = search.depth < min(search.max_depth, WIN - abs(value))
        search.running = may_deepen and not has_seen_enough(search, memory)
        is_steady = search.depth >= _STEADY_DEPTH and abs(value) < DECIDED
        search.margin = search.selectivity.aspiration_margin if is_steady else NO_WINDOW
        alpha, beta = value - search.margin, value + search.margin
    else:
        search.margin *= _WIDENING
        alpha = value - search.margin if value < root.beta else root.original_alpha
        beta = root.beta if value < root.beta else value + search.margin
    root.alpha, root.beta = max(alpha, -WIN), min(beta, WIN)


@inlined
def _enter(
    rules: RuleMasks,
    evaluate: Evaluate,
    space: Workspace,
    memory: Memory,
    table: Array,
    frame: Frame,
) -> int:
    """The frame's value if it needs no search. Otherwise UNKNOWN, with its first hop picked."""
    search, position = space.search[0], load_position(frame)
    frame.height = height = search.height
    left, key = plies_left(rules, position, load_clocks(frame)), position_key(position)
    table_key = key ^ min(left, _NEAR_DRAW)
    if frame.depth > 0:
        expect_probe(table, table_key)
    clear_line(search, height)
    hops = legal_hops(rules, position)
    if not any_hops(hops):
        return (WIN - height) * rules.no_move_result
    search.keys[HISTORY + height] = key
    if height and (left <= 0 or _repeats(search, frame)):
        return 0
    tables = space.tablebase
    is_covered = covers(tables, position) and height and not position.jumper
    if is_covered and not is_left_out(rules, tables, position):
        return _tablebase_value(stored_score(rules, tables, position), height)
    frame.capturing = victim_of(rules, position, next_hop(hops, NO_HOP)) != 0
    frame.static_value = UNKNOWN
    if height == MAX_HEIGHT - 1 or (height and _may_stand_pat(rules, search, frame)):
        search.evaluations += 1  # before the probe, whose entry is still on its way to the cache
        frame.static_value = evaluate(rules, space.weights, position, left)
    frame.table_key, frame.best_hop = 0, search.hop if height == 0 else NO_HOP
    if height and frame.depth > 0 and not position.jumper:
        frame.table_key = table_key
        value = probe(memory, table, frame)
        if value != UNKNOWN:
            return value
    if frame.static_value != UNKNOWN and _stands_pat(search, frame):
        return frame.static_value
    frame.untried[0], frame.untried[1], frame.untried[2], frame.untried[3] = hops
    frame.hop_count, frame.tried = count_hops(hops), 0
    frame.best, frame.original_alpha = -WIN, frame.alpha
    if frame.static_value != UNKNOWN:
        hope = frame.static_value + search.selectivity.quiet_margin * (2 * frame.depth - 1) // 2
        if hope <= frame.alpha and _drop_quiet_hops(rules, frame):
            frame.best = hope
    return _pick_next(rules, search, memory, frame)


@inlined
def _tablebase_value(score: int, height: int) -> int:
    if score == 0:
        return 0
    value = WIN - height - min(plies_of(score), LONGEST_TABLE_WIN)
    return value if score > 0 else -value


@inlined
def _repeats(search: Search, frame: Frame) -> bool:
    """A single repetition counts as a draw, since the player who chose it can repeat it."""
    at = HISTORY + frame.height
    for back in range(4, min(frame.reversible + 1, HISTORY), 2):
        if search.keys[at - back] == search.keys[at]:
            return True
    return False


@inlined
def _may_stand_pat(rules: RuleMasks, search: Search, frame: Frame) -> bool:
    """Whether a position is quiet, and at the horizon or open to a futility cutoff."""
    if frame.capturing:
        return False
    if not search.selectivity.is_selective:
        return frame.depth <= 0
    if frame.depth > 0 and not (frame.beta - frame.alpha == 1 and abs(frame.beta) < DECIDED):
        return False
    # A threat has to be answered first.
    return frame.depth < 0 or not any_hops(jumps(rules, hand_over(rules, load_position(frame))))


@inlined
def _stands_pat(search: Search, frame: Frame) -> bool:
    """At the horizon, or by reverse futility pruning."""
    if frame.depth <= 0 or frame.height == MAX_HEIGHT - 1:
        return True
    return frame.static_value - search.selectivity.futility_margin * frame.depth >= frame.beta


@inlined
def _descend(rules: RuleMasks, search: Search, frame: Frame, child: Frame) -> None:
    before = load_position(frame)
    after = after_hop(rules, before, frame.hop)
    store_clocks(child, clocks_after(rules, load_clocks(frame), before, frame.hop, after))
    alpha, beta = frame.alpha, frame.beta if frame.stage == _FULL_WINDOW else frame.alpha + 1
    if after.jumper:
        store_position(child, after)
        child.side, child.depth, child.alpha, child.beta = frame.side, frame.depth, alpha, beta
        return
    store_position(child, hand_over(rules, after))
    child.side, child.alpha, child.beta = frame.side ^ 1, -beta, -alpha
    child.depth = frame.depth - 1
    if frame.stage == _REDUCED:
        child.depth -= frame.reduction
    elif frame.hop_count == 1 and frame.capturing and frame.depth > 0:
        child.depth += search.selectivity.is_selective  # a forced capture is extended


@inlined
def _back_up(rules: RuleMasks, search: Search, memory: Memory, frame: Frame, value: int) -> int:
    """Take in the value of `frame.hop`. Returns the frame's own, or UNKNOWN with a hop picked."""
    if value > frame.alpha and (
        frame.stage == _REDUCED or (frame.stage == _NULL_WINDOW and value < frame.beta)
    ):
        frame.stage += 1
        return UNKNOWN
    if not frame.capturing and frame.depth > 0:
        update_history(memory, frame, value > frame.alpha)
    if value > frame.alpha:
        frame.best_hop = frame.hop
        if value < frame.beta or frame.height == 0:
            extend_line(rules, search, frame)
    frame.best, frame.alpha = max(frame.best, value), max(frame.alpha, value)
    frame.tried += 1
    if value < frame.beta:
        return _pick_next(rules, search, memory, frame)
    if not frame.capturing:
        search.killers[frame.height] = frame.hop
    return frame.best


@inlined
def _pick_next(rules: RuleMasks, search: Search, memory: Memory, frame: Frame) -> int:
    """Set up the next hop, and return UNKNOWN. With none left, return the frame's value."""
    if frame.tried == frame.hop_count:
        return frame.best
    frame.hop = pick_hop(search, memory, frame)
    if frame.tried == 0:
        frame.best_hop, frame.stage = frame.hop, _FULL_WINDOW
    else:
        frame.reduction = _reduction(rules, search.selectivity, frame)
        frame.stage = _REDUCED if frame.reduction else _NULL_WINDOW
    return UNKNOWN


@inlined
def _reduction(rules: RuleMasks, selectivity: Selectivity, frame: Frame) -> int:
    """The turns by which a hop after the first is searched less deeply."""
    if frame.depth <= 1 or frame.capturing:
        return 0
    last = REDUCTION_TABLE - 1
    turns = selectivity.reductions[min(frame.depth, last), min(frame.tried, last)]
    if selectivity.sacrifice_reduction and _kind_of_step(rules, frame, frame.hop)[0]:
        turns += selectivity.sacrifice_reduction
    if frame.beta - frame.original_alpha > 1:
        turns -= selectivity.principal_relief
    return int(min(max(turns, 0), frame.depth - 1))


@inlined
def _drop_quiet_hops(rules: RuleMasks, frame: Frame) -> bool:
    """Leave only the sacrifices and the crownings to be tried. Returns whether any was dropped."""
    dropped = 0
    for direction in range(4):
        landings = frame.untried[direction]
        while landings:
            sacrifices, crowns = _kind_of_step(rules, frame, make_hop(direction, lowest(landings)))
            is_quiet = int(not (sacrifices or crowns))
            frame.untried[direction] ^= shift_left(is_quiet, lowest(landings))
            dropped, landings = dropped + is_quiet, without_lowest(landings)
    frame.hop_count -= dropped
    return dropped > 0


@inlined
def _kind_of_step(rules: RuleMasks, frame: Frame, hop: int) -> tuple[bool, bool]:
    """Whether the hop lets the other side capture, and whether it crowns a man."""
    after = after_hop(rules, load_position(frame), hop)
    crowns = count(after.kings) > count(frame.kings)
    return any_hops(jumps(rules, hand_over(rules, after))), crowns
