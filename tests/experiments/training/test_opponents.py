"""Training against fixed agents and past networks."""

import hashlib
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from checkers_agents import AgentError, load_agent
from checkers_agents.learners import PPO, Setup
from checkers_agents.learners.league import OpponentsConfig, pfsp_chances
from checkers_agents.learners.optimizer import OptimizerConfig
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.runtime.hardware import choose_hardware
from checkers_agents.weights.shipped import find_weights
from checkers_env import BatchAgent, Board, get_rules
from checkers_experiments.cli.main import main
from checkers_experiments.training import load_config, resume, train
from checkers_experiments.training.state import Snapshot
from tests.experiments.training.tiny import flags, rows, stop_after, tiny, weights

MIX = {
    "opponents__agents": ["random", "alphabeta:depth=1"],
    "opponents__agents_share": 0.4,
    "opponents__past_share": 0.4,
    "opponents__past_size": 2,
    "opponents__past_interval": 2,
    "opponents__sampling": "pfsp",
    "variant": "american6",
}
LAST_MOVE = """
class Last:
    def choose(self, board):
        return board.legal_moves()[-1]

def make_agent():
    return Last()
"""


def learner_against(agents, variant="american", starts=None, games=64, **opponents):
    network = make_network(get_rules(variant), NetworkConfig(width=16, blocks=1))
    config = OpponentsConfig(agents=tuple(agents), **opponents)
    boards = starts and [Board.from_fen(fen, variant) for fen in starts]
    setup = Setup(network, OptimizerConfig(), choose_hardware(), 0, boards, (0, 0), config, agents)
    return PPO(PPO.Config(games=games, rollout=40), setup)


@pytest.mark.parametrize("preset", ["quick", "ppo", "dqn", "klent", "nnue"])
def test_every_learner_resumes_exactly_against_a_mix(preset, tmp_path):
    if preset == "nnue":
        small = {"steps": 2048, "learner.games": 32, "learner.rollout": 8, "monitor.checks": 0}
        small |= {"learner.replay_positions": 4096, "threads": 1}
        config = load_config(preset, small | {k.replace("__", "."): v for k, v in MIX.items()})
    else:
        config = tiny(preset, **MIX)
    train(config, tmp_path / "whole")
    train(config, tmp_path / "split", stop_after(5))
    resume(tmp_path / "split")
    assert weights(tmp_path / "split") == weights(tmp_path / "whole")
    logged = set().union(*rows(tmp_path / "whole"))
    assert {f"opponents/{n}/mean_score" for n in ("random", "alphabeta:depth=1", "past")} <= logged


@pytest.mark.parametrize("variant", ["american", "russian", "turkish"])
@pytest.mark.parametrize("name", ["alphabeta:depth=3", "whole turns"])
def test_a_trajectory_holds_only_the_learners_decisions(name, variant):
    class WholeTurns:
        choose = load_agent("alphabeta:depth=2").choose

    agent = WholeTurns() if name == "whole turns" else load_agent(name)
    learner = learner_against({name: agent}, variant, games=16)
    with torch.no_grad():
        played = learner.collect()
    same_game = ~played.ended[:-1]
    assert (played.to_play[1:] == played.to_play[:-1])[same_game].all()
    assert set(played.to_play[0].tolist()) == {0, 1}
    assert (played.discount == (~played.terminated).float()).all()
    rewards = played.reward[played.terminated]
    assert len(rewards) > 3 and rewards.mean() < -0.8  # an untrained network loses
    score = learner.take_logs()[f"opponents/{name}/mean_score"]
    assert score == pytest.approx((1 + float(rewards.mean())) / 2)


def test_pfsp_prefers_the_opponent_that_is_not_beaten():
    def share_of_the_hard_one(sampling):
        agents = {"easy": load_agent("random"), "hard": load_agent("alphabeta:depth=3")}
        learner = learner_against(agents, "american6", games=256, sampling=sampling)
        with torch.no_grad():
            for _ in range(3):
                learner.collect()
                logs = learner.take_logs()
        easy, hard = (logs[f"opponents/{name}/games"] for name in agents)
        return hard / (easy + hard)

    assert share_of_the_hard_one("uniform") == pytest.approx(0.5, abs=0.06)
    assert share_of_the_hard_one("pfsp") == pytest.approx(0.8, abs=0.08)  # 1 to (1 - 0.5) ** 2


