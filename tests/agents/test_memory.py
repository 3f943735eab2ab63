"""The memory check, on a machine of 16 GiB with cgroup files of the test's own."""

from types import SimpleNamespace

import psutil
import pytest

from checkers_agents.runtime import memory
from checkers_agents.runtime.hardware import choose_hardware
from checkers_agents.runtime.memory import require_memory

GIB = 2**30


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=16 * GIB))
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"own": "0::/", "memory.max": "max"},
        {"own": "4:memory:/", "memory/memory.limit_in_bytes": 2**63 - 4096},
    ],
    ids=["no cgroups", "v2", "v1"],
)
def test_without_a_limit_the_machine_decides(tmp_path, files):
    write(tmp_path, files)
    require_memory(16 * GIB, "a tree")
    with pytest.raises(
        ValueError, match=r"a tree would take 16\.5 GiB, and this device has only 16\.0 GiB"
    ):
        require_memory(33 * GIB // 2, "a tree")


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/", "memory.max": 2 * GIB},
        {"own": "5:cpu:/\n4:memory:/docker/1f", "memory/memory.limit_in_bytes": 2 * GIB},
        {"own": "0::/job/step", "job/memory.max": 2 * GIB, "job/step/memory.max": "max"},
    ],
    ids=["docker v2", "docker v1", "slurm"],
)
@pytest.mark.parametrize("check", [require_memory, choose_hardware().require_memory])
def test_a_container_s_limit_is_respected(tmp_path, files, check):
    write(tmp_path, files)
    check(2 * GIB, "a tree")
    with pytest.raises(ValueError, match=r"3\.0 GiB, and this container or job is limited to 2\.0"):
        check(3 * GIB, "a tree")


def test_a_gpu_s_memory_is_its_own(tmp_path):
    write(tmp_path, {"own": "0::/", "memory.max": 2 * GIB})
    require_memory(80 * GIB, "a tree", total=80 * GIB)
    with pytest.raises(ValueError, match=r"this device has only 80\.0 GiB"):
        require_memory(81 * GIB, "a tree", total=80 * GIB)
