"""What happens around torch's CUDA calls, with stand-ins for those."""

import gc
import sys
from contextlib import contextmanager
from unittest.mock import MagicMock

import pytest
import torch

from checkers_agents.runtime.hardware import Hardware, choose_hardware
from checkers_env.devices import select
from checkers_experiments.training import train
from tests.experiments.training.tiny import rows, tiny, weights


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad, torch.enable_grad])
def test_a_graph_is_begun_outside_inference_mode_and_its_work_keeps_its_mode(mode, monkeypatch):
    def modes():
        return torch.is_inference_mode_enabled(), torch.is_grad_enabled()

    @contextmanager
    def graph(*_, **__):
        assert not torch.is_inference_mode_enabled()
        assert not gc.isenabled()
        yield

    cuda, seen = MagicMock(graph=graph), []
    with mode(), monkeypatch.context() as patch:
        patch.setattr(torch, "cuda", cuda)
        step = Hardware(MagicMock(), torch.device("cuda")).graphed(lambda: seen.append(modes()))
        for _ in range(10):
            step()
        assert seen == [modes()] * 4  # three that ran, and the recording
    assert cuda.CUDAGraph().replay.call_count == 7
    assert gc.isenabled()


def test_auto_leaves_a_gpu_on_which_kernels_cannot_run(monkeypatch, caplog):
    module = MagicMock()
    module.Cuda().run.side_effect = RuntimeError("libNVVM cannot be found.\nMore.")
    monkeypatch.setattr(select, "_require_gpu", lambda: None)
    monkeypatch.setitem(sys.modules, "checkers_env.devices.cuda", module)
    assert choose_hardware("auto").network_device.type == "cpu"
    assert "kernels cannot run on cuda: libNVVM cannot be found." in caplog.text


def test_auto_does_not_put_one_rank_on_the_cpu_when_the_gpus_run_out(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(ValueError, match="torch"):
        choose_hardware("auto", gpu=1)


@pytest.mark.parametrize(("name", "asked"), [("cuda", "cuda"), ("cuda:1", "cuda:1")])
def test_choosing_a_gpu_leaves_the_callers_current_one(name, asked, monkeypatch):
    cuda, open_device = MagicMock(), MagicMock()
    open_device().name = "cuda:1"
    with monkeypatch.context() as patch:
        patch.setattr(torch, "cuda", cuda)
        patch.setattr("checkers_agents.runtime.hardware.open_device", open_device)
        assert choose_hardware(name).network_device == torch.device("cuda:1")
    open_device.assert_called_with(asked)  # with no number, that is the current one
    cuda.set_device.assert_not_called()


@pytest.mark.parametrize("preset", ["ppo", "dqn"])
def test_a_rollout_that_is_recorded_once_learns_as_an_eager_one_does(preset, tmp_path, monkeypatch):
    """A graph keeps the first `act` that it was given, and so does this stand-in."""
    train(tiny(preset), tmp_path / "eager")
    recorded = []
    monkeypatch.setattr(Hardware, "all_on_gpu", True)
    monkeypatch.setattr(Hardware, "require_memory", lambda *_: None)
    monkeypatch.setattr(Hardware, "graphed", lambda _, work, _random: recorded.append(work) or work)
    train(tiny(preset), tmp_path / "graphed")
    assert len(recorded) == 1
    assert weights(tmp_path / "graphed") == weights(tmp_path / "eager")
    assert len({rows(tmp_path / name)[-1]["evaluations"] for name in ("eager", "graphed")}) == 1
