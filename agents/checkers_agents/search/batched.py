"""One search for each game of a batch, with one network call a simulation for all of them."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from checkers_agents.hardware import Hardware, side_by_side
from checkers_agents.networks.inputs import Layout, slot_count
from checkers_agents.search.gumbel import halving_schedule
from checkers_agents.search.simulation import PLAN, begin_search, conclude, simulate
from checkers_agents.search.tree import EDGE, NODE, TREE
from checkers_agents.settings import Settings
from checkers_env import Rules
from checkers_env.devices.base import Buffer

MAX_SIMULATIONS = 1_000_000
_FEWEST_GAMES_IN_A_SHARE = 128


class Evaluator(Protocol):
    """What the search needs of a network."""

    layout: Layout

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, one a slot, and the mover's value, for each position."""


class SearchConfig(Settings):
    simulations: int = Field(default=16, ge=0, le=MAX_SIMULATIONS)
    """Leaves added to the tree for each decision."""
    rule: Literal["gumbel", "puct"] = "gumbel"
    """Gumbel AlphaZero, or classic PUCT with Dirichlet noise."""
    candidates: int = Field(default=8, ge=2, le=64)
    """Gumbel: root actions that sequential halving starts with."""
    value_scale: float = Field(default=0.5, gt=0, le=100)
    """Gumbel: how far a value, from -1 to 1, outweighs a logit."""
    prior_weight: float = Field(default=1.0, gt=0, le=1)
    """Multiplies the logits. Below 1, the policy that is learned stays softer."""
    lean: float = Field(default=0.0, ge=0, le=1000)
    """How far a node's value leans towards its best edge's: 0 for their plain mean."""
    exploration: float = Field(default=0.5, gt=0, le=100)
    """PUCT: the weight of the prior."""
    dirichlet_alpha: float = Field(default=1.0, ge=0.01, le=100)
    """PUCT: the concentration of the noise at the root."""
    dirichlet_share: float = Field(default=0.25, ge=0, le=1)
    """PUCT: the share of the root's prior that is noise."""


class Decisions(NamedTuple):
    """Buffers on the games' device, which the next search overwrites."""

    hops: Buffer  # (games,) int64
    policies: Buffer  # (games, slots) float32 probabilities
    values: Buffer  # (games,) float32, for the mover


def tree_bytes(rules: Rules, config: SearchConfig) -> int:
    """The memory that one game's search takes, near enough."""
    nodes, edges = _tree_size(rules, config)
    return nodes * NODE.itemsize + edges * EDGE.itemsize + 24 * slot_count(rules)


def _tree_size(rules: Rules, config: SearchConfig) -> tuple[int, int]:
    """Room for nodes and edges. The root's always fit, and the others get well over the mean."""
    return config.simulations + 1, slot_count(rules) + config.simulations * edges_per_node(rules)


def edges_per_node(rules: Rules) -> int:
    return 16 if rules.kings == "step" else 32


class Search:
    """Searches the engine records in `games`, as they stand at each call of `run`.

    On a CPU each thread takes its own share of a large batch through the whole search. That keeps
    every core busy, where torch's threads would wait for each other after each small layer.

    Args:
        streams: Random streams, one a game, for the noise at the root. None searches without.
    """

    def __init__(
        self,
        evaluate: Evaluator,
        games: Buffer,
        config: SearchConfig,
        hardware: Hardware,
        rngs: Buffer | None = None,
    ) -> None:
        count, device, rules = len(games), hardware.games, evaluate.layout.rules
        hardware.require_memory(
            count * tree_bytes(rules, config),
            f"searching {count:,} games with {config.simulations:,} simulations",
        )
        self._decisions = Decisions(
            device.empty(count, np.int64),
            device.empty((count, slot_count(rules)), np.float32),
            device.empty(count, np.float32),
        )
        threads = torch.get_num_threads() if hardware.network.type == "cpu" else 1
        shares = max(1, min(threads, count // _FEWEST_GAMES_IN_A_SHARE))
        parts = [slice(n * count // shares, (n + 1) * count // shares) for n in range(shares)]
        self._forests = [
            _Forest(
                evaluate,
                games[part],
                config,
                hardware,
                None if rngs is None else rngs[part],
                Decisions(*(buffer[part] for buffer in self._decisions)),
            )
            for part in parts
        ]

    def run(self) -> Decisions:
        """Every game must have a legal hop. On a GPU, nothing here waits for the device."""
        side_by_side([forest.search for forest in self._forests])
        return self._decisions

    def evaluations(self) -> int:
        """Positions whose evaluation the searches so far have used. Finished games need none."""
        return sum(forest.evaluations() for forest in self._forests)


class _Forest:
    """The trees of the games that share their network calls."""

    def __init__(
        self,
        evaluate: Evaluator,
        games: Buffer,
        config: SearchConfig,
        hardware: Hardware,
        rngs: Buffer | None,
        decisions: Decisions,
    ) -> None:
        rules = evaluate.layout.rules
        self._evaluate, self._rules, self._hardware = evaluate, rules, hardware
        self._games, self._simulations, self._decisions = games, config.simulations, decisions
        count, device = len(games), hardware.games
        nodes, edges = _tree_size(rules, config)
        self._trees = device.upload(np.zeros(count, TREE))
        self._nodes = device.empty((count, nodes), NODE)
        self._edges = device.empty((count, edges), EDGE)
        self._features = evaluate.layout.new_features(device, count)
        self._plan = device.upload(_plan(config, explores=rngs is not None))
        self._schedule = device.upload(halving_schedule(config.candidates, config.simulations + 1))
        self._noise = device.empty((count, slot_count(rules)), np.float32)
        self._rngs = device.empty(count, np.int64) if rngs is None else rngs
        self._searched = False

    def search(self) -> None:
        # An agent's forest is used once. It is not worth a graph, and is freed sooner without.
        step = self._graphed_step if self._searched else self._evaluate_and_simulate
        self._searched = True
        self._launch(
            begin_search, self._games, self._trees, self._nodes, self._edges, self._features
        )
        with torch.inference_mode(), self._hardware.autocast():
            for _ in range(self._simulations + 1):  # the first call evaluates the roots
                step()
        self._launch(conclude, self._nodes, self._edges, self._plan, self._noise, *self._decisions)

    def evaluations(self) -> int:
        return int(self._hardware.games.download(self._trees)["evaluations"].sum())

    @cached_property
    def _graphed_step(self) -> Callable[[], None]:
        return self._hardware.graphed(self._evaluate_and_simulate)

    def _evaluate_and_simulate(self) -> None:
        hardware = self._hardware
        logits, values = self._evaluate(hardware.tensor(self._features))
        self._launch(
            simulate,
            *(self._games, self._trees, self._nodes, self._edges, self._features),
            *(self._plan, self._schedule, self._noise, self._rngs),
            *(hardware.buffer(logits), hardware.buffer(values)),
        )

    def _launch(self, body: Callable[..., None], *arguments: Buffer) -> None:
        self._hardware.games.run(body, len(self._games), self._rules, *arguments)


def _plan(config: SearchConfig, explores: bool) -> np.ndarray:
    values = config.model_dump() | {"uses_puct": config.rule == "puct", "explores": explores}
    return np.array([tuple(values[name] for name in PLAN.names or ())], PLAN)
