"""Picks the subcommand, and turns a refusal or a signal to stop into one line on standard error."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version

from checkers_env.options import unknown_name
from checkers_experiments.signals import STOP_SIGNALS
from checkers_experiments.user_text import accept_any_text, printable

# A command's module is imported only when it runs, so that no other waits for torch.
COMMANDS = {
    "train": "train an agent by self-play",
    "match": "play a match between two agents",
    "evaluate": "rate an agent against reference bots and against perfect play",
    "puzzles": "score an agent on puzzles, or generate puzzles to train on",
    "tournament": "rate several agents, or a run's checkpoints, against each other",
    "exploit": "train a best response to an agent, to measure its exploitability",
    "benchmark": "train and compare algorithms over several seeds, with a report",
    "dataset": "write positions from a PDN file or from self-play as NumPy arrays",
    "export": "export a network as an ONNX model",
    "plot": "plot the learning curves of training runs",
    "play": "play or watch a game, in the browser or in the terminal",
    "hub": "run an agent as an engine that speaks the Hub protocol",
    "analyze": "find the best moves in a position, or the mistakes in a game",
    "tablebase": "build, list and probe endgame tables",
    "perft": "count the leaves of the game tree, to test the move generator",
    "speed": "measure throughput, and compare it with other libraries",
}

_REFUSED, _SIGNALLED = 2, 128  # a shell's status for a signal is 128 plus its number


def main(arguments: Sequence[str] | None = None) -> int:
    accept_any_text()
    command, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print(_usage())
        return 0
    if command == "--version":
        print(version("checkers-env"))
        return 0
    # By default torch's threads spin for so long that training crawls if a core is busy elsewhere.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    received = [signal.SIGINT]  # the last is what stopped the command
    try:
        if command not in COMMANDS:
            raise ValueError(unknown_name("command", command, COMMANDS))
        with _stop_signals_as_ctrl_c(received):
            return import_module(f"checkers_experiments.cli.{command}").main(rest) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (Exception, SystemExit) as error:
        if not (report := _report(error)):
            raise
        sys.stderr.write(printable(report, keep="\n"))  # in one piece: several ranks may write
        return _REFUSED
    except KeyboardInterrupt as advice:  # a command that can go on later says how
        cause = "Ctrl-C" if received[-1] == signal.SIGINT else received[-1].name
        sys.stderr.write(f"Stopped by {cause}. {advice}".strip() + "\n")
        return _SIGNALLED + received[-1]


@contextmanager
def _stop_signals_as_ctrl_c(received: list[signal.Signals]) -> Iterator[None]:
    """By default they would end the process with its workers unsaved and its drafts on disk."""
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return

    def interrupt(number: int, _frame: object) -> None:
        received.append(signal.Signals(number))
        raise KeyboardInterrupt

    def interrupt_again(dropped: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised in a finalizer or a C callback, and Numba has many."""
        if dropped.exc_type is KeyboardInterrupt:
            # Raised within this hook, it would be dropped again.
            threading.Timer(0.05, signal.raise_signal, received[-1:]).start()
        else:
            previous_hook(dropped)

    previous = {number: signal.signal(number, interrupt) for number in STOP_SIGNALS}
    previous_hook, sys.unraisablehook = sys.unraisablehook, interrupt_again
    try:
        yield
    finally:
        sys.unraisablehook = previous_hook
        for number, handler in previous.items():
            signal.signal(number, handler)


def _report(error: BaseException) -> str:
    """One line for a refusal, and the traceback for users' own code. Nothing for a bug of ours."""
    # It is slow to import, and if nothing has imported it, no user's file has run.
    user_code = sys.modules.get("checkers_agents.runtime.user_code")
    trace = user_code.user_traceback(error) if user_code else ""
    if isinstance(error, ValueError | OSError | MemoryError):
        return f"{trace}error: {_cause(error)}\n"
    return trace


def _cause(error: Exception) -> str:
    """The system's own errors without their numbers."""
    if not isinstance(error, OSError) or not error.strerror or error.filename2:
        return str(error)
    return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"


def _usage() -> str:
    listing = "\n".join(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items())
    advice = "Run `checkers COMMAND --help` to see a command's options."
    return f"usage: checkers COMMAND [options]\n\n{listing}\n\n{advice}"
