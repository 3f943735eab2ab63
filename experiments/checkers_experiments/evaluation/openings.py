"""The positions from which the games of a match start."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from checkers_agents import AlphaBeta
from checkers_env import Board, Games, Rules, get_rules
from checkers_env.envs.starts import open_board
from checkers_env.pdn import read_openings
from checkers_env.variants import Variant
from checkers_experiments.evaluation.random_lines import are_calm, random_lines
from checkers_experiments.evaluation.three_move import THREE_MOVE_OPENINGS

Openings = Iterable[Board | str] | str | Path

DEFAULT_PAIRS = len(THREE_MOVE_OPENINGS)

OPENINGS_VERSION = 2  # goes up when a seed other than 0 would draw other openings

# Opening lengths in plies, used in this order. There are only a few hundred of the shortest.
_SHORT_FIRST = range(4, 13)
_LONG_FIRST = (*range(10, 13), *range(9, 3, -1))
_CANDIDATES = 64  # drawn and searched at a time
_FEW = 4  # new openings in one draw
_LEVEL_DEPTH = 5
_LEVEL_VALUE = 40  # hundredths of a man


def standard_openings(variant: Variant, count: int = DEFAULT_PAIRS, seed: int = 0) -> list[Board]:
    """Return `count` distinct, roughly balanced opening positions, as boards.

    With seed 0, American checkers uses the official three-move openings first. All other openings
    are random lines after which a search finds the position level. Other seeds use longer lines, so
    two seeds share few openings and give nearly independent samples.

    A very small board may have fewer than `count` openings. If it has none, the result is the
    initial position alone.
    """
    rules = get_rules(variant)
    if seed == 0:
        return short_openings(rules, count, seed)
    return list(islice(_level_openings(rules, seed, _LONG_FIRST, []), count)) or [Board(rules)]


def short_openings(rules: Rules, count: int, seed: int) -> list[Board]:
    """The official openings, then the shortest balanced ones. Seeds overlap heavily."""
    official = [board.copy() for board in _official_openings(rules)]
    if count <= len(official):
        return _sample(official, count, seed)
    seeded = _level_openings(rules, seed, _SHORT_FIRST, official)
    return [*official, *islice(seeded, count - len(official))] or [Board(rules)]


def given_openings(rules: Rules, openings: Openings) -> list[Board]:
    """A user's own: boards, FENs, or a file of games or FENs."""
    if isinstance(openings, str | Path):
        openings = read_openings(openings, rules)
    boards = [open_board(rules, opening) for opening in openings]
    if not boards:
        raise ValueError("there must be at least one opening")
    return boards


def pair_openings(openings: list[Board], pairs: int, seed: int, shuffled: bool) -> list[Board]:
    """The opening of each pair. Shuffled, the first few are a fair sample of them all."""
    boards = _sample(openings, pairs, seed)
    if shuffled:
        boards = [boards[index] for index in np.random.default_rng(seed).permutation(len(boards))]
    return list(islice(cycle(boards), pairs))


def _sample(openings: list[Board], count: int, seed: int) -> list[Board]:
    """A seeded choice of `count` openings, in their own order. All of them if that is too many."""
    chosen = np.random.default_rng(seed).permutation(len(openings))[:count]
    return [openings[index] for index in sorted(chosen)]


@cache
def _official_openings(rules: Rules) -> list[Board]:
    """The approved three-move openings where pieces move as in American checkers, or none."""
    american = get_rules("american")
    draws = {name: getattr(rules, name) for name in ("ply_limit", "progress", "repetition_limit")}
    if rules != american.replace(**draws):
        return []
    start = Board(rules)
    boards = [start.copy() for _ in THREE_MOVE_OPENINGS]
    for board, moves in zip(boards, THREE_MOVE_OPENINGS, strict=True):
        for move in moves:
            board.push(move)
    return [board for board in boards if not board.outcome()]


def _level_openings(
    rules: Rules, seed: int, lengths: Iterable[int], known: list[Board]
) -> Iterator[Board]:
    """New positions after random moves, equal in material, where a search finds no gain."""
    rng, judge, start = np.random.default_rng(seed), AlphaBeta(_LEVEL_DEPTH), Board(rules)
    seen = set(Games.from_boards(known).keys.tolist() if known else ())
    for plies in lengths:
        found = _CANDIDATES
        while found >= _FEW:
            games, actions = random_lines(start, rng.random((_CANDIDATES, plies)))
            keys, candidates = games.keys.tolist(), []
            for row in np.flatnonzero(are_calm(games)).tolist():
                if keys[row] not in seen:
                    seen.add(keys[row])
                    candidates.append(row)
            if not candidates:
                break
            values = judge.search(games.select(candidates))["value"]
            level = np.compress(abs(values) <= _LEVEL_VALUE, candidates)
            found = len(level)
            for row in level:
                board = start.copy()
                board.replay(actions[row])
                yield board
