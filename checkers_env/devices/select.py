"""Devices by name."""

from importlib.util import find_spec

from checkers_env.devices.base import Device
from checkers_env.devices.cpu import Cpu


def open_device(name: str, threads: int | None = None) -> Device:
    """The device called "cpu", "cuda" or "cuda:N". `threads` concerns the CPU only."""
    name = str(name)  # a torch.device will do
    if name == "cpu":
        return Cpu(threads)
    if name.partition(":")[0] == "cuda":
        _require_gpu()
        from checkers_env.devices.cuda import Cuda

        return Cuda(name)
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
