"""A real scheduler and real workers, each in its own process.

Dask looks for an outside route only when it is given no host, and serves HTTP on all interfaces
unless it is given an address, even with no dashboard. So every process gets both, on loopback.
"""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from checkers_experiments.benchmark import load_suite, run_suite
from checkers_experiments.benchmark.jobs import complete_run
from checkers_experiments.benchmark.plan import plan_runs
from checkers_experiments.cluster import open_pool
from checkers_experiments.tournament import play_tournament
from tests.experiments.benchmark.support import has_ended, timeless, wait_until, write_suite

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
STUCK = """
import pathlib, time

class Stuck:
    def choose(self, board):
        pathlib.Path("stuck").touch()
        time.sleep(600)

make_agent = Stuck
"""


@pytest.fixture
def cluster(tmp_path_factory):
    """The scheduler's address and process, and the workers' processes by their ids."""
    folder, processes = tmp_path_factory.mktemp("dask"), []
    meeting = folder / "scheduler.json"

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        processes.append(subprocess.Popen([*command, "--scheduler-file", meeting], cwd=folder))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
        wait_until(meeting.exists)
        with distributed.Client(scheduler_file=meeting, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            address = client.scheduler.address
        for process in processes:
            sockets = psutil.Process(process.pid).net_connections()
            assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}
        yield address, processes[0], {worker.pid: worker for worker in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_and_then_its_scheduler(baseline, cluster, tmp_path):
    """The first loss changes no result, and the second is reported in one line."""
    address, scheduler, workers = cluster
    suite, out = write_suite(tmp_path), tmp_path / "out"
    (tmp_path / "hang").touch()

    def kill_a_worker_in_mid_run():
        wait_until((tmp_path / "hanging").exists)
        job_id, worker_id = map(int, (tmp_path / "pids").read_text().split())
        job = psutil.Process(job_id)
        workers.pop(worker_id).kill()
        return job

    with ThreadPoolExecutor(1) as beside:
        killing = beside.submit(kill_a_worker_in_mid_run)
        result = run_suite(suite, out, scheduler=address)
    assert has_ended(killing.result()) and not result.failures
    assert timeless(result, out) == timeless(baseline[2], baseline[1])

    field = ["random", "greedy", "alphabeta:depth=1"], "american6", 3
    assert play_tournament(*field, scheduler=address) == play_tournament(*field, workers=0)
    (survivor,) = workers
    assert not psutil.Process(survivor).children()

    (tmp_path / "stuck.py").write_text(STUCK)
    command = [sys.executable, "-m", "checkers_experiments", "tournament", "stuck.py", "random"]
    with subprocess.Popen(
        [*command, "--scheduler", address], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as client:
        try:
            wait_until((tmp_path / "stuck").exists)
        finally:
            scheduler.kill()
        said = [line for line in client.stderr if "compiling" not in line]
    assert said == [f"error: the Dask scheduler at {address} was lost\n"]
    assert client.returncode == 2


def test_a_missing_scheduler_is_named():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"no Dask scheduler answers at {address}"):
            open_pool(1, address)
    with pytest.raises(ValueError, match="address is empty"):
        open_pool(1, " ")


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"\[dask\]"):
        open_pool(1, "tcp://127.0.0.1:0")


def test_a_worker_that_cannot_see_the_folder_says_so(tmp_path):
    suite = load_suite(write_suite(tmp_path))
    with pytest.raises(FileNotFoundError, match="all workers need that folder"):
        complete_run(tmp_path / "elsewhere", plan_runs(suite)[0], suite.evaluation, [], {})
    assert not (tmp_path / "elsewhere").exists()
