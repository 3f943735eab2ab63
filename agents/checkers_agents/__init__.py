"""Bots, networks, search, learners and tablebases for `checkers_env`."""

from typing import TYPE_CHECKING

from checkers_env.lazy_imports import lazy_attributes

if TYPE_CHECKING:
    from checkers_agents.bots.alphabeta import AlphaBeta
    from checkers_agents.bots.greedy import Greedy
    from checkers_agents.bots.noisy import Noisy
    from checkers_agents.bots.perfect import Perfect
    from checkers_agents.bots.random import Random
    from checkers_agents.bots.uct import Mcts
    from checkers_agents.hub.client import HubAgent
    from checkers_agents.loading.agents import load_agent
    from checkers_agents.networks.checkpoint import load_network
    from checkers_agents.nnue.agent import NnueAgent
    from checkers_agents.nnue.champion import Champion
    from checkers_agents.players.model_agent import ModelAgent
    from checkers_agents.players.text_agent import TextAgent
    from checkers_agents.search.analysis import Analysis
    from checkers_agents.search.mcts import SearchResult, TreeSearch
    from checkers_agents.tablebases import Tablebase, random_endgames
    from checkers_env.playing.errors import AgentError
    from checkers_env.playing.player import describe
else:
    __getattr__, __dir__ = lazy_attributes(__name__)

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
