"""How a run measures itself as it goes. It draws on none of the training's chance."""

from checkers_agents import load_agent
from checkers_agents.learners.base import Learner
from checkers_agents.networks.agent import NetworkAgent
from checkers_experiments.evaluation import play_match
from checkers_experiments.training.config import MonitorConfig


def require_opponents(config: MonitorConfig) -> None:
    """Refuse a misspelt opponent now, and not at the first check."""
    for name in config.opponents:
        load_agent(name)


def check_strength(learner: Learner, config: MonitorConfig) -> dict[str, float]:
    """Every check plays the same openings, so that a change in score is the network's."""
    agent = NetworkAgent(learner.network, config.sims, hardware=learner.hardware)
    metrics: dict[str, float] = {}
    for name in config.opponents:
        match = play_match(agent, name, pairs=config.pairs)
        for figure in ("score", "wins", "draws", "losses"):
            metrics[f"eval/{name}/{figure}"] = getattr(match, figure)
    return metrics
