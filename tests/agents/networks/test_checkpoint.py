import random

import pytest
import torch
from safetensors.torch import save_file

from checkers_agents import load_agent, load_network
from checkers_agents.networks.checkpoint import save_network
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.networks.tensor_files import read_tensors, write_tensors
from checkers_env import Board, get_rules

KIND = "checkers-env model"


@pytest.fixture
def saved(tmp_path):
    network = BuiltInNetwork(get_rules("german:ply_limit=60"), NetworkConfig(width=8))
    save_network(network, tmp_path / "model.safetensors", {"steps": 5})
    return network, tmp_path / "model.safetensors"


def test_a_network_comes_back_whole(saved):
    network, path = saved
    loaded, training = load_network(path)
    assert (loaded.rules, loaded.config, training) == (network.rules, network.config, {"steps": 5})
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)


def test_it_plays_by_name(saved):
    board = Board("german:ply_limit=60")
    assert load_agent(f"{saved[1]}:sims=2").choose(board) in board.legal_moves()


def test_any_damage_is_refused(saved):
    path, dice = saved[1], random.Random(0)
    whole = path.read_bytes()
    header_end = 8 + int.from_bytes(whole[:8], "little")
    for _ in range(150):
        at = dice.randrange(dice.choice([header_end, len(whole)]))
        flipped = whole[:at] + bytes([whole[at] ^ 1 << dice.randrange(8)]) + whole[at + 1 :]
        path.write_bytes(dice.choice([flipped, whole[:at]]))
        with pytest.raises(ValueError, match=r"model\.safetensors"):
            load_network(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": 99}, "its encoding is 99"),
        ({"rules": "international"}, "do not fit"),
        ({"rules": "chess"}, "unknown variant"),
        ({"training": [1]}, "malformed"),
        ({"rules": 5}, "malformed"),
        ({"architecture": {"body": "transformer"}}, "bad architecture: body"),
        ({"architecture": 5}, "bad architecture"),
        ({"architecture": {"name": "net.py"}}, "never runs code that you did not name"),
        ({"architecture": {"width": 10**9}}, "width"),
        ({"architecture": {"width": 8192, "blocks": 64}}, "at most"),
        ({"architecture": {"width": 2048}}, "do not fit"),
    ],
)
def test_a_mismatch_names_its_cause(saved, change, cause):
    tensors, facts = read_tensors(saved[1], KIND, 1)
    write_tensors(saved[1], KIND, 1, tensors, facts | change)
    with pytest.raises(ValueError, match=cause):
        load_network(saved[1])


def test_weights_that_overflow_end_the_search(saved):
    network, path = saved
    for weight in network.parameters():
        torch.nn.init.constant_(weight, 1e30)
    save_network(network, path)
    with pytest.raises(ValueError, match="outputs are not finite"):
        load_agent(f"{path}:sims=8").choose(Board(network.rules))


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "other.safetensors"
    save_file({"weight": torch.zeros(2)}, path)
    with pytest.raises(ValueError, match="names no format"):
        load_network(path)
    write_tensors(path, KIND, 2, {}, {})
    with pytest.raises(ValueError, match="format version 2"):
        load_network(path)
    torch.save({"weight": torch.zeros(2)}, path)
    with pytest.raises(ValueError, match="not a safetensors file"):
        load_network(path)


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def no_space(_descriptor):
        raise OSError(28, "No space left on device")

    network, path = saved
    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", no_space)
    with pytest.raises(OSError, match=r"could not write .* No space left"):
        save_network(network, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]
