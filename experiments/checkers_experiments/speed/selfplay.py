"""The speed of self-play without its learning, beside that of inference only."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

from checkers_agents.learners import AlphaZero, Setup
from checkers_agents.networks.evaluator import inference
from checkers_agents.networks.network import BuiltInNetwork, Network, make_network
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.evaluations import counting
from checkers_agents.runtime.hardware import Hardware, choose_hardware, side_by_side, torch_threads
from checkers_agents.search.mcts import shares
from checkers_env import Rules
from checkers_env.devices.cpu import available_cores
from checkers_experiments.speed import plain_mlp
from checkers_experiments.speed.plan import (
    AMERICAN,
    INFERENCE_ONLY,
    MCTX,
    OPENSPIEL,
    OURS,
    Plan,
    Trial,
    Work,
    Works,
)
from checkers_experiments.speed.workloads import settle
from checkers_experiments.training import RunConfig, load_config
from checkers_experiments.training.config import parse_config

_PRESETS = "plain", "quick"
_ROLLOUT = 4  # moves between writes to the replay buffer. The presets make more.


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


def own_module_config() -> RunConfig:
    """The games and the search of `quick`, in float32, with a network from a file."""
    return load_config(
        "quick", {"network.name": plain_mlp.__file__, "learner.low_precision": False}
    )


class SelfPlay(AlphaZero):
    """The learner's own searches, moves and writes to its replay buffer: one rollout a call."""

    def __init__(
        self, rules: Rules, config: RunConfig, hardware: Hardware, rollout: int = 1
    ) -> None:
        settings = {"rollout": rollout, "window": 1, "value_target": "lambda_return"}
        learner = self.Config.model_validate(config.learner.model_dump() | settings)
        network, plies = _opinionated_network(rules, config), config.starts.random_plies
        super().__init__(learner, Setup(network, config.optimizer, hardware, 0, None, plies))
        settle(self.env)

    def __call__(self) -> dict[str, int]:
        with counting() as counted, inference(self.network):
            trajectory = self.collect()
            self.replay.add(trajectory.with_columns(self.targets(trajectory)))
        return {
            "evaluations": counted.searched,
            "simulations": self.config.rollout * self.config.games * self.config.search.simulations,
        }

    def inference_only(self) -> Work:
        """As many forward passes as one search makes, on as many threads, with inputs at hand."""
        hardware, calls = self.hardware, self.config.search.simulations + 1
        parts = shares(self.network, len(self.env), hardware)
        passes = [hardware.graphed(self._forward_pass(part)) for part in parts]

        def repeat(forward: Callable[[], object]) -> None:
            with torch.inference_mode(), hardware.autocast():
                for _ in range(calls):
                    forward()

        def work() -> dict[str, int]:
            side_by_side([partial(repeat, forward) for forward in passes])
            return {"evaluations": calls * self.config.games}

        return work

    def _forward_pass(self, games: slice) -> Callable[[], object]:
        network = self.network
        positions = Positions.of_games(self.rules, self.hardware, self.env.records[games])
        if not isinstance(network, BuiltInNetwork):
            return partial(network, positions.observation())
        if self._quantized:
            return partial(self._quantized.evaluate_packed, positions)
        features = network.features(positions)
        return partial(network.evaluate_features, positions, features)


def _opinionated_network(rules: Rules, config: RunConfig) -> Network:
    """A new network finds all moves equal, and its trees would be shallower than real ones."""
    network, rng = make_network(rules, config.network), torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        if not parameter.any():
            parameter.detach().normal_(std=config.network.width**-0.5, generator=rng)
    return network


def selfplay_trials(plan: Plan) -> Iterator[Trial]:
    reference = reference_config(plan.on_gpu)
    name = "2M weights" if plan.on_gpu else "140k weights"
    for threads in plan.threads:
        yield from _trial(plan, name, reference, threads, with_peers=not plan.on_gpu)
    if not plan.on_gpu:
        for preset in _PRESETS:
            yield from _trial(plan, preset, load_config(preset), plan.threads[-1], with_peers=False)
        yield from _trial(plan, "a user's MLP", own_module_config(), plan.threads[-1], False)


def _trial(
    plan: Plan, name: str, config: RunConfig, threads: int, with_peers: bool
) -> Iterator[Trial]:
    """Yields one trial, and holds torch to its threads while that is timed."""
    hardware = choose_hardware(plan.device, threads)
    with torch_threads(threads):
        works: Works = {}
        for rules in plan.variants:
            player = SelfPlay(rules, config, hardware, _ROLLOUT)
            works[rules, OURS], works[rules, INFERENCE_ONLY] = player, player.inference_only()
            if with_peers and rules == AMERICAN:
                works |= _peers(plan, player, config.network.width, threads)
        yield {f"Self-play, {name}, {config.learner.games:,} games, {plan.where(threads)}": works}


def _peers(plan: Plan, ours: SelfPlay, width: int, threads: int) -> Works:
    """OpenSpiel searches on one thread, and JAX takes every core."""
    works, search = {}, ours.config.search
    if threads == 1 and (openspiel := plan.peer(OPENSPIEL)):
        works[AMERICAN, OPENSPIEL] = openspiel.play_by_mcts(ours.network, search.simulations)
    if threads == available_cores() and (mctx := plan.peer(MCTX)):
        weights = sum(parameter.numel() for parameter in ours.network.parameters())
        works[AMERICAN, MCTX] = mctx.SelfPlay(
            ours.config.games, width, weights, search.simulations, search.candidates
        )
    return works
