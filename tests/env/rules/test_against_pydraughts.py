"""Random games beside pydraughts, which has five of the seven rule sets."""

import random

import pytest

from checkers_env import Board

draughts = pytest.importorskip("draughts")

THEIR_NAMES = {
    "american": "english",
    "international": "standard",
    "russian": "russian",
    "brazilian": "brazilian",
    "turkish": "turkish",
}


def our_squares(variant, squares):
    """pydraughts numbers some boards from a1 upward, where we go from the top down."""
    per_row = {"russian": 4, "brazilian": 4, "turkish": 8}.get(variant)
    if per_row is None:
        return tuple(squares)
    return tuple((7 - (s - 1) // per_row) * per_row + (s - 1) % per_row + 1 for s in squares)


def slides_through_a_piece(board, path):
    """pydraughts 0.6.7 lets a Turkish king do this on a move that captures nothing."""
    rays = (board.rules.geometry.ray(path[0], direction) for direction in range(4))
    ray = next(ray for ray in rays if path[1] in ray)
    return not board.pieces().keys().isdisjoint(ray[: ray.index(path[1])])


@pytest.mark.parametrize("games", [3, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("variant", THEIR_NAMES)
def test_random_games_have_the_same_moves(variant, games):
    rng = random.Random(f"{variant} {games}")
    for _ in range(games):
        ours, theirs = Board(variant), draughts.Board(THEIR_NAMES[variant])
        while not ours.outcome():
            offered = {
                (our_squares(variant, move.steps_move), our_squares(variant, move.captures)): move
                for move in theirs.legal_moves()
            }
            if variant == "turkish":
                offered = {
                    (path, captures): move
                    for (path, captures), move in offered.items()
                    if captures or not slides_through_a_piece(ours, path)
                }
            legal = ours.legal_moves()
            assert [(move.path, move.captures) for move in legal] == sorted(offered), ours
            move = ours.push(rng.choice(legal))
            theirs.push(offered[move.path, move.captures])
        assert Board.from_fen(theirs.fen, variant).fen() == ours.fen()
