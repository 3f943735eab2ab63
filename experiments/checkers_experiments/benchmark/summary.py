"""From the runs' results to the rows and the names that the files, plots and terminal share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from importlib.metadata import version
from itertools import permutations
from operator import itemgetter
from statistics import fmean
from typing import Any, NamedTuple

from checkers_experiments.benchmark.jobs import SPENDING
from checkers_experiments.benchmark.plan import Run, differing_settings
from checkers_experiments.benchmark.statistics import (
    ENOUGH_SEEDS,
    interquartile_mean,
    performance_profile,
    probability_of_improvement,
)
from checkers_experiments.benchmark.suite import Suite
from checkers_experiments.training.config import agent_labels, short_name

_FORMAT_VERSION = 1
PANEL = "panel"  # the measure that is the mean score against all the opponents
AGAINST, EXAM = "against ", "exam "  # how the other measures' names begin

Row = dict[str, Any]
_MOST_NAMED = 3
_TALLY = ("wins", "draws", "losses")
_EXAM_MARKS = {
    "moves_kept": "Moves that keep the result",
    "wins_converted": "Wins converted",
    "draws_held": "Draws held",
    "value_error": "Value error (lower is better)",
    "classics_solved": "Book endings solved",
}


class HeadToHead(NamedTuple):
    a: Run
    b: Run
    matches: list[Row]  # one for each number of simulations


@dataclass(frozen=True)
class SuiteResult:
    """Each list of rows suits `pandas.DataFrame`, and is also written as a CSV file."""

    suite: Suite
    algorithms: list[str]  # with their swept values
    failures: list[str]
    notes: list[str]  # what was reused, and what was done again
    settings: list[Row]  # each algorithm's value of each setting that differs between them
    aids: list[Row]  # the help that each algorithm had, such as a search
    runs: list[Row]  # what each run spent, and where
    scores: list[Row]  # each run's final figures
    checkpoints: list[Row]  # each run's learning curve
    matches: list[Row]  # each head-to-head match
    summary: list[Row]  # `scores` over the seeds
    curves: list[Row]  # `checkpoints` over the seeds
    head_to_head: list[Row]  # `matches` over the seeds, from both sides
    comparisons: list[Row]  # the chance that a run of one algorithm outscores one of another
    profiles: list[Row]  # the share of the scores against the panel that exceed each threshold
    metrics: list[Row]  # each run's logged metrics, of those that the suite names
    metric_curves: list[Row]  # `metrics` over the seeds

    @property
    def tables(self) -> dict[str, list[Row]]:
        named = (field.name for field in fields(self) if field.type == list[Row])
        return {name: getattr(self, name) for name in named}

    @property
    def has_few_seeds(self) -> bool:
        """Whether some figures have no interval for want of seeds."""
        return any(row["seeds"] < ENOUGH_SEEDS for row in [*self.summary, *self.head_to_head])

    def search_name(self, sims: int, algorithms: Sequence[str] | None = None) -> str:
        """How these algorithms, by default all, play with `sims`. An NNUE always searches."""
        rows = [row for row in self.aids if row["algorithm"] in (algorithms or self.algorithms)]
        nnues = [row["aids"].startswith("alpha-beta") for row in rows]
        usual = f"{counted(sims, 'simulation')} a move" if sims else "raw policy"
        nnue = f"{counted(sims, 'node')} a move" if sims > 1 else "depth-1 search"
        if not any(nnues):
            return usual
        return nnue if all(nnues) else f"{usual} (NNUE: {nnue})"

    def aids_lines(self) -> list[str]:
        """One for each search and each set of aids."""
        lines = []
        for key, rows in _grouped(self.aids, "sims", "aids"):
            if key["aids"]:
                names = [row["algorithm"] for row in rows]
                search = self.search_name(key["sims"], names)
                lines.append(f"Aids of {', '.join(names)} ({search}): {key['aids']}")
        return lines

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds."""
        return {
            "format": _FORMAT_VERSION,
            "checkers_env": version("checkers-env"),
            "suite": self.suite.model_dump(mode="json"),
            "algorithms": self.algorithms,
            "failures": self.failures,
            "notes": self.notes,
        } | self.tables


