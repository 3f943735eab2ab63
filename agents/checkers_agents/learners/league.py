"""Training against fixed agents and past networks, in place of self-play in some games.

An opponent is part of the environment. Its replies are played between two of the learner's
decisions, as forced hops are, so a trajectory holds only the learner's own.
"""

import copy
import math
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from checkers_agents.bots.base import StochasticBot
from checkers_agents.learners.configs import OpponentsConfig
from checkers_agents.learners.opponent_states import OpponentStates
from checkers_agents.networks.network import Network
from checkers_agents.players.model_agent import ModelAgent
from checkers_agents.search.config import MAX_FORCED
from checkers_env import Agent, BatchEnv
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import ONGOING, hops_of, play
from checkers_env.engine.hops import NO_HOP, count_hops, next_hop
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.engine.stepping import play_hop
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player, reseed_players
from checkers_env.playing.timed import TimedPlayer

SELF_PLAY, UNDRAWN = -1, -2  # in place of an opponent's number
NO_SEAT = -1
PAST = "past"  # the past networks' label

_MEMORY = 0.998  # what each new game against an opponent leaves of the earlier ones' weight
_LEAST_WEIGHT = 1e-3  # beside the hardest opponent's, so that one who is always beaten is met again
_CPU = Cpu(1)


class League:
    """Who plays in each of a learner's games. The agents are numbered first, and then the past.

    Args:
        agents: Those that `config` names, by their labels.
        as_player: Makes an agent of a past network.
    """

    def __init__(
        self,
        config: OpponentsConfig,
        agents: Mapping[str, Agent],
        env: BatchEnv,
        network: Network,
        as_player: Callable[[Network], Agent],
    ) -> None:
        self._config, self._env = config, env
        self._network, self._as_player = network, as_player
        self._agents = [_player(agent, label) for label, agent in agents.items()]
        self._arena = Arena(env.rules, env.device.download(env.records))
        self._past = [
            copy.deepcopy(network).requires_grad_(False).eval()
            for _ in range(config.past_size if config.past_share else 0)
        ]
        self._players: list[Player] = []
        self._states = OpponentStates(self._agents, network if self._past else None, len(env))
        self._labels = [*agents, *[PAST] * len(self._past)]
        self._opponents = np.full(len(env), UNDRAWN)
        self._seats = np.full(len(env), NO_SEAT)  # the opponents'
        self._points, self._games = np.zeros((2, len(self._labels)))  # the learner's, decayed
        self._rollouts = np.zeros((), np.int64)
        self._ids = env.ids  # of the games that have these opponents
        self._scores: dict[str, list[float]] = {}

    @property
    def has_played(self) -> bool:
        return bool(self._rollouts)

    def begin_rollout(self, random: torch.Generator) -> None:
        """Everything is seeded afresh, so that a resume has no generator to restore."""
        seed = torch.randint(2**62, (), generator=random, device=random.device)
        self._rng = np.random.default_rng(int(seed))
        added, since = divmod(int(self._rollouts), self._config.past_interval)
        if self._past and since == 0:
            self._past[added % len(self._past)].load_state_dict(self._network.state_dict())
            newest = len(self._agents) + added % len(self._past)
            self._points[newest] = self._games[newest] = 0
        self._rollouts += 1
        past = (_player(self._as_player(network), PAST) for network in self._past[: added + 1])
        self._states.take(self._players, self._seating())
        self._players = [*self._agents, *past]
        self._states.give(self._players, self._seating())
        self._sees_forced = np.array(list(map(_sees_forced_moves, self._players)))
        reseed_players(self._players, self._rng)
        self.drop_restarted()
        self.open_games()

    def open_games(self) -> None:
        """Draw the new games' opponents, and play until every game waits for the learner."""
        env, new = self._env, self._opponents == UNDRAWN
        self._opponents[new] = self._draw(int(new.sum()))
        self._seats[new] = self._rng.integers(2, size=int(new.sum()))
        self._seats[self._opponents == SELF_PLAY] = NO_SEAT
        records = self.play(np.full(len(env), NO_HOP))
        # Such a game gave the learner no decision, so its next one begins with the learner.
        if (over := (records["verdict"] != ONGOING) | (records["player"] == self._seats)).any():
            self._arena.renew(np.flatnonzero(over))
            env.restart_ended(env.device.upload(over))
            self._seats[over] = 1 - env.device.download(env.records)["player"][over]
        self._ids = env.ids

    def drop_restarted(self) -> bool:
        """Forget the games that `env.restart` has replaced. Returns whether there are any."""
        ids = self._env.ids
        gone, self._ids = ids != self._ids, ids
        self._opponents[gone] = UNDRAWN
        if gone.any():
            self._arena.renew(np.flatnonzero(gone))
        return bool(gone.any())

    def play(self, hops: Array) -> Array:
        """The learner's hops, and all up to its next decisions. Returns the host's records."""
        env, arena = self._env, self._arena
        records = arena.records = env.device.download(env.records)
        waits_for = np.where(
            self._sees_forced[np.maximum(self._opponents, 0)], self._seats, NO_SEAT
        )
        _CPU.run(play_hop, len(env), env.rules, records, hops)
        moved = hops != NO_HOP
        while True:
            _CPU.run(_play_to_a_choice, len(env), env.rules, records, moved, waits_for)
            moved = (arena.to_play == self._seats) & ~arena.finished
            if not (moved := moved & (records["steps"] < env.max_steps)).any():
                break
            for opponent in np.unique(self._opponents[moved]):
                rows = np.flatnonzero(moved & (self._opponents == opponent))
                arena.play_hop(self._players[opponent], rows)
        if env.device.name != "cpu":
            env.device.overwrite(env.records, records)
        return records

    def end_games(self, ended: Array) -> None:
        """After `play`, and before they are restarted. A truncated game has no result to count."""
        scores = (1 - self._arena.rewards[np.arange(len(ended)), self._seats]) / 2
        for game in np.flatnonzero(self._arena.finished & (self._opponents >= 0)):
            opponent, score = self._opponents[game], float(scores[game])
            self._points[opponent] = _MEMORY * self._points[opponent] + score
            self._games[opponent] = _MEMORY * self._games[opponent] + 1
            self._scores.setdefault(self._labels[opponent], []).append(score)
        self._opponents[ended] = UNDRAWN
        self._arena.renew(np.flatnonzero(ended))

    def close(self) -> None:
        """Tell the opponents that the games under way have ended."""
        self._arena.end_games()

    def take_metrics(self) -> dict[str, float]:
        """Of the games that have ended since the last call."""
        metrics = {}
        for label, scores in self._scores.items():
            metrics[f"opponents/{label}/mean_score"] = sum(scores) / len(scores)
            metrics[f"opponents/{label}/games"] = len(scores)
        self._scores.clear()
        return metrics

    def state_dict(self) -> dict[str, Tensor]:
        self.drop_restarted()
        self._states.take(self._players, self._seating())
        arrays = {
            "drawn": self._opponents,
            "seats": self._seats,
            "points": self._points,
            "games": self._games,
            "rollouts": self._rollouts,
        }
        own = {name: torch.from_numpy(array) for name, array in arrays.items()}
        own |= self._states.state_dict()
        return own | {
            f"{PAST}.{number}.{name}": tensor
            for number, network in enumerate(self._past)
            for name, tensor in network.module.state_dict().items()
        }

    def check(self) -> None:
        """After a restore."""
        added = max(int(self._rollouts) - 1, 0) // self._config.past_interval + 1
        known = len(self._agents) + min(added, len(self._past))
        if not (
            0 <= self._rollouts < 2**62
            and ((self._opponents >= UNDRAWN) & (self._opponents < known)).all()
            and np.isin(self._seats, (NO_SEAT, 0, 1)).all()
            and ((self._points >= 0) & (self._points <= self._games)).all()
            and np.isfinite(self._games).all()
        ):
            raise ValueError("the saved run's 'league' is out of range")

    def _seating(self) -> Array:
        return np.stack([self._opponents, self._arena.ids, self._seats], axis=1)

    def _draw(self, count: int) -> Array:
        config, known = self._config, len(self._players)
        scores = (self._points[:known] + 0.5) / (self._games[:known] + 1)
        power = config.pfsp_power if config.sampling == "pfsp" else 0
        groups = zip(config.shares, np.split(scores, [len(self._agents)]), strict=True)
        chances = np.concatenate([share * pfsp_chances(own, power) for share, own in groups])
        drawn = np.searchsorted(chances.cumsum(), self._rng.random(count), side="right")
        return np.where(drawn < known, drawn, SELF_PLAY)


def _player(agent: Agent, label: str) -> Player:
    return TimedPlayer(agent, math.inf, name=label)


def _sees_forced_moves(player: Player) -> bool:
    """Ours want them only to keep their rngs in step, and a league reseeds those anyway."""
    is_ours = isinstance(player.agent, StochasticBot | ModelAgent)
    return player.needs_boards or (player.wants_forced_moves and not is_ours)


def pfsp_chances(scores: Array, power: float) -> Array:
    """Of meeting each opponent, from the learner's scores against them."""
    weights = np.maximum(((1 - scores) / (1 - scores.min(initial=1))) ** power, _LEAST_WEIGHT)
    return weights / weights.sum()


@inlined
def _play_to_a_choice(
    index: int, rules: RuleMasks, games: Array, moved: Array, waits_for: Array
) -> None:
    """In a game that has just moved, play the forced hops, but none for `waits_for`."""
    game = games[index]
    for _ in range(MAX_FORCED * moved[index]):
        is_forced = game.verdict == ONGOING and count_hops(hops_of(game)) == 1
        if not is_forced or game.player == waits_for[index]:
            return
        play(rules, game, next_hop(hops_of(game), NO_HOP))
