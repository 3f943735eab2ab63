"""Bots, networks, search, learners and tablebases for `checkers_env`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.bots.greedy import Greedy
from checkers_agents.bots.noisy import Noisy
from checkers_agents.bots.perfect import Perfect
from checkers_agents.bots.random import Random
from checkers_agents.bots.uct import Mcts
from checkers_agents.hub.client import HubAgent
from checkers_agents.loading.agents import load_agent
from checkers_agents.nnue.champion import Champion
from checkers_agents.players.text_agent import TextAgent
from checkers_agents.search.analysis import Analysis
from checkers_agents.tablebases import Tablebase, random_endgames
from checkers_env.playing.errors import AgentError
from checkers_env.playing.player import describe

if TYPE_CHECKING:
    from checkers_agents.networks.checkpoint import load_network
    from checkers_agents.nnue.agent import NnueAgent
    from checkers_agents.players.model_agent import ModelAgent
    from checkers_agents.search.mcts import SearchResult, TreeSearch

_NEED_TORCH = {  # which is loaded only when one of them is asked for
    "ModelAgent": "players.model_agent",
    "NnueAgent": "nnue.agent",
    "SearchResult": "search.mcts",
    "TreeSearch": "search.mcts",
    "load_network": "networks.checkpoint",
}

__all__ = [
    "AgentError",
    "AlphaBeta",
    "Analysis",
    "Champion",
    "Greedy",
    "HubAgent",
    "Mcts",
    "ModelAgent",
    "NnueAgent",
    "Noisy",
    "Perfect",
    "Random",
    "SearchResult",
    "Tablebase",
    "TextAgent",
    "TreeSearch",
    "describe",
    "load_agent",
    "load_network",
    "random_endgames",
]


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