def select(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def measure_name(measure: str) -> str:
    if measure.startswith(EXAM):
        return _EXAM_MARKS.get(measure.removeprefix(EXAM), measure)
    return "Panel score" if measure == PANEL else measure[0].upper() + measure[1:]


def budget_name(suite: Suite) -> str:
    ((unit, amount),) = suite.budget.items()
    return counted(amount, unit.removesuffix("s"))


def interval(row: Row) -> str:
    return "no interval" if row["low"] is None else f"{row['low']:.2f} to {row['high']:.2f}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.12g} {noun}{'' if number == 1 else 's'}"


def values_by_setting(settings: Iterable[Row]) -> dict[str, dict[str, str]]:
    """For people: each value of each differing setting, with the algorithms that have it."""
    listing = {}
    for key, rows in _grouped(settings, "setting"):
        groups = {who["value"]: own for who, own in _grouped(rows, "value")}
        shown = {value: "not set" if value is None else short_name(value) for value in groups}
        if len(set(shown.values())) < len(shown):  # files of one name, in two folders
            shown = {value: value or "not set" for value in groups}
        names = {value: "; ".join(row["algorithm"] for row in own) for value, own in groups.items()}
        commonest = max(groups, key=lambda value: len(groups[value]))
        if None in names and key["setting"].startswith("learner."):  # they have no such key
            del names[None]
        elif len(groups[commonest]) > _MOST_NAMED:
            del names[commonest]
            names[commonest] = "the others"
        listing[key["setting"]] = {shown[value]: who for value, who in names.items()}
    return listing


def twins(algorithms: Sequence[str], settings: Sequence[Row]) -> list[str]:
    """A sentence for each group of algorithms whose settings do not differ at all."""
    groups: dict[tuple[Any, ...], list[str]] = {}
    for name in algorithms:
        values = tuple(row["value"] for row in select(settings, algorithm=name))
        groups.setdefault(values, []).append(name)
    return [f"{' and '.join(own)} have the same settings." for own in groups.values() if own[1:]]


def summarise(
    suite: Suite,
    planned: Sequence[Run],
    finished: Sequence[tuple[Run, Row]],
    played: Sequence[HeadToHead],
    logged: list[Row],
    failures: list[str],
    notes: list[str],
) -> SuiteResult:
    algorithms = list(dict.fromkeys(run.algorithm for run in planned))
    finished = sorted(
        finished,
        key=lambda r: (suite.variants.index(r[0].variant), algorithms.index(r[0].algorithm)),
    )
    runs = [
        identity(run)
        | {key: result[key] for key in (*SPENDING, "machine")}
        | {"folder": run.folder.as_posix()}
        for run, result in finished
    ]
    scores = [row for run, result in finished for row in _scores(suite, run, result)]
    checkpoints = [row for run, result in finished for row in _checkpoints(suite, run, result)]
    matches = [identity(a) | {"opponent": b.algorithm} | row for a, b, own in played for row in own]
    both_sides = [*matches, *map(_mirrored, matches)]
    return SuiteResult(
        suite,
        algorithms,
        failures,
        notes,
        differing_settings(planned),
        _aids(finished),
        runs,
        scores,
        checkpoints,
        matches,
        summary=_summary(scores, "value", "variant", "algorithm", "sims", "measure"),
        curves=_curves(checkpoints, "score", "variant", "algorithm"),
        head_to_head=_summary(both_sides, "score", "variant", "sims", "algorithm", "opponent"),
        comparisons=list(_comparisons(scores)),
        profiles=list(_profiles(scores)),
        metrics=logged,
        metric_curves=_curves(logged, "value", "variant", "metric", "algorithm"),
    )


def identity(run: Run) -> Row:
    return {"variant": run.variant, "algorithm": run.algorithm, "seed": run.seed}


def _aids(finished: Sequence[tuple[Run, Row]]) -> list[Row]:
    """They follow from the settings, so all of an algorithm's runs have the same."""
    aids = {
        (run.algorithm, final["sims"]): ", ".join(final["aids"])
        for run, result in finished
        for final in result["final"]
    }
    return [{"algorithm": name, "sims": sims, "aids": own} for (name, sims), own in aids.items()]


def _scores(suite: Suite, run: Run, result: Row) -> Iterator[Row]:
    for final in result["final"]:
        who, panel = identity(run) | {"sims": final["sims"]}, final["panel"]
        yield who | {"measure": PANEL, "value": _mean_score(panel)} | _totals(panel)
        for name, match in zip(agent_labels(suite.evaluation.opponents), panel, strict=True):
            yield who | {"measure": AGAINST + name, "value": match["score"]} | _totals([match])
        for name, value in final["exam"].items():
            yield who | {"measure": EXAM + name, "value": value} | dict.fromkeys(_TALLY)


def _checkpoints(suite: Suite, run: Run, result: Row) -> Iterator[Row]:
    """The n-th point is the first checkpoint by which n shares of the budget were spent."""
    points = suite.evaluation.curve_points
    for point in range(1, points + 1):
        due = (kept for kept in result["curve"] if suite.spent_share(kept) * points >= point)
        if kept := next(due, None):
            spending, score = {name: kept[name] for name in SPENDING}, _mean_score(kept["panel"])
            yield identity(run) | {"point": point} | spending | {"score": score}


def _comparisons(scores: list[Row]) -> Iterator[Row]:
    for key, rows in _grouped(select(scores, measure=PANEL), "variant", "sims"):
        samples = {
            who["algorithm"]: [row["value"] for row in own]
            for who, own in _grouped(rows, "algorithm")
        }
        for a, b in permutations(samples, 2):
            chance, low, high = probability_of_improvement(samples[a], samples[b])
            yield key | {"algorithm": a, "opponent": b, "chance": chance, "low": low, "high": high}


def _summary(rows: list[Row], column: str, *keys: str) -> list[Row]:
    return [key | _over_seeds(own, column) | _totals(own) for key, own in _grouped(rows, *keys)]


def _curves(points: list[Row], column: str, *keys: str) -> list[Row]:
    return [
        key
        | {"point": place["point"]}
        | {name: fmean(row[name] for row in rows) for name in SPENDING}
        | _over_seeds(rows, column)
        for key, curve in _grouped(points, *keys)
        for place, rows in _grouped(sorted(curve, key=itemgetter("point")), "point")
    ]


def _profiles(scores: list[Row]) -> Iterator[Row]:
    against = [row for row in scores if row["measure"].startswith(AGAINST)]
    for key, rows in _grouped(against, "variant", "sims", "algorithm"):
        by_seed = [[row["value"] for row in own] for _, own in _grouped(rows, "seed")]
        for threshold, (share, low, high) in performance_profile(by_seed).items():
            yield key | {"threshold": threshold, "share": share, "low": low, "high": high}


def _grouped(rows: Iterable[Row], *keys: str) -> list[tuple[Row, list[Row]]]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return [(dict(zip(keys, values, strict=True)), own) for values, own in groups.items()]


def _over_seeds(rows: list[Row], column: str) -> Row:
    bounds = (0.0, 1.0)  # of a score, or of a share in the exam
    if "metric" in rows[0]:
        bounds = (-math.inf, math.inf)
    elif rows[0].get("measure") == f"{EXAM}value_error":
        bounds = (0.0, math.inf)
    iqm, low, high = interquartile_mean([row[column] for row in rows], bounds)
    return {"seeds": len(rows), "iqm": iqm, "low": low, "high": high}


def _totals(rows: list[Row]) -> Row:
    return {key: None if rows[0][key] is None else sum(row[key] for row in rows) for key in _TALLY}


def _mean_score(panel: list[Row]) -> float:
    return fmean(match["score"] for match in panel)


def _mirrored(match: Row) -> Row:
    swaps = {"algorithm": "opponent", "opponent": "algorithm", "wins": "losses", "losses": "wins"}
    return {key: match[swaps.get(key, key)] for key in match} | {"score": 1 - match["score"]}
