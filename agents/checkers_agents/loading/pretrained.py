"""`pretrained`: the policy/value networks that ship, as one agent."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from checkers_agents.loading.checkpoints import load_checkpoint
from checkers_agents.players.model_agent import ModelAgent
from checkers_agents.players.spec import AgentSpec
from checkers_agents.search.analysis import Analysis
from checkers_agents.weights.shipped import SHIPPED, Shipped
from checkers_agents.weights.transfer import nearest_rules, transfer_aid, why_unfit
from checkers_env import Agent, Board, Games, Rules
from checkers_env.engine.records import Array
from checkers_env.options import join_options, split_options, unknown_name
from checkers_env.playing.decision import Decision

# The version increases whenever the same name would play different moves, so that scores stay
# comparable. These two differ only with `transfer`, for which version 2 always uses the American
# network.
VERSION, TRANSFER_VERSION = 2, 3


class Pretrained(ModelAgent):
    """Plays each rule set with its own network, which it loads on first use.

    `rules`, `evaluator` and `aids` are those of the American network.
    """

    def __init__(self, american: ModelAgent, shipped: Shipped, load: Callable[[Path], Any]) -> None:
        vars(self).update(vars(american))
        self.rule_sets, self._shipped, self._load = shipped.rule_sets, shipped, load
        self._others: dict[Rules, ModelAgent] = {}

    def choose_actions(self, games: Games) -> Array:
        return ModelAgent.choose_actions(self._playing(games), games)

    def decide(self, games: Games) -> Decision:
        return ModelAgent.decide(self._playing(games), games)

    def policy(self, games: Games) -> Array:
        return ModelAgent.policy(self._playing(games), games)

    def values(self, games: Games) -> Array:
        return ModelAgent.values(self._playing(games), games)

    def analyze(
        self, board: Board, sims: int | None = None, seconds: float | None = None
    ) -> Analysis:
        return ModelAgent.analyze(self._playing(board), board, sims, seconds)

    def aids_for(self, rules: Rules) -> tuple[str, ...]:
        """Those of the network that plays these rules."""
        return tuple(aid for aid in self._agent_for(rules).aids if aid != transfer_aid(rules))

    def _playing(self, asked: Games | Board) -> ModelAgent:
        """The agent for these games. For a wrong type it is `self`, which raises the error."""
        return self._agent_for(asked.rules) if isinstance(asked, Games | Board) else self

    def _agent_for(self, rules: Rules) -> ModelAgent:
        if why := why_unfit(self.rule_sets, self.transfer or False, rules):
            raise ValueError(f"{self.description} was trained for {why}")
        if (own := nearest_rules(self.rule_sets, rules)) == self.rules:
            return self
        if own not in self._others:
            with torch.inference_mode(False):  # the network outlives the caller's inference mode
                self._others[own] = self._load(self._shipped.file(own))
        other = self._others[own]
        other.budget, other.temperature, other._rngs = self.budget, self.temperature, self._rngs
        return other


def load_pretrained(spec: AgentSpec, seed: int) -> Agent:
    options = dict(spec.options)
    version: Any = options.pop("version", None)
    if version not in (None, VERSION, TRANSFER_VERSION):
        raise ValueError(
            f"this release has version {VERSION} of pretrained, not {version}. "
            f"With transfer=true it also has version {TRANSFER_VERSION}"
        )
    if not (shipped := SHIPPED.get(spec.weights_name)):
        names = (rules.name for rules in SHIPPED["pretrained"].rule_sets)
        raise ValueError(unknown_name("weights", str(options["weights"]), names))
    shown = {"weights": options.pop("weights")} if "weights" in options else {}
    usual = TRANSFER_VERSION if options.get("transfer") else VERSION
    load = partial(_load, options, shown | {"version": int(version or usual)}, seed)
    agent = load(shipped.file("american"))
    return Pretrained(agent, shipped, load) if len(shipped.rule_sets) > 1 else agent


def _load(options: dict[str, Any], shown: dict[str, Any], seed: int, path: Path) -> Any:
    agent: Any = load_checkpoint(path, "pretrained", options, {"seed": seed}, "version", "weights")
    name, own = split_options(agent.description)
    agent.description = join_options(name, own | shown)
    agent.checkpoint_info = None  # the version identifies its weights
    return agent
