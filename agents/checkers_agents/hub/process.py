"""An engine's process, which may die, hang or flood its output without harm to ours."""

import os
import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, Full, Queue
from threading import Thread

import psutil

from checkers_agents.hub.protocol import MAX_LINE, Message, parse

_MOST_OUTPUT = 2**24  # bytes in answer to one request
_LINES_AHEAD = 256
_COMPLAINTS = 3  # the last lines of standard error that an error quotes
_SECONDS_TO_QUIT = 1.0
_POLL_SECONDS = 0.2
_NO_CTRL_C = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # on Windows


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Block SIGINT. A child inherits this, so it keeps playing while a run saves its state."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class EngineProcess:
    """A running engine. It stays in our process group, so it ends when the group does."""

    def __init__(self, words: Sequence[str], folder: Path | None) -> None:
        pipe = subprocess.PIPE
        with _ctrl_c_blocked():
            self._process = psutil.Popen(
                words, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, creationflags=_NO_CTRL_C
            )
        self._owner = os.getpid()
        self._lines: Queue[bytes] = Queue(_LINES_AHEAD)
        self._family: set[psutil.Process] = set()  # kept, since a dead parent has no children
        self._last_complaints: deque[bytes] = deque(maxlen=_COMPLAINTS)
        self._ended = False
        self._complaints = Thread(target=self._note_complaints, daemon=True)
        self._complaints.start()
        Thread(target=self._listen, daemon=True).start()

    @property
    def is_ours(self) -> bool:
        """False in a forked child, which must leave the engine to its parent."""
        return os.getpid() == self._owner

    def send(self, *lines: str) -> None:
        with suppress(OSError):  # the engine has died; the next read reports why
            self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())
            self._process.stdin.flush()

    def answers(self, last: str, seconds: float) -> Iterator[Message]:
        """All that it says, up to and including the command `last`."""
        deadline, output, command = time.monotonic() + seconds, 0, ""
        while command != last:
            line = self._next_line(deadline, f"sent no {last!r} within {seconds:g} s")
            output += max(len(line), 16)
            if output > _MOST_OUTPUT or len(line) > MAX_LINE:
                raise ValueError(
                    "the engine flooded its output: it sent too much text, or a line that is too "
                    "long"
                )
            text = line.decode(errors="replace").strip()
            command, arguments = message = parse(text)
            if command == "error":
                raise ValueError(f"the engine says: {arguments.get('message', text)[:200]}")
            yield message

    def wait_for(self, last: str, seconds: float) -> None:
        for _ in self.answers(last, seconds):
            pass

    def note_family(self) -> None:
        """Remember the processes that it has started, such as the engine under a script."""
        with suppress(psutil.Error):
            self._family |= set(self._process.children(recursive=True))

    def cpu_time(self) -> float:
        seconds = 0.0
        for process in (self._process, *self._family):
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:2])  # in user and in system mode
        return seconds

    def end(self, politely: bool) -> None:
        if not self.is_ours:
            return
        try:
            self.note_family()
            if politely:
                self.send("quit")
                self._has_exited(_SECONDS_TO_QUIT)
        finally:
            self._ended = True
            for process in (self._process, *self._family):
                with suppress(psutil.Error):
                    process.kill()
            self._process.wait()
            with suppress(OSError):
                self._process.stdin.close()

    def _next_line(self, deadline: float, lateness: str) -> bytes:
        while time.monotonic() < deadline:
            try:
                line = self._lines.get(timeout=_POLL_SECONDS)
            except Empty:
                self.note_family()
                # If it has exited, a child is holding the pipe open.
                if self._process.poll() is None:
                    continue
                line = b""
            if line:
                return line
            exited = self._has_exited(_SECONDS_TO_QUIT)
            how = f"ended with status {self._process.wait():d}" if exited else "closed its output"
            raise self._failure(how)
        raise self._failure(lateness)

    def _failure(self, how: str) -> ValueError:
        """The engine's stderr comes first in the message, since it probably gives the cause."""
        self._complaints.join(_POLL_SECONDS)
        lines = (line.decode(errors="replace")[-200:] for line in self._last_complaints.copy())
        words = " / ".join(lines)
        return ValueError(f"the engine says: {words}; it {how}" if words else f"the engine {how}")

    def _has_exited(self, seconds: float) -> bool:
        with suppress(psutil.TimeoutExpired):
            self._process.wait(seconds)
            return True
        return False

    def _note_complaints(self) -> None:
        """Standard error is no part of the protocol, and only its last lines are kept."""
        with self._process.stderr as errors:
            while line := errors.readline(MAX_LINE):
                if line := line.strip():
                    self._last_complaints.append(line)

    def _listen(self) -> None:
        with self._process.stdout as output:
            while not self._ended:
                line = output.readline(MAX_LINE + 1)
                while not self._ended:
                    with suppress(Full):
                        self._lines.put(line, timeout=_POLL_SECONDS)
                        break
                if not line:
                    return
