"""Results as people read them in a terminal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from rich.table import Column, Table
from rich.text import Text

from checkers_agents.runtime.progress import progress_bar
from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import variant_name
from checkers_experiments.evaluation.answers import Answers
from checkers_experiments.evaluation.ladder import ladder_version
from checkers_experiments.evaluation.match import Progress
from checkers_experiments.evaluation.rating import Evaluation
from checkers_experiments.evaluation.results import MatchResult
from checkers_experiments.user_text import printable

_ENDINGS = {
    "no_pieces": "by capture of all pieces",
    "blocked": "by blocking all moves",
    "repetition": "by repetition",
    "ply_limit": "by the limit on moves without progress",
    "ending": "by an endgame draw rule",
    "resignation": "by resignation",
    "forfeit": "forfeited by an illegal move",
    "capped": "stopped as drawn at the maximum length",
    "adjudicated": "adjudicated as drawn by the endgame tables",
}


def match_table(match: MatchResult) -> Table:
    """Format a match's result, from A's point of view, as a table for `rich.print`."""
    games = f"{match.games} ({match.distinct_games} distinct) from {match.openings} openings"
    rows = {
        "A": match.a,
        "A's weights": str(match.checkpoint_a or ""),
        "A's aids": ", ".join(match.aids_a),
        "B": match.b,
        "B's weights": str(match.checkpoint_b or ""),
        "B's aids": ", ".join(match.aids_b),
        "Rules": variant_name(match.rules),
        "Games": games.removesuffix("s") if match.openings == 1 else games,
        "A's wins, draws, losses": f"{match.wins}, {match.draws}, {match.losses}",
        "A's score": score_text(match),
        "A's lead in Elo": _estimate(match.elo, match.elo_low, match.elo_high, "+"),
    }
    rows["Endings"] = ", ".join(f"{n} {_ENDINGS[reason]}" for reason, n in match.endings.items())
    sides = ("A", match.answers_a, match.illegal_a), ("B", match.answers_b, match.illegal_b)
    rows["Illegal moves"] = "; ".join(
        f"{side} {answers}, with {forfeits} of its games forfeited"
        for side, answers, forfeits in sides
        if answers.illegal
    )
    rows["Time per move"] = _durations(match.seconds_a, match.seconds_b)
    rows["CPU time per move"] = _durations(match.cpu_seconds_a, match.cpu_seconds_b)
    if sprt := match.sprt:
        rows["Sequential test"] = {
            "H0": f"H0 accepted: A's lead is less than {sprt.elo1:+g} Elo",
            "H1": f"H1 accepted: A's lead is more than {sprt.elo0:+g} Elo",
            None: f"undecided between {sprt.elo0:+g} and {sprt.elo1:+g} Elo; play more pairs",
        }[match.verdict]
        ratio, (lower, upper) = sprt.log_ratio(match.evidence), sprt.bounds
        rows["Log-likelihood ratio"] = f"{ratio:+.2f} (bounds {lower:+.2f} and {upper:+.2f})"
    table = labelled_rows(rows)
    if match.sprt:
        table.caption = "Stopping early biases the score, the Elo and their intervals."
    return table


def labelled_rows(rows: dict[str, str]) -> Table:
    """Those with no text are left out."""
    table = Table(show_header=False)
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in rows.items():
        if value:
            table.add_row(label, Text(printable(value)))
    return table


def figure_column(heading: str) -> Column:
    return Column(heading, justify="right", no_wrap=True)


def score_text(match: MatchResult) -> str:
    return f"{match.score:.3f} (95%: {match.score_low:.3f} to {match.score_high:.3f})"


def evaluation_table(evaluation: Evaluation) -> Table:
    """Format a rating and the matches behind it as a table for `rich.print`."""
    bounds = evaluation.rating_low, evaluation.rating_high
    rating = _estimate(None if None in bounds else evaluation.rating, *bounds)
    scale = f"In Elo on ladder version {ladder_version(evaluation.rules)}, where random is 0"
    title = Text(printable(f"{evaluation.agent}, {variant_name(evaluation.rules)}"), "bold")
    for line in agent_lines(evaluation.checkpoint, evaluation.aids, evaluation.answers):
        title.append("\n" + line, "not bold")
    table = Table(
        Column("Opponent", overflow="fold"),
        *map(figure_column, ("Its rating", "Agent's W-D-L", "Score", "95% interval")),
        title=title,
        caption=Text.assemble((f"Rating {rating}", "bold"), f"\n{scale}"),
    )
    for rung, match in evaluation.rungs:
        table.add_row(
            Text(re.sub(r".version=\d+", "", match.b)),  # the ladder's version fixes the bots'
            str(rung),
            f"{match.wins}-{match.draws}-{match.losses}",
            f"{match.score:.3f}",
            f"{match.score_low:.2f}-{match.score_high:.2f}",
        )
    return table


@contextmanager
def game_progress() -> Iterator[Progress]:
    """An `on_game` that moves a bar on standard error, if that is a terminal."""
    ended = count(1)
    with progress_bar("Games") as show:
        yield lambda _, total: show(next(ended), total)


def agent_lines(
    checkpoint: CheckpointInfo | None, aids: tuple[str, ...], answers: Answers | None = None
) -> list[str]:
    """What a report says of an agent beneath its name."""
    facts = {"Weights": checkpoint, "Aids": ", ".join(aids), "Illegal moves": str(answers or "")}
    return [printable(f"{label}: {fact}") for label, fact in facts.items() if fact]


def elo_range(low: float | None, high: float | None, sign: str = "+") -> str:
    """An interval in words. None is unbounded."""
    least, most = (end is not None and f"{round(end):{sign}}" for end in (low, high))
    if least and most:
        return f"{least} to {most}"
    return f"at least {least}" if least else f"at most {most}" if most else "unknown"


def _durations(a: float | None, b: float | None) -> str:
    known = {side: seconds for side, seconds in (("A", a), ("B", b)) if seconds is not None}
    return ", ".join(f"{side} {_duration(seconds)}" for side, seconds in known.items())


def _duration(seconds: float) -> str:
    if seconds < 0.0009995:
        return f"{1e6 * seconds:.3g} us"
    return f"{seconds:,.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _estimate(value: float | None, low: float | None, high: float | None, sign: str = "") -> str:
    bounds = elo_range(low, high, sign)
    return f"{bounds} (95%)" if value is None else f"{round(value):{sign}} (95%: {bounds})"
