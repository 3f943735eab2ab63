import shutil

import pytest

from checkers_agents import AgentError, describe, load_agent
from checkers_agents.players.spec import AgentSpec
from checkers_agents.weights.shipped import find_weights
from checkers_experiments.cluster.cache import digest, load_result, save_result
from checkers_experiments.cluster.snapshots import AgentSnapshot, snapshot_agents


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


@pytest.mark.parametrize(
    "changed", ["agent.py", "policy.py", "weights.txt", "named.onnx", "run/model.safetensors"]
)
def test_an_agent_file_whose_inputs_change_is_refused(changed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").write_text("from policy import make_agent\n")
    (tmp_path / "policy.py").write_text(
        "from checkers_agents import AlphaBeta\n"
        "def make_agent(model, log, read_by_a_c_library='run:sims=0'):\n"
        "    with open(log, 'a') as log, open('weights.txt') as weights:\n"
        "        return AlphaBeta(log.write(weights.read()))\n"
    )
    (tmp_path / "run").mkdir()
    for name in ("weights.txt", "named.onnx", "run/model.safetensors"):
        (tmp_path / name).write_text("1")
    snapshot, _ = AgentSnapshot(
        AgentSpec.parse("agent.py:model=named.onnx,log=log.txt")
    ).first_load()
    assert snapshot.load().depth == 1
    with (tmp_path / changed).open("a") as file:
        file.write("\n")
    with pytest.raises(AgentError, match=f"no longer the same agent: .*{changed} has changed"):
        snapshot.load()


def test_a_files_inputs_are_seen_below_pythons_prefix_and_through_os_open(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.prefix", str(tmp_path))  # as after `python -m venv .`
    data, file = tmp_path / "data.bin", tmp_path / "agent.py"
    data.write_text("1")
    file.write_text(
        "import os\nfrom checkers_agents import Random as make_agent\n"
        f"os.close(os.open({str(data)!r}, os.O_RDONLY))"
    )
    snapshot, _ = AgentSnapshot(AgentSpec.parse(str(file))).first_load()
    data.write_text("2")
    with pytest.raises(AgentError, match=r"data\.bin has changed"):
        snapshot.load()
