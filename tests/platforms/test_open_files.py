"""Windows replaces no file that a program has open."""

import os
from pathlib import Path
from threading import Timer

import psutil
import pytest

from checkers_agents import load_network
from checkers_env import saving
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import tiny

EVERY_ITERATION = {"steps": 768, "monitor.save_seconds": 1e-6}


@pytest.fixture(autouse=True)
def _windows_rule(monkeypatch):
    def replace(source, target, usual=os.replace):
        if {Path(file.path) for file in psutil.Process().open_files()} & {source, target}:
            error = PermissionError("Access is denied")
            error.winerror = 5
            raise error
        usual(source, target)

    if os.name != "nt":
        monkeypatch.setattr(os, "replace", replace)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(saving, "_SECONDS_FOR_READERS", 0)


def test_a_save_waits_for_a_reader(tmp_path):
    (file := tmp_path / "file").write_bytes(b"old")
    Timer(0.1, file.open("rb").close).start()
    saving.write_atomically(file, b"new")
    assert file.read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, impatient):
    (file := tmp_path / "file").write_bytes(b"old")
    with file.open("rb"), pytest.raises(PermissionError, match="file: it is open in another"):
        saving.write_atomically(file, b"new")
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == b"old"


@pytest.mark.parametrize("name", ["model.safetensors", "state.safetensors"])
def test_training_goes_on_past_a_file_that_is_open(name, tmp_path, impatient, caplog):
    readers = []

    def hold_during_the_second_save(counters, *_):
        if counters.iterations == 1:
            readers.append((tmp_path / name).open("rb"))
        else:
            readers[0].close()

    run = train(tiny("ppo", **EVERY_ITERATION), tmp_path, hold_during_the_second_save)
    assert caplog.text.count(f"{name}: it is open in another program") == 1
    assert load_network(run.model)[1]["steps"] == run.counters.steps >= 768


def test_a_last_save_that_fails_is_an_error_and_a_resume_makes_it(tmp_path, impatient):
    model, readers = tmp_path / "model.safetensors", []
    with pytest.raises(PermissionError, match=r"model\.safetensors: it is open .* --resume"):
        train(tiny("ppo", steps=256), tmp_path, lambda *_: readers.append(model.open("rb")))
    for reader in readers:
        reader.close()
    assert load_network(model)[1]["steps"] == 0
    assert resume(tmp_path).counters.steps == load_network(model)[1]["steps"] >= 256


def test_a_loaded_network_does_not_hold_its_file(tmp_path, impatient):
    model = train(tiny("ppo", steps=256), tmp_path).model
    network, _ = load_network(model)
    saving.write_atomically(model, b"new")
    assert model.read_bytes() == b"new" and all(w.isfinite().all() for w in network.parameters())
