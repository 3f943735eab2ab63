"""A clock that stands still while the process is stopped, as by Ctrl-Z or by a job scheduler.

A process is not told when it is stopped. So a thread reads the clock several times a second, and a
long gap between two readings is a stop. A call that holds the GIL leaves a gap too, but it uses CPU
time, which is always counted.
"""

import os
import threading
from time import perf_counter, process_time, sleep

_TICK, _SHORTEST_STOP = 0.1, 0.25  # seconds


class _Clock:
    def __init__(self) -> None:
        self._stopped = 0.0
        self.forget_thread()

    def forget_thread(self) -> None:
        self._lock = threading.RLock()  # a signal's handler may read the clock too
        self._last: tuple[float, float] | None = None

    def read(self) -> float:
        with self._lock:
            wall, cpu = perf_counter(), process_time()
            last, self._last = self._last, (wall, cpu)
            if last is None:
                threading.Thread(target=self._tick, name="running time", daemon=True).start()
            elif (idle := wall - last[0] - (cpu - last[1]) - _TICK) > _SHORTEST_STOP:
                self._stopped += idle
            return wall - self._stopped

    def _tick(self) -> None:
        while True:
            sleep(_TICK)
            self.read()


_clock = _Clock()
running_time = _clock.read

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_clock.forget_thread)
