"""The agent that plays with a network."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import ValidationError

from checkers_agents.bots.base import require_moves
from checkers_agents.hardware import Hardware, choose_hardware
from checkers_agents.networks.checkpoint import load_network
from checkers_agents.networks.model import Network
from checkers_agents.search.batched import MAX_SIMULATIONS, Search, SearchConfig, tree_bytes
from checkers_agents.search.tree import play_forced
from checkers_agents.settings import explain
from checkers_env import BatchAgent, Games, Rules, variant_name
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import NO_MOVES, hops_of
from checkers_env.engine.hops import NO_HOP, next_hop
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.tables import Tables
from checkers_env.options import join_options

_MEMORY_PER_CALL = 2**28  # larger batches are searched in parts


class NetworkAgent(BatchAgent):
    """Plays the best hop of a search with no noise, so it is deterministic.

    With `sims=0` it plays the policy's favourite.
    """

    def __init__(
        self,
        network: Network,
        sims: int = 64,
        rule: Literal["gumbel", "puct"] = "gumbel",
        *,
        name: str = "network",
        hardware: Hardware | None = None,
    ) -> None:
        if type(sims) is not int or not 0 <= sims <= MAX_SIMULATIONS:
            raise ValueError(f"sims must be from 0 to {MAX_SIMULATIONS:,}, not {sims!r}")
        try:
            self.search = SearchConfig(
                simulations=sims, rule=rule, candidates=_candidates(network.rules, sims)
            )
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        self._hardware = hardware or choose_hardware()
        self.network = network.to(self._hardware.network)
        self.rules = network.rules
        self.description = join_options(name, {"sims": sims, "rule": rule})

    @classmethod
    def load(
        cls,
        path: str | Path,
        sims: int = 64,
        rule: Literal["gumbel", "puct"] = "gumbel",
        device: str = "cpu",
        seed: int = 0,
    ) -> Self:
        """From a checkpoint. `seed` is taken as by every agent, and has nothing to decide."""
        network, _ = load_network(path)
        return cls(network, sims, rule, name=str(path), hardware=choose_hardware(str(device)))

    def choose_actions(self, games: Games) -> Array:
        self._check_rules(games)
        require_moves(games)
        hops = np.full(len(games), NO_HOP)
        open_choice = np.bitwise_count(games.records["hops"].view(np.uint64)).sum(axis=1) > 1
        hops[open_choice] = self._search(games.select(open_choice), self.search)[0]
        actions = np.empty_like(hops)
        Cpu().run(_name_action, len(games), self.rules, games.records, hops, actions)
        return actions

    def values(self, games: Games) -> Array:
        """The value head's estimate for each mover, from -1 to 1, after any forced hops."""
        self._check_rules(games)
        ahead = games.select(slice(None))
        Cpu().run(_play_forced, len(ahead), self.rules, ahead.records)
        values = np.where(ahead.records["verdict"] == NO_MOVES, -1, 0).astype(np.float32)
        unfinished = ~ahead.finished
        values[unfinished] = self._search(ahead.select(unfinished), SearchConfig(simulations=0))[1]
        return np.where(ahead.to_play == games.to_play, values, -values)

    def _search(self, games: Games, config: SearchConfig) -> tuple[Array, Array]:
        """Each game's best hop and its value."""
        device = self._hardware.games
        hops, values = np.empty(len(games), np.int64), np.empty(len(games), np.float32)
        at_once = max(1, _MEMORY_PER_CALL // tree_bytes(self.rules, config))
        for start in range(0, len(games), at_once):
            part = slice(start, start + at_once)
            records = device.upload(games.records[part])
            found = Search(self.network, records, config, self._hardware).run()
            hops[part], values[part] = device.download(found.hops), device.download(found.values)
        return hops, values

    def _check_rules(self, games: Games) -> None:
        if games.rules != self.rules:
            raise ValueError(
                f"{self.description} was trained for {variant_name(self.rules)}, "
                f"and cannot play {variant_name(games.rules)}"
            )


def _candidates(rules: Rules, simulations: int) -> int:
    """With no noise to average out, a few moves searched deeply play better than many."""
    fewest = 4 if rules.geometry.diagonal else 8  # ranks and files offer twice the moves
    return min(max(fewest, simulations // 32), 16)


@inlined
def _name_action(index: int, rules: Tables, games: Array, hops: Array, actions: Array) -> None:
    """The action for each hop, or for the only legal one where none was chosen."""
    game = games[index]
    hop = next_hop(hops_of(game), NO_HOP) if hops[index] == NO_HOP else hops[index]
    actions[index] = action_of(rules, load_position(game), hop)


@inlined
def _play_forced(index: int, rules: Tables, games: Array) -> None:
    play_forced(rules, games[index])
