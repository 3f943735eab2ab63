"""A limit on an agent's time. Its clock leaves out compiles, table builds and suspensions.

In the main thread, SIGALRM interrupts Python code and blocking calls. Nothing within a process can
interrupt compiled code, so a worker process also sets `watchdog`, which ends it.
"""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter, process_time
from typing import Any, cast

from numba.core import event

from checkers_env.playing.errors import AgentError
from checkers_env.playing.running_time import running_time

_LONGEST = 10**8  # seconds; the system's timers take no more
_ALARM_INTERVAL = 1.0  # it rings again after a pause, or if the agent swallowed it

Message = Callable[[], str]  # worded only if it is needed

# Called with the seconds left (infinite if no limit is running) and the message for a timeout.
watchdog: Callable[[float, str], None] | None = None


class AgentTimeoutError(AgentError):
    """An agent took longer than its time limit."""


class _TimeIsUp(BaseException):
    """Passes through an agent's `except Exception`."""


class _Clock(event.Listener):
    def __init__(self) -> None:
        self.deadline, self.message = math.inf, cast(Message, str)
        self._lock, self._pauses = threading.RLock(), 0
        self._paused_at, self._lost = (0.0, 0.0), (0.0, 0.0)

    def times(self) -> tuple[float, float]:
        """Wall time, and the CPU time of all the process's threads."""
        with self._lock:
            wall, cpu = self._paused_at if self._pauses else (running_time(), process_time())
            return wall - self._lost[0], cpu - self._lost[1]

    def now(self) -> float:
        return self.times()[0]

    def set(self, deadline: float, message: Message) -> None:
        with self._lock:
            self.deadline, self.message = deadline, message
            if watchdog:
                watchdog(math.inf if self._pauses else deadline - self.now(), message())

    def on_start(self, _event: Any = None) -> None:
        with self._lock:
            self._pauses += 1
            if self._pauses == 1:
                self._paused_at = running_time(), process_time()
                self.set(self.deadline, self.message)

    def on_end(self, _event: Any = None) -> None:
        with self._lock:
            wall, cpu = self.times()
            self._pauses -= 1
            if not self._pauses:
                self._lost = running_time() - wall, process_time() - cpu
                self.set(self.deadline, self.message)


_clock = _Clock()
event.register("numba:compiler_lock", _clock)  # held to compile a kernel, or to load a cached one
agent_time, agent_times = _clock.now, _clock.times


@contextmanager
def clock_stopped() -> Iterator[None]:
    """Pause the clock for one-off work that should not count against an agent."""
    _clock.on_start()
    try:
        yield
    finally:
        _clock.on_end()


@contextmanager
def time_limit(seconds: float, message: Message) -> Iterator[None]:
    """AgentTimeoutError if the block takes longer. Within another limit, only that one counts."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if seconds > _LONGEST or not in_main_thread or _clock.deadline < math.inf:
        yield
        return
    deadline = _clock.now() + seconds
    try:
        with _alarm(seconds):
            try:
                _clock.set(deadline, message)
                yield
            finally:
                _clock.deadline = math.inf
    except _TimeIsUp as where:
        raise AgentTimeoutError(message()) from where
    finally:
        _clock.set(math.inf, str)
    if _clock.now() > deadline:
        raise AgentTimeoutError(message())


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(_number: int, _frame: object) -> None:
        if _clock.now() >= _clock.deadline:
            raise _TimeIsUp

    if not hasattr(signal, "SIGALRM"):  # Windows
        yield
        return
    handler, started = signal.signal(signal.SIGALRM, ring), perf_counter()
    left, interval = signal.setitimer(signal.ITIMER_REAL, seconds, _ALARM_INTERVAL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if left:  # the program's own alarm
            left = max(left - (perf_counter() - started), 1e-6)
            signal.setitimer(signal.ITIMER_REAL, left, interval)
