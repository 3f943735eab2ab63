"""Picks the subcommand, and turns a refusal into one line on standard error."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from checkers_env.options import unknown_name

# A command's module is imported only when it runs, so that no other waits for torch.
COMMANDS = {
    "train": "train an agent by self-play",
    "match": "play two agents against each other",
    "evaluate": "rate an agent against a ladder of bots and against perfect play",
    "tournament": "rate several agents, or all the checkpoints of a run, together",
    "benchmark": "train and compare algorithms over seeds, and write a report",
    "plot": "draw the learning curves of runs",
    "play": "play or watch a game, in the browser or the terminal",
    "analyze": "find a position's best moves, or mark the mistakes in a game",
    "tablebase": "build, list and probe endgame tables",
    "perft": "count the leaves of the game tree",
    "speed": "measure throughput, beside other libraries where they are installed",
}

_REFUSED, _INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    command, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print(_usage())
        return 0
    if command == "--version":
        print(version("checkers-env"))
        return 0
    # By default torch's threads spin for so long that training crawls if a core is busy elsewhere.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        if command not in COMMANDS:
            raise ValueError(unknown_name("command", command, COMMANDS))
        return import_module(f"checkers_experiments.cli.{command}").main(rest) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError, MemoryError) as error:
        sys.stderr.write(f"error: {error}\n")  # in one piece, since several ranks may be writing
        return _REFUSED
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _INTERRUPTED


def _usage() -> str:
    listing = "\n".join(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items())
    return f"usage: checkers COMMAND [options]\n\n{listing}\n\nEach command takes --help."
