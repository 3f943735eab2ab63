"""Starting chosen games of a batch from chosen positions."""

import numpy as np
import pytest

from checkers_env import BatchEnv, Board, Games

KINGS = "W:WK4:BK29"
OVER = "W:W:B1"


def test_only_those_games_change_and_get_new_ids():
    env = BatchEnv(4, seed=0, max_steps=3)
    env.reset()
    env.step(env.sample_actions())
    before, board = env.games(), Board()
    board.push(board.legal_moves()[0])
    step = env.restart([3, 1], [KINGS, board])  # which has played as many steps as the others
    games = env.games()
    assert [games.fen(row) for row in range(4)] == [
        before.fen(0),
        board.fen(),
        before.fen(2),
        KINGS,
    ]
    assert np.array_equal(step.observation, games.observe()[0])
    assert (games.ids != before.ids).tolist() == [False, True, False, True]
    env.step(env.sample_actions())
    assert env.step(env.sample_actions()).truncated.tolist() == [True, False, True, False]
    assert (env.games().ids != games.ids).tolist() == [True, False, True, False]


def test_it_takes_a_mask_and_games_in_mid_capture():
    env, games = BatchEnv(2), Games.from_boards([Board.from_fen("W:W18:B6,14")])
    env.reset()
    games.step(games.observe()[1].argmax(axis=1))
    env.restart(np.array([False, True]), games)
    env.restart([], [])
    assert env.step(env.sample_actions()).terminated.tolist() == [False, True]


@pytest.mark.parametrize(
    ("rows", "boards", "cause"),
    [
        ([0, 2], [KINGS] * 2, "no row 2"),
        ([-1], [KINGS], "no row -1"),
        ([1, 1], [KINGS] * 2, "twice"),
        ([0.5], [KINGS], "list of indices"),
        ([True], [KINGS], "mask of 2 games"),
        ([0, 1], [KINGS], "2 rows to restart, and 1 boards"),
        ([0, 1], [KINGS, OVER], "over"),
        ([0], Games.from_boards([Board.from_fen(OVER)]), "over"),
        ([0], [Board("russian")], "other rules"),
        ([0], Games.from_boards([Board("russian")]), "games of russian"),
    ],
)
def test_a_bad_restart_changes_nothing(rows, boards, cause):
    env = BatchEnv(2)
    before = env.reset().observation
    with pytest.raises(ValueError, match=cause):
        env.restart(rows, boards)
    assert np.array_equal(env.observe().observation, before)
