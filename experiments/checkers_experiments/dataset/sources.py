"""Where a dataset's rows come from. Each source gives them a few whole games at a time."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from checkers_env import BatchEnv, Games, PdnGame, Rules, games_to_arrays, read_pdn, variant_name
from checkers_env.engine.game import ONGOING
from checkers_env.engine.records import Array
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
        games, actions = np.searchsorted(self.ends["game"], self.rows["game"]), self.rows["action"]
        hops = np.arange(len(games)) - np.searchsorted(games, games)
        replayed = self.starts.select(games)
        for hop in range(hops.max(initial=0)):
            rows = np.flatnonzero(hops == hop + 1)
            before = replayed.select(rows - 1)
            before.records["verdict"] = ONGOING  # a recorded game may go on after a draw by rule
            before.step(actions[rows - 1])
            replayed.records[rows] = before.records
        return replayed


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
            rows = _play_out(player, arena)
        yield Played(rows | {"game": rows["game"] + first}, _ends(arena, first), starts)


def _ends(games: Games, first: int) -> Rows:
    """`rewards` has a column for each player, and is NaN if the game was left unfinished."""
    observation, mask = games.observe()
    ends = {"observation": observation, "action_mask": mask, "to_play": games.to_play}
    return ends | {"rewards": _rewards(games), "game": first + np.arange(len(games))}


def _end_of(game: PdnGame, index: int) -> Rows:
    """A recorded result, as of a resignation, outranks what the board shows."""
    end = _ends(games := Games.from_boards([game.end()]), index)
    if game.result:
        sides = games.rules.colors
        end["rewards"][0] = [
            0 if game.result == "draw" else 1 if side == game.result else -1 for side in sides
        ]
    return end


def _rewards(games: Games) -> Array:
    return np.where(games.finished[:, None], games.rewards, np.float32(np.nan))


def _play_out(player: Player, games: Arena) -> Rows:
    most_hops = None if games.rules.ply_limit else _ENDLESS_HOPS
    steps: list[Rows] = []
    games.admit(player)
    while len(playing := np.flatnonzero(~games.finished)) and len(steps) != most_hops:
        now = games.select(playing)
        observation, mask = now.observe()
        reply, policy, value = player.explain(now)
        games.apply(player, playing, reply)
        games.end_games(playing[games.over(playing)])
        step = {"observation": observation, "action_mask": mask, "to_play": now.to_play}
        steps.append(
            step | {"action": reply.actions, "policy": policy, "value": value, "game": playing}
        )
    rows = {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}
    rows["result"] = _rewards(games)[rows["game"], rows["to_play"]]
    order = np.argsort(rows["game"], kind="stable")
    order = order[rows["action"][order] >= 0]  # neither a resignation nor a forfeit
    return {name: column[order] for name, column in rows.items()}
