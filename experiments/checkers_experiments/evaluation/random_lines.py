"""Lines of random moves, from which openings are picked."""

import numpy as np

from checkers_env import Board, Games
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import play
from checkers_env.engine.moves import MAX_ROUTE
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.engine.turns import TURN, list_turns
from checkers_env.envs.kernels import mark_quiet
from checkers_env.moves import empty_rows, write_row

_MOST_TURNS = 4096  # far more than a position has so early in a game


def random_lines(start: Board, fractions: Array) -> tuple[Games, list[Array]]:
    """A game and its actions for each row of numbers from 0 to 1.

    Each number picks the move that lies so far into `Board.legal_moves`.
    """
    count, plies = fractions.shape
    games, actions = Games.from_boards([start] * count), np.empty((count, plies * MAX_ROUTE), int)
    rule_masks, black_first = rule_masks_array(start.rules), start.rules.colors[0] == "black"
    room = np.empty(_MOST_TURNS, TURN), empty_rows(_MOST_TURNS)
    _play_lines(rule_masks, black_first, games.records, fractions, actions, *room)
    return games, [own[:hops] for own, hops in zip(actions, games.records["steps"], strict=True)]


def are_calm(games: Games) -> Array:
    """Whether each game is open, with as many men on each side, no king and nothing to capture."""
    records, quiet = games.records, np.empty(len(games), bool)
    Cpu(1).run(mark_quiet, len(games), games.rules, records, quiet)
    own, foe = (np.bitwise_count(records[side].view(np.uint64)) for side in ("own", "foe"))
    return quiet & ~games.finished & (records["kings"] == 0) & (own == foe)


@kernel
def _play_lines(
    rule_masks: Array,
    black_first: bool,
    games: Array,
    fractions: Array,
    actions: Array,
    turns: Array,
    squares: Array,
) -> None:
    rules = rule_masks[0]
    for index in range(len(games)):
        game = games[index]
        for fraction in fractions[index]:
            count = list_turns(rules, load_position(game), turns, 0)
            if count <= 0:
                break
            for each in range(count):
                write_row(rules, black_first == (game.player == 0), turns[each], squares[each])
            turn = turns[_at_rank(squares, turns, count, int(fraction * count))]
            for hop in turn.hops[: turn.length]:
                actions[index, game.steps] = action_of(rules, load_position(game), widened(hop))
                play(rules, game, widened(hop))


@inlined
def _at_rank(squares: Array, turns: Array, count: int, rank: int) -> int:
    """The turn that has so many others before it, in the order of their paths."""
    for turn in range(count):
        before = 0
        for other in range(count):
            landing = 0  # two routes part before either ends
            while (
                landing < turns[turn].length and squares[other, landing] == squares[turn, landing]
            ):
                landing += 1
            before += squares[other, landing] < squares[turn, landing]
        if before == rank:
            return turn
    return 0
