"""Checkpoints and run states. Most get a new checksum, which would otherwise hide every change."""

import copy
import json
import math
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import save

from checkers_agents import ModelAgent
from checkers_agents.learners import Setup
from checkers_agents.learners.registry import find_learner
from checkers_agents.networks.checkpoint import load_network, save_network
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.networks.tensor_files import _checksum, read_tensors
from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_env import Board, get_rules
from checkers_experiments.training import load_config
from checkers_experiments.training.config import parse_config
from checkers_experiments.training.first_weights import new_network
from checkers_experiments.training.state import Counters, Snapshot
from tests.fuzz.mutations import ODD_VALUES, spoiled, spoiled_bytes, stays_inside, variant_text

BODIES, PRESETS = ["mlp", "gated", "conv"], ["quick", "ppo", "dqn"]
FILE = Path("given.safetensors")
SMALL = {
    "variant": "american6",
    "network": {"width": 8, "blocks": 1},
    "learner": {"games": 4, "rollout": 5, "batch_size": 20, "low_precision": False},
}
DTYPES = [
    *(torch.float64, torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn),
    *(torch.int64, torch.int8, torch.uint8, torch.bool),
]
JSON_WORDS = [*'[]{}",:0-e.', "null", "NaN", '{"a":']


@cache
def learner_of(preset):
    config = load_config(preset, SMALL)
    setup = Setup(new_network(config), config.optimizer, choose_hardware("cpu", 1), seed=0)
    return config, find_learner(config.learner.name)(config.learner, setup)


@cache
def original(kind):
    """The header and the tensors of a sound file: a body's checkpoint, or a preset's state."""
    if kind in BODIES:
        torch.manual_seed(0)
        shape = NetworkConfig(body=kind, width=8, blocks=1, exposure=kind != "mlp")
        save_network(BuiltInNetwork(get_rules("american6"), shape), FILE, {"steps": 5})
    else:
        config, learner = learner_of(kind)
        for _ in range(3):
            learner.iterate(0.0)
        Snapshot.take(
            config, Counters(3, 60, 60, 1.0), learner, [learner.state_dict()], {"seed": 1}
        ).write(FILE)
    data = FILE.read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
    del header["sha256"]
    return dict(sorted(header.items())), read_tensors(
        FILE, header["format"], int(header["format_version"])
    )[0]


def spoiled_value(rng, value):
    """A JSON value with one part replaced, dropped or added, at any depth."""
    if not isinstance(value, dict) or not value or rng.random() < 0.1:
        return rng.choice([rng.choice(ODD_VALUES)] * 3 + [variant_text(rng), rng.choice(BODIES)])
    key = rng.choice(list(value))
    others = {name: kept for name, kept in value.items() if name != key}
    changed = value | {key: spoiled_value(rng, value[key])}
    return rng.choice([changed] * 4 + [others, value | {rng.choice(["", "self", "x"]): 1}])


def spoil_header(rng, header):
    key = rng.choice([*header, *(name for name in header if not name.startswith("format"))])
    text = header.pop(key)
    if rng.random() < 0.3 or key.startswith("format"):
        header[key] = spoiled(rng, text, JSON_WORDS).encode(errors="replace").decode()
    elif rng.random() < 0.9:
        header[key] = json.dumps(spoiled_value(rng, json.loads(text)), ensure_ascii=False)
    if not stays_inside(header.get(key, "")):  # a run's settings name files
        header[key] = text
    return f"{key} = {header.get(key, 'absent')[:2000]}"


def spoil_tensor(rng, tensors):
    memories = [name for name in tensors if name.startswith("rank0")]
    name = rng.choice(rng.choice([memories or list(tensors), list(tensors)]))
    tensor, how = tensors.pop(name), rng.choice(["drop", "rename", "type", "shape", *["bytes"] * 4])
    flat = tensor.reshape(-1).clone()
    if how == "rename":
        tensors[spoiled(rng, name, [*"./0-9"]).encode(errors="replace").decode()] = tensor
    elif how == "type":
        tensors[name] = tensor.to(rng.choice(DTYPES))
    elif how == "shape":
        tensors[name] = rng.choice([flat[:0], flat[1:], flat.repeat(2), tensor[None], flat.sum()])
    elif how == "bytes":
        data = flat.view(torch.uint8)
        # A game's record is mostly history, so its first bytes get more than their share.
        at = rng.randrange(min(len(data), rng.choice([128, math.inf])) or 1)
        data[at : at + rng.choice([1, 1, 8, 48])] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        tensors[name] = flat.reshape(tensor.shape)
    return f"{name}: {how}"


def make_file(rng):
    kind = rng.choice(BODIES + PRESETS)
    header, tensors = map(copy.copy, original(kind))
    changes = [spoil_header(rng, header)] if rng.random() < 0.45 else []
    if not changes or rng.random() < 0.1:
        changes.append(spoil_tensor(rng, tensors))
    data = save(tensors, header | {"sha256": _checksum(header, tensors)})
    if rng.random() < 0.1:  # the container itself, which is mostly its header
        end = 8 + int.from_bytes(data[:8], "little")
        data = spoiled_bytes(rng, data[:end]) + data[end:]
        changes.append("the container's bytes")
    FILE.write_bytes(data)
    return kind, changes


def read_file(given):
    kind, _changes = given
    if kind in BODIES:
        network, training = load_network(FILE)
        assert isinstance(training, dict)
        board = Board(network.rules)
        assert ModelAgent(network, sims=3).choose(board) in board.legal_moves()
        return
    snapshot = Snapshot.read(FILE)
    assert parse_config(snapshot.settings).learner.games > 0
    config, learner = learner_of(kind)  # not the file's own settings, which may be of any size
    snapshot.restore_network(learner.network)
    snapshot.restore_learner(learner)
    assert 0 <= snapshot.counters.progress(config) < math.inf
    assert isinstance(snapshot.started_from or {}, dict)
    learner.iterate(0.5)


def test_checkpoints_and_run_states(fuzz):
    with torch_threads(1):
        fuzz(make_file, read_file, quick=250)
