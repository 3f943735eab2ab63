"""Recorded games as arrays, for imitation and offline learning."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import kernel
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import play
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_of
from checkers_env.engine.stepping import observe
from checkers_env.pdn.game import PdnGame, each_game
from checkers_env.pdn.replay import replay_moves
from checkers_env.rules import Rules
from checkers_env.variants import variant_name


@dataclass(frozen=True, eq=False)
class GameArrays:
    """Recorded games as training data, with one row per hop (a simple move or one jump).

    The games follow one another. Each row holds what an environment would show before the hop.

    Attributes:
        observation: The planes from the side of `to_play`. int8, shape (rows, size, size, 8).
        action_mask: The legal actions. int8, shape (rows, actions).
        action: The action that was played. int64, shape (rows,).
        to_play: The player to move, 0 or 1. int8, shape (rows,).
        result: The game's result for `to_play`: 1, 0 or -1, or NaN if it is unknown. float32, shape
            (rows,).
        game: The index of the row's game among those that were converted. int64, shape (rows,).
    """

    observation: Array
    action_mask: Array
    action: Array
    to_play: Array
    result: Array
    game: Array

    def __len__(self) -> int:
        return len(self.action)


def games_to_arrays(games: Iterable[PdnGame] | PdnGame) -> GameArrays:
    """Convert recorded games to arrays for imitation learning or offline RL.

    Raises:
        ValueError: There are no games, a game has an `error`, the games have different rules, or a
            game's legal actions depend on rules that its record does not state.
    """
    rules, starts, hops, scores = None, [], [], []
    for index, game in enumerate(each_game(games)):
        if game.error:
            raise ValueError(f"{game.error}; leave out the games that have an error")
        start = game.start()
        rules = rules or start.rules
        if start.rules != rules:
            raise ValueError(
                f"game {game.number or index + 1} is {variant_name(start.rules)}, "
                f"and those before it are {variant_name(rules)}"
            )
        _require_certain_actions(game, game.number or index + 1)
        starts.append(start.record.take([0]))
        hops.append(replay_moves(start, game.moves).hops())
        by_result = {rules.colors[0]: 1, "draw": 0, rules.colors[1]: -1, None: np.nan}
        scores.append(by_result[game.result])
    if rules is None:
        raise ValueError("there must be at least one game")
    return _unroll_all(rules, starts, hops, np.array(scores, np.float32))


def _require_certain_actions(game: PdnGame, number: int) -> None:
    """Refuse a game whose action masks differ between the rule sets that it may be from."""
    for other in game.other_rules if game.moves else ():
        one, two = (replace(game, rules=rules, other_rules=()) for rules in (game.rules, other))
        if not np.array_equal(games_to_arrays(one).action_mask, games_to_arrays(two).action_mask):
            raise ValueError(
                f"game {number} has no GameType, and its legal actions would differ if its rules "
                f"were {variant_name(other)}; pass variant to read_pdn"
            )


def _unroll_all(rules: Rules, starts: list[Array], hops: list[Array], scores: Array) -> GameArrays:
    """`scores` are player 0's."""
    game = np.repeat(np.arange(len(hops), dtype=np.int64), list(map(len, hops)))
    cells = np.empty((len(game), rules.size**2), np.int64)
    masks = np.empty((len(game), rules.num_actions), np.int8)
    actions, players = np.empty(len(game), np.int64), np.empty(len(game), np.int8)
    row = 0
    for start, played in zip(starts, hops, strict=True):
        outputs = (output[row:] for output in (cells, masks, actions, players))
        _unroll(rule_masks_of(rules), start, played, *outputs)
        row += len(played)
    observation = cells.view(np.int8).reshape(len(game), *rules.observation_shape)
    result = np.where(players == 0, scores[game], 0 - scores[game])
    return GameArrays(observation, masks, actions, players, result, game)


@kernel
def _unroll(
    rules: RuleMasks,
    games: Array,
    hops: Array,
    cells: Array,
    masks: Array,
    actions: Array,
    players: Array,
) -> None:
    """Play `hops` in the single game, and note a row before each."""
    game = games[0]
    for row in range(len(hops)):
        observe(0, rules, games, cells[row:], masks[row:])
        actions[row], players[row] = action_of(rules, load_position(game), hops[row]), game.player
        play(rules, game, widened(hops[row]))
