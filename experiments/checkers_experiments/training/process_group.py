"""The processes of one run. Under `torchrun` there are several ranks, and otherwise one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed, nn

from checkers_agents.hardware import Hardware, choose_hardware, torch_threads
from checkers_env.devices.cpu import available_cores

_PATIENCE = timedelta(minutes=30)  # the others wait while rank 0 plays its checks

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class ProcessGroup:
    hardware: Hardware
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the rank that reads and writes the run folder."""
        return self.rank == 0

    def total(self, numbers: Sequence[float]) -> list[float]:
        """Each number, summed over the ranks."""
        if self.size == 1:
            return list(numbers)
        device = self.hardware.network if self.hardware.all_on_gpu else "cpu"
        sums = torch.tensor(numbers, dtype=torch.float64, device=device)
        distributed.all_reduce(sums)
        return sums.tolist()

    def from_leader(self, value: Shared) -> Shared:
        if self.size == 1:
            return value
        box = [value]
        distributed.broadcast_object_list(box, src=0)
        return box[0]

    def to_leader(self, value: Shared) -> list[Shared]:
        """On rank 0, every rank's value in their order. On the others, nothing."""
        if self.size == 1:
            return [value]
        values = [value] * self.size if self.leads else None
        distributed.gather_object(value, values, dst=0)
        return values or []

    def share_buffers(self, network: nn.Module) -> None:
        """Give all ranks rank 0's running statistics, as DistributedDataParallel does."""
        for buffer in network.buffers() if self.size > 1 else ():
            shared = buffer.contiguous()
            distributed.broadcast(shared, src=0)
            buffer.copy_(shared)

    @contextmanager
    def sharing_refusals(self) -> Iterator[None]:
        """If rank 0 refuses to go on within this block, the others stop too, and say why."""
        try:
            yield
        except (ValueError, OSError) as error:
            self.from_leader(str(error))
            raise
        if (refusal := self.from_leader(None)) is not None:
            raise ValueError(f"rank 0 stopped: {refusal}")


def launched_rank() -> int:
    return int(os.environ.get("RANK", 0))


@contextmanager
def join_process_group(device: str, threads: int | None) -> Iterator[ProcessGroup]:
    """Take this rank's share of the machine, and meet the other ranks if there are any."""
    size, neighbours = (int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
    threads = threads or max(1, available_cores() // neighbours)
    if neighbours > 1 and device.startswith("cuda:"):
        raise ValueError(f"{neighbours} ranks cannot share {device}; with cuda each takes its own")
    gpu = os.environ.get("LOCAL_RANK")
    hardware = choose_hardware(device, threads, None if gpu is None else int(gpu))
    with torch_threads(threads), hardware.as_current():
        if size == 1:
            yield ProcessGroup(hardware)
            return
        with _connected("nccl" if hardware.all_on_gpu else "gloo"):
            yield ProcessGroup(hardware, launched_rank(), size)


@contextmanager
def _connected(backend: str) -> Iterator[None]:
    may_close = backend == "gloo"  # after a failure, NCCL would wait for ranks that wait for us
    try:
        distributed.init_process_group(backend, timeout=_PATIENCE)
        yield
        may_close = True
    except RuntimeError as error:
        # Gloo reports a broken connection as a plain RuntimeError.
        if isinstance(error, distributed.DistError) or "gloo" in str(error):
            raise ConnectionError(
                f"another rank was lost; --resume goes on from the last save ({str(error)[:200]})"
            ) from error
        raise
    finally:
        if may_close and distributed.is_initialized():
            distributed.destroy_process_group()
