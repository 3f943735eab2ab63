"""The speed of self-play without its learning, beside that of its network alone."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from checkers_agents.hardware import Hardware, choose_hardware, side_by_side, torch_threads
from checkers_agents.learners.alphazero import AlphaZero, AlphaZeroConfig
from checkers_agents.learners.base import Setup
from checkers_agents.networks.model import Network
from checkers_agents.search.batched import Evaluator, Search
from checkers_env import Rules
from checkers_experiments.speed.plan import (
    AMERICAN,
    INFERENCE_ONLY,
    OPENSPIEL,
    OURS,
    Plan,
    Trial,
    Work,
)
from checkers_experiments.speed.workloads import settle
from checkers_experiments.training import RunConfig, load_config
from checkers_experiments.training.config import parse_config

_PRESET = "plain"


def reference_config(on_gpu: bool, games: int | None = None, sims: int | None = None) -> RunConfig:
    """Sizes that no preset's tuning changes: about 140,000 weights, or 2 million on a GPU."""
    width, blocks, usual_games, usual_sims = (512, 4, 16_384, 32) if on_gpu else (128, 3, 512, 16)
    return parse_config(
        {
            "network": {"width": width, "blocks": blocks},
            "learner": {
                "games": games or usual_games,
                "search": {"simulations": sims or usual_sims},
            },
        }
    )


class SelfPlay(AlphaZero):
    """The learner's own search and moves, one decision in each game a call."""

    def __init__(self, rules: Rules, config: RunConfig, hardware: Hardware) -> None:
        settings = config.learner.model_dump() | {"rollout": 1, "window": 1}
        learner = AlphaZeroConfig.model_validate(settings)
        network, plies = _opinionated_network(rules, config), config.starts.random_plies
        super().__init__(learner, Setup(network, config.optimizer, hardware, 0, None, plies))
        settle(self.env)

    def __call__(self) -> dict[str, int]:
        before = self._search.evaluations()
        self._play_rollout()
        return {
            "evaluations": self._search.evaluations() - before,
            "simulations": self.config.games * self.config.search.simulations,
        }

    def network_alone(self) -> Work:
        """As many network calls as one search makes, on such a search's inputs and threads."""
        hardware, calls = self.hardware, self.config.search.simulations + 1
        recorder = _Recorder(self._quantized or self.network)
        Search(recorder, self.env.records, self.config.search, hardware).run()
        steps = [hardware.graphed(call) for call in recorder.calls.values()]

        def evaluate(step: Callable[[], object]) -> None:
            with torch.inference_mode(), hardware.autocast():
                for _ in range(calls):
                    step()

        def work() -> dict[str, int]:
            side_by_side([partial(evaluate, step) for step in steps])
            return {"evaluations": calls * self.config.games}

        return work


class _Recorder:
    """Keeps one call of the evaluator for each share of a search, to be made again."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self.layout = evaluator, evaluator.layout
        self.calls: dict[int, Callable[[], Any]] = {}

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        call = self.calls[features.data_ptr()] = partial(self._evaluator, features)
        return call()


def _opinionated_network(rules: Rules, config: RunConfig) -> Network:
    """A new network finds all moves equal, and its trees would be shallower than real ones."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        network = Network(rules, config.network)
        for parameter in network.parameters():
            if not parameter.any():
                parameter.normal_(std=config.network.width**-0.5)
    return network


def selfplay_trials(plan: Plan) -> Iterator[Trial]:
    reference = reference_config(plan.on_gpu)
    name = "2M weights" if plan.on_gpu else "140k weights"
    yield from _trial(plan, name, reference, plan.threads[0], with_peer=not plan.on_gpu)
    if not plan.on_gpu:
        yield from _trial(plan, _PRESET, load_config(_PRESET), plan.threads[-1], with_peer=False)


def _trial(
    plan: Plan, name: str, config: RunConfig, threads: int, with_peer: bool
) -> Iterator[Trial]:
    """Yields one trial, and holds torch to its threads while that is timed."""
    hardware = choose_hardware(plan.device, threads)
    with torch_threads(threads):
        works: dict[tuple[Rules, str], Work] = {}
        for rules in plan.variants:
            player = SelfPlay(rules, config, hardware)
            works[rules, OURS], works[rules, INFERENCE_ONLY] = player, player.network_alone()
            if with_peer and rules == AMERICAN and (openspiel := plan.peer(OPENSPIEL)):
                sims = player.config.search.simulations
                works[rules, OPENSPIEL] = openspiel.play_by_mcts(player.network, sims)
        yield Trial(
            f"Self-play, {name}, {config.learner.games:,} games, {plan.where(threads)}", works
        )
