import copy
import pickle

import numpy as np
import pytest

from checkers_env import VARIANTS, BatchAgent, BatchEnv, Board, Games, IllegalMoveError


def games_of(*fens, variant="american"):
    return Games.from_boards(Board.from_fen(fen, variant) for fen in fens)


def drawn_board():
    board = Board.from_fen("B:WK29:BK4", "american:ply_limit=2")
    board.push("4-8")
    board.push("29-25")
    assert board.outcome().reason == "ply_limit"
    return board


def test_concatenate_copies_the_parts_in_order():
    fens = ["B:W22:B9", "W:W21:B10", "B:WK30:B11"]
    first, second = games_of(*fens[:2]), games_of(fens[2])
    joined = Games.concatenate(iter([first, first.select([]), second]))
    assert [joined.board(game).fen() for game in range(len(joined))] == fens
    joined.step(joined.observe()[1].argmax(1))
    assert (first.board(0).fen(), second.board(0).fen()) == (fens[0], fens[2])


def test_concatenate_refuses_what_does_not_fit():
    with pytest.raises(ValueError, match="at least one"):
        Games.concatenate([])
    with pytest.raises(ValueError, match="one rule set"):
        Games.concatenate([games_of("B:W22:B9"), games_of("B:W22:B9", variant="german")])
    with pytest.raises(TypeError, match="from_boards"):
        Games.concatenate([Board()])


@pytest.mark.parametrize(
    "duplicate", [Games.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_moves_alone(duplicate):
    games = games_of("B:W22:B9")
    other = duplicate(games)
    other.step(other.observe()[1].argmax(1))
    assert (games.to_play[0], other.to_play[0]) == (0, 1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_games_end_and_pay_as_in_a_batch_and_then_stay_as_they_are(variant):
    batch = BatchEnv(64, f"{variant}:ply_limit=4", seed=0)
    batch.reset()
    games, ended, paid = batch.games(), np.zeros(64, bool), np.zeros((64, 2), np.float32)
    while not ended.all():
        actions, before = batch.sample_actions(), games.keys
        step = batch.step(actions)
        games.step(actions)
        observations, masks = games.observe()
        assert ((games.keys == before) == ended).all()
        assert (observations[~ended] == step.final_observation[~ended]).all()
        paid[~ended] = step.reward[~ended]
        ended |= step.terminated
        assert (games.finished == ended).all()
        assert (masks.any(1) == ~ended).all()
        np.testing.assert_array_equal(games.rewards, paid, strict=True)
    assert {-1, 0, 1} == set(paid[:, 0])


def test_an_illegal_action_beside_a_finished_game_changes_nothing():
    drawn = drawn_board()
    games = Games.from_boards([drawn, Board(drawn.rules), Board(drawn.rules)])
    keys = games.keys
    with pytest.raises(IllegalMoveError, match="in game 2"):
        games.step([-1, games.observe()[1][1].argmax(), 0])
    assert (games.keys == keys).all()


def test_an_agent_plays_on_past_a_draw_that_nobody_claims():
    class FirstLegal(BatchAgent):
        def choose_actions(self, games):
            return games.observe()[1].argmax(axis=1)

    board = drawn_board()
    assert FirstLegal().choose(board) in board.legal_moves()
    assert board.outcome().reason == "ply_limit"


@pytest.mark.parametrize("variant", ["american6", "russian"])
def test_keys_are_equal_just_where_the_position_and_the_mover_are(variant):
    batch, pairs = BatchEnv(128, variant, seed=0), []
    step = batch.reset()
    for _ in range(60):
        shown = zip(step.observation[..., :6], step.to_play, batch.games().keys, strict=True)
        pairs += [((planes.tobytes(), mover), key) for planes, mover, key in shown]
        step = batch.step(batch.sample_actions())
    positions, keys = zip(*pairs, strict=True)
    assert len(set(positions)) == len(set(keys)) == len(set(pairs)) < len(pairs)


def test_keys_tell_apart_the_mover_and_a_capture_under_way():
    start = games_of(Board().fen(), "W" + Board().fen()[1:])  # each mover sees the same
    assert start.keys.dtype == np.int64
    assert start.keys[0] != start.keys[1]
    jumping, standing = games_of("B:W14,23:B9"), games_of("B:W23:B18")
    jumping.step(jumping.observe()[1].argmax(1))
    assert (jumping.observe()[0][..., :4] == standing.observe()[0][..., :4]).all()
    assert jumping.keys[0] != standing.keys[0]
