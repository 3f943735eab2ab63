import shutil

import pytest

from checkers_agents import describe, load_agent
from checkers_agents.players.spec import AgentSpec
from checkers_agents.weights.shipped import find_weights
from checkers_experiments.cluster.cache import load_result, save_result
from checkers_experiments.cluster.snapshots import AgentSnapshot, snapshot_agents
from checkers_experiments.fingerprints import digest


def key_of(snapshot):
    return snapshot.cache_key(snapshot.load())


def test_only_a_whole_result_with_the_same_key_is_loaded(tmp_path):
    file = tmp_path / "result.json"
    file.write_text('{"format": 1, "question": {"pairs": 3}, "answer": [0.5]}')
    assert load_result(file, {"pairs": 3}) == [0.5] and load_result(file, {"pairs": 4}) is None
    save_result(file, {"pairs": 4}, [1.0])
    assert load_result(file, {"pairs": 4}) == [1.0]
    whole = file.read_text()
    for damaged in (whole[:-9], "[]", whole.replace('"format": 1', '"format": 2')):
        file.write_text(damaged)
        assert load_result(file, {"pairs": 4}) is None


def test_a_bot_is_known_by_its_version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "random").mkdir()
    assert key_of(AgentSnapshot(AgentSpec.parse("random"))) == "random:version=1"


@pytest.mark.parametrize("name", ["A.PY:depth=2", "pretrained:network=my_net.py"])
def test_users_code_is_never_known(name):
    assert AgentSnapshot(AgentSpec.parse(name)).cache_key(load_agent("random")) is None


def test_a_snapshot_outlasts_its_model(tmp_path):
    model, name = tmp_path / "model.safetensors", f"{tmp_path}:sims=0"
    shutil.copyfile(find_weights("pretrained"), model)
    description, key = describe(load_agent(name)), key_of(AgentSnapshot(AgentSpec.parse(name)))
    assert key.startswith(f"{description} {digest(model.read_bytes())} ")  # 0.1.0's key ended there
    with snapshot_agents([name], tmp_path) as (snapshot,):
        model.write_bytes(b"newer")
        assert (describe(snapshot.load()), key_of(snapshot)) == (description, key)
    assert list(tmp_path.iterdir()) == [model]
    with snapshot_agents([name]) as (snapshot,), pytest.raises(ValueError, match=r"model\.safe"):
        snapshot.load()
