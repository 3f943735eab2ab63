"""The sums behind each learner's targets, on games short enough to follow by eye."""

import math

import pytest
import torch

from checkers_agents.learners import DQN, KLENT, PPO, AlphaZero, Setup, lambda_returns
from checkers_agents.learners.optimizer import OptimizerConfig
from checkers_agents.learners.returns import outcome_chances
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.runtime.hardware import choose_hardware
from checkers_env import Board, get_rules

DOUBLE_JUMP = "W:W18:B6,14"  # 18x9x2 wins
DOOMED = "B:W21,23,25,26,27,30:B14"  # Black has two moves, and each is captured
RESULT = {"value_target": "result", "trace_decay": 1, "discount": 1}


def learner_of(kind, *fens, wdl=False, variant="american", value=0.0, **settings):
    torch.manual_seed(0)
    network = BuiltInNetwork(get_rules(variant), NetworkConfig(width=16, blocks=1, wdl=wdl))
    torch.nn.init.normal_(network.policy.weight)
    network.value.bias.data.fill_(math.atanh(value))
    starts = [Board.from_fen(fen, variant) for fen in fens] or None
    return kind(
        kind.Config(**settings), Setup(network, OptimizerConfig(), choose_hardware(), 0, starts)
    )


@torch.no_grad()
def played(learner):
    trajectory = learner.collect()
    return trajectory.with_columns(learner.targets(trajectory))


def column(*values):
    return torch.tensor(values)[:, None]


def test_lambda_returns_follow_the_mover_and_stop_where_a_game_does():
    rewards, discounts = column(0.0, 0, 1, 0, 0), column(-1.0, 1, 0, -1, -1)
    truncated, ahead = column(False, False, False, True, False), column(0.2, 0.6, 0.9, 0.3, 0.7)
    for trace_decay, first in ((1, [-1, 1]), (0.5, [-0.5, 0.8]), (0, [-0.2, 0.6])):
        returns = lambda_returns(rewards, discounts, truncated, ahead, trace_decay)
        assert returns.flatten().tolist() == pytest.approx([*first, 1, -0.3, -0.7])


@pytest.mark.parametrize(
    ("own", "discounts", "rewards", "expected", "draws"),
    [
        ([0.0, 0.2, 0.6], [-1.0, 1, 0], [0.0, 0, 1], [-0.25, 0.5, 0.8], [0.125, 0.25, 0.3]),
        ([0.2, 0.4, 0.7], [-1.0, 0, -1], [0.0, 0, 0], [0, 0.2, 0.7], [0.45, 0.7, 0.7]),
    ],
)
def test_alphazeros_target_is_a_lerp_from_the_search_to_the_return(
    own, discounts, rewards, expected, draws
):
    learner = learner_of(AlphaZero, wdl=True, games=1, rollout=3, trace_decay=0.5, discount=1)
    given = {"search_value": own, "draw_chance": own, "discount": discounts, "reward": rewards}
    columns = {name: column(*values) for name, values in given.items()}
    ending = {"terminated": columns["discount"] == 0, "unshaped_reward": columns["reward"]}
    trajectory = played(learner).with_columns(columns | ending)
    targets = learner.targets(trajectory)
    assert targets["value_target"].flatten().tolist() == pytest.approx(expected, abs=1e-6)
    assert targets["draw_target"].flatten().tolist() == pytest.approx(draws)


def test_a_value_and_a_chance_of_a_draw_make_three_chances():
    chances = outcome_chances(torch.tensor([0.2, -0.9]), torch.tensor([0.6, 0.5]))
    torch.testing.assert_close(chances, torch.tensor([[0.3, 0.6, 0.1], [0, 0.1, 0.9]]))


@pytest.mark.parametrize(
    ("fen", "outcome"), [(DOUBLE_JUMP, 0), ("W:WK4:BK29", 1), (DOOMED, 2)], ids=list("WDL")
)
def test_a_wdl_head_learns_how_the_games_end(fen, outcome):
    variant = "american:ply_limit=2"  # the kings are too far apart to meet before that
    sizes = {"games": 8, "rollout": 4, "reuse": 8, "batch_size": 32}
    learner = learner_of(AlphaZero, fen, wdl=True, variant=variant, **sizes)
    for _ in range(10):
        learner.iterate(0.1)
    output = learner.evaluate(learner.replay[torch.tensor([0])])
    assert output.extras["value_logits"].softmax(dim=1)[0, outcome] > 0.7


@pytest.mark.parametrize(("fen", "value"), [(DOUBLE_JUMP, 1), (DOOMED, -1)])
@pytest.mark.parametrize("kind", [AlphaZero, PPO])
def test_the_target_is_the_movers_result(kind, fen, value):
    trajectory = played(learner_of(kind, fen, games=4, rollout=2, trace_decay=1))
    assert trajectory.terminated.all()
    assert (trajectory.value_target == value).all()


