"""A run state with a right checksum and wrong contents must not reach a kernel."""

import pytest
import torch

from checkers_agents.networks.tensor_files import read_tensors, write_tensors
from checkers_env.engine.game import GAME, VIEW
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import stop_after, tiny

KIND = "checkers-env run state"


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(tiny("dqn", learner__window=2), folder, stop_after(1))
    return read_tensors(folder / "state.safetensors", KIND, 4)


def assert_refused(folder, tensors, facts, cause):
    write_tensors(folder / "state.safetensors", KIND, 4, tensors, facts)
    with pytest.raises(ValueError, match=cause):
        resume(folder)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("games", {"player": 2}),
        ("games", {"hops": 1}),
        ("games", {"verdict": 1}),
        ("replay.position", {"own": 1 << 62}),
        ("replay.position", {"own": 1, "foe": 1}),
        ("replay.position", {"own": 0x1FEFF, "foe": 0, "kings": 0, "jumper": 0}),  # sixteen men
        ("replay.position", {"own": 3, "foe": 0, "kings": 0, "jumper": 3}),
        ("replay.position", {"own": 1, "foe": 0, "kings": 2, "jumper": 0}),
        ("replay.position", {"blockers": 1 << 8}),  # a spare bit between two rows
    ],
)
def test_an_impossible_position(state, name, fields, tmp_path):
    tensors, facts = state
    data = tensors[f"rank0/{name}"].clone()
    for field, value in fields.items():
        data.numpy().view(GAME if name == "games" else VIEW)[field].flat[3] = value
    changed = tensors | {f"rank0/{name}": data}
    assert_refused(tmp_path, changed, facts, f"'{name}' holds an impossible position")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("optimizer/0.exp_avg", lambda old: old[:0], "'0.exp_avg' does not fit"),
        ("network/value.bias", torch.Tensor.double, "'value.bias' does not fit"),
        ("rank0/games", torch.Tensor.float, "'games' does not fit"),
        ("rank0/replay.action", lambda old: old + 200, "holds an illegal action"),
        ("rank0/replay.steps_written", lambda old: -old, "'replay.steps_written' is out of range"),
    ],
)
def test_a_tensor_that_does_not_fit(state, name, change, cause, tmp_path):
    tensors, facts = state
    assert_refused(tmp_path, tensors | {name: change(tensors[name])}, facts, cause)


@pytest.mark.parametrize(
    "entry", [{"config": []}, {"counters": {"steps": -1}}, {"started_from": 3}]
)
def test_a_malformed_entry(state, entry, tmp_path):
    tensors, facts = state
    assert_refused(tmp_path, tensors, facts | entry, f"malformed entry: {next(iter(entry))}")
