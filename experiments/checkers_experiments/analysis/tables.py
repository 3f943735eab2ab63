"""Reports as people read them in a terminal."""

from collections import Counter
from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.jupyter import JupyterMixin
from rich.table import Column, Table
from rich.text import Text

from checkers_env import variant_name
from checkers_experiments.analysis.positions import (
    Candidate,
    PositionReport,
    move_name,
)
from checkers_experiments.analysis.reviews import MARKS, GameReview, MoveReview
from checkers_experiments.evaluation.reports import agent_lines, figure_column
from checkers_experiments.user_text import printable

_MARK_STYLES = {"??": "bold red", "?": "dark_orange", "?!": "yellow"}
_LINE_SHOWN = 10  # plies
_COLUMNS: dict[str, Callable[[Candidate], object]] = {
    "Tables": lambda move: move.tables,
    "Value": lambda move: move.search,
    "Men": lambda move: None if move.men is None else f"{move.men:+.2f}",
    "Policy": lambda move: None if move.policy is None else f"{move.policy:.1%}",
    "Visits": lambda move: None if move.visits is None else f"{move.visits:,}",
}


class _Report(Group, JupyterMixin):
    """A bare `Group` would not be displayed in a notebook."""


def position_table(report: PositionReport) -> RenderableType:
    """Format a position's analysis for `rich.print`: the board, the verdict and each move."""
    board, verdict = report.board, report.verdict
    if not report.moves:
        return Text(str(board))
    exact = report.moves[0].tables is not None
    source = "the endgame tables" if exact else printable(report.agent)
    lines = [f"{board}\n", f"For {board.turn.title()}: {verdict}, by {source}"]
    lines += agent_lines(report.checkpoint, report.aids)
    if report.may_be_late:
        lines.append("A draw by rule may come first.")
    line = " ".join(move_name(board.rules, move) for move in report.line[:_LINE_SHOWN])
    lines.append(f"Expected play: {line}")

    shown = {name: cell for name, cell in _COLUMNS.items() if any(map(cell, report.moves))}
    table = Table(Column("Move", overflow="fold"), *map(figure_column, shown))
    for move in report.moves:
        cells = (str(cell(move) or "") for cell in shown.values())
        style = "bold" if move is report.moves[0] else None
        table.add_row(move_name(board.rules, move.move), *cells, style=style)
    return _Report(Text("\n".join(lines)), table)


def review_table(review: GameReview) -> RenderableType:
    """Format a game's review for `rich.print`: the marked moves, and each side's totals."""
    game, rules = review.game, review.rules
    names = {side: game.tags.get(side, "").strip(" ?") for side in map(str.title, rules.colors)}
    players = [f"{name} ({side})" if name else side for side, name in names.items()]
    number = f"Game {game.number}: " if game.number else ""
    parts: list[RenderableType] = [
        Text(printable(number + " against ".join(players)), "bold"),
        Text(
            f"{variant_name(rules)}, {len(review.moves)} plies, judged by {printable(review.agent)}"
        ),
    ]
    parts += map(Text, agent_lines(review.checkpoint, review.aids))
    if review.marked:
        table = Table("Ply", "Side", "Played", "Value", "Better", "Its value")
        for column in table.columns:
            column.overflow = "fold"
        for index in (0, 3, 5):
            table.columns[index].justify = "right"
        for move in review.marked:
            table.add_row(*_row(review, move))
        parts.append(table)
    for color in rules.colors:
        marks = Counter(move.mark for move in review.marked if move.color == color)
        counts = [_counted(marks[mark], name) for mark, (_, name) in MARKS.items() if marks[mark]]
        parts.append(Text(f"{color.title()}: {', '.join(counts) or 'no move marked'}"))
    return _Report(*parts)


def _row(review: GameReview, move: MoveReview) -> list[Text | str]:
    assert move.mark and move.better
    rules = review.rules
    skipped = rules.first == "white" and review.moves[0].color == "black"  # as the record counts
    number, second = divmod(move.ply - 1 + skipped, 2)
    played = f"{number + 1}{'...' if second else '.'} {move_name(rules, move.move)}"
    return [
        str(move.ply),
        move.color.title(),
        Text.assemble(played, (move.mark, _MARK_STYLES[move.mark])),
        str(move.verdict),
        move_name(rules, move.better),
        str(move.better_verdict),
    ]


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun.replace('cy', 'cie')}s"
