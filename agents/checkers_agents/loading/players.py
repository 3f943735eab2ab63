"""A name or an object as the timed player that every command uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from checkers_agents.loading.agents import load_agent
from checkers_agents.players.spec import AgentSpec
from checkers_agents.players.timed import TimedPlayer, loading
from checkers_env import Agent
from checkers_env.playing.decision import Illegal
from checkers_env.playing.player import Player

AnyAgent = Agent | str | Path | AgentSpec | Player


def as_player(
    agent: AnyAgent, seed: int = 0, move_timeout: float | None = None, illegal: Illegal = "raise"
) -> Player:
    """A name is loaded with the seed, an object is adapted, and a player stays as it is."""
    if isinstance(agent, Player):
        return agent
    if isinstance(agent, str | Path | AgentSpec):
        with loading(str(agent), move_timeout):
            agent = load_agent(agent, seed)
    return TimedPlayer(agent, move_timeout, illegal)


@contextmanager
def open_player(
    agent: AnyAgent, seed: int = 0, move_timeout: float | None = None, illegal: Illegal = "raise"
) -> Iterator[Player]:
    """`as_player`. An agent that is loaded here is closed here, and any other by its owner."""
    player = as_player(agent, seed, move_timeout, illegal)
    try:
        yield player
    finally:
        if agent is not player and agent is not player.agent:
            player.close()
