"""Datasets as batches, and `checkers train imitation`."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from checkers_agents import load_agent, load_network
from checkers_agents.learners import DatasetReader
from checkers_env import VARIANTS, Board
from checkers_experiments.cli.main import main
from checkers_experiments.dataset import write_dataset
from checkers_experiments.evaluation import play_match
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import AWKWARD, imitation, rows, stop_after, tiny, weights
from tests.marks import slow_except

VERSION_1 = Path(__file__).parents[2] / "formats" / "version1" / "dataset.npz"
SPY = """
from checkers_agents.learners import Imitation
class Spy(Imitation):
    def loss(self, batch, output):
        self.log("held_out", (batch.test | batch.forced).float().mean())
        self.log("endgames", (batch.observation[..., :4].sum((1, 2, 3)) <= 8).float().mean())
        self.log("target", batch.value_target.mean())
        return super().loss(batch, output)
"""
PEAKS = r"""
import re, sys
from checkers_experiments.training import train
from tests.experiments.training.tiny import imitation
for data in sys.argv[1:]:
    train(imitation(data, steps=50_000, learner__batch_size=2048), data.removesuffix(".npz"))
    print(re.search(r"VmHWM:\s*(\d+) kB", open("/proc/self/status").read())[1])
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "games.npz"
    return write_dataset("alphabeta:depth=1", path, 1500, test_share=0.2).path


def edited(source, target, facts=None, **changes):
    """Each change is a function of the array, or None to leave it out."""
    with np.load(source) as file:
        arrays, stated = dict(file), json.loads(file.zip.comment) | (facts or {})
    arrays |= {name: change and change(arrays[name]) for name, change in changes.items()}
    np.savez(target, **{name: array for name, array in arrays.items() if array is not None})
    with zipfile.ZipFile(target, "a") as archive:
        archive.comment = json.dumps(stated).encode()
    return target


def spied(data, folder, **changes):
    (folder / "spy.py").write_text(SPY)
    train(imitation(data, learner__name=str(folder / "spy.py"), **changes), folder / "run")
    logged = rows(folder / "run")
    return {key[7:]: np.mean([row[key] for row in logged]) for key in logged[0] if "charts/" in key}


@pytest.mark.parametrize("variant", slow_except(VARIANTS, "american", "turkish"))
def test_a_dataset_loads_as_a_batch(variant, tmp_path):
    path = write_dataset("random", tmp_path / "a.npz", 700, variant=variant).path
    reader = DatasetReader(path)
    batch = reader.load()
    with np.load(path) as file:
        for name in ("observation", "action_mask", "to_play"):
            going_on = ~file["terminated"]
            np.testing.assert_array_equal(getattr(batch, name), file[name])
            following = getattr(batch.next, name).numpy()
            np.testing.assert_array_equal(following[going_on], file[f"next_{name}"][going_on])
        np.testing.assert_array_equal(batch.games().observe()[0], file["observation"])
        np.testing.assert_allclose(batch.policy, file["policy"], atol=1e-3)
        np.testing.assert_array_equal(batch.drawn, file["terminated"] & (file["result"] == 0))
    parts = list(reader.batches(300))
    assert list(map(len, parts)) == [300, 300, 100]
    assert torch.equal(torch.cat([part.action for part in parts]), batch.action)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"facts": {"format": 3}}, "its format is 3"),
        ({"facts": {"encoding": 1}}, "its encoding is 1"),
        ({"facts": {"variant": None}}, "does not name its rules"),
        ({"facts": {"variant": "international"}}, "'observation' is int8 of the shape"),
        ({"reward": None}, "no array 'reward'"),
        ({"test": lambda test: test[1:]}, "'test' is bool of the shape"),
        ({"forced": lambda forced: forced.astype(int)}, "'forced' is int64"),
        ({"key": lambda key: key.astype(object)}, "key.npy is not stored as rows of numbers"),
        ({"observation": np.asfortranarray}, "observation.npy is not stored as rows"),
        ({"next_observation": np.ones_like}, "not observations"),
        ({"to_play": lambda player: player + 1}, "other than 0 and 1"),
        ({"action": lambda action: action + 1000}, "illegal action"),
        ({"value": lambda value: value * 100}, "'value' holds a number"),
        ({"policy": lambda policy: policy * np.nan}, "not a distribution"),
    ],
)
def test_a_faulty_dataset_is_refused_by_name(changes, cause, data, tmp_path):
    with pytest.raises(ValueError, match=rf"bad\.npz cannot be read as a dataset: .*{cause}"):
        DatasetReader(edited(data, tmp_path / "bad.npz", **changes)).load()


