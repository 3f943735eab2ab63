"""MuZero: learn a model of the game, and learn the policy that a search of that model finds.

Schrittwieser et al., "Mastering Atari, Go, chess and shogi by planning with a learned model", 2020,
with the search of Gumbel MuZero. One step of the model is a decision and the forced hops after it,
so the players do not alternate, and the model also learns who moves next.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from checkers_agents.bots.base import forwards_options
from checkers_agents.learners.base import Learner, Report, Setup
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.configs import MuZeroConfig
from checkers_agents.learners.rollout import settled_games
from checkers_agents.learners.searching import replayed_columns, search_columns, value_targets
from checkers_agents.learners.trajectory import Batch, Trajectory
from checkers_agents.networks.dynamics import dynamics_of
from checkers_agents.networks.flops import PASSES_TO_TRAIN, network_flops
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import Network
from checkers_agents.players.muzero_agent import MuZeroAgent
from checkers_agents.runtime.evaluations import Evaluations
from checkers_agents.search.mcts import BatchSearch
from checkers_agents.search.tree import tree_bytes
from checkers_env import Agent


class MuZero(Learner):
    """Its batches have the columns of AlphaZero's, and those that `unrolled` adds."""

    Config = MuZeroConfig
    config: MuZeroConfig
    uses_search = True
    network_bodies = ("gated", "mlp")

    def __init__(self, config: MuZeroConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        env, model = self.env, dynamics_of(self.network)
        self._search = BatchSearch(
            self.network, self.rules, env.records, config.search, self.hardware, env.rngs, model
        )
        size = config.window * config.rollout, config.games
        self.replay = self.Replay(self.rules, self.hardware, *size, replayed_columns(self.rules))

    def collect(self) -> Trajectory:
        with self._search.counted():
            return self.rollout(self._act, self.config.rollout)

    def _act(self, _batch: Batch) -> dict[str, Tensor]:
        roots = self._search.run()
        settled = settled_games(self.env, self.hardware, roots.value, self.config.settled_cut)
        return search_columns(roots) | {"truncated": settled}

    def targets(self, trajectory: Trajectory) -> dict[str, Tensor]:
        config = self.config
        return {"value_target": value_targets(trajectory, config.discount, config.trace_decay)}

    def unrolled(self, sequences: Trajectory) -> Batch:
        """The first position of each sequence, with (N, unroll) columns for the model's steps.

        Sides and values are from the point of view of the first mover, who is side 1. A step is
        `known` unless its game has ended before it, or is truncated at it.
        """
        steps = sequences[:-1]
        next_sides = steps.discount.cumprod(dim=0)  # 0 once the game has terminated
        sides = torch.cat([torch.ones_like(next_sides[:1]), next_sides[:-1]])
        rewards = (sides * steps.reward).cumsum(dim=0)
        columns = {
            "action": steps.action,
            "side": sides,
            "next_side": next_sides,
            "value_target": rewards + next_sides * sequences.value_target[1:],
            "policy_target": sequences[1:].policy_target * next_sides.abs()[..., None],
            "known": (sides != 0) & (steps.truncated.cumsum(dim=0) == 0),
        }
        return sequences[0].with_columns(
            {f"model_{name}": column.transpose(0, 1) for name, column in columns.items()}
        )

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        model, weight = dynamics_of(self.network), self.config.value_weight

        def by_step(column: Tensor) -> Tensor:
            return column.transpose(0, 1).flatten(0, 1)

        def known_mean(losses: Tensor) -> Tensor:
            return (losses * by_step(batch.model_known)).mean()

        next_sides, states = by_step(batch.model_next_side), [output.extras["embedding"][:, :-1]]
        with self.hardware.autocast():
            for sides, actions in zip(batch.model_side.T, batch.model_action.T, strict=True):
                states.append(model.advance(states[-1], sides, actions))
            hidden = torch.cat(states[1:])
            (values, side_logits), logits = model.predict(hidden), model.logits(hidden, next_sides)

        value_loss = mse_loss(output.values, batch.value_target)
        value_errors = mse_loss(values, by_step(batch.model_value_target), reduction="none")
        policy_errors = cross_entropy(logits, by_step(batch.model_policy_target), reduction="none")
        side_errors = cross_entropy(side_logits, next_sides.long() + 1, reduction="none")
        self.log("losses/value_loss", value_loss)
        with torch.no_grad():
            self.log("losses/entropy", output.policy.entropy().mean())
        return {
            "policy_loss": output.policy.cross_entropy(batch.policy_target).mean(),
            "weighted_value": weight * value_loss,
            "model_policy": known_mean(policy_errors),
            "model_weighted_value": weight * known_mean(value_errors),
            "model_side": known_mean(side_errors),
        }

    def update(self, trajectory: Trajectory) -> None:
        config = self.config
        self.replay.add(trajectory)
        for _ in range(self.replay.updates_due(trajectory, config.reuse, config.batch_size)):
            sequences = self.replay.sequences(config.batch_size, config.unroll + 1, self.random)
            self.gradient_step(self.unrolled(sequences))

    @classmethod
    @forwards_options(MuZeroAgent)
    def make_agent(cls, network: Network, **options: Any) -> Agent:
        """A search of the learned model, or with `sims=0` the raw policy."""
        return MuZeroAgent(network, **options)

    def count_flops(self, report: Report, counted: Evaluations) -> tuple[float, float]:
        """A search calls the network at its root, and the model for each other evaluation."""
        selfplay, learning = super().count_flops(report, counted)
        step, root = dynamics_of(self.network).flops(), network_flops(self.network, self.rules)
        selfplay += (report.evaluations - report.steps) * (step - root)
        learning += counted.trained[self.network] * self.config.unroll * PASSES_TO_TRAIN * step
        return selfplay, learning

    def bytes_needed(self) -> int:
        config, traced = self.config, self._traced
        simulations = config.search.simulations
        search = tree_bytes(self.rules, simulations) + simulations * traced.inference_bytes // 2
        replay = config.window * config.rollout * row_bytes(replayed_columns(self.rules))
        learning = config.batch_size * (1 + config.unroll) * traced.training_bytes
        return super().bytes_needed() + config.games * (search + replay) + learning
