"""What a network and the endgame tables make of a position, and of a whole game."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from checkers_agents import AlphaBeta
from checkers_agents.alphabeta.evaluation import SCORE_SCALE
from checkers_env import Board, Games
from checkers_env.playing.decision import Limits
from checkers_experiments.analysis.endgames import exact_moves, may_be_late
from checkers_experiments.analysis.positions import Verdict, final_verdict, move_name
from checkers_experiments.analysis.searches import ask_alphabeta
from checkers_experiments.play.games import Game, Json, move_json
from checkers_experiments.play.roster import Entry, Roster

MAX_SECONDS = 10

_LEVELS = {  # an NNUE's budget is for each legal move
    "mcts": ("simulations", (64, 256, 1024, 4096)),
    "nnue": ("nodes", (2000, 20_000, 100_000, 500_000)),
}
_CURVE_NODES = 1000


def level_labels(entry: Entry) -> list[str] | None:
    if entry.analysis is None:
        return None
    unit, budgets = _LEVELS[entry.analysis]
    return [f"{budget:,} {unit}" for budget in budgets]


def search_json(roster: Roster, entry: Entry, board: Board, level: int) -> Json:
    """Values are for the side to move. An NNUE has no policy, visits or `network_value`."""
    budgets = _LEVELS[str(entry.analysis)][1]
    if level not in range(len(budgets)):
        raise ValueError(f"an analysis has levels 0 to {len(budgets) - 1}, not {level}")
    search = _mcts_json if entry.analysis == "mcts" else _nnue_json
    with roster.analyst(entry) as agent:
        return search(agent, board, budgets[level])


def _nnue_json(agent: AlphaBeta, board: Board, nodes: int) -> Json:
    def judged(verdict: Verdict | None) -> Json:
        return {"value": verdict and verdict.value, "proven": verdict and verdict.result}

    if not board.legal_moves():
        raise ValueError(f"there is no move to analyze ({board.outcome()})")
    agent = agent.with_limits(Limits(nodes=nodes, seconds=MAX_SECONDS))
    report = ask_alphabeta(agent, board)
    return judged(report.verdict) | {
        "line": [move_name(board.rules, move) for move in report.line],
        "moves": [move_json(board.rules, one.move) | judged(one.search) for one in report.moves],
    }


def nnue_values(agent: AlphaBeta, boards: Sequence[Board], nodes: int) -> list[float]:
    """For each mover, by a search, since an NNUE knows only positions with nothing to capture."""
    endings = [final_verdict(board) for board in boards]
    games = Games.from_boards(boards).select([ending is None for ending in endings])
    scores = agent.with_limits(Limits(nodes=nodes)).search(games)["value"]
    found = iter(np.tanh(scores / SCORE_SCALE))
    return [float(ending.value if ending else next(found)) for ending in endings]


def _mcts_json(agent: Any, board: Board, sims: int) -> Json:
    found = agent.analyze(board, sims=sims, seconds=MAX_SECONDS)
    return {
        "value": float(found.value),
        "network_value": float(found.network_value),
        "simulations": int(found.simulations),
        "proven": found.proven,
        "line": [move_name(board.rules, move) for move in found.line],
        "moves": [
            move_json(board.rules, choice.move)
            | {
                "policy": float(choice.policy),
                "visits": int(choice.visits),
                "value": None if choice.value is None else float(choice.value),
                "proven": choice.proven,
            }
            for choice in found.moves
        ],
    }


def tablebase_json(roster: Roster, board: Board) -> Json:
    """Results are for the side to move. `verdict` is None beyond the tables' `reach`."""
    reach, tables = roster.endgames.reach(board.rules), roster.endgames.covering(board)
    if not (tables and (verdicts := exact_moves(tables, board))):
        return {"reach": reach, "verdict": None}
    best = next(iter(verdicts.values()))
    moves = [
        move_json(board.rules, move) | {"result": exact.result, "plies": exact.plies}
        for move, exact in verdicts.items()
    ]
    late = may_be_late(tables, board, best)
    verdict = {"result": best.result, "plies": best.plies, "may_be_late": late}
    return {"reach": reach, "verdict": verdict | {"moves": moves}}


def curve(roster: Roster, entry: Entry, game: Game) -> list[float]:
    """The value for White, in each position of the game."""
    boards = [Board.from_record(board.rules, board.record) for board in game.boards()]
    with roster.analyst(entry) as agent:
        if entry.analysis == "nnue":
            values = nnue_values(agent, boards, _CURVE_NODES)
        else:
            values = agent.values(Games.from_boards(boards))
    return [
        round(float(value if board.turn == "white" else -value), 3)
        for board, value in zip(boards, values, strict=True)
    ]
