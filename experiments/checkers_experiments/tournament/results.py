"""The result of a tournament."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Standing:
    """A rating in Elo with its 95% interval. None is unbounded, or unknown for want of games."""

    agent: str
    source: str  # as it was listed: for a checkpoint, its run folder
    steps: int | None  # of such a checkpoint's training
    rating: float | None
    rating_low: float | None
    rating_high: float | None
    wins: int
    draws: int
    losses: int

    @property
    def label(self) -> str:
        return self.agent if self.steps is None else f"{self.source} @ {self.steps:,}"

    @property
    def score(self) -> float | None:
        games = self.wins + self.draws + self.losses
        return (self.wins + self.draws / 2) / games if games else None


@dataclass(frozen=True)
class Tournament:
    """`standings` are in order of rating, and so are the rows and columns of `scores`."""

    variant: str
    seed: int
    anchor: str
    standings: tuple[Standing, ...]
    matches: tuple[dict[str, Any], ...]  # as `checkers match --json` prints them
    failures: tuple[str, ...]  # why each missing match is missing

    @property
    def scores(self) -> list[list[float | None]]:
        """The cross-table: each row's score against each column, or None if they did not meet."""
        met = {(match["a"], match["b"]): match["score"] for match in self.matches}
        met |= {(b, a): 1 - score for (a, b), score in met.items()}
        return [[met.get((a.agent, b.agent)) for b in self.standings] for a in self.standings]

    def to_dict(self) -> dict[str, Any]:
        """What `checkers tournament --json` prints."""
        return {
            "format": _FORMAT_VERSION,
            "variant": self.variant,
            "seed": self.seed,
            "anchor": self.anchor,
            "standings": [asdict(row) | {"score": row.score} for row in self.standings],
            "scores": self.scores,
            "matches": list(self.matches),
            "failures": list(self.failures),
        }

    def plot(self, path: str | Path | None = None) -> "Figure":
        """The ratings beside the cross-table, saved too if there is a path."""
        from checkers_experiments.tournament.plot import draw  # Matplotlib is slow to import

        return draw(self, path)