@pytest.mark.parametrize("power", [2, 20, 100])
def test_a_higher_power_never_evens_the_chances_out(power):
    assert pfsp_chances(np.array([0.5, 0.99]), power) == pytest.approx([0.999, 0.001], abs=1e-4)
    assert pfsp_chances(np.array([0.98, 0.99]), 2) == pytest.approx([0.8, 0.2])


def test_shares_leave_the_rest_to_self_play():
    learner = learner_against(
        {"a": load_agent("random")}, games=2000, agents_share=0.2, past_share=0.3
    )
    with torch.no_grad():
        learner.rollout(learner._act, 1)
    drawn = learner.state_dict()["league.drawn"].numpy()
    assert np.bincount(drawn + 1) / 2000 == pytest.approx([0.5, 0.2, 0.3], abs=0.04)


def test_a_start_that_the_opponent_would_end_goes_to_the_learner():
    learner = learner_against({"a": load_agent("random")}, starts=["W:W18:B14"])
    with torch.no_grad():
        assert (learner.collect().reward == 1).all()


def test_an_illegal_action_is_blamed_on_its_agent():
    class Cheat(BatchAgent):
        def choose_actions(self, games):
            return np.zeros(len(games), int)

    with (
        pytest.raises(AgentError, match=r"cheat failed in .* action 0 is illegal"),
        torch.no_grad(),
    ):
        learner_against({"cheat": Cheat()}).collect()


def test_an_agent_file_is_run_on_a_resume_only_if_it_is_trusted(tmp_path):
    (tmp_path / "last.py").write_text(LAST_MOVE)
    agent = ["--opponents.agents", str(tmp_path / "last.py"), "greedy"]
    assert main(["train", "ppo", "--run-dir", str(tmp_path / "a"), *agent, *flags(steps=1)]) == 0
    with pytest.raises(ValueError, match=r"would run .*last\.py"):
        resume(tmp_path / "a", {"steps": 512})
    assert resume(tmp_path / "a", {"steps": 512}, trust_code=True).finished


def test_a_run_that_stored_its_opponents_digest_in_full_resumes(tmp_path):
    old = shutil.copy(find_weights("pretrained"), tmp_path / "old.safetensors")
    train(tiny("ppo", steps=1, opponents__agents=[f"{old}:sims=0"]), tmp_path / "run")
    snapshot = Snapshot.read(state := tmp_path / "run" / "state.safetensors")
    in_full = {str(old): hashlib.sha256(old.read_bytes()).hexdigest()}
    replace(snapshot, origin=snapshot.origin.model_copy(update={"opponents": in_full})).write(state)
    assert resume(tmp_path / "run", {"steps": 512}).finished


def test_a_resume_notices_that_an_opponent_has_other_weights(tmp_path):
    old = shutil.copy(find_weights("pretrained"), tmp_path / "old.safetensors")
    train(tiny("ppo", steps=1, opponents__agents=[f"{old}:sims=0"]), tmp_path / "run")
    shutil.copy(tmp_path / "run" / "model.safetensors", old)
    with pytest.raises(ValueError, match=r"old\.safetensors has changed since the run began"):
        resume(tmp_path / "run", {"steps": 512})
    old.unlink()
    with pytest.raises(ValueError, match=r"old\.safetensors is missing"):
        resume(tmp_path / "run", {"steps": 512})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"agents_share": 0.5}, "needs at least one opponent"),
        ({"agents": ["random"], "past_share": 1}, "would get no games"),
        ({"agents": ["random"], "agents_share": 0.6, "past_share": 0.6}, "more than 1"),
        ({"agents": ["random", "random"]}, "listed twice"),
        ({"agents": ["rnadom"]}, "did you mean 'random'"),
    ],
)
def test_bad_opponents_are_refused(changes, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(tiny("ppo", opponents=changes), tmp_path)
    assert not (tmp_path / "state.safetensors").exists()


def test_a_learner_that_would_ignore_its_opponents_is_refused(tmp_path):
    (tmp_path / "own.py").write_text(
        "from checkers_agents.learners import PPO, Report\n"
        "class Own(PPO):\n"
        "    def iterate(self, progress):\n"
        "        return Report(1, 1, {})\n"
    )
    config = tiny("ppo", learner__name=str(tmp_path / "own.py"), opponents__past_share=0.5)
    with pytest.raises(ValueError, match=r"only in self\.rollout"):
        train(config, tmp_path / "run")
