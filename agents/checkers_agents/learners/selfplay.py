"""The kernels that carry AlphaZero's games on, and decide where each ends and the next begins."""

from checkers_agents.search.tree import play_forced
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import NO_MOVES, ONGOING, Game, copy_view, play
from checkers_env.engine.records import Array
from checkers_env.engine.rng import random_fraction
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.stepping import restart

# What followed a decision, from the side of the player who made it.
SAME_MOVER, OTHER_MOVER, WON, DRAWN, LOST, CUT_SHORT = range(6)

_CLEARLY_WON, _LEVEL, _IDLE_PLIES = 0.85, 0.1, 6


@inlined
def advance(
    index: int,
    rules: RuleMasks,
    games: Array,
    rngs: Array,
    hops: Array,
    values: Array,
    max_steps: int,
    settled_cut: float,
    views: Array,
    sequels: Array,
) -> None:
    """Remember the position, play its hop and any forced ones, and note what came of it."""
    game = games[index]
    copy_view(game, views[index])
    play(rules, game, hops[index])
    play_forced(rules, game)
    same_mover = game.player == views[index].player
    if game.verdict == NO_MOVES:
        sequels[index] = LOST if same_mover else WON
    elif game.verdict != ONGOING:
        sequels[index] = DRAWN
    elif game.steps >= max_steps or (
        _looks_settled(game, values[index]) and _happens(settled_cut, rngs, index)
    ):
        sequels[index] = CUT_SHORT
    else:
        sequels[index] = SAME_MOVER if same_mover else OTHER_MOVER


@inlined
def restart_ended(
    index: int,
    rules: RuleMasks,
    games: Array,
    rngs: Array,
    sequels: Array,
    starts: Array,
    fewest_plies: int,
    most_plies: int,
) -> None:
    if sequels[index] >= WON:
        restart(index, rules, games, rngs, starts, fewest_plies, most_plies)


@inlined
def _looks_settled(game: Game, value: float) -> bool:
    return abs(value) > _CLEARLY_WON or (abs(value) < _LEVEL and game.reversible >= _IDLE_PLIES)


@inlined
def _happens(chance: float, rngs: Array, index: int) -> bool:
    return chance > 0 and random_fraction(rngs, index) < chance
