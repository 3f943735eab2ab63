import pytest
import torch

from checkers_env import BatchEnv


def play(env=None):
    env = env or BatchEnv(4, random_plies=3)
    step, seen = env.reset(seed=0), torch.zeros(4, 8, 8, 8)
    for _ in range(3):
        step = env.step(torch.as_tensor(step.action_mask).argmax(dim=1).numpy())
        step = env.step(env.sample_actions())
        seen = 2 * seen + torch.as_tensor(step.final_observation)
    return seen, torch.as_tensor(env.games().keys)


@pytest.mark.slow
def test_a_compiled_loop_plays_the_same_games():
    compiled = torch.compile(play, backend="aot_eager")
    torch.testing.assert_close(compiled(BatchEnv(4)), play(BatchEnv(4)))
    torch.testing.assert_close(compiled(), play())
