"""The recipes for W&B and Optuna, and TensorBoard's hyperparameters."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

from checkers_experiments.training import train
from tests.experiments.training.tiny import rows, tiny

EXAMPLES = Path(__file__).parents[2] / "examples"


def config_file(folder, **changes):
    settings = tiny("ppo", variant="american6", **changes).model_dump(
        mode="json", exclude_none=True
    )
    (folder / "tiny.toml").write_text(tomli_w.dumps(settings))
    return str(folder / "tiny.toml")


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / name))["main"]()


def test_hyperparameters_reach_tensorboard(tmp_path):
    train(tiny("ppo", steps=1, learner__clip=0.25), tmp_path)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    (content,) = events.PluginTagToContent(metadata.PLUGIN_NAME).values()
    found = metadata.parse_session_start_info_plugin_data(content).hparams
    assert (found["learner.clip"].number_value, found["learner.name"].string_value) == (0.25, "ppo")


@pytest.mark.slow
def test_wandb_gets_the_settings_and_every_metric_offline(tmp_path):
    pytest.importorskip("wandb")
    folders = {f"WANDB_{name}DIR": str(tmp_path) for name in ("", "CACHE_", "CONFIG_", "DATA_")}
    command = [sys.executable, EXAMPLES / "track_with_wandb.py", config_file(tmp_path, steps=512)]
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    subprocess.run(command, cwd=tmp_path, env=os.environ | folders | offline, check=True)
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    names = [name for name in rows(next(tmp_path.glob("runs/wandb-*")))[-1] if "/" in name]
    assert all(name.encode() in log.read_bytes() for name in [*names, "entropy_weight"])


def test_optuna_hears_of_each_check_and_can_stop_a_trial(tmp_path, monkeypatch):
    optuna = pytest.importorskip("optuna")
    monkeypatch.setattr(optuna.pruners.MedianPruner, "prune", lambda _, _study, t: t.number == 1)
    config = config_file(tmp_path, steps=1024, monitor__checks=4, monitor__pairs=2)
    study = run_example("optuna_sweep.py", monkeypatch, config, "--trials", 2, "--out", tmp_path)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED"]
    for trial, checks in zip(study.trials, (4, 1), strict=True):
        scores = [
            row["eval/alphabeta:depth=1/score"] for row in rows(tmp_path / f"trial-{trial.number}")
        ]
        assert list(trial.intermediate_values.values()) == scores and len(scores) == checks
