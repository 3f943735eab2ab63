"""The Gymnasium environment of prompts and replies."""

import copy
import pickle
import warnings

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from checkers_env import Board, TextEnv, move_prompt

JUMPS = {"fen": "B:W14,16,23:B9,11"}


class FirstMove:
    def choose(self, board):
        return board.legal_moves()[0]


@pytest.mark.parametrize("variant", ["american", "turkish"])
@pytest.mark.parametrize("opponent", [None, [FirstMove(), None]])
def test_gymnasiums_checker_has_nothing_to_say(variant, opponent):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(TextEnv(variant, opponent=opponent), skip_render_check=True)


@pytest.mark.parametrize("seed", range(4))
def test_a_game_is_played_to_its_result(seed):
    env, terminated = TextEnv("american6"), False
    prompt, info = env.reset(seed=seed)
    while not terminated:
        board = env.board()
        assert prompt == move_prompt(board) and info["fen"] == board.fen()
        assert info["legal_moves"] == [str(move) for move in board.legal_moves()]
        prompt, reward, terminated, truncated, info = env.step(f"**{info['legal_moves'][-1]}**!")
        assert not (truncated or info["illegal"]) and (terminated or reward == 0)
    outcome, color = env.board().outcome(), env.rules.colors[info["seat"]]
    assert reward == {None: 0, color: 1}.get(outcome.winner, -1)
    assert str(outcome) in prompt and info["legal_moves"] == []
    with pytest.raises(RuntimeError, match="call reset"):
        env.step("1-4")


def test_a_step_is_a_whole_turn_and_the_opponents():
    env = TextEnv(opponent=FirstMove())
    env.reset(options=JUMPS)
    env.step("I jump 9x27.")
    assert [str(move) for move in env.board().moves] == ["9x18x27", "16x7"]


def test_a_refusal_is_explained_and_the_retries_run_out():
    env = TextEnv(retries=2)
    first, start = env.reset(options=JUMPS)
    for reply, reason in ("9x18", "the jump must go on: 9x18x27"), ("pass", "chooses no move"):
        prompt, reward, terminated, _, info = env.step(reply)
        assert prompt.startswith(first) and reason in prompt and reason in info["illegal"]
        assert (reward, terminated, info["fen"]) == (0, False, start["fen"])
    prompt, reward, terminated, _, info = env.step("11-15")
    assert (reward, terminated) == (-1, True) and "must be played" in info["illegal"]
    assert "White wins: Black played an illegal move" in prompt


def test_each_turn_has_its_own_retries():
    env = TextEnv(opponent=FirstMove(), retries=1, seat=0)
    _, info = env.reset()
    for _ in range(3):
        assert not env.step("")[2]
        prompt, *_, info = env.step(info["legal_moves"][0])
        assert "refused" not in prompt
    assert len(env.board().moves) == 6


def test_a_prompt_of_ones_own_may_be_any_text():
    env = TextEnv(prompt=lambda board: f"Ваш ход: {board.fen()}", seat=0)
    prompt, _ = env.reset()
    assert prompt == f"Ваш ход: {Board().fen()}" and prompt in env.observation_space


@pytest.mark.parametrize("clone", [copy.copy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alone(clone):
    env = TextEnv(seat=0)
    env.reset(seed=1)
    env.step("pass")
    other = clone(env)
    assert [other.step("pass"), other.step("11-15")] == [env.step("pass"), env.step("11-15")]


def test_gymnasium_can_run_several():
    envs = gymnasium.vector.SyncVectorEnv([TextEnv] * 3)
    _, info = envs.reset(seed=0)
    prompts, *_, info = envs.step((info["legal_moves"][0][0], "pass", info["legal_moves"][2][0]))
    assert ["refused" in prompt for prompt in prompts] == [False, True, False]


def test_prompts_are_not_lost_in_shared_memory():
    with pytest.raises(ValueError, match="shared_memory=False"):
        gymnasium.vector.AsyncVectorEnv([TextEnv] * 2)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="retries must be"):
        TextEnv(retries=-1)
    with pytest.raises(TypeError, match="prompt must be a function"):
        TextEnv(prompt="Your move")
    with pytest.raises(TypeError, match="must return text"):
        TextEnv(prompt=Board.legal_moves).reset()
    with pytest.raises(RuntimeError, match="call reset"):
        (env := TextEnv()).step("11-15")
    env.reset()
    with pytest.raises(TypeError, match="a reply is text"):
        env.step(3)
