"""A search of your own on Games: PUCT, with one batched network call per simulation.

checkers match examples/mcts.py:sims=32 alphabeta:depth=2 --pairs 16
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from checkers_agents import load_network
from checkers_env import BatchAgent, Games

C_PUCT = 1.0


@dataclass
class Node:
    prior: float = 1.0
    game: Games | None = None  # a single game, once the node has been reached
    player: int = 0  # who moves there
    visits: int = 0
    total: float = 0.0  # of the values backed up, for player 0
    children: dict[int, "Node"] = field(default_factory=dict)

    def select(self) -> tuple[int, "Node"]:
        def puct(child: Node) -> float:
            known = child if child.visits else self
            q = known.total / known.visits * (-1 if self.player else 1)
            return q + C_PUCT * child.prior * math.sqrt(self.visits) / (1 + child.visits)

        return max(self.children.items(), key=lambda entry: puct(entry[1]))


class Mcts(BatchAgent):
    def __init__(self, weights: str, sims: int) -> None:
        self.network, self.sims = load_network(weights)[0], sims
        self.rules = self.network.rules

    def choose_actions(self, games: Games) -> NDArray[np.int64]:
        roots = [Node() for _ in range(len(games))]
        self.expand([[root] for root in roots], games)
        for _ in range(self.sims):
            paths, parents, actions = zip(*map(descend, roots), strict=True)
            leaves = Games.concatenate(parents)
            leaves.step(actions)  # a finished game stays as it is
            self.expand(list(paths), leaves)
        return np.array([max(r.children, key=lambda a, r=r: r.children[a].visits) for r in roots])

    def expand(self, paths: list[list[Node]], leaves: Games) -> None:
        """Evaluate the last node of each path, give it children, and back its value up."""
        observations, masks = leaves.observe()
        logits, values = self.network.predict(observations, masks)
        priors, players = logits.softmax(dim=1).numpy(), leaves.to_play
        guesses = np.where(players == 0, values, -values)
        results = np.where(leaves.finished, leaves.rewards[:, 0], guesses)
        for row, path in enumerate(paths):
            leaf = path[-1]
            leaf.game, leaf.player = leaves.select([row]), players[row]
            leaf.children = {a: Node(priors[row, a]) for a in np.flatnonzero(masks[row]).tolist()}
            for node in path:
                node.visits += 1
                node.total += results[row]


def descend(root: Node) -> tuple[list[Node], Games, int]:
    """The path to a leaf, and the game and action that lead to the leaf's position."""
    path, action = [root], 0
    while path[-1].children:
        action, child = path[-1].select()
        path.append(child)
    return path, path[-1].game or path[-2].game, action


def make_agent(weights: str = "pretrained", sims: int = 32) -> Mcts:
    return Mcts(weights, sims)
