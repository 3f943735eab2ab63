"""Devices by name."""

from importlib.util import find_spec

import numpy as np

from checkers_env.devices.base import Device
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.variants import get_rules


def open_device(name: str, threads: int | None = None) -> Device:
    """The device called "cpu", "cuda" or "cuda:N". `threads` concerns the CPU only."""
    name = str(name)  # a torch.device will do
    if name == "cpu":
        return Cpu(threads)
    if name.partition(":")[0] == "cuda":
        _require_gpu()
        return _open_gpu(name)
    raise ValueError(f"games run on 'cpu', 'cuda' or 'cuda:N', not on {name!r}")


def _require_gpu() -> None:
    import torch

    if torch.version.cuda is None:
        raise ValueError(f"torch {torch.__version__} was built without CUDA")
    if not torch.cuda.is_available():
        raise ValueError("torch finds no NVIDIA GPU with a working driver")
    if find_spec("numba_cuda") is None:
        extra = f"cuda{torch.version.cuda.partition('.')[0]}"
        raise ValueError(f"numba-cuda is missing; install the project's {extra} extra")


def _open_gpu(name: str) -> Device:
    """A missing library or an old driver shows only once a kernel is built and run."""
    try:
        from checkers_env.devices.cuda import Cuda

        device = Cuda(name)
        marks = device.empty(1, np.int64)
        device.run(_mark, 1, get_rules("american"), marks)
        device.download(marks)
    except Exception as error:  # numba-cuda, the driver's bindings and torch each have their own
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise ValueError(f"kernels cannot run on {name}: {reason}") from error
    return device


@inlined
def _mark(index: int, rules: RuleMasks, marks: Array) -> None:
    marks[index] = rules.square_count
