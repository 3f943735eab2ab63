"""`checkers hub`: be a Hub engine on standard input and output."""

import math
import os
from functools import partial
from typing import Annotated

import tyro

from checkers_agents.hub.protocol import MAX_LINE
from checkers_agents.loading.players import open_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import AgentSpec
from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.cli.streams import chatter_to_stderr
from checkers_experiments.hub_engine.session import Session


@command_options
class Options:
    """Run an agent as an engine for a draughts program or an electronic board.

    It speaks the Hub protocol on standard input and output.
    """

    agent: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """The agent that plays, such as champion. A search budget in its name, as in
    champion:nodes=2000, takes precedence over the level that the other program sets."""
    variant: str | None = None
    """The rule set. By default it is the checkpoint's own, american for pretrained, or else
    international."""
    seed: int = 0
    """The seed for the agent."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "hub", arguments)
    spec = AgentSpec.parse(options.agent)
    with (
        os.fdopen(os.dup(1), "w", encoding="utf-8") as answers,
        chatter_to_stderr(strict=True),
        open_player(spec, options.seed, math.inf) as player,  # the other program keeps the time
    ):
        usual = "american" if spec.kind == "pretrained" else "international"
        rules = rules_for([player.profile], options.variant, usual)
        session = Session(player, spec, rules, partial(print, file=answers, flush=True))
        # Unbuffered, since Python cannot exit while a thread waits within sys.stdin.
        read = partial(os.fdopen(os.dup(0), "rb", buffering=0).readline, MAX_LINE)
        lines = (line.decode("utf-8-sig", errors="replace") for line in iter(read, b""))
        session.serve(lines, give_up=partial(os._exit, 1))
