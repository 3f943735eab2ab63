"""Reanalysis, Go-Exploit, magnetic mirror descent and reward shaping each do what they say."""

import re
import runpy
from pathlib import Path

import pytest
import torch

from checkers_agents import TreeSearch
from checkers_agents.learners import AlphaZero
from checkers_experiments.training import resume, train
from tests.agents.learners.test_targets import learner_of, played
from tests.experiments.training.tiny import stop_after, tiny, weights

EXAMPLES = Path(__file__).parents[2] / "examples"
PRESETS = {
    "reanalysis": "quick",
    "go_exploit": "quick",
    "mirror_descent": "ppo",
    "reward_shaping": "ppo",
}


def example(name):
    return runpy.run_path(f"{EXAMPLES}/{name}.py")


@pytest.mark.parametrize("name", PRESETS)
def test_each_is_short_changes_the_training_and_resumes_exactly(name, tmp_path):
    source = (EXAMPLES / f"{name}.py").read_text()
    assert len(source.splitlines()) < 40 and not re.search(r"\._[a-z]", source)
    sizes = {"steps": 1024, "learner__max_steps": 12}
    config = tiny(PRESETS[name], learner__name=f"{EXAMPLES}/{name}.py", **sizes)
    train(tiny(PRESETS[name], **sizes), tmp_path / "baseline")
    train(config, tmp_path / "whole")
    train(config, tmp_path / "split", stop_after(2))
    resume(tmp_path / "split", trust_code=True)
    whole = weights(tmp_path / "whole")
    assert weights(tmp_path / "split") == whole != weights(tmp_path / "baseline")


def test_reanalysis_learns_the_latest_networks_search_and_counts_it(monkeypatch):
    search = {"simulations": 4, "rule": "puct", "dirichlet_share": 0}
    own = {"games": 8, "rollout": 2, "batch_size": 8, "search": search, "reanalysed_share": 0.5}
    learner = learner_of(example("reanalysis")["Reanalysis"], **own)
    assert learner.iterate(0.5).evaluations == (16 + 4 * 4) * 5
    torch.nn.init.normal_(learner.network.policy.weight)
    seen, stale = [], learner.replay.trajectory().flatten()
    monkeypatch.setattr(AlphaZero, "gradient_step", lambda _, batch: seen.append(batch[:]))
    learner.gradient_step(learner.replay.trajectory().flatten())
    fresh = torch.from_numpy(TreeSearch(learner.network, **search).run(stale.games()).policy)
    assert not torch.allclose(fresh[:8], stale.policy_target[:8], atol=0.01)
    expected = torch.cat([fresh[:8], stale.policy_target[8:]])
    torch.testing.assert_close(seen[0].policy_target, expected, atol=1e-3, rtol=0)


def test_go_exploit_starts_its_share_of_games_from_visited_positions():
    own = {"games": 200, "rollout": 6, "max_steps": 6, "search": {"simulations": 1}}
    learner = learner_of(example("go_exploit")["GoExploit"], usual_start_share=0.25, **own)
    first, second = played(learner), played(learner)
    visited = {*first.games().keys.tolist()}
    starts = second[1:][second.ended[:-1]].games().keys.tolist()
    starts += learner.env.games().select(second.ended[-1].numpy()).keys.tolist()
    assert len(starts) >= 200 and set(starts) <= visited
    usual = first[0].games().keys[0]
    archived_usual = (first.games().keys == usual).mean()
    assert starts.count(usual) / len(starts) == pytest.approx(0.25 + 0.75 * archived_usual, abs=0.1)


def test_mirror_descent_has_both_reverse_kl_terms():
    kind = example("mirror_descent")["MagneticMirrorDescent"]
    learner = learner_of(kind, games=8, rollout=4, magnet_weight=2, proximal_weight=3)
    learner.iterate(0.5)
    trajectory = played(learner)
    batch = trajectory.flatten()
    before = learner.evaluate(batch).policy.probs()
    learner.update(trajectory)
    output = learner.evaluate(batch)
    terms, now = learner.loss(batch, output), output.policy.probs()
    uniform = batch.action_mask / batch.action_mask.sum(dim=1, keepdim=True)
    for name, weight, other in (("magnet", 2, uniform), ("proximal", 3, before)):
        divergence = (now.xlogy(now) - now.xlogy(other)).sum(dim=1).mean().item()
        assert divergence > 1e-4
        assert terms[name].item() == pytest.approx(weight * divergence, abs=1e-5)


def test_shaping_moves_each_return_by_its_positions_potential():
    shaping = example("reward_shaping")
    own = {"variant": "american6", "games": 8, "rollout": 80, "trace_decay": 1, "discount": 0.9}
    plain = played(learner_of(shaping["PPO"], **own))
    shaped = played(learner_of(shaping["Shaped"], **own))
    assert torch.equal(shaped.unshaped_reward, plain.reward)
    finished = plain.terminated.flip(0).cumsum(dim=0).flip(0) > 0
    potential = 0.05 * shaping["lead_of"](plain[finished])
    assert potential.abs().max() > 0.1
    torch.testing.assert_close(
        shaped.value_target[finished], plain.value_target[finished] - potential
    )
