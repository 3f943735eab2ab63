"""`checkers play`: play or watch a game, in the browser or the terminal."""

import os
import sys
import webbrowser
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import Annotated, Literal

import tyro
from rich.console import Console

from checkers_env.options import whole_number
from checkers_experiments.cli.arguments import read_options
from checkers_experiments.play.lineup import line_up
from checkers_experiments.play.roster import Roster
from checkers_experiments.play.server import PlayServer
from checkers_experiments.play.terminal import TerminalGame


@dataclass
class Options:
    """Play an agent or watch two, on a local web page or in the terminal."""

    agents: Annotated[
        tuple[str, ...], tyro.conf.Positional, tyro.conf.arg(metavar="[AGENT...]")
    ] = ()
    """Agents to offer. The first is your opponent (default: champion, or alphabeta)."""
    variant: str | None = None
    """The rule set. The default is the checkpoint's rule set, or american."""
    color: Literal["black", "white"] | None = None
    """Your colour. The default is the side to move."""
    fen: str | None = None
    """A position to start from, such as W:WK19,K23:B12,K28."""
    watch: bool = False
    """Let the first two agents play each other, or one play itself."""
    terminal: bool = False
    """Play in the terminal, with no server."""
    port: int = 8642
    """The page's port on 127.0.0.1. Use 0 to pick a free port."""
    no_browser: bool = False
    """Print the page's address without opening it."""
    seed: int = 0
    """The random seed for the agents."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "play", arguments)
    port = whole_number("--port", options.port, 0, 65535)
    roster = Roster(options.agents, whole_number("--seed", options.seed, 0, 2**64 - 1))
    lineup = line_up(roster, options.variant, options.fen, options.color, options.watch)
    if options.terminal:
        if sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401 (gives `input` its line editing)
        TerminalGame(roster, lineup, Console()).play()
        return
    server = PlayServer(roster, lineup, port)
    print(f"Play at {server.url} (Ctrl-C stops the server)", flush=True)
    if not options.no_browser and _has_screen():
        Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
