"""The check that work fits in memory, made before the memory is taken."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # in cgroup v2, and in v1


def require_memory(size: int, purpose: str, total: int | None = None) -> None:
    """Raise a ValueError that names `purpose` if `size` bytes cannot fit.

    `total` is a GPU's memory. By default it is the machine's, or a container's lower limit.
    """
    bound = "this device has only"
    if total is None:
        total = psutil.virtual_memory().total
        if (limit := min(_cgroup_limits(), default=total)) < total:
            total, bound = limit, "this container or job is limited to"
    if size > total:
        raise ValueError(
            f"{purpose} would take {size / 2**30:,.1f} GiB, and {bound} {total / 2**30:,.1f} GiB"
        )


def _cgroup_limits() -> Iterator[int]:
    """Docker limits the topmost cgroup that we see. Slurm and systemd limit one further down."""
    listing = os.fsdecode(_OWN_CGROUPS.read_bytes()) if _OWN_CGROUPS.exists() else ""
    for line in listing.splitlines():
        _, controller, own = line.split(":", 2)
        if name := _LIMIT_FILES.get(controller):
            cgroup = Path(own.lstrip("/"))
            for folder in (cgroup, *cgroup.parents):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    yield int((_CGROUP_ROOT / controller / folder / name).read_bytes())
