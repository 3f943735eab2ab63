"""What a search found, in whole turns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from checkers_agents.search.tree import NONE
from checkers_env import Board, Move
from checkers_env.moves import list_routes

if TYPE_CHECKING:  # it loads torch
    from checkers_agents.search.thinking import GameTree

Proven = Literal["win", "loss"] | None


@dataclass(frozen=True)
class MoveAnalysis:
    """Values run from -1 to 1. They and the proofs are for the side that makes the move."""

    move: Move
    policy: float
    visits: int
    value: float | None  # None if the search never tried the move
    proven: Proven


@dataclass(frozen=True)
class Analysis:
    moves: tuple[MoveAnalysis, ...]  # every legal one, best first
    line: tuple[Move, ...]  # the expected play, from the best move on
    value: float  # the best move's, for the side to move
    network_value: float  # with no search
    proven: Proven
    simulations: int


def read_analysis(tree: "GameTree", board: Board, network_value: float) -> Analysis:
    moves = [found for found, _ in _ranked_moves(tree, board, 0)]
    best = moves[0]
    value = network_value if best.value is None else best.value
    line = _expected_line(tree, board.copy())
    return Analysis(tuple(moves), line, value, network_value, best.proven, tree.simulations)


def _expected_line(tree: "GameTree", board: Board) -> tuple[Move, ...]:
    found, node = _ranked_moves(tree, board, 0)[0]
    line = [found.move]
    board.push(found.move)
    while node != NONE and not board.outcome():
        if len(legal := board.legal_moves()) == 1:
            line.append(legal[0])
        elif tree.nodes["visits"][node]:
            found, node = _ranked_moves(tree, board, node)[0]
            line.append(found.move)
        else:
            break
        board.push(line[-1])
    return tuple(line)


def _ranked_moves(tree: "GameTree", board: Board, node: int) -> list[tuple[MoveAnalysis, int]]:
    """Each legal move, best first, with the node that follows it."""
    routes = list_routes(board.rules, board.record)
    traced = [_trace(tree, node, move, routes) for move in routes]
    return [(found, child) for _, found, child in sorted(traced, key=lambda entry: entry[0])]


def _trace(
    tree: "GameTree", node: int, move: Move, routes: dict[Move, bytes]
) -> tuple[list[int], MoveAnalysis, int]:
    """Follow a move down the tree, which has a node for each hop that was a choice."""
    hops, ranks, policy = routes[move], [], 1.0
    edge: Any = None
    proof = 0
    for step, hop in enumerate(hops):
        options = {other[step] for other in routes.values() if other[:step] == hops[:step]}
        if len(options) == 1 and (node or step):  # the root has an edge even for a forced hop
            continue
        if node == NONE or not tree.nodes["edge_count"][node]:
            policy, edge, proof, node = policy / len(options), None, 0, NONE
            continue
        ranked = tree.ranked(node)
        ranks.append([choice["hop"] for choice in ranked].index(hop))
        edge = ranked[ranks[-1]]
        policy *= tree.policy(node, edge)
        proof, node = tree.proof(node, edge), edge["child"]
    visits = 0 if edge is None else int(edge["visits"])
    proven: Proven = "win" if proof > 0 else "loss" if proof < 0 else None
    value = float(edge["value"]) if visits else None
    return ranks, MoveAnalysis(move, policy, visits, value, proven), int(node)
