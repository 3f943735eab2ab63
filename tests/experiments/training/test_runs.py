"""The outer loop and the run folder."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from checkers_agents import load_agent
from checkers_agents.networks.checkpoint import load_network
from checkers_agents.tablebases import Tablebase
from checkers_env import Board, Games, get_rules
from checkers_env.engine.game import GAME, VIEW
from checkers_env.engine.rule_masks import rule_masks_of
from checkers_env.engine.stepping import set_up
from checkers_experiments.evaluation import evaluate
from checkers_experiments.training import load_config, resume, train
from checkers_experiments.training.config import StartsConfig
from checkers_experiments.training.starts import start_boards
from tests.experiments.training.tiny import rows, stop_after, tiny, weights

FIRST_FORMAT = Path(__file__).parent / "run_format_1"
CHECKS = {"monitor__checks": 2, "monitor__pairs": 2, "monitor__opponents": ["random"]}


def test_a_run_folder_describes_itself(tmp_path):
    config = tiny(monitor__exam_positions=8, monitor__exam_pieces=3, **CHECKS)
    train(config, tmp_path)
    assert load_config(tmp_path / "config.toml") == config
    assert "torch" in (tmp_path / "versions.json").read_text()
    assert [row["steps"] for row in rows(tmp_path)] == list(range(256, 2049, 256))
    checked = [row for row in rows(tmp_path) if "eval/random/score" in row]
    assert [row["steps"] for row in checked] == [1024, 2048]
    assert all(0 <= row["exam/moves_kept"] <= 1 for row in checked)
    kept = sorted((tmp_path / "checkpoints").iterdir())
    assert [load_network(path)[1]["steps"] for path in kept] == [1024, 2048]
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("losses/value_loss")
    logged = [row["losses/value_loss"] for row in rows(tmp_path)]
    assert [event.value for event in events] == pytest.approx(logged)


def test_checks_do_not_change_the_training(tmp_path):
    train(tiny(), tmp_path / "plain")
    train(tiny(**CHECKS), tmp_path / "checked")
    assert weights(tmp_path / "plain") == weights(tmp_path / "checked")


def test_a_crash_loses_only_what_came_after_the_last_save(tmp_path):
    def crash(counters, _progress, _metrics):
        if counters.iterations == 6:
            raise RuntimeError("power cut")

    train(tiny(**CHECKS), tmp_path / "whole")
    train(tiny(**CHECKS), tmp_path / "cut", stop_after(2))
    with pytest.raises(RuntimeError, match="power cut"):
        resume(tmp_path / "cut", observer=crash)
    with (tmp_path / "cut/metrics.jsonl").open("a") as log:
        log.write('{"iterations": 7, "ste')
    resume(tmp_path / "cut")
    assert [row["iterations"] for row in rows(tmp_path / "cut")] == list(range(1, 9))
    assert weights(tmp_path / "cut") == weights(tmp_path / "whole")


@pytest.mark.parametrize(
    ("budget", "spent"),
    [({"minutes": 0.002}, {"seconds": 0.12}), ({"evaluations": 9000}, {"evaluations": 9000})],
)
def test_a_run_stops_in_the_iteration_that_spends_its_budget(budget, spent, tmp_path):
    train(tiny(**budget), tmp_path)
    ((counter, limit),) = spent.items()
    *earlier, last = (row[counter] for row in rows(tmp_path))
    assert max(earlier, default=0) < limit <= last


def test_a_budget_is_the_total_over_resumes(tmp_path):
    train(tiny(steps=512), tmp_path)
    assert resume(tmp_path).counters.steps == 512
    assert resume(tmp_path, {"steps": 1024}).counters.steps == 1024
    assert tomllib.loads((tmp_path / "config.toml").read_text())["steps"] == 1024


def test_a_run_is_never_overwritten(tmp_path):
    train(tiny(steps=256), tmp_path)
    before = weights(tmp_path)
    with pytest.raises(FileExistsError, match="already holds a run"):
        train(tiny(seed=1), tmp_path)
    with pytest.raises(ValueError, match="cannot change seed from 0 to 1"):
        resume(tmp_path, {"seed": 1})
    (tmp_path / "state.safetensors").unlink()
    with pytest.raises(FileExistsError, match="would overwrite"):
        train(tiny(seed=1), tmp_path)
    with pytest.raises(FileNotFoundError, match="no run to resume"):
        resume(tmp_path)
    assert weights(tmp_path) == before


def test_one_folder_holds_one_run_at_a_time(tmp_path):
    def second_run(*_):
        with pytest.raises(ValueError, match="another process is training"):
            resume(tmp_path)
        return True

    assert train(tiny(), tmp_path, second_run).counters.iterations == 1


def test_divergence_stops_the_run_and_keeps_the_last_save(tmp_path):
    with pytest.raises(ValueError, match="diverged"):
        train(tiny(optimizer__learning_rate=1e30, monitor__save_seconds=0), tmp_path)
    assert load_agent(f"{tmp_path}:sims=0").choose(Board()) in Board().legal_moves()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"monitor__opponents": ["alphabta"], "monitor__checks": 1}, "alphabeta"),
        ({"monitor": {"checks": 1, "exam_positions": 5, "exam_pieces": 9}}, "pieces"),
        ({"learner__window": 65536, "learner__games": 65536}, "would take"),
        (
            {"starts": {"endgame_share": 0.01, "endgame_pieces": 7, "decisive_endgames": True}},
            "starts.endgame_pieces",
        ),
        ({"steps": None}, "needs a budget"),
        ({"starts__file": "absent.pdn"}, "absent.pdn"),
    ],
)
def test_a_run_that_cannot_work_leaves_its_folder_free(changes, cause, tmp_path):
    with pytest.raises((ValueError, OSError), match=cause):
        train(tiny(**changes), tmp_path)
    assert train(tiny(steps=1), tmp_path).finished


def test_endgames_make_up_their_share_of_the_starts():
    boards = start_boards(get_rules("american"), StartsConfig(endgame_share=0.25), seed=0)
    endgames = [board for board in boards if len(board.pieces()) <= 6]
    assert len(endgames) / len(boards) == pytest.approx(0.25, abs=0.001)


@pytest.mark.parametrize("decisive", [False, True])
def test_a_checkpoint_records_whether_tables_chose_its_starts(decisive, tmp_path):
    starts = {"endgame_share": 1, "endgame_pieces": 3, "decisive_endgames": decisive}
    run = train(tiny(steps=1, starts=starts), tmp_path)
    assert load_network(run.model)[1]["used_tables"] is decisive
    boards = start_boards(get_rules("american"), run.config.starts, seed=0)
    assert Tablebase.open("american", 3).probe_batch(boards).values.all() == decisive


def test_a_run_of_the_first_format_plays_and_resumes(tmp_path):
    shutil.copytree(FIRST_FORMAT, tmp_path, dirs_exist_ok=True)
    agent = load_agent(f"{tmp_path}:sims=0")
    assert agent.choose(Board("american6")) in Board("american6").legal_moves()
    assert load_config(tmp_path / "config.toml").steps == 16
    assert resume(tmp_path, {"steps": 32}).finished
    assert [row["steps"] for row in rows(tmp_path)] == [8, 16, 24, 32]


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_the_other_learners_runs_of_the_first_format_resume_with_all_they_held(name, tmp_path):
    shutil.copytree(FIRST_FORMAT.with_name(f"{name}_format_1"), tmp_path, dirs_exist_ok=True)
    assert load_agent(tmp_path).description.endswith(":sims=0")
    before, steps = load_file(tmp_path / "state.safetensors"), resume(tmp_path).counters.steps
    after = load_file(tmp_path / "state.safetensors")
    moved = {
        "ppo": {"iterations": "league.rollouts"},
        "dqn": {"views": "replay.position", "carries": "replay.discount"},
    }
    for old, new in (moved[name] | {"streams": "rngs"}).items():
        assert before[f"experience/{old}"].tobytes() == after[f"rank0/{new}"].tobytes()
    games = after["rank0/games"]  # whose history has another form
    assert (before["experience/games"].reshape(len(games), -1)[:, :112] == games[:, :112]).all()
    if name == "ppo":  # the first of its past networks, whose order is that of its layers
        past = load_network(tmp_path)[0].state_dict()
        kept = b"".join(after[f"rank0/league.past.0.{layer}"].tobytes() for layer in past)
        assert before["experience/pool"].tobytes()[: len(kept)] == kept
        stored = load_config(FIRST_FORMAT.with_name("ppo_format_1") / "config.toml").opponents
        assert (stored.past_share, stored.past_size) == (0.5, 2)
    if name == "dqn":  # each stored action leads to the stored next position
        rules, position = get_rules("american6"), after["rank0/replay.position"].reshape(-1, 48)
        games = np.zeros(len(position), GAME)
        games.view(np.uint8).reshape(len(games), -1)[:, :48] = position
        for row in range(len(games)):
            set_up(rule_masks_of(rules), games[row : row + 1])
        Games(rules, games).step(after["rank0/replay.action"].ravel())
        following = after["rank0/replay.next_position"].view(VIEW).ravel()
        going_on = ~after["rank0/replay.terminated"].ravel()
        assert (games["own"] == following["own"])[going_on].all()
    assert resume(tmp_path, {"steps": 2 * steps}).counters.steps == 2 * steps


@pytest.mark.parametrize(
    "name", ["run_format_2", "ppo_format_2", "run_format_3", "nnue_format_3", "nnue_format_4"]
)
def test_a_run_of_a_later_format_resumes_with_all_it_held(name, tmp_path):
    shutil.copytree(FIRST_FORMAT.with_name(name), tmp_path, dirs_exist_ok=True)
    before, steps = load_file(tmp_path / "state.safetensors"), resume(tmp_path).counters.steps
    after = load_file(tmp_path / "state.safetensors")
    assert (before.pop("rank0/games")[:, :112] == after["rank0/games"][:, :112]).all()
    if name == "ppo_format_2":
        layers = load_network(tmp_path)[0].state_dict()
        past = [after[f"rank0/league.past.{n}.{layer}"] for n in (0, 1) for layer in layers]
        assert before.pop("rank0/pool").tobytes() == b"".join(map(np.ndarray.tobytes, past))
        assert before.pop("rank0/iterations") == after["rank0/league.rollouts"] > 0
    if name == "nnue_format_3":
        assert before.pop("rank0/replay_written") == after["rank0/replay.steps_written"] > 50
    kept = [key for key in before if not key.startswith("rank0/_opponent.")]
    assert all(before[key].tobytes() == after[key].tobytes() for key in kept)
    assert resume(tmp_path, {"steps": 2 * steps}).counters.steps == 2 * steps


@pytest.mark.parametrize("pairs", [0, 2])
def test_a_check_rates_the_network_as_evaluate_does(pairs, tmp_path):
    result = train(tiny(steps=512, monitor__rating_pairs=pairs, **CHECKS), tmp_path)
    ratings = [row["eval/rating"] for row in rows(tmp_path) if "eval/rating" in row]
    assert len(ratings) == (2 if pairs else 0)
    assert not pairs or ratings[-1] == evaluate(f"{result.model}:sims=0", pairs=pairs).rating
