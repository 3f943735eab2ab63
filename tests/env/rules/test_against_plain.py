"""The engine and the plain rules must agree on every move, position, outcome and action."""

import random
from collections import Counter

import numpy as np
import pytest

from checkers_env import VARIANTS, Board, Games, IllegalMoveError
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.hops import NO_HOP
from checkers_env.engine.stepping import decode_action
from tests.env.rules import plain
from tests.env.rules.sampling import capture_position, random_position, random_rules

EFFORTS = pytest.mark.parametrize("effort", [1, pytest.param(10, marks=pytest.mark.slow)])
ROUTES_FOLLOWED = 8  # of one position, which can have thousands


def board_of(game):
    return Board.from_fen(game.fen(), game.rules)


def assert_same(board, game):
    number = plain.numbers(game.rules)
    expected = sorted(
        (tuple(number[cell] for cell in route.path), tuple(number[cell] for cell in route.taken))
        for route in game.routes
    )
    outcome = board.outcome()
    assert board.fen() == game.fen(), board
    assert [(move.path, move.captures) for move in board.legal_moves()] == expected, board
    assert (outcome and (outcome.winner, outcome.reason)) == game.outcome(), (board, board.moves)


def safe_route(game, rng):
    """A route that offers no capture, if one is soon found, so that draw counts run out."""
    for route in rng.sample(game.routes, min(6, len(game.routes))):
        pieces = plain.after(game.rules, game.pieces, route)
        replies = plain.legal_routes(game.rules, plain.OTHER[game.side], pieces)
        if not replies or not replies[0].taken:
            break
    return route


def play_both(board, game, choose, plies):
    """Play on, past draws too, and return the reasons that were met."""
    reasons = set()
    for _ in range(plies):
        assert_same(board, game)
        if outcome := board.outcome():
            reasons.add(outcome.reason)
        if not game.routes:
            break
        route = choose()
        board.push(plain.text(game.rules, route))
        game.play(route)
    return reasons


def play_at_random(rules, rng, plies=200):
    game = plain.Game(rules)
    return play_both(Board(rules), game, lambda: rng.choice(game.routes), plies)


def play_an_ending(rules, rng, plies):
    game = random_position(rules, rng, rng.choice([1, 1, 1, 2, 3]), rng.randint(1, 4))
    return play_both(board_of(game), game, lambda: safe_route(game, rng), plies)


def actions_of(game, route):
    hops = zip(route.path, route.path[1:], strict=False)
    return [plain.action(game.rules, game.side, *hop) for hop in hops]


def accepted_actions(games):
    """All the actions that the engine would take in a single game."""
    count = games.rules.num_actions
    hops, copies = np.empty(count, np.int64), games.select([0] * count)
    Cpu().run(decode_action, count, games.rules, copies.records, np.arange(count), hops)
    return np.flatnonzero(hops != NO_HOP).tolist()


def assert_same_hop_by_hop(game, rng):
    rules, board = game.rules, board_of(game)
    assert_same(board, game)
    turns = {route: actions_of(game, route) for route in game.routes}
    tried_all = set()
    for route in rng.sample(game.routes, min(ROUTES_FOLLOWED, len(game.routes))):
        actions, text = turns[route], plain.text(rules, route)
        assert board.actions(text) == actions, (board, text)
        assert str(board.move_from_actions(actions)) == text
        games = Games.from_boards([board])
        for done, action in enumerate(actions):
            where = board, text, done
            prefix = actions[:done]
            expected = sorted({turn[done] for turn in turns.values() if turn[:done] == prefix})
            assert games.mid_capture[0] == (done > 0), where
            assert rules.colors[games.to_play[0]] == board.turn, where
            assert np.flatnonzero(games.observe()[1][0]).tolist() == expected, where
            if done not in tried_all:
                tried_all.add(done)
                assert accepted_actions(games) == expected, where
            games.step([action])
        pieces = plain.after(rules, game.pieces, route)
        assert games.board(0).fen() == plain.fen(rules, plain.OTHER[game.side], pieces), where


@EFFORTS
@pytest.mark.parametrize("variant", VARIANTS)
def test_random_games(variant, effort):
    rng = random.Random(variant)
    reasons = [play_at_random(VARIANTS[variant], rng) for _ in range(8 * effort)]
    assert {"no_pieces"} in reasons


@EFFORTS
@pytest.mark.parametrize("variant", VARIANTS)
def test_endings_played_to_their_draws(variant, effort):
    rules, rng = VARIANTS[variant], random.Random(variant)
    reasons = set()
    for _ in range(10 * effort):
        reasons |= play_an_ending(rules, rng, rules.ply_limit + 40)
    assert "ply_limit" in reasons
    assert ("ending" in reasons) == (rules.endings != "none")


@EFFORTS
@pytest.mark.parametrize("variant", VARIANTS)
def test_king_heavy_positions_hop_by_hop(variant, effort):
    rules, rng = VARIANTS[variant], random.Random(variant)
    games = [capture_position(rules, rng) for _ in range(80 * effort)]
    games += [random_position(rules, rng, 4, 1) for _ in range(10 * effort)]
    for game in games:
        assert_same_hop_by_hop(game, rng)
    assert {0, 1, 2, 3} <= {len(route.taken) for game in games for route in game.routes}


@EFFORTS
def test_derived_rules(effort):
    rng, reasons = random.Random(0), Counter()
    for _ in range(60 * effort):
        rules = random_rules(rng)
        reasons.update(play_at_random(rules, rng, plies=60))
        reasons.update(play_an_ending(rules, rng, plies=40))
        for _ in range(8):
            assert_same_hop_by_hop(capture_position(rules, rng), rng)
    assert set(reasons) == {"no_pieces", "blocked", "repetition", "ply_limit", "ending"}


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_action_outside_the_mask_changes_nothing(variant):
    rules = VARIANTS[variant]
    games = Games.from_boards([board_of(capture_position(rules, random.Random(variant)))])
    before = games.records.tobytes()
    masked = np.flatnonzero(games.observe()[1][0] == 0).tolist()
    for action in [-(2**63), -1, *masked, rules.num_actions, 2**63 - 1]:
        with pytest.raises(IllegalMoveError):
            games.step([action])
    assert games.records.tobytes() == before