def test_with_game_results_only_finished_games_are_learned_each_with_its_result():
    sizes = {"games": 8, "rollout": 4, "window": 2, "search": {"simulations": 2}}
    learner = learner_of(AlphaZero, variant="american6", value=0.3, **RESULT, **sizes)
    seen = []
    learner.gradient_step = lambda batch: seen.append(batch)
    learner.iterate(0)
    assert not seen  # no game is over yet
    for _ in range(70):
        learner.iterate(0)
    targets = torch.cat([batch.value_target for batch in seen]).round(decimals=5)
    assert {-1, 1} <= set(targets.tolist()) <= {-1, 0, 1}
    assert (seen[-1].observation[..., :4].sum(dim=(1, 2, 3)) == 12).any()  # from a game's start
    held = learner.replay.trajectory()
    for game in range(8):
        result = None  # for player 0
        for step in reversed(range(len(held))):
            sign = 1 - 2 * held.to_play[step, game]
            result = held.reward[step, game] * sign if held.terminated[step, game] else result
            assert result is None or abs(held.value_target[step, game] - result * sign) < 1e-5


def test_game_results_refuse_a_lambda():
    with pytest.raises(ValueError, match="trace_decay"):
        AlphaZero.Config(**RESULT | {"trace_decay": 0.9})


@pytest.mark.parametrize(("chance", "cut"), [(0, False), (1, True)])
@pytest.mark.parametrize(("value", "settled"), [(0.99, True), (0.5, False)])
def test_only_a_game_that_looks_settled_is_truncated(value, settled, chance, cut):
    sizes = {"games": 4, "rollout": 3, "search": {"simulations": 0}}
    trajectory = played(learner_of(AlphaZero, value=value, settled_cut=chance, **sizes))
    assert (trajectory.truncated == (cut and settled)).all()


@pytest.mark.parametrize("kind", [AlphaZero, PPO, DQN])
def test_a_truncated_game_is_no_draw(kind):
    """Every position is worth 0.5 to its mover, so one quiet move is worth -0.5."""
    own = {AlphaZero: {"search": {"simulations": 1}}, PPO: {}, DQN: {"n_steps": 2}}[kind]
    learner = learner_of(kind, value=0.5, games=2, rollout=3, max_steps=1, discount=1, **own)
    trajectory = played(learner)
    assert trajectory.truncated.all() and not trajectory.terminated.any()
    assert (trajectory.next.to_play == 1).all() and (trajectory.to_play == 0).all()
    targets = learner.q_targets(trajectory) if kind is DQN else trajectory.value_target
    torch.testing.assert_close(targets, torch.full_like(targets, -0.5))


def test_ppo_ratios_are_one_before_the_first_gradient_step():
    learner = learner_of(PPO, value=0.2, games=16, rollout=40)
    batch = played(learner).flatten()
    terms = learner.loss(batch, learner.evaluate(batch))
    assert learner.take_logs()["losses/approx_kl"] == pytest.approx(0, abs=1e-7)
    assert terms["policy_loss"].item() == pytest.approx(-batch.advantage.mean().item(), abs=1e-5)


def test_ppo_on_a_forced_double_jump():
    learner = learner_of(PPO, DOUBLE_JUMP, games=2, rollout=2)
    batch = played(learner).flatten()
    assert batch.old_log_prob.tolist() == [0] * 4
    assert learner.loss(batch, learner.evaluate(batch))["entropy_bonus"] == 0


def test_klent_improves_its_policy_by_the_papers_formula():
    learner = learner_of(KLENT, games=8, rollout=1, entropy_weight=0.03, kl_weight=0.1)
    torch.nn.init.normal_(learner.q_network.policy.weight)
    batch = played(learner).flatten()
    output, legal = learner.evaluate(batch), batch.action_mask
    q, prior, found = learner.q_values(batch, output), output.policy.probs(), batch.policy_target

    def objective(policy):
        log_policy, log_prior = (p.clamp(min=1e-30).log() for p in (policy, prior))
        return (policy * (q - 0.1 * (log_policy - log_prior) - 0.03 * log_policy)).sum(dim=1)

    assert torch.allclose(batch.state_value, (found * q).sum(dim=1), atol=1e-6)
    for _ in range(50):
        other = (found + 0.2 * torch.rand(found.shape)) * legal
        assert (objective(other / other.sum(dim=1, keepdim=True)) < objective(found)).all()


def test_klent_learns_the_result_as_the_value_of_a_last_action():
    assert played(learner_of(KLENT, DOOMED, games=2, rollout=2)).q_target.tolist() == [[-1] * 2] * 2


def test_dqn_targets_follow_the_mover_to_the_end_of_the_game():
    learner = learner_of(DQN, variant="american6", games=16, rollout=60, discount=1)
    trajectory = played(learner)
    steps, games = (trajectory.reward[2:-1] != 0).nonzero().T
    sequences = trajectory[steps + torch.arange(4)[:, None], games]  # the third step ends a game
    same_mover = sequences.to_play[0] == sequences.to_play[2]
    assert len(steps) > 10
    assert torch.equal(learner.q_targets(sequences), sequences.reward[2] * (2 * same_mover - 1))


def test_dqn_targets_ignore_illegal_actions():
    learner = learner_of(DQN, games=4, rollout=4, n_steps=1, batch_size=4)
    learner.iterate(0)
    steps = learner.replay[torch.arange(4)[None]]
    before = learner.q_targets(steps)
    for network in (learner.network, learner.target_network):
        network.policy.bias.data[-1] += 1000  # a step backward, which no man can make
    assert torch.equal(learner.q_targets(steps), before)
