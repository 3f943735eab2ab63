"""The exam's test set. It follows from the rules, the number of pieces and `VERSION` alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from checkers_agents.tablebases import Tablebase
from checkers_agents.tablebases.sampling import random_endgame_games
from checkers_env import Board, Games, Rules, get_rules
from checkers_env.engine.records import Array
from checkers_env.playing.player import Player
from checkers_experiments.exam.playout import PerfectPlayer

VERSION = 1  # goes up with any change to the positions, the opponent or the marking

_FIRST_SEED = 1756  # away from the seeds that people train with
_BATCH_SIZE = 1024
_MAX_BATCHES = 100  # small boards have fewer suitable positions than may be asked for

# Book endings of American checkers, from Gould, Lasker, Pask and The Checker Maven. The side to
# move has to win the first four, and to hold the rest.
CLASSICS = {
    "First Position": "W:WK19,K23:B12,K28",
    "First Position, man on 4": "W:WK19,K23:B4,K28",
    "Three kings against two": "W:WK22,K23,K24:BK31,K32",
    "Three kings against two, single corner": "W:WK13,K14,K15:BK21,K22",
    "First Position, defender to move": "B:WK19,K23:B12,K28",
    "Payne's single-corner draw": "W:WK18:BK29,K30",
}


@dataclass(frozen=True)
class TestSet:
    """Positions by their result for the side to move. Lost ones serve only to test values."""

    perfect: PerfectPlayer
    wins: Games
    draws: Games
    losses: Games
    classics: dict[str, Games]


@lru_cache(maxsize=4)
def build_test_set(rules: Rules, pieces: int, positions: int) -> TestSet:
    """Up to `positions` of each result. The first N are the same for every size."""
    perfect = PerfectPlayer(Tablebase.open(rules, pieces))
    found: dict[int, list[Games]] = {1: [], 0: [], -1: []}
    seen: set[tuple[int, int, int]] = set()
    for seed in range(_FIRST_SEED, _FIRST_SEED + _MAX_BATCHES):
        sampled = _unseen(random_endgame_games(rules, _BATCH_SIZE, pieces, seed), seen)
        values = perfect.values(sampled)
        for value, parts in found.items():
            if sum(map(len, parts)) < positions:
                parts.append(_suitable(perfect, sampled.select(values == value), value))
        if all(sum(map(len, parts)) >= positions for parts in found.values()):
            break
    wins, draws, losses = (
        Games.concatenate(parts).select(slice(positions)) for parts in found.values()
    )
    return TestSet(perfect, wins, draws, losses, dict(_classics(perfect)))


def _unseen(games: Games, seen: set[tuple[int, int, int]]) -> Games:
    """The games whose positions, from the mover's side, are new. They are added to `seen`."""
    fresh = np.zeros(len(games), bool)
    for index, position in enumerate(games.records[["own", "foe", "kings"]].tolist()):
        fresh[index] = position not in seen
        seen.add(position)
    return games.select(fresh)


def _suitable(perfect: PerfectPlayer, games: Games, value: int) -> Games:
    if value >= 0:
        games = games.select(_can_go_wrong(perfect, games, value))
    if value != 0:
        # The second test matters where a capture can start a shorter count.
        plies = perfect.tablebase.probe_batch(games).plies
        games = games.select(plies <= games.records["plies_left"])
        games = games.select(perfect.play_out(Player(perfect), games)[1])
    return games


def _can_go_wrong(perfect: PerfectPlayer, games: Games, value: int) -> Array:
    """Whether some move changes the result. No capture is due, so each action is a whole move."""
    parents, actions = np.nonzero(games.observe()[1])
    children = games.select(parents)
    children.step(actions)
    return np.isin(np.arange(len(games)), parents[-perfect.values(children) != value])


def _classics(perfect: PerfectPlayer) -> Iterator[tuple[str, Games]]:
    """The book endings that the tables cover, and in which perfect play is in time."""
    tables = perfect.tablebase
    if not tables.serves(get_rules("american")):
        return
    for name, fen in CLASSICS.items():
        board = Board.from_fen(fen, tables.rules)
        game = Games.from_boards([board])
        if tables.covers(board) and perfect.play_out(Player(perfect), game)[1][0]:
            yield name, game
