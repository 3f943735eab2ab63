"""Runs small enough for tests."""

import json
from pathlib import Path

from checkers_agents import load_network
from checkers_experiments.training import load_config, resume, train

AWKWARD = str(Path(__file__).with_name("awkward_network.py"))
TINY = {
    "steps": 2048,
    "threads": 1,
    "network.width": 16,
    "network.blocks": 1,
    "learner.games": 32,
    "learner.rollout": 8,
    "learner.batch_size": 128,
    "starts.endgame_share": 0,
    "monitor.checks": 0,
    "monitor.final_pairs": 0,
}


def tiny(preset="quick", **changes):
    """Write `a__b` for the key `a.b`."""
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return load_config(preset, TINY).updated(changes)


def imitation(data, **changes):
    settings = {
        key: value for key, value in TINY.items() if not key.startswith(("learner.", "starts."))
    }
    settings |= {"learner": {"data": str(data), "batch_size": 64, "batches": 4}}
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return load_config("imitation", settings).updated(changes)


def flags(**changes):
    changes = TINY | {key.replace("__", "."): value for key, value in changes.items()}
    if "network.name" in changes:
        del changes["network.width"], changes["network.blocks"]
    return [f"--{key.replace('_', '-')}={value}" for key, value in changes.items()]


def weights(run_dir, network=None):
    module = load_network(run_dir, network)[0].module
    return {name: tensor.tolist() for name, tensor in module.state_dict().items()}


def rows(run_dir):
    return [json.loads(line) for line in (run_dir / "metrics.jsonl").read_text().splitlines()]


def whole_and_resumed(config, folder, iterations):
    """The folders of a run that ran through, and of one that stopped once after so many."""
    train(config, folder / "whole")
    train(config, folder / "split", stop_after(iterations))
    resume(folder / "split", trust_code=True)
    return folder / "whole", folder / "split"


def stop_after(iterations):
    return lambda counters, _progress, _metrics: counters.iterations >= iterations
