"""How a run measures itself as it goes. It draws on none of the training's random numbers."""

from contextlib import suppress
from pathlib import Path

from checkers_agents import load_agent
from checkers_agents.learners import Learner
from checkers_agents.loading.checkpoints import load_checkpoint
from checkers_agents.networks.network import Network
from checkers_agents.players.rule_sets import rules_for
from checkers_env import Agent, Rules
from checkers_env.options import split_options
from checkers_env.playing.player import Player, describe
from checkers_experiments.evaluation import evaluate, play_match
from checkers_experiments.exam import take_exam
from checkers_experiments.exam.marking import check_exam
from checkers_experiments.training.config import MonitorConfig
from checkers_experiments.training.labels import agent_labels

_SEARCH_BUDGETS = {  # as agents' descriptions name them
    "sims": "{}-simulation search",
    "nodes": "{}-node search",
    "depth": "depth-{} search",
    "seconds": "{}-second search",
}


def require_possible(rules: Rules, config: MonitorConfig) -> None:
    """Refuse a bad opponent or exam now, and not at the first check."""
    load_opponents(rules, config.opponents)
    if config.exam_positions:
        check_exam(rules, config.exam_positions, config.exam_pieces)


def load_opponents(rules: Rules, names: tuple[str, ...]) -> dict[str, Agent]:
    """By their labels. ValueError if one cannot play these rules."""
    agents = dict(zip(agent_labels(names), map(load_agent, names), strict=True))
    rules_for([Player(agent).profile for agent in agents.values()], rules)
    return agents


def trained_agent(
    model: Path, sims: int | None, learner: str, network: str | None, device: str = "cpu"
) -> Agent:
    """A run's checkpoint as a player, given the names of the run's learner and network."""
    options = {"learner": learner, "network": network, "device": device}
    return load_checkpoint(model, str(model), options, {} if sims is None else {"sims": sims})


def require_players(learner: Learner, network: Network, config: MonitorConfig) -> None:
    """Refuse a player that cannot be made now, and not at the first check or after the last."""
    if config.checks:
        learner.agent_for(network, sims=config.sims)
    if config.final_pairs and config.final_sims is not None:
        learner.agent_for(network, sims=config.final_sims)


def playing_style(agent: Agent) -> str:
    """How the agent chooses its moves, such as "raw policy" or "64-simulation search".

    It is read from the agent, since a user's `make_agent` may ignore the budget that it is offered.
    """
    options = {}
    with suppress(ValueError):  # a user's description may be any text
        options = split_options(describe(agent))[1]
    if options.get("sims") == 0:
        return "raw policy"
    styles = (
        style.format(options[key]) for key, style in _SEARCH_BUDGETS.items() if key in options
    )
    return next(styles, "custom agent")


def check_strength(agent: Agent, rules: Rules, config: MonitorConfig) -> dict[str, float]:
    """Every check plays the same openings, so that a change in score is the network's."""
    metrics: dict[str, float] = {}
    for name, label in zip(config.opponents, config.opponent_labels, strict=True):
        match = play_match(agent, name, pairs=config.pairs)
        for figure in ("score", "wins", "draws", "losses"):
            metrics[f"eval/{label}/{figure}"] = getattr(match, figure)
    if config.rating_pairs:
        metrics["eval/rating"] = evaluate(agent, rules, config.rating_pairs).rating
    if config.exam_positions:
        exam = take_exam(
            agent, positions=config.exam_positions, pieces=config.exam_pieces, play_out=False
        )
        metrics |= {f"exam/{name}": mark for name, mark in exam.metrics().items()}
    return metrics
