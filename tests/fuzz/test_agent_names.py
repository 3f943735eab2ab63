"""Agents are built and never asked for a move, so no table is built either."""

import sys

from checkers_agents import describe, load_agent
from checkers_agents.bots.base import Bot
from checkers_agents.networks.checkpoint import save_network
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.weights.shipped import SHIPPED, Shipped
from checkers_env import get_rules
from tests.fuzz.mutations import ODD_VALUES, confined, spoiled

AGENT_FILE = """
class First:
    def choose(self, board):
        return board.legal_moves()[0]

def make_agent(depth=1):
    return First()
"""
SEARCH = ["depth", "nodes", "seconds", "tables", "seed", "threads", "version"]
NETWORK = ["sims", "rule", "device", "seed", "seconds", "version", "weights"]
OPTIONS = {
    **dict.fromkeys(["random", "greedy"], ("seed", "threads", "version")),
    **dict.fromkeys(["alphabeta", "perfect", "champion"], SEARCH),
    "noisy": ["epsilon", "depth", "seed", "threads", "version"],
    **dict.fromkeys(["pretrained", "run", "run/model.safetensors"], NETWORK),
    **dict.fromkeys(["mine.py", "absent.py", "empty.safetensors", "."], ("depth", "seed")),
    "mcts": ["sims", "seed", "threads", "version"],
}
STRAY_OPTIONS = ["self", "cls", "path", "name", "options", "network", "hardware", "sims", "1"]
VALUES = [1, 1, 1, 2, 4, "gumbel", "puct", "solver", "cpu", "cpu:1", "meta", "auto", "cuda:x"]
WORDS = [*":=, .-_0123456789e", ".py", ".safetensors", "seed=1", "true"]


def write_name(rng):
    name, options = rng.choice(list(OPTIONS)), {}
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        key = rng.choice(OPTIONS[name] if rng.random() < 0.9 else STRAY_OPTIONS)
        options[key] = rng.choice(rng.choice([VALUES, ODD_VALUES]))
    listed = ",".join(f"{key}={value}" for key, value in options.items())
    return spoiled(rng, f"{name}:{listed}" if listed else name, WORDS)


def read_name(name):
    agent = load_agent(name)
    assert callable(agent.choose)
    if isinstance(agent, Bot):
        assert describe(load_agent(describe(agent))) == describe(agent)


def test_agent_names(fuzz, tmp_path, monkeypatch):
    model = tmp_path / "run" / "model.safetensors"
    model.parent.mkdir()
    save_network(BuiltInNetwork(get_rules("american6"), NetworkConfig(width=8, blocks=0)), model)
    (tmp_path / "mine.py").write_text(AGENT_FILE)
    (tmp_path / "empty.safetensors").touch()
    (tmp_path / "american6.safetensors").write_bytes(model.read_bytes())
    monkeypatch.setitem(SHIPPED, "pretrained", Shipped(tmp_path, (get_rules("american6"),)))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    fuzz(lambda rng: confined(write_name, rng), read_name, quick=1500)
