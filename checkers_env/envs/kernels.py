"""The kernels that environments and learners add to the engine's."""

from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.encoding import hop_of, turn_round
from checkers_env.engine.game import hops_of, play
from checkers_env.engine.hops import NO_HOP
from checkers_env.engine.moves import can_capture
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.stepping import observe, restart

REFUSED = -1


@kernel
def step_single(rule_masks: Array, games: Array, action: int, cells: Array, masks: Array) -> int:
    """Play and observe. Returns `2 * verdict + player`, or REFUSED with nothing changed."""
    rules, game = rule_masks[0], games[0]  # passing a bare record would cost more than the step
    hop = hop_of(rules, load_position(game), hops_of(game), action)
    if hop == NO_HOP:
        return REFUSED
    play(rules, game, hop)
    observe(0, rules, games, cells, masks)
    return 2 * game.verdict + game.player


@kernel
def look_single(rule_masks: Array, games: Array, cells: Array, masks: Array) -> int:
    """As `step_single`, with nothing played."""
    observe(0, rule_masks[0], games, cells, masks)
    return 2 * games[0].verdict + games[0].player


@kernel
def from_other_side(cells: Array) -> None:
    turn_round(cells[0])


@inlined
def restart_chosen(
    index: int,
    rules: RuleMasks,
    games: Array,
    chosen: Array,
    rngs: Array,
    starts: Array,
    fewest_plies: int,
    most_plies: int,
) -> None:
    if chosen[index]:
        restart(index, rules, games, rngs, starts, fewest_plies, most_plies)


@inlined
def mark_quiet(index: int, rules: RuleMasks, games: Array, quiet: Array) -> None:
    quiet[index] = not can_capture(rules, load_position(games[index]))
