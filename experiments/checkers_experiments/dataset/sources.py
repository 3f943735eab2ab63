"""Where a dataset's rows come from. Each source gives them a few whole games at a time."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from checkers_env import BatchEnv, Games, PdnGame, Rules, games_to_arrays, read_pdn, variant_name
from checkers_env.engine.compiling import kernel
from checkers_env.engine.encoding import hop_of
from checkers_env.engine.game import hops_of, play
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.envs.starts import Plies
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player
from checkers_env.variants import Variant

Rows = dict[str, Array]

_MOST_GAMES_AT_ONCE = 64
_ROWS_IN_A_SHORT_GAME = 16
_ENDLESS_HOPS = 600  # after which a game with no ply limit is left with no result


class Played(NamedTuple):
    """The rows of some games, and for each game one more in `ends`, of its final position."""

    rows: Rows
    ends: Rows
    starts: Games

    def games(self) -> Games:
        """The game of each row, with its draw counts and its repetitions."""
        games = np.searchsorted(self.ends["game"], self.rows["game"])
        return _before_each(self.starts, games, self.rows["action"])


class Recorded:
    """The games of a PDN file. Those that are faulty, or of other rules, are left out."""

    def __init__(self, path: Path, variant: Variant | None) -> None:
        self._games = read_pdn(path, variant)
        self.rules: Rules | None = None  # of the first game that is kept
        self.left_out = 0
        self.first_fault: str | None = None

    def __iter__(self) -> Iterator[Played]:
        for index, game in enumerate(self._games):
            try:
                if game.error:
                    raise ValueError(game.error)
                if self.rules and game.rules and game.rules != self.rules:
                    names = variant_name(game.rules), variant_name(self.rules)
                    raise ValueError(f"game {index + 1} is {names[0]}, and the first is {names[1]}")
                arrays = games_to_arrays(game)
            except ValueError as fault:
                self.left_out += 1
                self.first_fault = self.first_fault or str(fault)
                continue
            if len(arrays):
                self.rules = game.rules
                rows = vars(arrays) | {"game": arrays.game + index}
                yield Played(rows, _end_of(game, index), Games.from_boards([game.start()]))


def self_play(
    player: Player, rules: Rules, positions: int, random_plies: Plies, seed: int
) -> Iterator[Played]:
    """It never ends. `positions` only keeps a small dataset from costing many games."""
    games = min(_MOST_GAMES_AT_ONCE, -(-positions // _ROWS_IN_A_SHORT_GAME))
    env = BatchEnv(games, rules, seed, random_plies=random_plies)
    for first in count(0, games):
        env.reset()
        with Arena(rules, (starts := env.games()).copy().records) as arena:
            rows = _play_out(player, arena, starts)
        yield Played(rows | {"game": rows["game"] + first}, _ends(arena, first), starts)


def _ends(games: Games, first: int) -> Rows:
    """`rewards` has a column for each player, and is NaN if the game was left unfinished."""
    observation, mask = games.observe()
    ends = {"observation": observation, "action_mask": mask, "to_play": games.to_play}
    return ends | {"rewards": _rewards(games), "game": first + np.arange(len(games))}


def _end_of(game: PdnGame, index: int) -> Rows:
    """A recorded result, such as a resignation, takes precedence over the position."""
    end = _ends(games := Games.from_boards([game.end()]), index)
    if game.result:
        sides = games.rules.colors
        end["rewards"][0] = [
            0 if game.result == "draw" else 1 if side == game.result else -1 for side in sides
        ]
    return end


def _rewards(games: Games) -> Array:
    return np.where(games.finished[:, None], games.rewards, np.float32(np.nan))


def _play_out(player: Player, arena: Arena, starts: Games) -> Rows:
    """Each call has a high fixed cost, so any work that can wait is batched at the end."""
    most_hops = None if arena.rules.ply_limit else _ENDLESS_HOPS
    explains_at_once = player.gives_decisions or player.keeps_state
    playing = np.flatnonzero(~arena.finished)
    steps: list[tuple[Array, ...]] = []
    arena.admit(player)
    while len(playing) and len(steps) != most_hops:
        if explains_at_once:
            reply, *explanation = player.explain(arena.select(playing))
        else:
            reply, explanation = player.decide(arena, rows=playing), []
        arena.apply(player, playing, reply)
        steps.append((playing, reply.actions, *explanation))
        over = arena.over(playing)
        arena.end_games(playing[over])
        playing = playing[~over]
    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    order = order[columns[1][order] >= 0]  # neither a resignation nor a forfeit
    game, action, *explanation = (column[order] for column in columns)
    games = _before_each(starts, game, action)
    observation, mask = games.observe()
    policy, value = explanation or player.explain_actions(games, action)
    return {
        "observation": observation,
        "action_mask": mask,
        "to_play": games.to_play,
        "action": action,
        "policy": policy,
        "value": value,
        "game": game,
        "result": _rewards(arena)[game, games.to_play],
    }


def _before_each(starts: Games, games: Array, actions: Array) -> Games:
    """The game in which each action was played. `games` is sorted, and indexes `starts`."""
    replayed = starts.select(games)
    _replay(rule_masks_array(starts.rules), games, actions, replayed.records)
    return replayed


@kernel
def _replay(rule_masks: Array, games: Array, actions: Array, records: Array) -> None:
    for row in range(1, len(games)):
        if games[row] == games[row - 1]:
            records[row] = records[row - 1]
            rules, game = rule_masks[0], records[row]
            play(rules, game, hop_of(rules, load_position(game), hops_of(game), actions[row - 1]))
