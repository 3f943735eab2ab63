"""The NNUE learner under the outer loop."""

import pytest
import torch

from checkers_agents import load_agent
from checkers_agents.learners import NNUE, Setup, Trajectory
from checkers_agents.networks.network import make_network
from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.hardware import choose_hardware
from checkers_env import VARIANTS, Board, Games, get_rules
from checkers_experiments.benchmark import Suite
from checkers_experiments.benchmark.folder import MARKER
from checkers_experiments.benchmark.jobs import complete_run
from checkers_experiments.benchmark.plan import plan_runs
from checkers_experiments.cli import train as command
from checkers_experiments.cluster.snapshots import AgentSnapshot
from checkers_experiments.evaluation import play_match
from checkers_experiments.training import load_config, resume, train
from tests.experiments.training.tiny import rows, stop_after, weights

TINY = {
    "steps": 2048,
    "threads": 1,
    "network.width": 64,
    "learner.games": 32,
    "learner.rollout": 8,
    "learner.batch_size": 128,
    "learner.replay_positions": 500,  # so that the ring wraps round
    "monitor.checks": 0,
    "monitor.final_pairs": 0,
}


def tiny(**changes):
    return load_config("nnue", TINY | {k.replace("__", "."): v for k, v in changes.items()})


def test_the_seed_decides_the_weights_and_a_resume_is_exact(tmp_path):
    train(tiny(), tmp_path / "whole")
    train(tiny(seed=1), tmp_path / "other")
    assert weights(tmp_path / "other") != weights(tmp_path / "whole")
    assert not train(tiny(), tmp_path / "split", stop_after(3)).finished
    assert weights(tmp_path / "split") != weights(tmp_path / "whole")
    assert resume(tmp_path / "split").finished
    assert weights(tmp_path / "split") == weights(tmp_path / "whole")


def test_a_replay_buffer_smaller_than_a_rollout_keeps_the_newest_quiet_positions():
    config = tiny(learner__replay_positions=10)
    network, hardware = make_network(get_rules("american"), config.network), choose_hardware()
    learner = NNUE(config.learner, Setup(network, config.optimizer, hardware, 0))
    played = learner.collect()
    played = played.with_columns(learner.targets(played))
    learner.update(played)
    held = learner.replay.trajectory().flatten().columns
    assert held.keys() == {"position", "value_target"}
    assert all(held[name].equal(played.columns[name][played.quiet][-10:]) for name in held)


def test_targets_look_past_neither_a_random_action_nor_a_cut():
    config = tiny(learner__trace_decay=0.5, learner__discount=1)
    network, hardware = make_network(get_rules("american"), config.network), choose_hardware()
    learner = NNUE(config.learner, Setup(network, config.optimizer, hardware, 0))
    # Three games in which the second step wins by the search's move, wins by chance, or is cut.
    columns = {
        "position": torch.zeros(3, 3, 48, dtype=torch.uint8),
        "search_value": torch.tensor([[0.0] * 3, [0.4] * 3, [0.9] * 3]),
        "reward": torch.tensor([[0.0] * 3, [1, 1, 0], [0] * 3]),
        "discount": torch.tensor([[-1.0] * 3, [0, 0, -1], [-1] * 3]),
        "explored": torch.tensor([[0] * 3, [0, 1, 0], [0] * 3]).bool(),
        "truncated": torch.tensor([[0] * 3, [0, 0, 1], [0] * 3]).bool(),
    }
    found = learner.targets(Trajectory(network.rules, hardware, columns))["value_target"]
    expected = [[-0.35, -0.2, -0.2], [0.7, 0.4, 0.4], [0.9] * 3]
    torch.testing.assert_close(found, torch.tensor(expected))


def test_a_small_game_is_really_learned(tmp_path):
    sizes = {"learner__games": 128, "learner__replay_positions": 20_000}
    train(tiny(variant="american6", steps=1), tmp_path / "new")
    train(tiny(variant="american6", steps=40_000, **sizes), tmp_path / "run")
    trained, new = (f"{tmp_path / name}:depth=2" for name in ("run", "new"))
    assert play_match(trained, new, pairs=30).score > 0.7
    lost = Games.from_boards([Board.from_fen("B:W13,14,15,16,17,18:B2,3", "american6")])
    assert load_agent(f"{tmp_path / 'run'}:depth=1").search(lost)["value"][0] < -100


@pytest.mark.parametrize("variant", [*VARIANTS, "american:ply_limit=none,repetition_limit=none"])
def test_every_rule_set_trains(variant, tmp_path):
    late = {"starts__random_plies": (0, 120), "learner__max_steps": 12}
    run = train(tiny(variant=variant, steps=512, **late), tmp_path)
    assert run.counters.evaluations > run.counters.steps == 512
    assert all(row["losses/value_loss"] > 0 for row in rows(tmp_path))


def test_the_command_monitors_and_rates_and_its_weights_begin_another_run(tmp_path, capsys):
    changes = {"monitor.checks": 1, "monitor.pairs": 1, "monitor.final_pairs": 1, "steps": 256}
    changes |= {"monitor.final_sims": 50, "network.buckets": 2, "variant": "american6"}
    flags = [f"--{key}={value}" for key, value in (TINY | changes).items()]
    command.main(["nnue", "--run-dir", str(tmp_path / "first"), *flags])
    assert "alpha-beta search with 50 nodes" in " ".join(capsys.readouterr().out.split())
    assert "eval/alphabeta:nodes=1000/score" in rows(tmp_path / "first")[-1]

    slow = {"init": str(tmp_path / "first"), "optimizer__learning_rate": 1e-7}
    run = train(tiny(variant="american6", steps=256, seed=1, **slow), tmp_path / "second")
    assert run.config.network.buckets == 2
    first, second = (weights(tmp_path / name)["output.bias"] for name in ("first", "second"))
    assert second == pytest.approx(first, abs=1e-5)


def test_a_suite_gives_it_a_node_for_each_simulation(tmp_path):
    settings = {k: v for k, v in TINY.items() if k.startswith(("network", "learner"))}
    measures = {"opponents": ["random"], "sims": [0, 40], "exam_positions": 0, "pairs": 1}
    measures |= {"curve_points": 1, "curve_pairs": 1}
    suite = Suite(algorithms=["nnue"], seeds=1, steps=256, settings=settings, evaluation=measures)
    (tmp_path / MARKER).touch()
    (run,) = plan_runs(suite)
    result = complete_run(
        tmp_path, run, suite.evaluation, [AgentSnapshot(AgentSpec.parse("random"))], {}
    )
    assert len(result["curve"]) == 1
    assert result["final"][1]["aids"] == ["alpha-beta search with 40 nodes"]


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("nnue", {"network.body": "mlp"}, "nnue trains the network.body nnue, and not mlp"),
        ("nnue", {"learner.name": "ppo"}, "ppo trains the network.body .*, and not nnue"),
        ("nnue", {"init": "pretrained"}, "and not gated. If `init` is set, its weights determine"),
        ("nnue", {"network.width": 100}, "multiple of 64"),
        ("nnue", {"network.wdl": True}, "wdl does not apply to the body nnue"),
        ("quick", {"network.buckets": 2}, "buckets does not apply to the body gated"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(preset, changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(load_config(preset, changes | {"steps": 1}), tmp_path)
