"""A tournament as people read it in a terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from checkers_experiments.evaluation.reports import elo_range
from checkers_experiments.tournament.results import Tournament


def standings_table(tournament: Tournament) -> Table:
    games = sum(match["games"] for match in tournament.matches)
    table = Table(title=Text(f"{tournament.variant}, {games:,} games", "bold"))
    table.add_column("#", justify="right", no_wrap=True)
    table.add_column("Agent", overflow="fold")
    for heading in ("Elo", "95%", "W-D-L", "Score"):
        table.add_column(heading, justify="right", no_wrap=True)
    for rank, row in enumerate(tournament.standings, 1):
        table.add_row(
            str(rank),
            Text(row.label),
            "" if row.rating is None else f"{round(row.rating):+}",
            "anchor"
            if row.agent == tournament.anchor
            else elo_range(row.rating_low, row.rating_high),
            f"{row.wins}-{row.draws}-{row.losses}",
            "" if row.score is None else f"{row.score:.3f}",
        )
    return table


def cross_table(tournament: Tournament, columns: slice = slice(None)) -> Table:
    """Each row's score against each column in percent, with agents numbered as in the standings."""
    ranks = [str(rank) for rank in range(1, len(tournament.standings) + 1)]
    table = Table(box=box.SIMPLE_HEAD, padding=0)
    for heading in ("%", *ranks[columns]):
        table.add_column(heading, justify="right", width=4)
    for rank, scores in zip(ranks, tournament.scores, strict=True):
        cells = ("." if score is None else f"{100 * score:.0f}" for score in scores[columns])
        table.add_row(Text(rank, "bold"), *cells)
    return table
