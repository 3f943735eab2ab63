"""What a search found, in whole turns."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from checkers_agents.search.tree import NONE
from checkers_env import Board, Move
from checkers_env.moves import move_engine

if TYPE_CHECKING:  # it loads torch
    from checkers_agents.search.solver import SolverTree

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
    """What the solver found in one position.

    Attributes:
        moves: Every legal turn, best first, each with its `move`, raw `policy`, `visits`, `value`
            and `proven`. Its `value` is None if the search never tried it.
        line: The expected play, from the best move on.
        value: The best move's, for the side to move.
        network_value: The estimate with no search.
        proven: "win" or "loss" if the search has proved one, and else None.
        simulations: Fewer than the budget if a proof or the time ended the search.
    """

    moves: tuple[MoveAnalysis, ...]
    line: tuple[Move, ...]
    value: float
    network_value: float
    proven: Proven
    simulations: int


class _Trace(NamedTuple):
    """A move's way down the tree, which has a node for each hop that was a choice."""

    found: MoveAnalysis
    ranks: list[int]  # of each such hop among its node's
    preference: tuple[float, float]  # of the last of them
    node: int  # that follows the move, or NONE


def read_analysis(tree: "SolverTree", board: Board, network_value: float) -> Analysis:
    traces = _ranked_moves(tree, board, 0)
    moves, best = tuple(trace.found for trace in traces), traces[0].found
    value = network_value if best.value is None else best.value
    line = _expected_line(tree, board.copy(), traces[0])
    return Analysis(moves, line, value, network_value, best.proven, tree.simulations)


def _expected_line(tree: "SolverTree", board: Board, first: _Trace) -> tuple[Move, ...]:
    """It stops where a position returns, since forced moves can run in a circle."""
    seen, node = {board.fen()}, first.node
    line = [board.push(first.found.move)]
    while node != NONE and not board.outcome() and board.fen() not in seen:
        seen.add(board.fen())
        if len(legal := board.legal_moves()) == 1:
            move = legal[0]
        elif tree.nodes["visits"][node]:
            best = _ranked_moves(tree, board, node)[0]
            move, node = best.found.move, best.node
        else:
            break
        line.append(board.push(move))
    return tuple(line)


def _ranked_moves(tree: "SolverTree", board: Board, node: int) -> list[_Trace]:
    """First the move that takes the best hop at each choice, and then the others in their order."""
    engine, record = move_engine(board.rules), board.record
    routes = {
        move: bytes(engine.hops_and_actions(record, move)[0]) for move in engine.legal_moves(record)
    }
    beginnings = {hops[: step + 1] for hops in routes.values() for step in range(len(hops))}
    options = Counter(hops[:-1] for hops in beginnings)
    traces = [_trace(tree, node, move, hops, options) for move, hops in routes.items()]
    best, *others = sorted(traces, key=lambda trace: trace.ranks)
    return [best, *sorted(others, key=lambda trace: trace.preference, reverse=True)]


def _trace(
    tree: "SolverTree", node: int, move: Move, hops: bytes, options: Counter[bytes]
) -> _Trace:
    """`options` counts the hops that can follow each beginning of a move."""
    ranks, policy, preference = [], 1.0, (0.0, 0.0)
    edge: Any = None
    proof = 0
    for step, hop in enumerate(hops):
        choices = options[hops[:step]]
        if choices == 1 and (node or step):  # the root has an edge even for a forced hop
            continue
        if node == NONE or not tree.nodes["edge_count"][node]:
            policy, edge, proof, node = policy / choices, None, 0, NONE
            continue
        ranked = tree.ranked(node)
        ranks.append([choice["hop"] for choice in ranked].index(hop))
        edge = ranked[ranks[-1]]
        policy *= tree.raw_policy(node, edge)
        preference, proof, node = tree.preference(node, edge), tree.proof(node, edge), edge["child"]
    visits = 0 if edge is None else int(edge["visits"])
    proven: Proven = "win" if proof > 0 else "loss" if proof < 0 else None
    value = float(edge["q"]) if visits else None
    return _Trace(MoveAnalysis(move, policy, visits, value, proven), ranks, preference, int(node))
