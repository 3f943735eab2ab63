"""A step of the vectorised Gymnasium environment. Random opponents reply within it."""

from typing import Any

from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import hop_of, turn_round
from checkers_env.engine.game import (
    FORFEITED,
    ONGOING,
    Game,
    View,
    copy_view,
    hops_of,
    play,
    reward_of,
)
from checkers_env.engine.hops import NO_HOP
from checkers_env.engine.lanes import any_lane, at, by_lane, consecutive
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array, Bool, dtype_of
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.stepping import fetch_ahead, observe, observe_lanes, random_hop, restart

ILLEGAL = NO_HOP - 1


class Episode(View):
    """The environment's state for one game. The `View` is the position when this turn began."""

    seat: int  # the learner's
    drawn: int  # the opponent's place in the pool when the game began
    slot: int  # and its place in the roster now
    steps_left: int
    hop: int  # that the learner is about to play
    is_random: Bool
    ended: Bool


EPISODE = dtype_of(Episode)

Arrays = tuple[Any, ...]


@inlined
def begin(index: int, rules: RuleMasks, games: Array, episodes: Array, new: Arrays) -> None:
    rows, seats, drawn, is_random, max_steps, restarts = new
    row, episode = rows[index], episodes[rows[index]]
    episode.seat, episode.drawn, episode.slot = seats[index], drawn[index], drawn[index]
    episode.is_random, episode.steps_left = is_random[episode.slot], max_steps
    episode.ended = False
    restart(row, rules, games, *restarts)
    _reply_at_random(row, rules, games, episodes, restarts[0])


@inlined
def decode(
    index: int, rules: RuleMasks, games: Array, episodes: Array, actions: Array, faults: Array
) -> None:
    game, episode = games[index], episodes[index]
    episode.hop = hop_of(rules, load_position(game), hops_of(game), actions[index])
    if episode.ended:
        episode.hop = NO_HOP
    elif episode.hop == NO_HOP:
        episode.hop, faults[0] = ILLEGAL, True


@inlined
def note_turn_start(index: int, rules: RuleMasks, games: Array, episodes: Array) -> None:
    if not games[index].jumper:
        copy_view(games[index], episodes[index])


@inlined
def step(index: int, rules: RuleMasks, games: Array, episodes: Array, rngs: Array) -> None:
    _play_or_forfeit(rules, games[index], _take_hop(index, rules, games, episodes))
    _reply_at_random(index, rules, games, episodes, rngs)


@inlined
def step_lanes(first: int, rules: RuleMasks, games: Array, episodes: Array, rngs: Array) -> None:
    """The lanes move together for as long as each of them has a hop to play."""
    index = consecutive(first)
    by_lane(fetch_ahead, games, index)
    game, hop = at(games, index), by_lane(_take_hop, index, rules, games, episodes)
    if any_lane(hop < 0):
        by_lane(_play_or_forfeit, rules, game, hop)
    else:
        play(rules, game, hop)
    if not any_lane(by_lane(_random_is_due, game, at(episodes, index)) == 0):
        play(rules, game, random_hop(game, rngs, index))
    by_lane(_reply_at_random, index, rules, games, episodes, rngs)


@inlined
def _take_hop(index: int, rules: RuleMasks, games: Array, episodes: Array) -> int:
    note_turn_start(index, rules, games, episodes)
    episodes[index].steps_left -= 1
    return episodes[index].hop


@inlined
def _play_or_forfeit(rules: RuleMasks, game: Game, hop: int) -> None:
    if hop == ILLEGAL:
        game.verdict = FORFEITED
    elif hop != NO_HOP:
        play(rules, game, hop)


@inlined
def _random_is_due(game: Game, episode: Episode) -> bool:
    return episode.is_random & (game.verdict == ONGOING) & (game.player != episode.seat)


@inlined
def _reply_at_random(
    row: int, rules: RuleMasks, games: Array, episodes: Array, rngs: Array
) -> None:
    while _random_is_due(games[row], episodes[row]):
        play(rules, games[row], random_hop(games[row], rngs, row))


@inlined
def show(index: int, rules: RuleMasks, games: Array, episodes: Array, shown: Arrays) -> None:
    observe(index, rules, games, shown[0], shown[1])
    _settle(index, rules, games, episodes, shown)


@inlined
def show_lanes(first: int, rules: RuleMasks, games: Array, episodes: Array, shown: Arrays) -> None:
    index = consecutive(first)
    by_lane(fetch_ahead, games, index)
    observe_lanes(index, rules, games, shown[0], shown[1])
    by_lane(_settle, index, rules, games, episodes, shown)


@inlined
def _settle(index: int, rules: RuleMasks, games: Array, episodes: Array, shown: Arrays) -> None:
    """A game that is over is shown from the learner's side, whoever would have moved."""
    game, episode = games[index], episodes[index]
    cells, masks, rewards, terminated, truncated = shown
    terminated[index], truncated[index] = game.verdict != ONGOING, episode.steps_left <= 0
    episode.ended, rewards[index] = terminated[index] | truncated[index], 0
    if terminated[index]:
        rewards[index] = reward_of(rules, game, episode.seat)
        for action in range(masks.shape[1]):
            masks[index, action] = 0
        if game.player != episode.seat:
            turn_round(cells[index])
