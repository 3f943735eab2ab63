"""The agent that plays with a network."""

import math
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np

from checkers_agents.bots.base import require_moves
from checkers_agents.hardware import Hardware, choose_hardware
from checkers_agents.networks.checkpoint import load_network
from checkers_agents.networks.model import Network
from checkers_agents.search.analysis import Analysis, read_analysis
from checkers_agents.search.batched import Search, SearchConfig, tree_bytes
from checkers_agents.search.reuse import TreeMemory
from checkers_agents.search.thinking import Budget, GameTree, think
from checkers_agents.search.tree import play_forced
from checkers_env import BatchAgent, Board, Games, Rules, variant_name
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import NO_MOVES, hops_of
from checkers_env.engine.hops import NO_HOP, next_hop
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.options import Option, join_options, unknown_name, whole_number

Rule = Literal["solver", "gumbel", "puct"]

_DEFAULT_SIMULATIONS = 64
_MEMORY_PER_CALL, _GAMES_PER_CALL = 2**28, 2048  # larger batches are searched in parts


class NetworkAgent(BatchAgent):
    """Plays the best hop of a search with no noise.

    The solver keeps its trees, so a move can depend on earlier searches. `reseed` forgets them.

    Args:
        sims: Simulations for each decision: 64 unless `seconds` is given. With 0 it plays the
            policy's favourite.
        rule: "solver" is the search for play. "gumbel" and "puct" are those of training, which
            keep no tree and no clock, and can run wholly on a GPU.
        seconds: The most time for each decision.
    """

    def __init__(
        self,
        network: Network,
        sims: int | None = None,
        rule: Rule = "solver",
        *,
        seconds: float | None = None,
        name: str = "network",
        hardware: Hardware | None = None,
    ) -> None:
        if rule not in get_args(Rule):
            raise ValueError(unknown_name("rule", str(rule), get_args(Rule)))
        if seconds is not None and rule != "solver":
            raise ValueError(f"only the rule solver takes a budget in seconds, and not {rule}")
        sims = _DEFAULT_SIMULATIONS if sims is None and seconds is None else sims
        self.budget, self.rule = Budget.checked(sims, seconds), rule
        self._hardware = hardware or choose_hardware()
        self.network = network.to(self._hardware.network)
        self.rules = network.rules
        self._memory = TreeMemory(self.rules)
        options: dict[str, Option] = {
            "sims": None if sims is None else self.budget.simulations,
            "seconds": None if seconds is None else self.budget.seconds,
            "rule": None if rule == "solver" else rule,
        }
        self.description = join_options(name, {k: v for k, v in options.items() if v is not None})

    @classmethod
    def load(
        cls,
        path: str | Path,
        sims: int | None = None,
        rule: Rule = "solver",
        *,
        seconds: float | None = None,
        device: str = "cpu",
        seed: int = 0,
    ) -> Self:
        """From a checkpoint. `seed` is taken as by every agent, and has nothing to decide."""
        whole_number("seed", seed, 0, 2**64 - 1)
        network, hardware = load_network(path)[0], choose_hardware(str(device))
        return cls(network, sims, rule, seconds=seconds, name=str(path), hardware=hardware)

    def reseed(self, seed: int) -> None:
        """Forget the trees of earlier games, which is all the state that there is."""
        self._memory = TreeMemory(self.rules)

    def choose_actions(self, games: Games) -> Array:
        self._check_rules(games)
        require_moves(games)
        hops = np.full(len(games), NO_HOP)
        open_choice = np.bitwise_count(games.records["hops"].view(np.uint64)).sum(axis=1) > 1
        hops[open_choice] = self._choose_hops(games.select(open_choice))
        actions = np.empty_like(hops)
        Cpu().run(_name_action, len(games), self.rules, games.records, hops, actions)
        return actions

    def analyze(
        self, board: Board, sims: int | None = None, seconds: float | None = None
    ) -> Analysis:
        """Search afresh with the solver. Either budget, if given, replaces both of the agent's."""
        games = Games.from_boards([board])
        self._check_rules(games)
        if not board.legal_moves():
            raise ValueError(f"there is no move to analyze ({board.outcome()})")
        budget = self.budget if sims is None and seconds is None else Budget.checked(sims, seconds)
        tree = GameTree(self.rules, games.records, budget.simulations)
        think(self.network, self._hardware, [tree], budget)
        return read_analysis(tree, board, float(self.values(games)[0]))

    def values(self, games: Games) -> Array:
        """The value head's estimate for each mover, from -1 to 1, after any forced hops."""
        self._check_rules(games)
        ahead = games.select(slice(None))
        Cpu().run(_play_forced, len(ahead), self.rules, ahead.records)
        values = np.where(ahead.records["verdict"] == NO_MOVES, -1, 0).astype(np.float32)
        unfinished = ~ahead.finished
        values[unfinished] = self._search(ahead.select(unfinished), SearchConfig(simulations=0))[1]
        return np.where(ahead.to_play == games.to_play, values, -values)

    def _choose_hops(self, games: Games) -> Array:
        sims = self.budget.simulations
        if sims == 0:
            return self._search(games, SearchConfig(simulations=0))[0]
        if self.rule == "solver":
            return self._solve(games)
        candidates = _candidates(self.rules, sims)
        config = SearchConfig(simulations=sims, rule=self.rule, candidates=candidates)
        return self._search(games, config)[0]

    def _solve(self, games: Games) -> Array:
        sims, hops = self.budget.simulations, []
        at_once = self._at_once(SearchConfig(simulations=sims))
        if math.isfinite(self.budget.seconds):
            at_once = 1  # each game has the whole time
        for start in range(0, len(games), at_once):
            trees = [
                self._memory.tree_for(games.records.take([index]), sims)
                for index in range(start, min(start + at_once, len(games)))
            ]
            think(self.network, self._hardware, trees, self.budget)
            for tree in trees:
                best = tree.ranked(0)[0]
                hops.append(best["hop"])
                self._memory.keep(tree, best["child"])
        return np.array(hops, np.int64)

    def _at_once(self, config: SearchConfig) -> int:
        return max(1, min(_MEMORY_PER_CALL // tree_bytes(self.rules, config), _GAMES_PER_CALL))

    def _search(self, games: Games, config: SearchConfig) -> tuple[Array, Array]:
        """Each game's best hop and its value."""
        device = self._hardware.games
        hops, values = np.empty(len(games), np.int64), np.empty(len(games), np.float32)
        at_once = self._at_once(config)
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
def _name_action(index: int, rules: RuleMasks, games: Array, hops: Array, actions: Array) -> None:
    """The action for each hop, or for the only legal one where none was chosen."""
    game = games[index]
    hop = next_hop(hops_of(game), NO_HOP) if hops[index] == NO_HOP else hops[index]
    actions[index] = action_of(rules, load_position(game), hop)


@inlined
def _play_forced(index: int, rules: RuleMasks, games: Array) -> None:
    play_forced(rules, games[index])
