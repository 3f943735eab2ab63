"""What Python asks of games. Each function handles game `index`; a device runs it over many."""

from typing import Any, NamedTuple

from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined, kernel, outlined
from checkers_env.engine.encoding import action_of, draw_planes, hop_of, mark_actions
from checkers_env.engine.game import ONGOING, Game, begin, copy_view, hops_of, play, reward_of
from checkers_env.engine.hops import NO_HOP, count_hops, nth_hop
from checkers_env.engine.lanes import (
    LANES,
    at,
    by_lane,
    by_lane_if,
    consecutive,
    load_lanes,
    prefetch,
    store_lanes,
)
from checkers_env.engine.position import load_position, position_key
from checkers_env.engine.records import Array
from checkers_env.engine.rng import mix, random_below
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.vector_encoding import draw_planes_by_strips, mark_actions_of_lanes

_OPENING_ATTEMPTS = 16  # after which the start itself, known to be open, has to do


@inlined
def random_hop(game: Game, rngs: Array, index: int) -> int:
    hops = by_lane(hops_of, game)
    return nth_hop(hops, by_lane(random_below, rngs, index, count_hops(hops)))


@outlined
def restart(
    index: int,
    rules: RuleMasks,
    games: Array,
    rngs: Array,
    starts: Array,
    fewest_plies: int,
    most_plies: int,
) -> None:
    """Begin from one of `starts` (views), then play some random turns that leave the game open."""
    game, start = games[index], starts[random_below(rngs, index, len(starts))]
    attempts = 0
    while attempts == 0 or game.verdict != ONGOING:
        begin(rules, game, load_position(start), widened(start.player))
        plies = fewest_plies + random_below(rngs, index, most_plies - fewest_plies + 1)
        attempts += 1
        while plies and game.verdict == ONGOING and attempts <= _OPENING_ATTEMPTS:
            play(rules, game, random_hop(game, rngs, index))
            plies -= game.jumper == 0
    game.steps = 0


@inlined
def observe(index: int, rules: RuleMasks, games: Array, cells: Array, masks: Array) -> None:
    game = games[index]
    draw_planes(index, rules, games, cells)
    mark_actions(index, rules, load_position(game), hops_of(game), masks)


@inlined
def draw_view(index: int, rules: RuleMasks, views: Array, cells: Array, players: Array) -> None:
    draw_planes(index, rules, views, cells)
    players[index] = views[index].player


@inlined
def write_rewards(index: int, rules: RuleMasks, games: Array, rewards: Array) -> None:
    rewards[index, 0] = reward_of(rules, games[index], 0)
    rewards[index, 1] = reward_of(rules, games[index], 1)


@inlined
def hash_game(index: int, rules: RuleMasks, games: Array, keys: Array) -> None:
    game = games[index]
    key = mix(position_key(load_position(game)) ^ game.jumper)
    keys[index] = mix(mix(key ^ game.blockers) ^ int(game.player))


@inlined
def sample_action(index: int, rules: RuleMasks, games: Array, rngs: Array, actions: Array) -> None:
    game = games[index]
    actions[index] = action_of(rules, load_position(game), random_hop(game, rngs, index))


@inlined
def sample_actions_of_lanes(
    first: int, rules: RuleMasks, games: Array, rngs: Array, actions: Array
) -> None:
    index = consecutive(first)
    by_lane(fetch_ahead, games, index)
    game = at(games, index)
    hop = random_hop(game, rngs, index)
    store_lanes(actions, first, action_of(rules, by_lane(load_position, game), hop))


@inlined
def decode_action(index: int, rules: RuleMasks, games: Array, actions: Array, hops: Array) -> None:
    game = games[index]
    hops[index] = hop_of(rules, load_position(game), hops_of(game), actions[index])


@inlined
def decode_actions_of_lanes(
    first: int, rules: RuleMasks, games: Array, actions: Array, hops: Array
) -> None:
    by_lane(fetch_ahead, games, consecutive(first))
    game = at(games, consecutive(first))
    position, legal = by_lane(load_position, game), by_lane(hops_of, game)
    store_lanes(hops, first, hop_of(rules, position, legal, load_lanes(actions, first)))


@inlined
def play_hop(index: int, rules: RuleMasks, games: Array, hops: Array) -> None:
    if hops[index] != NO_HOP:
        play(rules, games[index], hops[index])


class StepBuffers(NamedTuple):
    """What a batch's step reads, and then what it writes."""

    hops: Array
    max_steps: int
    restarts: tuple[Array, Array, int, int]  # the arguments of `restart`, from the rngs on
    cells: Array
    masks: Array
    to_play: Array
    rewards: Array
    terminated: Array
    truncated: Array
    last_views: Array  # as the games stood before any was replaced


@inlined
def _settle(index: int, rules: RuleMasks, games: Array, step: StepBuffers) -> None:
    """Pay, and start again if the game is over. `index` may be lanes."""
    ended = by_lane(_report, index, games, step)
    by_lane_if(ended, 0, _replace, index, rules, games, step)


@inlined
def _report(index: int, games: Array, step: StepBuffers) -> bool:
    game = games[index]
    over, capped, player = game.verdict != ONGOING, game.steps >= step.max_steps, game.player
    copy_view(game, step.last_views[index])
    step.terminated[index], step.truncated[index] = over, capped and not over
    step.rewards[index, 0] = step.rewards[index, 1] = 0
    step.to_play[index] = player
    return over | capped


@inlined
def _replace(index: int, rules: RuleMasks, games: Array, step: StepBuffers) -> int:
    write_rewards(index, rules, games, step.rewards)
    restart(index, rules, games, *step.restarts)
    step.to_play[index] = games[index].player
    return 0


@inlined
def step_and_observe(index: int, rules: RuleMasks, games: Array, buffers: tuple[Any, ...]) -> None:
    """One step of a batch. Numba takes `StepBuffers` from Python far quicker as a plain tuple."""
    step = StepBuffers(*buffers)
    play(rules, games[index], step.hops[index])
    _settle(index, rules, games, step)
    observe(index, rules, games, step.cells, step.masks)


@inlined
def fetch_ahead(games: Array, index: int) -> None:
    """A record is read before its outputs are written, so it is asked for earlier than they are."""
    ahead = index + 6 * LANES
    prefetch(games, ahead, 0)
    prefetch(games, ahead, 64)


@inlined
def step_and_observe_lanes(
    first: int, rules: RuleMasks, games: Array, buffers: tuple[Any, ...]
) -> None:
    """The same for lanes."""
    index, step = consecutive(first), StepBuffers(*buffers)
    by_lane(fetch_ahead, games, index)
    play(rules, at(games, index), at(step.hops, index))
    _settle(index, rules, games, step)
    observe_lanes(index, rules, games, step.cells, step.masks)


@inlined
def observe_lanes(index: int, rules: RuleMasks, games: Array, cells: Array, masks: Array) -> None:
    position, hops = by_lane(load_position, at(games, index)), by_lane(hops_of, at(games, index))
    mark_actions_of_lanes(index, rules, position, hops, masks)
    draw_planes_by_strips(index, rules, position, games, cells)


@kernel
def set_up(rules: RuleMasks, games: Array) -> None:
    """Complete a single game of which only the position and the player are filled in."""
    begin(rules, games[0], load_position(games[0]), widened(games[0].player))
