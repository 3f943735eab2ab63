"""Bots, networks, search, learners and tablebases for `checkers_env`."""

from checkers_agents.agent_files import AgentError
from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.bots.greedy import Greedy
from checkers_agents.bots.perfect import Perfect
from checkers_agents.bots.random import Random
from checkers_agents.bots.uct import Mcts
from checkers_agents.loading import describe, load_agent
from checkers_agents.search.analysis import Analysis
from checkers_agents.tablebases import Tablebase, random_endgames

__all__ = [
    "AgentError",
    "AlphaBeta",
    "Analysis",
    "Greedy",
    "Mcts",
    "Perfect",
    "Random",
    "Tablebase",
    "describe",
    "load_agent",
    "random_endgames",
]
