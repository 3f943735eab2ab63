"""What each source of knowledge says of a position whose game is not over."""

import math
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


def ask_alphabeta(bot: AlphaBeta, board: Board) -> PositionReport:
    """One search for each move, since a search of the position gives the best move's score only."""
    name, legal = describe(bot), board.legal_moves()
    if (seconds := bot.seconds) is not None:  # the time is shared among the moves
        bot = bot.with_limits(Limits(bot.depth, bot.nodes, seconds / len(legal)))
    replies = {move: board_after(board, move) for move in legal}
    going_on = {move: reply for move, reply in replies.items() if not reply.outcome()}
    scores: dict[Move, float] = {}
    lines: dict[Move, list[int]] = {}
    depths: dict[Move, int] = {}
    if going_on:
        found, variations = bot.search_lines(Games.from_boards(going_on.values()))
        scores = dict(zip(going_on, (-found["value"]).tolist(), strict=True))
        lines = dict(zip(going_on, variations, strict=True))
        depths = dict(zip(going_on, found["depth"].tolist(), strict=True))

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
    later, played = replies[best := moves[0].move], len(board.moves)
    later.replay(lines.get(best, []))
    # A search that ends on a fail high has no line beyond its move, so another carries it on.
    while len(later.moves) - played < min(depths.get(best, 0), LINE_PLIES) and not later.outcome():
        if not later.replay(bot.search_lines(Games.from_boards([later]))[1][0]):
            break
    return PositionReport(board, name, verdicts[0], moves, later.moves[played:])


def add_tables(tables: Tablebase, report: PositionReport) -> PositionReport:
    """Order the moves by the tables, breaking ties by the search. Draw rules override both."""
    board, exact = report.board, exact_moves(tables, report.board)
    moves = [replace(move, tables=exact[move.move]) for move in report.moves]
    if lacks_distance(exact[first := next(iter(exact))]):
        moves.sort(key=lambda move: move.move != first)
    moves.sort(key=lambda move: preference(exact[move.move]))
    best = moves[0].move
    line = _perfect_line(tables, board, best)
    return replace(report, verdict=exact[best], moves=tuple(moves), line=line)


def _perfect_line(tables: Tablebase, board: Board, first: Move) -> tuple[Move, ...]:
    board, line = board_after(board, first), [first]
    while len(line) < LINE_PLIES and not board.outcome():
        line.append(board.push(next(iter(exact_moves(tables, board)))))
    return tuple(line)
