"""A whole search with the int8 network as one kernel, which never takes the GIL.

It takes a tile of games through all their simulations before the next, so that their trees stay in
the core's cache. The results are those of the same steps when `mcts` calls them one by one.
"""

from checkers_agents.networks.features import write_features
from checkers_agents.networks.packed import Outputs
from checkers_agents.networks.quantized import TILE, Int8Weights, Tile, forward
from checkers_agents.search.simulation import begin_search, simulate, summarize
from checkers_env.engine.compiling import kernel
from checkers_env.engine.records import Array


@kernel
def search_quantized(
    rule_masks: Array,
    network: tuple[Int8Weights, Tile, Array, Outputs],
    memory: tuple[Array, Array, Array, Array, Array, Array],
    all_games: Array,
    all_trees: Array,
    all_rngs: Array,
    roots: Outputs,
    results: tuple[Array, Array, Array, Array, Array],
) -> None:
    """`network` and `memory` need room for one tile. `roots` gets the evaluations of the roots."""
    rules, (weights, tile, features, spare) = rule_masks[0], network
    nodes, edges, leaves, options, schedule, noise = memory
    for first in range(0, len(all_games), TILE):
        own = slice(first, first + TILE)
        games, trees, rngs = all_games[own], all_trees[own], all_rngs[own]
        for game in range(len(games)):
            begin_search(game, rules, games, trees, nodes, edges, leaves)
        for done in range(options[0].simulations + 1):
            for game in range(len(games)):
                write_features(game, rules, leaves, features)
            outputs = spare if done else (roots[0][own], roots[1][own], roots[2][own])
            forward(weights, tile, features[: len(games)], outputs)
            logits, values = outputs[0], outputs[2]
            for game in range(len(games)):
                simulate(
                    game, rules, games, trees, nodes, edges, leaves, options, schedule, noise,
                    rngs, logits, True, values,
                )  # fmt: skip
        actions, policies, visits, q, value = results
        for game in range(len(games)):
            summarize(
                game, rules, nodes, edges, options, noise,
                actions[own], policies[own], visits[own], q[own], value[own],
            )  # fmt: skip
