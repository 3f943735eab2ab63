import numpy as np
import pytest

from checkers_env import VARIANTS, BatchEnv, PdnGame, games_to_arrays
from tests.env.pdn.support import GOOD_GAME, random_game, read_all


@pytest.mark.parametrize("variant", VARIANTS)
def test_rows_are_what_an_environment_gives(variant):
    boards = [random_game(variant, seed) for seed in range(3)]
    arrays = games_to_arrays(PdnGame.from_board(board) for board in boards)
    env = BatchEnv(1, variant)
    for index, board in enumerate(boards):
        rows, step = np.flatnonzero(arrays.game == index), env.reset()
        assert len(rows) == sum(len(move.path) - 1 for move in board.moves)
        for row in rows:
            for name in ("observation", "action_mask", "to_play"):
                assert np.array_equal(getattr(arrays, name)[row], getattr(step, name)[0])
                assert getattr(arrays, name).dtype == getattr(step, name).dtype
            step = env.step(arrays.action[row : row + 1])
        assert step.terminated[0]
        assert np.array_equal(arrays.result[rows], step.reward[0, arrays.to_play[rows]])


def test_results_are_the_movers():
    text = f'{GOOD_GAME}[Event "Empty"] *\n[FEN "W:W18:B14,6,4"] 18x2 4-8 0-1\n11-15 *'
    arrays = games_to_arrays(read_all(text))
    assert arrays.game.tolist() == [0, 0, 0, 0, 2, 2, 2, 3]
    assert arrays.to_play.tolist() == [0, 1, 0, 1, 1, 1, 0, 0]
    np.testing.assert_array_equal(arrays.result, [-1, 1, -1, 1, 1, 1, -1, np.nan])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD_GAME + "1. 11-18 *", "game 2, line 6: ply 1"),
        (GOOD_GAME + '[GameType "20"] 1. 32-28 *', "game 2 is international"),
        ("", "at least one game"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ValueError, match=cause):
        games_to_arrays(read_all(text))


def test_masks_that_depend_on_a_guess_of_the_rules_are_refused():
    """A Brazilian player must take the two men, and a Russian one may take the one."""
    text = '[FEN "W:Wa1,g3:Bb2,b4,f4"] 1. a1xc3xa5 *'
    with pytest.raises(ValueError, match="would differ if its rules were brazilian; pass variant"):
        games_to_arrays(read_all(text))
    assert games_to_arrays(read_all(text.replace("f4", "h8"))).action_mask.sum() == 2
    assert games_to_arrays(read_all(text, "brazilian")).action_mask[0].sum() == 1
