"""AlphaZero: learn the policy that a search finds, and the value that the game then shows.

By default that value is a lambda-return of the later searches' values, so no step waits for its
game to end.
"""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from checkers_agents.learners.base import Learner, Setup
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.configs import AlphaZeroConfig
from checkers_agents.learners.optimizer import in_process_group, on_all_ranks
from checkers_agents.learners.returns import outcome_chances, search_returns
from checkers_agents.learners.rollout import settled_games
from checkers_agents.learners.searching import replayed_columns, search_columns, value_targets
from checkers_agents.learners.trajectory import Batch, Column, Trajectory
from checkers_agents.networks.evaluator import inference
from checkers_agents.networks.int8_products import instructions
from checkers_agents.networks.model import DRAW, Output, value_of
from checkers_agents.networks.network import BuiltInNetwork
from checkers_agents.networks.quantized import QuantizedNetwork
from checkers_agents.search.mcts import BatchSearch
from checkers_agents.search.tree import tree_bytes

_ENTROPY_ROWS = 128  # of a batch; they are a random sample, and all of it would slow learning
_RESULT_COLUMNS = {"value_target", "draw_target"}


class AlphaZero(Learner):
    """Its batches have `policy_target` (N, actions), `value_target` and `search_value`.

    A network with the extra `value_logits`, for a win, a draw and a loss, gets `draw_target` too.
    """

    Config = AlphaZeroConfig
    config: AlphaZeroConfig
    uses_search = True
    graphable = True
    transient = ("_rows", "_learn_from_rows")

    def __init__(self, config: AlphaZeroConfig, setup: Setup) -> None:
        super().__init__(config, setup)
        hardware, env, network = self.hardware, self.env, self.network
        built_in = network if isinstance(network, BuiltInNetwork) else None
        self._check_wdl(self._traced.output)
        self._quantized = None
        if built_in and built_in.config.body == "gated" and hardware.prefers_int8:
            self._quantized = QuantizedNetwork(built_in)
        self._search = BatchSearch(
            self._quantized or network, self.rules, env.records, config.search, hardware, env.rngs
        )
        size = config.replay_steps, config.games
        self.replay = self.Replay(self.rules, hardware, *size, self._columns())

        self._rows = torch.zeros(
            config.batch_size, dtype=torch.int64, device=hardware.network_device
        )
        self._learn_from_rows = lambda: self.gradient_step(self.replay[self._rows])
        if self._may_graph and not in_process_group():
            self._learn_from_rows = hardware.graphed(self._learn_from_rows)  # type: ignore[assignment]

    @property
    def precision(self) -> str:
        search = f", and int8 with {instructions()} in the search" if self._quantized else ""
        return super().precision + search

    def collect(self) -> Trajectory:
        if self._quantized:
            self._quantized.refresh()
        with self._search.counted():
            return self.rollout(self._act, self.config.rollout)

    def _act(self, _batch: Batch) -> dict[str, Tensor]:
        roots = self._search.run()
        settled = settled_games(self.env, self.hardware, roots.value, self.config.settled_cut)
        columns = search_columns(roots) | {"truncated": settled}
        if self._has_wdl:  # the search carries only values, so this is the network's own
            logits = torch.cat([output.extras["value_logits"] for output in roots.outputs])
            columns["draw_chance"] = logits.softmax(dim=1)[:, DRAW]
        return columns

    def targets(self, trajectory: Trajectory) -> dict[str, Tensor]:
        value = value_targets(trajectory, self.config.discount, self.config.trace_decay)
        if not self._has_wdl:
            return {"value_target": value}
        drawn, goes_on = trajectory.drawn.float(), trajectory.discount.abs()
        truncated, decay = trajectory.truncated, self.config.trace_decay
        draw = search_returns(trajectory.draw_chance, drawn, goes_on, truncated, 1, decay)
        return {"value_target": value, "draw_target": draw}

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        self._check_wdl(output)
        if self._has_wdl:
            outcomes = outcome_chances(batch.value_target, batch.draw_target)
            value_loss = cross_entropy(output.extras["value_logits"], outcomes)
        else:
            value_loss = mse_loss(output.values, batch.value_target)
        if output.by_slot:  # the same loss, without expanding the target to all actions
            target = batch.by_slot("policy_target")
            policy_loss = output.policy.cross_entropy_by_column(target).mean()
        else:
            policy_loss = output.policy.cross_entropy(batch.policy_target).mean()
        self.log("losses/value_loss", value_loss)
        with torch.no_grad():
            self.log("losses/entropy", output.policy.entropy(_ENTROPY_ROWS).mean())
        return {"policy_loss": policy_loss, "weighted_value": self.config.value_weight * value_loss}

    def update(self, trajectory: Trajectory) -> None:
        config = self.config
        self.replay.add(trajectory)
        ready = torch.arange(self.replay.steps * config.games, device=self.hardware.network_device)
        if config.value_target == "result":
            ready = ready[self._label_finished_games().flatten()]
            if not on_all_ranks(len(ready) > 0, self.hardware):
                return
        for _ in range(self.replay.updates_due(trajectory, config.reuse, config.batch_size)):
            places = self.replay.draw(ready, config.batch_size, self.random)
            self._rows.copy_(self.replay.rows(places))
            self._learn_from_rows()

    def _label_finished_games(self) -> Tensor:
        """Carry results back through the buffer. Marks the games that ended in the window."""
        held = self.replay.trajectory()
        with inference(self.network):
            targets = self.targets(held)
        self.replay.replace({name: targets[name] for name in targets.keys() & _RESULT_COLUMNS})
        ends_to_come = held.ended.flip(0).cumsum(dim=0).flip(0)
        ends_in_window = held.ended[-self.config.window * self.config.rollout :].sum(dim=0)
        return (ends_to_come > 0) & (ends_to_come <= ends_in_window)

    @property
    def _has_wdl(self) -> bool:
        return "value_logits" in self._traced.output.extras

    def _check_wdl(self, output: Output) -> None:
        """Else the values that the search reads would never be trained."""
        logits, values = output.extras.get("value_logits"), output.values
        if output.by_slot or (logits is None and not self._has_wdl):
            return
        if not (
            self._has_wdl
            and getattr(logits, "shape", None) == (len(values), 3)
            and torch.allclose(value_of(logits), values, atol=0.02)
        ):
            raise ValueError(
                "the extra value_logits must be (N, 3) for a win, a draw and a loss, in training "
                "and in eval mode, and the values their chance of a win less that of a loss"
            )

    def _columns(self) -> dict[str, Column]:
        return replayed_columns(self.rules, *self._has_wdl * ["draw_chance", "draw_target"])

    def bytes_needed(self) -> int:
        config = self.config
        replay = config.replay_steps * row_bytes(self._columns())
        game = tree_bytes(self.rules, config.search.simulations) + replay
        learning = config.batch_size * self._traced.training_bytes
        return super().bytes_needed() + config.games * game + learning
