"""Monte Carlo tree search with random rollouts (UCT; Kocsis and Szepesvari, 2006)."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from checkers_agents.bots.base import Bot, StochasticBot, forwards_options
from checkers_agents.runtime.interrupts import spread_interruptibly
from checkers_env import Games
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined, kernel
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import GAME, NO_MOVES, ONGOING, Game, begin, hops_of, play
from checkers_env.engine.hops import NO_HOP, count_hops, next_hop, nth_hop
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array, Int8, Int16, Int32, dtype_of
from checkers_env.engine.rng import random_below
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_of
from checkers_env.engine.stepping import random_hop
from checkers_env.options import Option
from checkers_env.playing.decision import Decision, Limits

MAX_SIMS = 1_000_000

_EXPLORATION = 1.4  # for results from -1 to 1
_ROLLOUT_HOPS = 400  # a longer rollout counts as a draw
_SIMS_PER_CALL = 20_000  # between checks for Ctrl-C
_ROOT = _NONE = 0  # the root is nobody's child or sibling


class Node:
    parent: Int32
    last_child: Int32
    sibling: Int32  # the child that its parent added before it
    visits: Int32
    total: Int32  # wins less losses for `mover`
    hop: Int16  # that leads here
    children: Int16
    mover: Int8  # who played `hop`


NODE = dtype_of(Node)


class Mcts(StochasticBot):
    """Monte Carlo tree search (UCT) with random rollouts and no network.

    For each decision it runs `sims` simulations, and plays the most visited action.
    """

    name, version = "mcts", 1

    @forwards_options(Bot)
    def __init__(self, sims: int = 1000, **options: Any) -> None:
        super().__init__(**options)
        self.sims = self._whole("sims", sims, 1, MAX_SIMS)

    def _budget(self) -> dict[str, Option]:
        return {"sims": self.sims}

    def with_limits(self, limits: Limits) -> Self:
        """Return a copy that runs `limits.nodes` simulations. Other limits are ignored."""
        bot = copy.copy(self)
        bot.sims = min(limits.nodes or self.sims, MAX_SIMS)
        return bot

    def choose_actions(self, games: Games) -> Array:
        return self.decide(games).action

    def decide(self, games: Games) -> Decision:
        """Return each game's action, the root's visit distribution and its mean result.

        A forced action is not searched, and its value is NaN.
        """
        rngs, count = self._rngs(games), len(games)
        policy = np.zeros((count, games.rules.num_actions), np.float32)
        found = Decision(np.empty(count, np.int64), policy, np.full(count, np.nan, np.float32))
        rule_masks, stride = rule_masks_of(games.rules), max(1, _SIMS_PER_CALL // self.sims)

        def work(start: int, stop: int) -> Iterator[None]:
            tree, simulated = np.empty(self.sims + 1, NODE), np.empty(1, GAME)
            for first in range(start, stop, stride):
                part = slice(first, min(first + stride, stop))
                own = Decision(*(array[part] for array in found))
                _choose(rule_masks, games.records[part], rngs[part], tree, simulated, own)
                yield

        spread_interruptibly(self._cpu, work, count)
        return found


@kernel
def _choose(
    rules: RuleMasks, games: Array, rngs: Array, tree: Array, simulated: Array, found: Decision
) -> None:
    for index in range(len(games)):
        game = games[index]
        hop = next_hop(hops_of(game), NO_HOP)
        if count_hops(hops_of(game)) > 1:
            _clear(tree[_ROOT])
            for new_node in range(1, len(tree)):
                simulated[0] = game
                if game.plies_left <= 0 or game.repeats + 1 >= rules.repetition_limit:
                    # Nobody claimed the draw, so count afresh.
                    begin(rules, simulated[0], load_position(game), widened(game.player))
                    simulated[0].verdict = ONGOING
                leaf = _select_and_expand(rules, simulated[0], tree, new_node, rngs, index)
                _roll_out(rules, simulated[0], rngs, index)
                _back_up(rules, tree, leaf, simulated[0])
            hop = _most_visited(tree)
            found.value[index] = _summarize(rules, game, tree, found.policy[index])
        else:
            found.policy[index, action_of(rules, load_position(game), hop)] = 1
        found.action[index] = action_of(rules, load_position(game), hop)


@inlined
def _clear(node: Node) -> None:
    node.last_child = _NONE
    node.visits = node.total = node.children = node.mover = 0


@inlined
def _select_and_expand(
    rules: RuleMasks, game: Game, tree: Array, new_node: int, rngs: Array, index: int
) -> int:
    """Play down the tree, and add `new_node` below it unless the game ends first."""
    at = _ROOT
    while game.verdict == ONGOING and at != new_node:
        node, hops = tree[at], hops_of(game)
        if node.children == count_hops(hops):
            at = _select_ucb1(tree, node)
        else:
            # Hops are tried in their cyclic order, from a random one.
            if node.children:
                hop = next_hop(hops, widened(tree[node.last_child].hop))
                hop = next_hop(hops, hop) if hop == NO_HOP else hop
            else:
                hop = nth_hop(hops, random_below(rngs, index, count_hops(hops)))
            child = tree[new_node]
            _clear(child)
            child.parent, child.sibling = at, node.last_child
            child.hop, child.mover = hop, game.player
            node.children += 1
            at = node.last_child = new_node
        play(rules, game, widened(tree[at].hop))
    return at


@inlined
def _select_ucb1(tree: Array, node: Node) -> int:
    exploration = _EXPLORATION * math.sqrt(math.log(node.visits))
    chosen, best, at = _NONE, -math.inf, widened(node.last_child)
    while at != _NONE:
        child = tree[at]
        bound = child.total / child.visits + exploration / math.sqrt(child.visits)
        if bound > best:
            chosen, best = at, bound
        at = child.sibling
    return chosen


@inlined
def _roll_out(rules: RuleMasks, game: Game, rngs: Array, index: int) -> None:
    for _ in range(_ROLLOUT_HOPS):
        if game.verdict != ONGOING:
            return
        play(rules, game, random_hop(game, rngs, index))


@inlined
def _back_up(rules: RuleMasks, tree: Array, at: int, end: Game) -> None:
    result = rules.no_move_result if end.verdict == NO_MOVES else 0
    tree[_ROOT].visits += 1
    while at != _ROOT:
        node = tree[at]
        node.visits += 1
        node.total += result if node.mover == end.player else -result
        at = node.parent


@inlined
def _most_visited(tree: Array) -> int:
    chosen = at = tree[_ROOT].last_child
    while at != _NONE:
        if (tree[at].visits, tree[at].total) > (tree[chosen].visits, tree[chosen].total):
            chosen = at
        at = tree[at].sibling
    return widened(tree[chosen].hop)


@inlined
def _summarize(rules: RuleMasks, game: Game, tree: Array, policy: Array) -> float:
    """Write the visit shares, and return the mean result."""
    total, visits, at = 0, tree[_ROOT].visits, tree[_ROOT].last_child
    while at != _NONE:
        policy[action_of(rules, load_position(game), widened(tree[at].hop))] = (
            tree[at].visits / visits
        )
        total += tree[at].total
        at = tree[at].sibling
    return total / visits
