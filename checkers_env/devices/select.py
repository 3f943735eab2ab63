"""Devices by name."""

from checkers_env.devices.base import Device
from checkers_env.devices.cpu import Cpu


def open_device(name: str, threads: int | None = None) -> Device:
    """The device called "cpu", "cuda" or "cuda:N". `threads` concerns the CPU only."""
    name = str(name)  # a torch.device will do
    if name == "cpu":
        return Cpu(threads)
    if name.partition(":")[0] == "cuda":
        from checkers_env.devices.cuda import Cuda  # loads torch

        return Cuda(name)
    raise ValueError(f"games run on 'cpu', 'cuda' or 'cuda:N', not on {name!r}")
