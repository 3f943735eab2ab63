"""Any evaluator as a player."""

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent, describe, load_agent
from checkers_env import BatchEnv, Board, Games
from checkers_experiments.evaluation import play_match


def rising(_observations, masks):
    """Each legal action is twice as likely as the one before it."""
    return masks.cumsum(axis=1) * np.log(2), np.zeros(len(masks))


def mixed_games(count):
    env = BatchEnv(count, seed=0, random_plies=(0, 60))
    env.reset()
    return env.games()


def test_a_network_against_itself_scores_exactly_a_half():
    match = play_match("pretrained:sims=16", "pretrained:sims=16", pairs=16)
    assert match.score == 0.5
    assert all(
        one.moves == two.moves
        for one, two in zip(match.played[::2], match.played[1::2], strict=True)
    )


@pytest.mark.parametrize("options", ["sims=0", "sims=24", "sims=8,rule=gumbel", "sims=8,rule=puct"])
def test_a_games_policy_depends_on_no_other_game_beside_it_or_before_it(options):
    agent, games = load_agent(f"pretrained:{options}"), mixed_games(70)
    together = agent.policy(games)
    for rows in ([0], [69], [5, 4, 3], slice(7, 40)):
        np.testing.assert_allclose(agent.policy(games.select(rows)), together[rows], atol=1e-6)
    np.testing.assert_allclose(together.sum(axis=1), 1, atol=1e-5)
    assert not together[games.observe()[1] == 0].any()
    if "rule" not in options:
        assert (together.argmax(axis=1) == agent.choose_actions(games)).all()


@pytest.mark.parametrize(("temperature", "base"), [(1, 2), (0.5, 4)])
def test_a_temperature_samples_from_the_policy(temperature, base):
    agent = ModelAgent(rising, sims=0, temperature=temperature)
    games, expected = Games.from_boards([Board()] * 4000), base ** np.arange(7.0)
    legal = np.flatnonzero(games.observe()[1][0])
    np.testing.assert_allclose(agent.policy(games)[0, legal], expected / expected.sum(), rtol=1e-4)
    shares = np.bincount(agent.choose_actions(games), minlength=128)[legal] / 4000
    np.testing.assert_allclose(shares, expected / expected.sum(), atol=0.025)


def test_a_seed_decides_the_samples():
    games = mixed_games(100)
    one, same, other = (load_agent("pretrained:sims=0,temperature=2", seed) for seed in (1, 1, 2))
    first = one.choose_actions(games).tolist()
    assert first == same.choose_actions(games).tolist() != other.choose_actions(games).tolist()
    one.reseed(1)
    assert one.choose_actions(games).tolist() == first
    assert describe(one) == "pretrained:sims=0,temperature=2.0,version=2"


def test_a_function_plays_any_rules_and_has_only_the_help_that_it_is_given():
    agent = ModelAgent(rising, sims=0, name="rising")
    assert (agent.aids, ModelAgent(rising, seconds=0.5).aids) == ((), ("search with 0.5 seconds",))
    assert play_match(agent, "random", "turkish", pairs=1, max_plies=20).a == "rising:sims=0"


def test_a_module_plays_in_eval_mode_and_gets_its_modes_back():
    class Normed(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.fixed = torch.nn.BatchNorm1d(512), torch.nn.Dropout().eval()

        def forward(self, observations):
            normal = self.norm(observations.flatten(1))
            return normal[:, :128], normal[:, 0].tanh()

    module = Normed()
    for options in ({"sims": 0}, {"sims": 4}, {"sims": 4, "rule": "gumbel"}):
        ModelAgent(module, **options).choose(Board())
    ModelAgent(module, 4).analyze(Board())
    assert module.norm.num_batches_tracked == 0
    assert (module.training, module.norm.training, module.fixed.training) == (True, True, False)
