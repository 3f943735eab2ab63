"""The exam's positions. They follow from the rules, the number of pieces and `VERSION` alone."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np

from checkers_agents.tablebases import Tablebase
from checkers_agents.tablebases.sampling import random_endgame_games
from checkers_env import Games, Rules
from checkers_env.engine.game import GAME
from checkers_env.engine.records import Array
from checkers_experiments.exam.classics import classics_within
from checkers_experiments.exam.playing import Examiner

VERSION = 1  # goes up with any change to the positions, the opponent or the marking

_FIRST_SEED = 1756  # away from the seeds that people train with
_DEALT_AT_ONCE = 1024
_MOST_DEALS = 100  # small boards have fewer fit positions than may be asked for


@dataclass(frozen=True)
class Paper:
    """Positions by their result for the side to move. Lost ones serve only to test values."""

    examiner: Examiner
    wins: Games
    draws: Games
    losses: Games
    classics: dict[str, Games]


@lru_cache(maxsize=4)
def set_paper(rules: Rules, pieces: int, positions: int) -> Paper:
    """Up to `positions` of each result. A shorter paper is the beginning of a longer one."""
    examiner = Examiner(Tablebase.open(rules, pieces))
    found: dict[int, list[Games]] = {1: [], 0: [], -1: []}
    seen: set[tuple[int, int, int]] = set()
    for seed in range(_FIRST_SEED, _FIRST_SEED + _MOST_DEALS):
        dealt = _unseen(random_endgame_games(rules, _DEALT_AT_ONCE, pieces, seed), seen)
        values = examiner.values(dealt)
        for value, parts in found.items():
            if sum(map(len, parts)) < positions:
                parts.append(_fit(examiner, dealt.select(values == value), value))
        if all(sum(map(len, parts)) >= positions for parts in found.values()):
            break
    wins, draws, losses = (join(parts).select(slice(positions)) for parts in found.values())
    classics = {
        name: Games.from_boards([board])
        for name, board in classics_within(examiner.tablebase).items()
    }
    in_time = (examiner.play_out(examiner, game)[1][0] for game in classics.values())
    return Paper(examiner, wins, draws, losses, dict(compress(classics.items(), in_time)))


def join(parts: list[Games]) -> Games:
    return Games(parts[0].rules, np.concatenate([p.records for p in parts], dtype=GAME))


def _unseen(games: Games, seen: set[tuple[int, int, int]]) -> Games:
    """The games whose positions, from the mover's side, are new. They are added to `seen`."""
    fresh = np.zeros(len(games), bool)
    for index, position in enumerate(games.records[["own", "foe", "kings"]].tolist()):
        fresh[index] = position not in seen
        seen.add(position)
    return games.select(fresh)


def _fit(examiner: Examiner, games: Games, value: int) -> Games:
    if value >= 0:
        games = games.select(_can_go_wrong(examiner, games, value))
    if value != 0:
        # The second test matters where a capture can start a shorter count.
        plies = examiner.tablebase.probe_batch(games).plies
        games = games.select(plies <= games.records["plies_left"])
        games = games.select(examiner.play_out(examiner, games)[1])
    return games


def _can_go_wrong(examiner: Examiner, games: Games, value: int) -> Array:
    """Whether some move changes the result. No capture is due, so each action is a whole move."""
    parents, actions = np.nonzero(games.observe()[1])
    children = games.select(parents)
    children.step(actions)
    return np.isin(np.arange(len(games)), parents[-examiner.values(children) != value])
