"""Endgame tables: the exact result and length of every position with few pieces."""

from checkers_agents.tablebases.sampling import random_endgames
from checkers_agents.tablebases.tablebase import Probe, Probes, Tablebase

__all__ = ["Probe", "Probes", "Tablebase", "random_endgames"]