def test_a_damaged_file_is_refused_or_gives_the_same_rows(tmp_path):
    whole, refused = VERSION_1.read_bytes(), 0
    expected = DatasetReader(VERSION_1).load()
    for at in range(0, len(whole), 13):
        (tmp_path / "a.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        try:
            batch = DatasetReader(tmp_path / "a.npz").load()
        except ValueError as error:
            refused += "a.npz cannot be read" in str(error)
        else:
            assert torch.equal(batch.observation, expected.observation)
            assert torch.equal(batch.action, expected.action)
    assert refused > len(whole) / 13 / 3


@pytest.mark.parametrize("network", [{}, {"network__name": AWKWARD}], ids=["ours", "a user's"])
def test_a_resume_is_exact(network, data, tmp_path):
    config, code = imitation(data, **network), network.get("network__name")
    train(config, tmp_path / "whole")
    assert not train(config, tmp_path / "split", stop_after(3)).finished
    assert weights(tmp_path / "split", code) != weights(tmp_path / "whole", code)
    assert resume(tmp_path / "split", trust_code=True).counters.steps == 2048
    assert weights(tmp_path / "split", code) == weights(tmp_path / "whole", code)


def test_a_resume_finds_the_data_from_anywhere_and_refuses_other_data(data, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(shutil.copy(data, tmp_path)).parent)
    train(imitation("games.npz"), tmp_path / "run", stop_after(1))
    monkeypatch.chdir(tmp_path / "run")
    edited(data, tmp_path / "games.npz", action=np.copy)
    with pytest.raises(ValueError, match=r"games\.npz has changed since the run began"):
        resume(tmp_path / "run")
    shutil.copy(data, tmp_path)
    assert resume(tmp_path / "run").finished


def test_accuracy_is_that_of_the_test_rows_with_a_choice(data, tmp_path):
    run = train(imitation(data, learner__low_precision=False), tmp_path)
    with np.load(data) as file:
        test = file["test"] & ~file["forced"]
        logits, _ = load_network(run.model)[0].predict(
            file["observation"][test], file["action_mask"][test]
        )
        accuracy = (logits.argmax(dim=1).numpy() == file["action"][test]).mean()
    assert rows(tmp_path)[-1]["test/accuracy"] == pytest.approx(accuracy)


@pytest.mark.parametrize("weight", [1, 0.2])
def test_training_draws_no_test_or_forced_row_and_weighs_endgames(weight, data, tmp_path):
    seen = spied(data, tmp_path, learner__endgame_weight=weight, learner__batch_size=2048)
    with np.load(data) as file:
        pieces = file["observation"][~file["test"] & ~file["forced"], ..., :4].sum(axis=(1, 2, 3))
    share = weight * (pieces <= 8).sum() / np.where(pieces <= 8, weight, 1).sum()
    assert seen["held_out"] == 0 and seen["endgames"] == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(
    ("value", "result", "target"), [(0.2, 1, 0.4), (np.nan, 1, 1), (0.2, np.nan, 0.2)]
)
def test_the_value_target_mixes_what_is_known(value, result, target, data, tmp_path):
    filled = {"value": lambda v: np.full_like(v, value), "result": lambda r: r * 0 + result}
    data = edited(data, tmp_path / "a.npz", **filled)
    seen = spied(data, tmp_path, steps=1, learner__result_share=0.25)
    assert seen["target"] == pytest.approx(target)


def test_records_with_no_result_and_no_test_row_teach_their_moves(tmp_path):
    (tmp_path / "a.pdn").write_text("1. 11-15 22-18 *")
    data = write_dataset(tmp_path / "a.pdn", tmp_path / "a.npz", test_share=0).path
    train(imitation(data, optimizer__learning_rate=0.02), tmp_path / "run")
    last = rows(tmp_path / "run")[-1]
    assert last["losses/policy_loss"] < 0.2 and last["losses/value_loss"] == 0
    assert "test/accuracy" not in last


@pytest.fixture
def valued(tmp_path):
    """One position, in which 11-15 was played and 9-13 has the best value."""
    (tmp_path / "a.pdn").write_text("1. 11-15 *")
    options = {"move_values": True, "valued_by": "alphabeta:depth=1", "tables": 0, "test_share": 0}
    path = write_dataset(tmp_path / "a.pdn", tmp_path / "a.npz", **options).path
    values = np.where(np.arange(Board().rules.num_actions) == Board().actions("9-13"), -0.2, -0.6)
    return edited(path, tmp_path / "b.npz", q=lambda q: q * 0 + values.astype(np.float32))


@pytest.mark.parametrize(("share", "move", "value"), [(1, "9-13", -0.2), (0, "11-15", None)])
def test_move_values_teach_the_best_move_and_its_value(share, move, value, valued, tmp_path):
    seen = spied(valued, tmp_path, optimizer__learning_rate=0.02, learner__q_share=share)
    assert str(load_agent(f"{tmp_path / 'run'}:sims=0").choose(Board())) == move
    assert value is None or seen["target"] == pytest.approx(value, abs=1e-3)


def test_a_legal_action_with_no_value_is_refused(valued, tmp_path):
    with pytest.raises(ValueError, match="'q' holds a legal action whose value is not"):
        DatasetReader(edited(valued, tmp_path / "c.npz", q=lambda q: q * np.nan)).load()


def test_a_dataset_of_version_1_trains(tmp_path):
    assert train(imitation(VERSION_1, variant="american6", steps=1), tmp_path).finished


def test_checkpoints_name_their_data_without_its_folder(data, tmp_path):
    source = f"{tmp_path}/runs/a:sims=0,network={tmp_path}/net.py"
    data = edited(data, tmp_path / "games.npz", {"source": source})
    run = train(imitation(data, steps=1), tmp_path / "first")
    record = load_network(run.model)[1]["data"]
    assert record["sha256"] == hashlib.sha256(data.read_bytes()).hexdigest()
    assert str(data.parent).encode() not in run.model.read_bytes()
    train(tiny("ppo", steps=1, init=str(run.model)), tmp_path / "second")
    for name in ("first", "second"):
        aid = "trained on the dataset games.npz from a:sims=0,network=net.py"
        assert aid in load_agent(tmp_path / name).aids


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "needs learner.data"),
        ("--learner.data missing.npz", "no dataset at missing.npz"),
        ("--learner.data games.pdn", "games.pdn cannot be read as a dataset"),
        ("--learner.data games.npz --variant russian", "games.npz holds games of american"),
        ("--learner.data games.npz --variant american:ply_limit=50", "Add --variant american"),
        ("--learner.data tests.npz", "tests.npz has no training row"),
        ("--learner.data games.npz --starts.endgame-share 0.5", "plays no games"),
    ],
)
def test_bad_input_is_refused(arguments, cause, data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(Path(shutil.copy(data, tmp_path)).parent)
    (tmp_path / "games.pdn").write_text("1. 11-15 *")
    edited(data, tmp_path / "tests.npz", test=np.ones_like)
    assert main(["train", "imitation", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_does_not_grow_with_the_dataset(tmp_path):
    """Holding the further rows, even packed, would take 80 MB."""
    sizes = 100, 50_000, 300_000  # the first only warms up
    files = [write_dataset("random", tmp_path / f"{size}.npz", size).path for size in sizes]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", PEAKS, *files], env=environment)
    _, small, large = map(int, printed.split())
    assert large - small < 30_000


@pytest.mark.slow
def test_a_small_game_is_really_learned(tmp_path):
    data = write_dataset("alphabeta:depth=2", tmp_path / "a.npz", 20_000, variant="american6").path
    sizes = {"network__width": 32, "learner__batch_size": 256, "steps": 80_000}
    run = train(imitation(data, variant="american6", **sizes), tmp_path / "run")
    assert play_match(run.model, "random", pairs=50).score > 0.85
