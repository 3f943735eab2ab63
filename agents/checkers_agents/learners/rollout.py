"""Self-play, as every learner steps it: one decision at a time, with forced hops played through."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from checkers_agents.learners.league import League
from checkers_agents.learners.recurrent import Memory
from checkers_agents.learners.trajectory import TRANSITION, Batch, Trajectory
from checkers_agents.networks.positions import pack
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
from checkers_env.envs.kernels import restart_chosen
from checkers_env.games import hops_on

_CLEARLY_WON, _LEVEL, _IDLE_PLIES = 0.85, 0.1, 5

# From the games' positions to the column "action", and any others to keep. With "truncated" among
# them, those games are cut short after their actions.
Actor = Callable[[Batch], Mapping[str, Tensor]]


def rollout(
    env: BatchEnv,
    hardware: Hardware,
    act: Actor,
    steps: int,
    league: League | None = None,
    checked: bool = True,
    memory: Memory | None = None,
) -> Trajectory:
    """Unless its actions are `checked`, it never waits for a GPU."""
    played = []
    for _ in range(steps):
        now = Batch(env.rules, hardware, {"position": pack(hardware, env.records)})
        now = memory.recall(now) if memory else now
        given = act(now)
        if "action" not in given or given.keys() & TRANSITION.keys() - {"action", "truncated"}:
            raise ValueError(
                f"`act` must give 'action', and none of the columns that follow from it, "
                f"not {list(given)}. Change those on the trajectory"
            )
        chosen = now.with_columns(given)
        step = chosen.with_columns(_step(env, hardware, chosen, league, checked))
        played.append((memory.advance(step) if memory else step).columns)
    columns = {name: torch.stack([step[name] for step in played]) for name in played[0]}
    return Trajectory(env.rules, hardware, columns)


class GraphedRollout:
    """A whole rollout as one CUDA graph, which would freeze any Python in `act` that varies."""

    def __init__(
        self, env: BatchEnv, hardware: Hardware, act: Actor, steps: int, random: torch.Generator
    ) -> None:
        def play() -> None:
            self._played = rollout(env, hardware, act, steps, checked=False)

        self._hardware, self._play = hardware, hardware.graphed(play, random)

    def __call__(self) -> Trajectory:
        """A copy, since each replay writes to the same tensors."""
        self._play()
        columns = {name: column.clone() for name, column in self._played.columns.items()}
        return Trajectory(self._played.rules, self._hardware, columns)


def game_metrics(trajectory: Trajectory) -> dict[str, float]:
    """What a rollout shows of the games that ended in it."""
    metrics = {}
    if ended := int(trajectory.ended.sum()):
        draws = trajectory.terminated & (trajectory.reward == 0)
        metrics["selfplay/draw_rate"] = int(draws.sum()) / ended
        metrics["selfplay/truncation_rate"] = int(trajectory.truncated.sum()) / ended
        metrics["selfplay/steps_per_game"] = trajectory.action.numel() / ended
    return metrics


def _step(
    env: BatchEnv,
    hardware: Hardware,
    chosen: Batch,
    league: League | None,
    checked: bool,
) -> dict[str, Tensor]:
    device, games = env.device, (len(env), env.rules, env.records)
    if checked:
        hops = hops_on(device, env.rules, env.records, hardware.buffer(chosen.action))
    else:
        hops = device.empty(len(env), np.int64)
        device.run(decode_action, *games, hardware.buffer(chosen.action), hops)
    results = [device.empty(len(env), kind) for kind in (np.float32, np.float32, bool)]
    if league:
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
    device.run(restart_chosen, *games, ended, env.rngs, *env.opening)
    if league:
        league.open_games()
    return {
        "action": chosen.action.long(),
        "reward": reward,
        "discount": discount,
        "terminated": terminated,
        "truncated": truncated,
        "next_position": next_position,
    }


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
