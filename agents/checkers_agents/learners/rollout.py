"""The actor: self-play, one decision at a time, with forced hops played through."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from checkers_agents.learners.league import League
from checkers_agents.learners.recurrent import RecurrentStates
from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory, interrupted
from checkers_agents.networks.positions import pack
from checkers_agents.runtime.evaluations import counting
from checkers_agents.runtime.hardware import Hardware
from checkers_agents.search.tree import play_forced
from checkers_env import BatchEnv
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import ONGOING, play, reward_of
from checkers_env.engine.hops import NO_HOP
from checkers_env.engine.records import Array
from checkers_env.engine.rng import random_fraction
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.stepping import decode_action
from checkers_env.games import hops_on

_CLEARLY_WON, _LEVEL, _IDLE_PLIES = 0.85, 0.1, 5

# From the games' positions to the column "action", and any others to keep. With "truncated" among
# them, those games are cut short after their actions.
Act = Callable[[Batch], Mapping[str, Tensor]]


class Actor:
    """Plays and records a learner's games. To change the rewards or the starts, extend `step`.

    Attributes:
        env: The games.
        config: The learner's.
        random: The learner's generator.
    """

    transient: ClassVar[tuple[str, ...]] = ("_graphed", "_checked")
    recurrent_states: RecurrentStates | None = None  # which the learner sets, if it has any

    def __init__(
        self,
        env: BatchEnv,
        league: League | None,
        config: Any,
        hardware: Hardware,
        random: torch.Generator,
    ) -> None:
        self.env, self.league, self.config = env, league, config
        self.hardware, self.random = hardware, random
        self._graphed: GraphedRollout | None = None
        self._checked = True  # unchecked, it never waits for a GPU

    def rollout(self, act: Act, steps: int) -> Trajectory:
        """Make `steps` decisions in every game."""
        if self.league:
            with counting():  # an opponent's evaluations are not the learner's
                self.league.begin_rollout(self.random)
        played = [self._transitions(act).columns for _ in range(steps)]
        columns = {name: torch.stack([step[name] for step in played]) for name in played[0]}
        trajectory = Trajectory(self.env.rules, self.hardware, columns)
        trajectory.truncated[:-1] |= interrupted(trajectory[:-1], trajectory[1:])
        return trajectory

    def graphed_rollout(self, act: Act, steps: int) -> Trajectory:
        """As one CUDA graph, if it can be. Every call must give the same `act` and `steps`."""
        if self.league or not self.hardware.all_on_gpu:
            return self.rollout(act, steps)
        if self._graphed is None:
            self._graphed = GraphedRollout(self, act, steps)
        self._checked = False
        trajectory = self._graphed()
        self._checked = True
        return trajectory

    def step(self, chosen: Batch) -> Batch:
        """Play `chosen.action` in each game, and return the transitions.

        Games that end are replaced, so `env` then holds the positions of the next decisions.
        """
        env, hardware, league = self.env, self.hardware, self.league
        device, games = env.device, (len(env), env.rules, env.records)
        if self._checked:
            hops = hops_on(device, env.rules, env.records, hardware.buffer(chosen.action))
        else:
            hops = device.empty(len(env), np.int64)
            device.run(decode_action, *games, hardware.buffer(chosen.action), hops)
        results = [device.empty(len(env), kind) for kind in (np.float32, np.float32, bool)]
        if league:
            with counting():
                league.play(device.download(hops))
        else:
            device.run(_advance, *games, hops)
        device.run(_score, *games, chosen.positions.views, env.max_steps, *results)
        reward, discount, too_long = map(hardware.tensor, results)
        next_position, terminated = pack(hardware, env.records), discount == 0
        truncated = (too_long | chosen.columns.get("truncated", False)) & ~terminated
        ended = hardware.buffer(terminated | truncated)
        if league:
            league.end_games(device.download(ended))
        env.restart_ended(ended)
        if league:
            with counting():
                league.open_games()
        transition = {
            "action": chosen.action.long(),
            "reward": reward,
            "unshaped_reward": reward.clone(),
            "discount": discount,
            "terminated": terminated,
            "truncated": truncated,
            "next_position": next_position,
        }
        return Batch(env.rules, hardware, chosen.columns | transition)

    def _transitions(self, act: Act) -> Batch:
        played = self.step(self._decide(act))
        return self.recurrent_states.advance(played) if self.recurrent_states else played

    def _decide(self, act: Act) -> Batch:
        env, hardware = self.env, self.hardware
        if self.league and self.league.drop_restarted():
            with counting():
                self.league.open_games()
        now = Batch(env.rules, hardware, {"position": pack(hardware, env.records)})
        now = self.recurrent_states.recall(now) if self.recurrent_states else now
        given = act(now)
        if "action" not in given or given.keys() & TRANSITION.keys() - {"action", "truncated"}:
            raise ValueError(
                f"`act` must return 'action', and no column that results from the action, such as "
                f"'reward'. It returned {list(given)}. Change such columns in the actor's `step`"
            )
        if self._checked and not torch.equal(now.position, pack(hardware, env.records)):
            raise ValueError(
                "`act` changed the games that it was asked about. Restart games after the "
                "actor's `step`, or between rollouts"
            )
        return now.with_columns(given)


class GraphedRollout:
    """A whole rollout as one CUDA graph, which would freeze any Python in `act` that varies."""

    def __init__(self, actor: Actor, act: Act, steps: int) -> None:
        def play() -> None:
            self._played = actor.rollout(act, steps)

        self._hardware, self._play = actor.hardware, actor.hardware.graphed(play, actor.random)

    def __call__(self) -> Trajectory:
        """A copy, since each replay writes to the same tensors."""
        self._play()
        columns = {name: column.clone() for name, column in self._played.columns.items()}
        return Trajectory(self._played.rules, self._hardware, columns)


def game_metrics(trajectory: Trajectory) -> dict[str, float]:
    """What a rollout shows of the games that ended in it."""
    metrics = {}
    if ended := int(trajectory.ended.sum()):
        metrics["selfplay/draw_rate"] = int(trajectory.drawn.sum()) / ended
        metrics["selfplay/truncation_rate"] = int(trajectory.truncated.sum()) / ended
        metrics["selfplay/steps_per_game"] = trajectory.action.numel() / ended
    return metrics


@inlined
def _advance(index: int, rules: RuleMasks, games: Array, hops: Array) -> None:
    if hops[index] != NO_HOP:  # unchecked, from a network that has diverged
        play(rules, games[index], hops[index])
        play_forced(rules, games[index])


@inlined
def _score(
    index: int,
    rules: RuleMasks,
    games: Array,
    before: Array,
    max_steps: int,
    rewards: Array,
    discounts: Array,
    too_long: Array,
) -> None:
    game = games[index]
    sign = 1 if game.player == before[index].player else -1
    rewards[index] = reward_of(rules, game, before[index].player)
    discounts[index] = sign if game.verdict == ONGOING else 0
    too_long[index] = game.steps >= max_steps


def settled_games(env: BatchEnv, hardware: Hardware, values: Tensor, chance: float) -> Tensor:
    """With that chance, each game that looks won or dead drawn by these values."""
    settled = env.device.empty(len(env), bool)
    arguments = env.records, env.rngs, hardware.buffer(values), chance, settled
    env.device.run(_mark_settled, len(env), env.rules, *arguments)
    return hardware.tensor(settled)


@inlined
def _mark_settled(
    index: int,
    rules: RuleMasks,
    games: Array,
    rngs: Array,
    values: Array,
    chance: float,
    settled: Array,
) -> None:
    lead = abs(values[index])
    looks_so = lead > _CLEARLY_WON or (lead < _LEVEL and games[index].reversible >= _IDLE_PLIES)
    settled[index] = looks_so and chance > 0 and random_fraction(rngs, index) < chance
