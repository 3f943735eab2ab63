"""A process that runs one job at a time, so that jobs share no global state and no crash.

It is a plain subprocess: unlike with multiprocessing, a script needs no `__main__` guard, a Dask
worker may start one, and it ends when its parent does, even if that is killed. It leads a process
group, so that what its jobs have started, such as outside engines, ends with it.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, Any, NoReturn, Self

from checkers_agents.user_code import WorkerTracebackError, user_traceback

Job = Callable[[], Any]  # a `partial` of a module's function, with plain arguments and results


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result."""

    message: str
    details: str = ""  # the whole traceback, for a log
    user_traceback: str = ""  # to show before `message`, if a user's own file raised the error

    @classmethod
    def of(cls, error: BaseException) -> Self:
        refusal = isinstance(error, ValueError | OSError)
        message = str(error) if refusal else f"{type(error).__name__}: {error}"
        return cls(message, "".join(traceback.format_exception(error)), user_traceback(error))

    def reraise(self, preamble: str = "") -> NoReturn:
        """As a ValueError, whose cause keeps the traceback of a user's own code."""
        cause = WorkerTracebackError(self.user_traceback) if self.user_traceback else None
        raise ValueError(preamble + self.message) from cause


class Worker:
    """Keeps to `cores`, if any are given and the system allows it."""

    def __init__(self, cores: Sequence[int] = ()) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({list(cores)})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        self._closing, self._closed = Lock(), False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: bytes, folder: str) -> Any:
        """The pickled job's result or `Failure`. Its relative paths start from `folder`."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump((job, folder), requests)
            requests.flush()
            return pickle.load(answers)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.close()
            code = self._process.returncode
            ending = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
            return Failure(f"the job's process {ending}")

    def ask_to_end(self) -> None:
        """A training run saves itself first, and any other job ends at once."""
        self._process.terminate()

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


def serve(cores: list[int]) -> None:
    """The process's own side."""
    if cores and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what users' code prints must not land among the answers
    sys.stdout = sys.stderr
    if hasattr(os, "register_at_fork"):  # a job's own children must not hide this one's death
        os.register_at_fork(after_in_child=answers.close)
    jobs: SimpleQueue[tuple[bytes, str]] = SimpleQueue()
    Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    while True:
        answers.write(_answer(*jobs.get()))
        answers.flush()


def _listen(requests: IO[bytes], jobs: SimpleQueue[tuple[bytes, str]]) -> None:
    try:
        while True:
            jobs.put(pickle.load(requests))
    finally:
        _kill_group(os.getpid())  # the parent is gone
        os._exit(1)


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
