"""A process that runs one job at a time, so that jobs share no global state and no crash.

It is a plain subprocess: unlike with multiprocessing, a script needs no `__main__` guard, a Dask
worker may start one, and it ends when its parent does, even if that is killed. It leads a process
group, so that what its jobs have started, such as outside engines, ends with it.
"""

import faulthandler
import math
import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, Any, NamedTuple, NoReturn, Self

from checkers_agents.runtime.user_code import WorkerTracebackError, user_traceback
from checkers_env.playing import time_limits
from checkers_experiments.cluster.job_object import end_descendants_with_this_process
from checkers_experiments.user_text import accept_any_text

Job = Callable[[], Any]  # a `partial` of a module's function, with plain arguments and results

_SECONDS_TO_SAVE = 20  # within the 30 that Slurm and Kubernetes allow by default
_GRACE = 2  # seconds for a job that has failed, or whose time is up, to end by itself
_CAN_SIGNAL = os.name != "nt"  # Windows' `terminate` kills at once


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result."""

    message: str
    details: str = ""  # the whole traceback, for a log
    user_traceback: str = ""  # to show before `message`, if a user's own file raised the error
    timed_out: bool = False  # whether an agent ran out of time

    @classmethod
    def of(cls, error: BaseException) -> Self:
        refusal = isinstance(error, ValueError | OSError)
        message = str(error) if refusal else f"{type(error).__name__}: {error}"
        details = "".join(traceback.format_exception(error))
        timed_out = isinstance(error, time_limits.AgentTimeoutError)
        return cls(message, details, user_traceback(error), timed_out)

    def reraise(self, preamble: str = "") -> NoReturn:
        """As a ValueError, whose cause keeps the traceback of a user's own code."""
        cause = WorkerTracebackError(self.user_traceback) if self.user_traceback else None
        raise ValueError(preamble + self.message) from cause


class _Deadline(NamedTuple):
    """A worker's notice that it will end itself after so many seconds, and why."""

    seconds: float
    message: str


class Worker:
    """Keeps to `cores`, if any are given and the system allows it."""

    def __init__(self, cores: Sequence[int] = ()) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({list(cores)})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # so too on Windows
        )
        self._closing, self._closed, self._busy = Lock(), False, False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: bytes, folder: str) -> Any:
        """The pickled job's result or `Failure`. Its relative paths start from `folder`."""
        answers, deadline, reason = self._process.stdout, math.inf, ""
        assert answers
        self._busy = True
        try:
            self._request((job, folder))
            while isinstance(answer := pickle.load(answers), _Deadline):
                deadline, reason = time.monotonic() + answer.seconds, answer.message
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.wait(_GRACE)
            self.close()
            if time.monotonic() > deadline:
                return Failure(reason, timed_out=True)
            code = self._process.returncode
            ending = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
            return Failure(f"the job's process {ending}")
        self._busy = False
        if isinstance(answer, Failure) and answer.timed_out:  # its threads or engines may run on
            self.ask_to_end()
            self.wait(_GRACE)
            self.close()
        return answer

    def ask_to_end(self) -> None:
        """A training run saves itself first, and any other job ends at once.

        With no job, it exits as a script does, so that the files of users' code are flushed.
        """
        if self._busy and _CAN_SIGNAL:  # which also ends compiled code that holds the GIL
            self._process.terminate()
            return
        with suppress(OSError, ValueError):  # it has ended
            self._request(signal.SIGTERM if self._busy else None)

    def _request(self, request: tuple[bytes, str] | signal.Signals | None) -> None:
        assert self._process.stdin
        self._process.stdin.write(pickle.dumps(request))  # in one piece, since two threads write
        self._process.stdin.flush()

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def close(self) -> None:
        with self._closing:
            if not self._closed:  # later, the number could be another group's
                _kill_group(self._process.pid)
            self._closed = True
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


class WorkerPool:
    """Starts a worker for each thread that calls `run` at once, and replaces those that die.

    The n-th worker keeps to the n-th of `core_shares`, if there is one.
    """

    def __init__(self, core_shares: Sequence[Sequence[int]] = ()) -> None:
        self._core_shares = core_shares
        self._workers: dict[int, Worker] = {}
        self._busy: set[int] = set()
        self._lock, self._closed = Lock(), False

    def run(self, job: bytes, folder: str) -> Any:
        with self._lock:
            if self._closed:
                return Failure("the job was cancelled")
            place = min(set(range(len(self._busy) + 1)) - self._busy)
            if place in self._workers and not self._workers[place].alive:
                self._workers.pop(place).close()
            if place not in self._workers:
                self._workers[place] = Worker(*self._core_shares[place : place + 1])
            self._busy.add(place)
        try:
            return self._workers[place].run(job, folder)
        finally:
            with self._lock:
                self._busy.remove(place)

    def close(self) -> None:
        """Stop every worker, in the middle of its job if need be."""
        with self._lock:
            self._closed = True
        workers, deadline = self._workers.values(), time.monotonic() + _SECONDS_TO_SAVE
        try:
            for worker in workers:
                worker.ask_to_end()
            for worker in workers:
                worker.wait(deadline - time.monotonic())
        finally:  # a second Ctrl-C does not wait
            for worker in workers:
                worker.close()


def serve(cores: list[int]) -> None:
    """The process's own side."""
    end_descendants_with_this_process()
    accept_any_text()
    if cores and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what users' code prints must not land among the answers
    sys.stdout = sys.stderr
    if hasattr(os, "register_at_fork"):  # a job's own children must not hide this one's death
        os.register_at_fork(after_in_child=answers.close)

    def send(answer: bytes) -> None:
        answers.write(answer)
        answers.flush()

    def watchdog(seconds: float, message: str) -> None:
        """faulthandler's thread needs no GIL, and it prints where the agent hangs."""
        if os.getpid() != worker:  # a job has forked
            return
        send(pickle.dumps(_Deadline(seconds, message)))
        faulthandler.cancel_dump_traceback_later()
        if seconds < math.inf:
            faulthandler.dump_traceback_later(max(seconds, 0) + _GRACE, exit=True, file=2)

    time_limits.watchdog, worker = watchdog, os.getpid()
    jobs: SimpleQueue[tuple[bytes, str] | None] = SimpleQueue()
    Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    while job := jobs.get():
        send(_answer(*job))


def _listen(requests: IO[bytes], jobs: SimpleQueue[tuple[bytes, str] | None]) -> None:
    try:
        while request := pickle.load(requests):
            if isinstance(request, signal.Signals):
                signal.raise_signal(request)
            else:
                jobs.put(request)
    except (EOFError, OSError, pickle.UnpicklingError):  # the parent is gone
        _kill_group(os.getpid())
        os._exit(1)
    jobs.put(None)


def _kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):  # it is empty
            os.killpg(leader, signal.SIGKILL)


def _answer(job: bytes, folder: str) -> bytes:
    try:
        with suppress(OSError):  # on another machine, a job that reads no file needs no folder
            os.chdir(folder)
        return pickle.dumps(pickle.loads(job)())
    except BaseException as error:
        return pickle.dumps(Failure.of(error))
