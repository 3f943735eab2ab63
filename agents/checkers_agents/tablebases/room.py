"""Whether a build fits the disk and the memory."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from checkers_agents.tablebases.files import FOLDER_VARIABLE, TableFile
from checkers_agents.tablebases.solving import WORKING_BYTES

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_room(file: TableFile, label: str) -> None:
    partial = replace(file, suffix=".partial").path
    taken = getattr(partial.stat(), "st_blocks", 0) * 512 if partial.exists() else 0
    free = shutil.disk_usage(file.folder).free
    if file.size - taken > free:
        raise OSError(
            f"{label} need {megabytes(file.size)} in {file.folder}, where {megabytes(free)} "
            f"are free; make room, or set {FOLDER_VARIABLE} to another folder"
        )
    needed = file.size + WORKING_BYTES * max(map(file.entries, file.stages))
    if needed > (available := _available_memory()):
        raise OSError(
            f"building {label} takes {megabytes(needed)} of memory, "
            f"and {megabytes(available)} are available"
        )


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e7 else 2}f} MB"


def _available_memory() -> int:
    import psutil  # only a build needs it

    bounds = [psutil.virtual_memory().available]
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            bounds.append(int(Path(limit).read_text()))
    return min(bounds)
