"""What a speed run found, as data and as tables for the terminal or for Markdown."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from rich.text import Text

from checkers_experiments.speed.plan import INFERENCE_ONLY, OURS

FORMAT_VERSION = 1
_RULE_SETS_ABREAST = 6  # so that their figures fit in 80 columns

Rows = list[list[str]]  # the first is the header


@dataclass(frozen=True)
class Figure:
    """Units a second: the median round, the slowest and the fastest."""

    measure: str
    case: str
    variant: str
    subject: str  # this project, a peer, or inference only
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
    """The figures of one run of `measure_speed`, with the machine that gave them."""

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


def for_terminal(report: SpeedReport, width: int) -> Text:
    """Where a table is wider than `width`, each row's name stands above its figures."""
    text = Text()
    for rows in _tables(report):
        name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        for index, (name, *cells) in enumerate(rows):
            figures = "".join(f"  {cell:>{room}}" for cell, room in zip(cells, widths, strict=True))
            fits = name_width + len(figures) <= width
            text.append(name.ljust(name_width) if fits else f"{name}\n", "" if index else "bold")
            text.append(f"{figures}\n", "cyan" if index else "bold")
        text.append("\n")
    return text.append("\n".join(_notes(report)))


def as_markdown(report: SpeedReport) -> str:
    blocks = []
    for header, *rows in _tables(report):
        lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return "\n\n".join([*blocks, "\n".join(f"- {note}" for note in _notes(report))])


def short(number: float) -> str:
    """Three significant digits, as in 12.3M."""
    number = float(f"{number:.3g}")
    scales = (1e9, "G"), (1e6, "M"), (1e3, "k")
    scale, suffix = next((pair for pair in scales if number >= pair[0]), (1, ""))
    return f"{number / scale:#.3g}".rstrip(".") + suffix


def _tables(report: SpeedReport) -> list[Rows]:
    rates = _rates(report)
    blocks = [
        [[row[0], *row[first : first + _RULE_SETS_ABREAST]] for row in rates]
        for first in range(1, len(rates[0]), _RULE_SETS_ABREAST)
    ]
    tables = *blocks, _peers(report), _scaling(report)
    return [rows for rows in tables if len(rows) > 1]


def _rates(report: SpeedReport) -> Rows:
    """A column for each rule set."""
    cases: dict[str, dict[str, list[str]]] = {}
    for figure in _ours(report):
        rows = cases.setdefault(figure.case, {})
        rows.setdefault(figure.unit, []).append(short(figure.rate))
    for comparison in report.comparisons:
        if comparison.other == INFERENCE_ONLY:
            shares = cases[comparison.case].setdefault("share of inference only", [])
            shares.append(f"{comparison.ratio:.0%}")
    table = [["Per second", *dict.fromkeys(figure.variant for figure in report.figures)]]
    for case, rows in cases.items():
        for index, (unit, cells) in enumerate(rows.items()):
            table.append([f"... {unit}" if index else f"{case}: {unit}", *cells])
    return table


def _peers(report: SpeedReport) -> Rows:
    return [["Beside a peer, per second", "Ours", "Peer", "Its rate", "Ratio"]] + [
        [_peer_case(c), short(c.our_rate), c.other, short(c.other_rate), _times(c.ratio)]
        for c in report.comparisons
        if c.other != INFERENCE_ONLY
    ]


def _peer_case(comparison: Comparison) -> str:
    rule_set = "" if comparison.variant == "american" else f", {comparison.variant}"
    return f"{comparison.case}{rule_set}: {comparison.unit}"


def _scaling(report: SpeedReport) -> Rows:
    return [["Ten times the", "From", "To", "Time", "Memory"]] + [
        [f"{g.case}, {g.variant}", f"{g.small:,}", f"{g.large:,}", *map(_times, (g.time, g.memory))]
        for g in report.scaling
    ]


def _notes(report: SpeedReport) -> Iterator[str]:
    batched = [figure for figure in _ours(report) if figure.measure == "batch"]
    american = {figure.case: figure.rate for figure in batched if figure.variant == "american"}
    others = [figure for figure in batched if figure.variant != "american"]
    if american and others:
        least = min(others, key=lambda figure: figure.rate / american[figure.case])
        share = least.rate / american[least.case]
        yield f"Slowest beside American: {least.variant}, at {share:.0%} ({least.case})."
    if report.first_move_seconds is not None:
        yield f"Starting Python, importing and a first move: {report.first_move_seconds:.2f} s."
    for peer, reason in report.missing.items():
        yield f"{peer} was not measured: {reason}."
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    yield f"{report.hardware}; {report.seconds:g} s a figure; {versions}."


def _ours(report: SpeedReport) -> list[Figure]:
    return [figure for figure in report.figures if figure.subject == OURS]


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{short(ratio)}x"
