"""The result of a tournament, and its tables for a terminal."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from checkers_experiments.evaluation.answers import Answers
from checkers_experiments.evaluation.reports import agent_lines, elo_range, figure_column
from checkers_experiments.tournament.notes import standings_notes
from checkers_experiments.tournament.ratings import Standing
from checkers_experiments.user_text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Tournament:
    """The result of a tournament.

    Attributes:
        variant: The name of the rule set.
        seed: The tournament's random seed.
        anchor: The agent whose rating is 0.
        standings: Each agent's rating and totals, from the highest rating to the lowest.
        matches: Each finished match, as `checkers match --json` prints it but without timings.
        failures: A message for each match that failed.
        reused: The pairs of agents whose match was loaded from `out` instead of being played.
    """

    variant: str
    seed: int
    anchor: str
    standings: tuple[Standing, ...]
    matches: tuple[dict[str, Any], ...]
    failures: tuple[str, ...]
    reused: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @property
    def scores(self) -> list[list[float | None]]:
        """The cross-table of each row's score against each column, with None if they did not meet.

        Rows and columns are in the order of `standings`.
        """
        met = {(match["a"], match["b"]): match["score"] for match in self.matches}
        met |= {(b, a): 1 - score for (a, b), score in met.items()}
        return [[met.get((a.agent, b.agent)) for b in self.standings] for a in self.standings]

    def answers(self, agent: str) -> Answers:
        """Count the agent's answers in all its matches, and how many of them were illegal."""
        counts = (m.get(f"answers_{s}") for m in self.matches for s in "ab" if m[s] == agent)
        # Matches saved by an earlier release have no counts.
        return Answers.summed((count["total"], count["illegal"]) for count in counts if count)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dict that `checkers tournament --json` prints."""
        return {
            "format": _FORMAT_VERSION,
            "variant": self.variant,
            "seed": self.seed,
            "anchor": self.anchor,
            "standings": [
                asdict(row)
                | {"aids": list(row.aids), "score": row.score}
                | {"answers": self.answers(row.agent).to_dict()}
                for row in self.standings
            ],
            "scores": self.scores,
            "matches": list(self.matches),
            "failures": list(self.failures),
            "reused": [list(meeting) for meeting in self.reused],
        }

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Return a figure of the ratings and the cross-table. Save it too if `path` is given."""
        from checkers_experiments.tournament.plot import draw  # Matplotlib is slow to import

        return draw(self.standings, self.scores, self.variant, path)


def standings_table(tournament: Tournament) -> Table:
    """Format the standings as a table for `rich.print`."""
    games = sum(match["games"] for match in tournament.matches)
    figures = map(figure_column, ("Elo", "95% interval", "W-D-L", "Score"))
    title = Text(f"{tournament.variant}, {games:,} games", "bold")
    table = Table(figure_column("#"), Column("Agent", overflow="fold"), *figures, title=title)
    own_lines, footnotes = standings_notes(tournament.standings)
    table.caption, table.caption_justify = Text("\n".join(footnotes)), "left"
    for rank, row in enumerate(tournament.standings, 1):
        agent, is_anchor = Text(printable(row.label)), row.agent == tournament.anchor
        for line in own_lines[rank] + agent_lines(None, (), tournament.answers(row.agent)):
            agent.append("\n" + line, "dim")
        table.add_row(
            str(rank),
            agent,
            "" if row.rating is None else f"{round(row.rating):+}",
            "anchor" if is_anchor else elo_range(row.rating_low, row.rating_high),
            f"{row.wins}-{row.draws}-{row.losses}",
            "" if row.score is None else f"{row.score:.3f}",
        )
    return table


def cross_table(tournament: Tournament, columns: slice = slice(None)) -> Table:
    """Format the cross-table for `rich.print`, with each row's scores as percentages.

    Agents are numbered as in the standings. Use `columns` to print a wide table in parts.
    """
    ranks = [str(rank) for rank in range(1, len(tournament.standings) + 1)]
    table = Table(box=box.SIMPLE_HEAD, padding=0)
    for heading in ("%", *ranks[columns]):
        table.add_column(heading, justify="right", width=4)
    for rank, scores in zip(ranks, tournament.scores, strict=True):
        cells = ("." if score is None else f"{100 * score:.0f}" for score in scores[columns])
        table.add_row(Text(rank, "bold"), *cells)
    return table
