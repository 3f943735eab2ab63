"""How a run measures itself as it goes. It draws on none of the training's chance."""

from checkers_agents import load_agent
from checkers_agents.learners.base import Learner
from checkers_agents.networks.agent import NetworkAgent
from checkers_env import Rules
from checkers_experiments.evaluation import play_match
from checkers_experiments.evaluation.players import rules_for
from checkers_experiments.exam import take_exam
from checkers_experiments.exam.marking import check_exam
from checkers_experiments.training.config import MonitorConfig


def require_possible(rules: Rules, config: MonitorConfig) -> None:
    """Refuse a bad opponent or exam now, and not at the first check."""
    rules_for([load_agent(name) for name in config.opponents], rules)
    if config.exam_positions:
        check_exam(rules, config.exam_positions, config.exam_pieces)


def check_strength(learner: Learner, config: MonitorConfig) -> dict[str, float]:
    """Every check plays the same openings, so that a change in score is the network's."""
    agent = NetworkAgent(learner.network, config.sims, hardware=learner.hardware)
    metrics: dict[str, float] = {}
    for name in config.opponents:
        match = play_match(agent, name, pairs=config.pairs)
        for figure in ("score", "wins", "draws", "losses"):
            metrics[f"eval/{name}/{figure}"] = getattr(match, figure)
    if config.exam_positions:
        exam = take_exam(
            agent, positions=config.exam_positions, pieces=config.exam_pieces, play_out=False
        )
        metrics |= {f"exam/{name}": mark for name, mark in exam.metrics().items()}
    return metrics
