"""Alpha-beta with an NNUE plays itself, and the network learns the values of its searches.

The target is a lambda-return of the roots' values, so no position waits for its game to end.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from checkers_agents.alphabeta.evaluation import SCORE_SCALE
from checkers_agents.bots.base import forwards_options
from checkers_agents.learners.base import Learner, Setup
from checkers_agents.learners.buffers import row_bytes
from checkers_agents.learners.configs import NNUEConfig
from checkers_agents.learners.optimizer import on_all_ranks
from checkers_agents.learners.returns import following, lambda_returns
from checkers_agents.learners.rollout import settled_games
from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import Network
from checkers_agents.nnue.agent import NnueAgent
from checkers_agents.nnue.champion import NnueSearch
from checkers_agents.runtime.evaluations import count_searched
from checkers_env import Agent, Games
from checkers_env.engine.game import VIEW
from checkers_env.envs.kernels import mark_quiet

_REPLAYED = {"position": TRANSITION["position"], "value_target": (torch.float32, ())}


class NNUE(Learner):
    """Its batches are quiet positions with their `value_target`, and have no action or reward."""

    Config = NNUEConfig
    config: NNUEConfig
    uses_search = True
    network_bodies = ("nnue",)
    transient = ("_newest_first",)

    def __init__(self, config: NNUEConfig, setup: Setup) -> None:
        if setup.hardware.network_device.type != "cpu":
            raise ValueError("the nnue learner runs only on the CPU. Set device to cpu")
        super().__init__(config, setup)
        # Games give unequal numbers of quiet positions, so the buffer holds them as one sequence.
        self.replay = self.Replay(self.rules, self.hardware, config.replay_positions, 1, _REPLAYED)
        self._newest_first = torch.arange(config.replay_positions - 1, -1, -1)  # its places

    def collect(self) -> Trajectory:
        config, env = self.config, self.env
        agent = NnueAgent(self._network, nodes=config.nodes, threads=torch.get_num_threads())
        games = Games(self.rules, env.records)

        def act(_batch: Batch) -> dict[str, Tensor]:
            found = agent.search(games)
            self.log("search_depth", found["depth"].mean())
            values = torch.tensor(found["value"] / SCORE_SCALE).tanh().float()
            quiet = np.empty(len(env), bool)
            env.device.run(mark_quiet, len(env), self.rules, env.records, quiet)
            settled = settled_games(env, self.hardware, values, config.settled_cut)
            at_random = torch.rand(len(env), generator=self.random).numpy() < config.epsilon
            actions = np.where(at_random, env.sample_actions(), found["action"])
            return {
                "action": torch.from_numpy(actions),
                "explored": torch.from_numpy(actions != found["action"]),
                "search_value": values,
                "quiet": torch.from_numpy(quiet),
                "truncated": settled,
            }

        trajectory = self.rollout(act, config.rollout)
        count_searched(agent.evaluations)
        return trajectory

    @classmethod
    @forwards_options(NnueSearch)
    def make_agent(cls, network: Network, depth: int | None = None, **options: Any) -> Agent:
        return NnueAgent(network, depth, **{"transfer": network.transfer} | options)

    @classmethod
    def agent_for(cls, network: Network, given: Any = (), /, **offered: Any) -> Agent:
        """It searches a node for each simulation, so that one budget serves every learner."""
        if "sims" in offered:
            offered |= {"nodes": max(offered.pop("sims"), 1), "threads": torch.get_num_threads()}
        return super().agent_for(network, given, **offered)

    def past_player(self, network: Network) -> Agent:
        return self.agent_for(network, sims=self._opponents.past_sims or self.config.nodes)

    def targets(self, trajectory: Trajectory) -> dict[str, Tensor]:
        # A search has looked past its move, so its own value serves where the game is cut off, and
        # where a random action took that move's place.
        config, own, explored = self.config, trajectory.search_value, trajectory.explored
        rewards = trajectory.reward.masked_fill(explored, 0)
        signs, cut = trajectory.discount.masked_fill(explored, 1), trajectory.truncated | explored
        next_values = following(own, cut, final_values=signs * own)
        discounts = config.discount * signs
        returns = lambda_returns(rewards, discounts, cut, next_values, config.trace_decay)
        return {"value_target": own.lerp(returns, config.trace_decay)}

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        return {"value_loss": mse_loss(output.values, batch.value_target)}

    def update(self, trajectory: Trajectory) -> None:
        config, replay = self.config, self.replay
        quiet = trajectory.quiet  # the search evaluates no position with a capture to play
        columns = {name: trajectory.columns[name][quiet][:, None] for name in _REPLAYED}
        replay.add(Trajectory(self.rules, self.hardware, columns))
        if not on_all_ranks(replay.steps > 0, self.hardware):
            return
        share = round(config.replay_share * replay.steps_written)
        newest = min(max(share, int(quiet.sum()), 1), replay.steps)
        recent = self._newest_first[-replay.steps :][:newest]
        for _ in range(replay.updates_due(trajectory.flatten(), config.reuse, config.batch_size)):
            places = replay.draw(recent, config.batch_size, self.random)
            self.gradient_step(replay[replay.rows(places)])

    def bytes_needed(self) -> int:
        config = self.config
        replay = config.replay_positions * (row_bytes(_REPLAYED) + torch.int64.itemsize)
        rollout = config.rollout * config.games * 2 * VIEW.itemsize
        learning = config.batch_size * 4 * 4 * self._network.config.width
        return super().bytes_needed() + replay + rollout + learning
