"""What the endgame tables say of a game, as against a bare position."""

from collections.abc import Iterable

from checkers_agents import Tablebase
from checkers_agents.tablebases.files import TableFile, solved_rules
from checkers_env import Board, Move, Rules
from checkers_experiments.analysis.positions import Verdict, board_after


def largest_stored(files: Iterable[TableFile], rules: Rules) -> int:
    """In pieces, or 0. Damaged files do not count, since opening one would build it again."""
    fitting = sorted((f for f in files if f.rules == solved_rules(rules)), key=lambda f: -f.pieces)
    return next((f.pieces for f in fitting if len(f.read()[1]) == len(f.slices)), 0)


def exact_moves(tables: Tablebase, board: Board) -> dict[Move, Verdict]:
    """The best first. A move that draws by rule, as by repetition, is a draw whatever they say."""
    verdicts = {}
    for move, probe in tables.probe_moves(board).items():
        outcome = board_after(board, move).outcome()
        drawn = outcome is not None and outcome.winner is None
        verdicts[move] = (
            Verdict.certain("draw") if drawn else Verdict.certain(probe.result, probe.plies)
        )
    return dict(sorted(verdicts.items(), key=lambda item: preference(item[1])))


def may_be_late(tables: Tablebase, board: Board, verdict: Verdict) -> bool:
    """Whether a draw by rule may come before the win or loss that is this board's `verdict`."""
    return verdict.result != "draw" and not tables.in_time(board)


def preference(verdict: Verdict) -> tuple[float, float]:
    """Lowest for the quickest win, and highest for the quickest loss."""
    return -verdict.value, verdict.value * (verdict.plies or 0)
