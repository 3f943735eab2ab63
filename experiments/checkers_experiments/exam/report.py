"""An agent's marks, each with its 95% interval, as data and as a table for the terminal."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from rich.table import Column, Table
from rich.text import Text

from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Rules, variant_name
from checkers_env.engine.records import Array
from checkers_experiments.evaluation.answers import Answers
from checkers_experiments.evaluation.reports import agent_lines, figure_column

_MARKS = {
    "moves_kept": "Moves that keep the result",
    "wins_converted": "Wins converted",
    "draws_held": "Draws held",
    "value_error": "Value error (mean absolute)",
}


@dataclass(frozen=True)
class Mark:
    """A mean over `count` positions, with a 95% confidence interval from `low` to `high`."""

    value: float
    low: float
    high: float
    count: int

    @classmethod
    def of_share(cls, passed: Array) -> Self | None:
        """Return the fraction of true entries with its Wilson interval, or None if empty."""
        from scipy.stats import binomtest  # slow to import

        if not len(passed):
            return None
        low, high = binomtest(int(passed.sum()), len(passed)).proportion_ci(method="wilson")
        return cls(float(passed.mean()), float(low), float(high), len(passed))

    @classmethod
    def of_errors(cls, errors: Array) -> Self | None:
        """Return the mean error with its Student's t interval, or None for fewer than two."""
        from scipy.stats import sem, t

        if len(errors) < 2:
            return None
        mean, margin = float(errors.mean()), float(t.ppf(0.975, len(errors) - 1) * sem(errors))
        return cls(mean, max(mean - margin, 0.0), mean + margin, len(errors))


@dataclass(frozen=True)
class ExamResult:
    """An agent's results in the endgame exam.

    A mark is None if it was not requested, or if there was nothing to measure.

    Attributes:
        agent: The agent's description.
        rules: The rule set.
        version: The exam's version. Results are comparable only within one version.
        pieces: The maximum number of pieces in a position.
        moves_kept: The fraction of won and drawn positions in which the agent's first move
            preserved the result.
        wins_converted: The fraction of won positions that it won against perfect defence.
        draws_held: The fraction of drawn positions that it never turned into a loss.
        value_error: The mean absolute error of `agent.values` on won, drawn and lost positions.
        classics: For each textbook endgame, whether the agent won it or held the draw.
        random: A random player's results. Its value error is that of always predicting a draw.
        aids: The help that the agent had, such as a search or endgame tables.
        checkpoint: How far the agent was trained, if it is a checkpoint.
        answers: How many answers the agent gave, and how many of them were illegal.
    """

    agent: str
    rules: Rules
    version: int
    pieces: int
    moves_kept: Mark | None
    wins_converted: Mark | None
    draws_held: Mark | None
    value_error: Mark | None
    classics: dict[str, bool]
    random: "ExamResult | None" = None
    aids: tuple[str, ...] = ()
    checkpoint: CheckpointInfo | None = None
    answers: Answers = field(default_factory=Answers)

    def metrics(self) -> dict[str, float]:
        """Return the agent's marks as a flat dict of numbers, for logging."""
        figures = {name: mark.value for name in _MARKS if (mark := getattr(self, name))}
        if self.classics:
            figures["classics_solved"] = sum(self.classics.values()) / len(self.classics)
        return figures

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dict that `checkers evaluate --json` prints under "exam"."""
        return {
            "agent": self.agent,
            "aids": list(self.aids),
            "checkpoint": self.checkpoint and self.checkpoint.to_dict(),
            "variant": variant_name(self.rules),
            "version": self.version,
            "pieces": self.pieces,
            **self._marks(),
            "answers": self.answers.to_dict(),
            "random": self.random and self.random._marks(),
        }

    def _marks(self) -> dict[str, Any]:
        marks = {name: getattr(self, name) for name in _MARKS}
        figures = {name: mark and asdict(mark) for name, mark in marks.items()}
        return figures | {"classics": dict(self.classics)}


def exam_table(exam: ExamResult) -> Table:
    """Format the agent's marks, beside a random player's, as a table for `rich.print`."""
    scope = f"{variant_name(exam.rules)}, up to {exam.pieces} pieces"
    heading = Text(f"Endgame exam (version {exam.version}): {scope}", "bold")
    for line in agent_lines(exam.checkpoint, exam.aids, exam.answers):
        heading.append("\n" + line, "not bold")
    columns = [exam, exam.random] if exam.random else [exam]
    headings = map(figure_column, ("Agent", "Random")[: len(columns)])
    positions = Column("Positions", justify="right")
    caption = "The opponent plays perfectly. 95% intervals are in brackets."
    caption += " The last section has textbook endgames." * bool(exam.classics)
    table = Table("", positions, *headings, title=heading, caption=caption)
    for name, label in _MARKS.items():
        if mark := getattr(exam, name):
            text = _error if name == "value_error" else _share
            table.add_row(label, str(mark.count), *(text(getattr(s, name)) for s in columns))
    table.add_section()
    for name in exam.classics:
        table.add_row(name, "1", *("solved" if s.classics[name] else "failed" for s in columns))
    return table


def _share(mark: Mark) -> str:
    return f"{mark.value:.1%} ({100 * mark.low:.1f}-{100 * mark.high:.1f})"


def _error(mark: Mark | None) -> str:
    return f"{mark.value:.3f} ({mark.low:.2f}-{mark.high:.2f})" if mark else ""
