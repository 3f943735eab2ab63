"""The processes of one run. Under `torchrun` there are several ranks, and otherwise one."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import TypeVar

import torch
from torch import distributed, nn

from checkers_agents.learners.optimizer import in_process_group
from checkers_agents.runtime.hardware import Hardware, choose_hardware, torch_threads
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
        device = self.hardware.network_device if self.hardware.all_on_gpu else "cpu"
        sums = torch.tensor(numbers, dtype=torch.float64, device=device)
        distributed.all_reduce(sums)
        return sums.tolist()

    def least(self, number: float) -> float:
        return min(self.total([number * (rank == self.rank) for rank in range(self.size)]))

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
    """Take this rank's share of the machine, and meet the other ranks if there are any.

    A process group that the program has already joined is used, and is left open.
    """
    size, neighbours = (int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
    threads = threads or max(1, available_cores() // neighbours)
    if neighbours > 1 and device.startswith("cuda:"):
        raise ValueError(
            f"{neighbours} ranks cannot share {device}. Set device to cuda to give each its own GPU"
        )
    gpu = os.environ.get("LOCAL_RANK")
    hardware = choose_hardware(device, threads, None if gpu is None else int(gpu))
    with torch_threads(threads), hardware.as_current():
        if size == 1 and not in_process_group():
            yield ProcessGroup(hardware)
            return
        if not distributed.is_available():
            raise ValueError(f"this build of torch has no distributed support for {size} ranks")
        if in_process_group() and distributed.get_backend() == "nccl" and not hardware.all_on_gpu:
            raise ValueError("the program's process group uses NCCL, so device must be cuda")
        with _connected("nccl" if hardware.all_on_gpu else "gloo"):
            yield ProcessGroup(hardware, distributed.get_rank(), distributed.get_world_size())


@contextmanager
def _connected(backend: str) -> Iterator[None]:
    is_ours = not in_process_group()
    may_close = backend == "gloo"  # after a failure, NCCL would wait for ranks that wait for us
    try:
        if is_ours:
            # Imported later, as optimizers do, it keeps the group in its default arguments. The
            # group's threads then outlive it, and can abort the process as Python exits.
            import_module("torch.distributed.nn")
            store, rank, size = next(distributed.rendezvous("env://", timeout=_PATIENCE))
            store = distributed.PrefixStore(_new_prefix(store, rank, size), store)
            distributed.init_process_group(
                backend, timeout=_PATIENCE, store=store, rank=rank, world_size=size
            )
        yield
        may_close = True
    except RuntimeError as error:
        # Gloo reports a broken connection as a plain RuntimeError.
        if isinstance(error, distributed.DistError) or "gloo" in str(error):
            raise ConnectionError(
                f"another rank was lost ({str(error)[:200]}). Use --resume to continue from the "
                "last save"
            ) from error
        raise
    finally:
        if is_ours and may_close and in_process_group():
            distributed.destroy_process_group()


def _new_prefix(store: "distributed.Store", rank: int, size: int) -> str:
    """A name that all living ranks agree on, and that no earlier group has used.

    torchrun's store outlives its ranks, and keeps their addresses. Its count of restarts would not
    do as the name: each machine counts its own, and a program may train twice. So each rank draws
    a ticket, and rank 0 answers all tickets until every rank has come.
    """
    store = distributed.PrefixStore("checkers", store)
    if rank:
        prefix = store.get(f"answer/{store.add('tickets', 1)}").decode()
        store.add(prefix, 1)
        return prefix
    prefix, answered = uuid.uuid4().hex, 0
    deadline = time.monotonic() + _PATIENCE.total_seconds()
    while store.add(prefix, 0) < size - 1:
        if time.monotonic() > deadline:
            raise ConnectionError(f"not all {size} ranks connected within {_PATIENCE}")
        while answered < store.add("tickets", 0):
            answered += 1
            store.set(f"answer/{answered}", prefix)
        time.sleep(0.01)
    return prefix
