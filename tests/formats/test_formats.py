"""Files that version 1 wrote go on loading, and what it printed keeps its fields.

docs/contributing/formats.md lists the formats whose fixtures lie beside their own tests.
"""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from checkers_agents.learners import DatasetReader
from checkers_env import BatchEnv
from checkers_experiments.benchmark import load_suite
from checkers_experiments.benchmark.inputs import RunInputs
from checkers_experiments.cli.main import main
from checkers_experiments.dataset import write_dataset
from checkers_experiments.fingerprints import changed_files

STORED = Path(__file__).parent / "version1"
COMMANDS = {
    "match": "match greedy random --variant american6 --pairs 2 --sprt 0 20",
    "evaluate": "evaluate random --variant american6 --pairs 1 --exam-pieces 3 --exam-positions 2",
    "puzzles": "puzzles random --limit 12",
    "tournament": "tournament greedy random --variant american6 --pairs 1 --workers 0 --out kept",
    "exploit": "exploit random --variant american6 --steps 1 --pairs 1",
    "position": "analyze W:WK19,K23:B12,K28 --agent alphabeta:depth=2 --tables 0",
    "games": "analyze '1. 11-15 22-18' --agent alphabeta:depth=2 --tables 0",
    "probe": "tablebase probe W:WK8:B5 --variant american6",
    "speed": "speed --measures aec --variants american6 --seconds 0.01 --no-peers",
    "results": f"benchmark {shlex.quote(str(STORED / 'suite.toml'))} --workers 0",
}
SLOW = {"results"}


@pytest.fixture
def printed(tmp_path, monkeypatch, capsys):
    def run(name):
        assert main([*shlex.split(COMMANDS[name]), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    return run


def fields(value, path=""):
    """Each field's path, with the kinds of value found there. Null may stand for any kind."""
    if isinstance(value, dict):
        return set().union(*(fields(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return set().union(*(fields(item, f"{path}[]") for item in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {(path, kind)}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in COMMANDS]
)
def test_json_keeps_its_fields(name, printed):
    before, now = json.loads((STORED / f"{name}.json").read_text()), printed(name)
    assert now.get("format", 1) == 1
    found = fields(now)
    paths = {path for path, _ in found}
    for path, kind in fields(before):
        if kind == "NoneType":
            assert any(other.startswith(path) for other in paths), path
        else:
            assert (path, kind) in found or (path, "NoneType") in found


def test_a_tournament_keeps_a_stored_match(printed, tmp_path):
    kept = shutil.copytree(STORED / "tournament", tmp_path / "kept")
    written = {file: file.stat().st_mtime_ns for file in kept.glob("*.json")}
    assert len(written) == len(printed("tournament")["matches"]) == 1
    assert {file: file.stat().st_mtime_ns for file in kept.glob("*.json")} == written


def test_a_suite_file_loads():
    suite = load_suite(STORED / "suite.toml")
    assert (list(suite.algorithms), suite.seeds, suite.steps) == (["PPO", "DQN"], (3, 5), 128)


def test_a_suites_run_knows_its_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("helper.py").write_bytes(b"X=2\n")
    Path("mine.py").write_text("# edited since")
    stored = RunInputs.read(STORED)
    assert list(stored.files) == ["mine.py", "helper.py"]
    assert changed_files(stored.files) == ["mine.py"] and not stored.suite_finished
    assert stored.settings["learner"]["search"]["simulations"] == 12


@pytest.mark.parametrize("version", [1, 2])
def test_a_dataset_keeps_its_arrays_and_its_keys_and_loads(version, tmp_path):
    stored = STORED.with_name(f"version{version}") / "dataset.npz"
    write_dataset("random", tmp_path / "now.npz", 20, variant="american6")
    with np.load(stored) as before, np.load(tmp_path / "now.npz") as now:
        facts = json.loads(now.zip.comment) | {"format": version}
        assert json.loads(before.zip.comment).items() <= facts.items()
        batch = DatasetReader(stored).load()
        for name in before.files:
            np.testing.assert_array_equal(now[name], before[name], strict=True)
            owner = batch.next if name.startswith("next_") else batch
            loaded = getattr(owner, name.removeprefix("next_"))
            if name != "next_action_mask":  # which a batch does not clear at the end
                np.testing.assert_allclose(loaded, before[name], atol=1e-3)


def test_a_batch_goes_on_from_its_state():
    """The state is that of a batch with seed 1, after 9 sampled steps."""
    restored, replayed = BatchEnv(2, "russian"), BatchEnv(2, "russian", seed=1)
    restored.load_state_dict(load_file(STORED / "batch.safetensors"))
    replayed.reset()
    for _ in range(9):
        replayed.step(replayed.sample_actions())
    for _ in range(100):
        ours, theirs = (env.step(env.sample_actions()) for env in (restored, replayed))
        assert (ours.observation == theirs.observation).all()
        assert (ours.reward == theirs.reward).all()


@pytest.mark.parametrize("variant", ["american", "turkish"])
def test_a_batch_keeps_its_repetitions_from_version_1(variant):
    """Its games are deep in king endings. The repeats are what version 1 went on to show."""
    stored = load_file(STORED / f"batch_{variant}_kings.safetensors")
    env, shown = BatchEnv(len(stored["games"]), variant), []
    env.load_state_dict(stored)
    for _ in stored["repeated"]:
        shown.append(env.step(env.sample_actions()).final_observation[:, 0, 0, 6])
    assert stored["repeated"][:3].any() and (np.array(shown) == stored["repeated"]).all()
    stored["games"][0, 112:] ^= 1
    with pytest.raises(ValueError, match="history does not lead"):
        env.load_state_dict(stored)


def test_a_batch_of_version_2_loads_and_a_later_one_is_refused():
    stored, env = (
        load_file(STORED.with_name("version2") / "batch.safetensors"),
        BatchEnv(2, "russian"),
    )
    env.load_state_dict(stored)
    assert all((array == stored[name]).all() for name, array in env.state_dict().items())
    with pytest.raises(ValueError, match="has version"):
        env.load_state_dict(stored | {"version": np.array([3])})
