"""The long commands, made short: how each is run, how far it has come, and what it must leave."""

import json
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from checkers_agents.networks.checkpoint import load_network
from checkers_agents.tablebases.files import FOLDER_VARIABLE, DistanceFile, solved_rules
from checkers_env import get_rules
from checkers_experiments.cli.main import main
from checkers_experiments.training.state import Snapshot
from tests.experiments.training.tiny import flags, rows

_TIMED = ("seconds", "charts/SPS", "charts/evaluations_per_second")

_SUITE = """
variants = ["american6"]
seeds = [3]
steps = 768

[algorithms]
zero.learner.search.simulations = 4
ppo.learner.name = "ppo"

[settings]
extends = "defaults.toml"
network = { width = 16, blocks = 1 }
learner = { games = 16, rollout = 8, batch_size = 64 }
monitor.save_seconds = 0.02

[evaluation]
opponents = ["random"]
sims = [0]
pairs = 2
curve_points = 2
curve_pairs = 1
exam_positions = 0
head_to_head_pairs = 2
"""


class Work(ABC):
    @abstractmethod
    def arguments(self, folder):
        """Of the command that begins the work in `folder`, or goes on with it."""

    def prepare(self, folder, patch):  # noqa: B027
        """Set what the arguments cannot say."""

    def progress(self, folder):
        """A number that grows as the work is done."""
        logs = folder.rglob("metrics.jsonl")
        return len(file_names(folder)) + sum(log.read_bytes().count(b"\n") for log in logs)

    @abstractmethod
    def finished_parts(self, folder):
        """What a resume must not do again. Reading it shows that it is whole."""

    @abstractmethod
    def result(self, folder):
        """All that must not depend on interruptions."""

    def complete(self, folder):
        with pytest.MonkeyPatch.context() as patch:
            self.prepare(folder, patch)
            assert main([str(argument) for argument in self.arguments(folder)]) == 0


class Training(Work):
    def __init__(self, iterations, checks, save_seconds):
        self._flags = flags(
            variant="american6",
            steps=64 * iterations,
            learner__games=8,
            learner__batch_size=64,
            monitor__checks=checks,
            monitor__pairs=1,
            monitor__opponents="random",
            monitor__save_seconds=save_seconds,
        )

    def arguments(self, folder):
        begun = (folder / "state.safetensors").exists()
        return ["train", "--run-dir", folder, *(["--resume"] if begun else self._flags)]

    def finished_parts(self, folder):
        return _saved_rows(folder)

    def result(self, folder):
        return file_names(folder), _run_result(folder)


class Suite(Work):
    def __init__(self, workers):
        self._workers = workers

    def arguments(self, folder):
        suite = folder.with_name("small.toml")
        suite.write_text(_SUITE)
        suite.with_name("defaults.toml").touch()  # in place of the presets, whose tuning may change
        return ["benchmark", suite, "--out", folder, "--workers", self._workers]

    def finished_parts(self, folder):
        answers = [*folder.glob("runs/*/*/*/result.json"), *folder.glob("head_to_head/*.json")]
        parts = {(path, path.stat().st_ino, str(json.loads(path.read_text()))) for path in answers}
        return parts.union(*map(_saved_rows, folder.glob("runs/*/*/*")))

    def result(self, folder):
        results = json.loads((folder / "results.json").read_text())
        tables = {
            name: [_timeless(row) for row in results[name]]
            for name in ("runs", "scores", "checkpoints", "matches", "summary", "comparisons")
        }
        runs = [_run_result(folder / run["folder"]) for run in results["runs"]]
        # A match's file is named after its models, whose headers hold their seconds.
        names = [
            name.parent if "head_to_head" in name.parts else name for name in file_names(folder)
        ]
        return names, results["failures"], tables, runs


class Tables(Work):
    _RULES, _PIECES = solved_rules(get_rules("american6")), 4

    def arguments(self, folder):
        size = ["--variant", "american6", "--pieces", self._PIECES]
        return ["tablebase", "build", *size, "--threads", 2]

    def prepare(self, folder, patch):
        patch.setenv(FOLDER_VARIABLE, str(folder))

    def progress(self, folder):
        return len(self.finished_parts(folder))

    def finished_parts(self, folder):
        files = (
            DistanceFile(self._RULES, self._PIECES, folder, end) for end in (".partial", ".table")
        )
        return {material for file in files for material in file.intact()}

    def result(self, folder):
        return {name: (folder / name).read_bytes() for name in file_names(folder)}


WORKS = {
    "training": Training(iterations=24, checks=4, save_seconds=0.03),
    "two_iterations": Training(iterations=2, checks=1, save_seconds=1000),
    "suite": Suite(workers=0),
    "suite_on_a_worker": Suite(workers=1),
    "tables": Tables(),
}


def file_names(folder):
    """Drafts included, but not locks, or events, which have a file for each resume."""
    return sorted(
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.endswith(".lock") and "tfevents" not in name
    )


def _saved_rows(folder):
    """With their timings, which no second run would repeat."""
    for model in folder.rglob("*.safetensors"):
        if model.name != "state.safetensors":
            load_network(model)
    if not (folder / "state.safetensors").exists():
        assert not (folder / "model.safetensors").exists()
        return set()
    saved = Snapshot.read(folder / "state.safetensors").counters.iterations
    lines = (folder / "metrics.jsonl").read_text().splitlines()[:saved] if saved else []
    assert len(lines) == saved
    return set(lines)


def _run_result(folder):
    _require_same_events(folder)
    models = [folder / "model.safetensors", *sorted(folder.glob("checkpoints/*"))]
    weights = [[p.tolist() for p in load_network(model)[0].parameters()] for model in models]
    return weights, [_timeless(row) for row in rows(folder)]


def _require_same_events(folder):
    """As TensorBoard reads them, which purges what a crash has undone."""
    board, logged = EventAccumulator(str(folder / "tensorboard")).Reload(), defaultdict(list)
    tags = [tag for tag in board.Tags()["scalars"] if board.Scalars(tag)]
    events = {tag: [(event.step, event.value) for event in board.Scalars(tag)] for tag in tags}
    for row in rows(folder):
        for name in (name for name in row if "/" in name or name.endswith(("flops", "parameters"))):
            logged[name].append((row["steps"], float(np.float32(row[name]))))
    assert events == logged


def _timeless(row):
    return {name: value for name, value in row.items() if name not in _TIMED}
