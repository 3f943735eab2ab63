"""What a speed run found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from checkers_experiments.speed.plan import OURS

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Figure:
    """Units a second: the median round, the slowest and the fastest."""

    measure: str
    case: str
    variant: str
    subject: str  # this project, a peer, or the network alone
    unit: str
    rate: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """Our rate beside another's, timed in turns with it."""

    case: str
    variant: str
    unit: str
    other: str
    our_rate: float
    other_rate: float
    ratio: float


@dataclass(frozen=True)
class Growth:
    """How many times the time and the memory a `large` size takes, beside a `small` one."""

    case: str
    variant: str
    small: int
    large: int
    time: float
    memory: float
    large_bytes: int


@dataclass
class SpeedReport:
    hardware: str
    seconds: float
    versions: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # each peer that could not run, and why
    figures: list[Figure] = field(default_factory=list)
    scaling: list[Growth] = field(default_factory=list)
    first_move_seconds: float | None = None

    @property
    def comparisons(self) -> list[Comparison]:
        ours = {(f.case, f.variant, f.unit): f.rate for f in self.figures if f.subject == OURS}
        comparisons = []
        for other in self.figures:
            if other.subject != OURS:
                key = other.case, other.variant, other.unit
                rates = ours[key], other.rate, ours[key] / other.rate
                comparisons.append(Comparison(*key, other.subject, *rates))
        return comparisons

    def to_dict(self) -> dict[str, Any]:
        comparisons = [asdict(comparison) for comparison in self.comparisons]
        return {"format": FORMAT_VERSION, **asdict(self), "comparisons": comparisons}
