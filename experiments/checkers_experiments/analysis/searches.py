"""What each source of knowledge says of a position whose game is not over."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from checkers_agents import AlphaBeta, Analysis, Tablebase, describe
from checkers_agents.alphabeta.evaluation import MAN, SCORE_SCALE
from checkers_agents.alphabeta.state import DECIDED
from checkers_env import Board, Games, Move
from checkers_env.playing.decision import Limits
from checkers_experiments.analysis.endgames import exact_moves, lacks_distance, preference
from checkers_experiments.analysis.positions import (
    Candidate,
    PositionReport,
    Verdict,
    board_after,
    final_verdict,
)

LINE_PLIES = 8


def ask_network(agent: Any, board: Board) -> PositionReport:
    found: Analysis = agent.analyze(board)

    def verdict(value: float, proven: Any) -> Verdict:
        return Verdict.certain(proven) if proven else Verdict(float(value))

    moves = tuple(
        Candidate(
            entry.move,
            None if entry.value is None else verdict(entry.value, entry.proven),
            policy=entry.policy,
            visits=entry.visits,
        )
        for entry in found.moves
    )
    best = verdict(found.value, found.proven)
    return PositionReport(board, describe(agent), best, moves, found.line)


def ask_alphabeta(bot: AlphaBeta, board: Board, with_line: bool) -> PositionReport:
    """One search for each move, since a search of the position gives the best move's score only."""
    name, legal = describe(bot), board.legal_moves()
    if (seconds := bot.seconds) is not None:  # which are for the whole position
        searches = len(legal) + with_line * (LINE_PLIES - 1)
        bot = bot.with_limits(Limits(bot.depth, bot.nodes, seconds / searches))
    replies = {move: board_after(board, move) for move in legal}
    going_on = {move: reply for move, reply in replies.items() if not reply.outcome()}
    found = bot.search(Games.from_boards(going_on.values()))["value"].tolist() if going_on else []
    scores = {move: -score for move, score in zip(going_on, found, strict=True)}

    ranked = []
    for move, reply in replies.items():
        score, men = scores.get(move, 0), None
        if ended := final_verdict(reply):
            verdict = ended.before_move()
            score = verdict.value * math.inf if verdict.value else 0
        elif abs(score) >= DECIDED:
            verdict = Verdict.certain("win" if score > 0 else "loss")
        else:
            verdict, men = Verdict(math.tanh(score / SCORE_SCALE)), score / MAN
        ranked.append((score, verdict, Candidate(move, verdict, men=men)))
    _, verdicts, moves = zip(*sorted(ranked, key=lambda entry: -entry[0]), strict=True)
    line = _play_on(board, moves[0].move, bot.choose) if with_line else ()
    return PositionReport(board, name, verdicts[0], moves, line)


def add_tables(tables: Tablebase, report: PositionReport) -> PositionReport:
    """The tables order the moves, and the search breaks ties. A draw by rule outranks both."""
    board, exact = report.board, exact_moves(tables, report.board)
    moves = [replace(move, tables=exact[move.move]) for move in report.moves]
    if lacks_distance(exact[first := next(iter(exact))]):
        moves.sort(key=lambda move: move.move != first)
    moves.sort(key=lambda move: preference(exact[move.move]))
    best = moves[0].move
    line = _play_on(board, best, lambda later: next(iter(exact_moves(tables, later))))
    return replace(report, verdict=exact[best], moves=tuple(moves), line=line)


def _play_on(board: Board, first: Move, choose: Callable[[Board], Move]) -> tuple[Move, ...]:
    board, line = board_after(board, first), [first]
    while len(line) < LINE_PLIES and not board.outcome():
        line.append(board.push(choose(board)))
    return tuple(line)
