"""Where the games and the network run, and how arrays pass between them."""

import gc
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from numba.core import config as numba_config
from numba.core.codegen import get_host_cpu_features
from torch import Tensor

from checkers_agents.runtime.evaluations import add_counts, counting
from checkers_agents.runtime.memory import require_memory
from checkers_env.devices.base import Buffer, Device
from checkers_env.devices.cpu import Cpu
from checkers_env.devices.select import open_device

_log = logging.getLogger(__name__)
_EAGER_CALLS = 3  # kernels compile and libraries set up in these, which a graph cannot record

Result = TypeVar("Result")

if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not survive a fork, and torch would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@dataclass(frozen=True)
class Hardware:
    """On CUDA both are the same GPU. With any other torch device, the games stay on the CPU."""

    game_device: Device
    network_device: torch.device
    low_precision: bool = False  # used on CPUs where it is faster; GPUs always use it

    @property
    def all_on_gpu(self) -> bool:
        return self.network_device.type == "cuda" and self.game_device.name != "cpu"

    def tensor(self, buffer: Buffer) -> Tensor:
        """A kernel's buffer for the network to read. It is copied only across devices."""
        return torch.as_tensor(buffer, device=self.network_device)

    def buffer(self, tensor: Tensor) -> Buffer:
        """A tensor for kernels to read. It is copied only across devices."""
        if self.game_device.name == "cpu":  # one call, since each call may switch threads
            return np.asarray(tensor.numpy(force=True), order="C")
        return tensor.detach().contiguous()

    def bytes(self, records: Buffer) -> Tensor:
        """A buffer of records as (records, bytes), in the same memory."""
        if self.game_device.name != "cpu":
            return records.data
        return torch.from_numpy(records.view(np.uint8).reshape(-1, records.itemsize))

    def records(self, rows: Tensor, dtype: np.dtype[Any]) -> Buffer:
        """The inverse of `bytes`. It is copied only across devices."""
        if self.game_device.name == "cpu":
            return self.buffer(rows).reshape(-1).view(dtype)
        from checkers_env.devices.cuda_kernels import Records  # loads numba-cuda

        return Records(self.buffer(rows), dtype)

    def as_current(self) -> AbstractContextManager[Any]:
        """Within the block, torch's current GPU is ours. The caller's comes back afterwards."""
        return (
            torch.cuda.device(self.network_device)
            if self.network_device.type == "cuda"
            else nullcontext()
        )

    def autocast(self) -> AbstractContextManager[Any]:
        """Casts are not cached, since a graph must see new weights."""
        if not self.uses_bf16:
            return nullcontext()
        return torch.autocast(self.network_device.type, torch.bfloat16, cache_enabled=False)

    @property
    def uses_bf16(self) -> bool:
        if self.network_device.type == "cuda":
            return torch.cuda.get_device_capability(self.network_device) >= (8, 0)
        return self.low_precision and self.network_device.type == "cpu" and cpu_has("avx512bf16")

    @property
    def prefers_int8(self) -> bool:
        return self.low_precision and self.network_device.type == "cpu"

    def graphed(
        self, work: Callable[[], object], generator: torch.Generator | None = None
    ) -> Callable[[], object]:
        """On a GPU, replay `work` as one CUDA graph. It must use the same buffers in every call."""
        return _Graphed(work, self.network_device, generator) if self.all_on_gpu else work

    def require_memory(self, size: int, purpose: str) -> None:
        """Raise ValueError if the games' device has less than `size` bytes in total."""
        gpu = torch.cuda.get_device_properties(self.network_device) if self.all_on_gpu else None
        require_memory(size, purpose, gpu.total_memory if gpu else None)


def widest_float(device: torch.device) -> torch.dtype:
    """Apple's GPUs have no float64."""
    return torch.float32 if device.type == "mps" else torch.float64


@cache
def cpu_has(instructions: str) -> bool:
    """Whether the CPU has this LLVM feature. Emulated low precision is slower than float32."""
    chosen = numba_config.CPU_FEATURES  # if it is set, kernels are compiled for these alone
    return f"+{instructions}" in (get_host_cpu_features() if chosen is None else chosen).split(",")


class _Graphed:
    def __init__(
        self, work: Callable[[], object], device: torch.device, generator: torch.Generator | None
    ) -> None:
        self._work, self._calls, self._generator = work, 0, generator
        self._stream, self._graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()

    def __call__(self) -> None:
        self._calls += 1
        if self._calls <= _EAGER_CALLS:
            usual = torch.cuda.current_stream(self._stream.device)
            self._stream.wait_stream(usual)
            with torch.cuda.stream(self._stream):
                self._work()
            usual.wait_stream(self._stream)
            return
        if self._calls == _EAGER_CALLS + 1:
            self._record()
        self._graph.replay()
        add_counts(self._counted)  # as recorded, since a replay runs no Python

    def _record(self) -> None:
        """Capture the graph. Its kernels do not run until it is replayed."""
        inferring, with_gradients = torch.is_inference_mode_enabled(), torch.is_grad_enabled()
        if self._generator:
            with torch.inference_mode(False):
                self._graph.register_generator_state(self._generator)
        with (
            _no_garbage_collection(),  # freeing an older graph would spoil the recording
            # The first recording makes tensors for torch's generator, which later ones must update.
            torch.inference_mode(False),
            # In the default mode, NCCL's own threads could spoil it too.
            torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"),
            torch.inference_mode(inferring),
            torch.set_grad_enabled(with_gradients),
            counting() as self._counted,
        ):
            self._work()


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run each job on a thread of its own, on which torch uses no further threads."""
    results: dict[int, Result] = {}

    def run(start: int, stop: int) -> None:
        torch.set_num_threads(1)  # each thread has its own setting
        for index in range(start, stop):
            results[index] = jobs[index]()

    with torch_threads(1):
        Cpu(len(jobs)).spread(run, len(jobs))
    return [results[index] for index in range(len(jobs))]


def choose_hardware(
    device: str = "cpu", threads: int | None = None, gpu: int | None = None
) -> Hardware:
    """`device` is a torch device's name, or "auto" for a GPU if one works and else the CPU.

    `gpu` is the number of the GPU to take where the name gives none: by default the current one.
    """
    if device == "auto":
        try:
            return choose_hardware("cuda", threads, gpu)
        except ValueError as error:
            if gpu and 0 < torch.cuda.device_count() <= gpu:  # lower ranks have taken all the GPUs
                raise
            _log.warning("Using the CPU: %s", error)
            return choose_hardware("cpu", threads)
    if device.partition(":")[0] == "gpu":
        raise ValueError(f"unknown device {device!r}; did you mean 'cuda'?")
    if device.partition(":")[0] == "cuda":
        games = open_device(f"cuda:{gpu}" if device == "cuda" and gpu is not None else device)
        return Hardware(games, torch.device(games.name))
    try:
        network = torch.device(device)
        torch.zeros(1, device=network).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises all three
        reason = str(error).splitlines()[0][:200]
        raise ValueError(f"torch cannot use the device {device!r}: {reason}") from None
    return Hardware(open_device("cpu", threads), network)
