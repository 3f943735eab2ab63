"""From the runs' results to tables of rows, which the JSON, the CSV files and the report share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from importlib.metadata import version
from itertools import permutations
from statistics import fmean
from typing import Any, NamedTuple

from checkers_experiments.benchmark.jobs import SPENDING
from checkers_experiments.benchmark.plan import Run
from checkers_experiments.benchmark.statistics import (
    ENOUGH_SEEDS,
    chance_better,
    interquartile_mean,
)
from checkers_experiments.benchmark.suite import Suite

_FORMAT_VERSION = 1
PANEL = "panel"  # the measure that is the mean score against all the opponents
AGAINST, EXAM = "against ", "exam "  # how the other measures' names begin

Row = dict[str, Any]
_TALLY = ("wins", "draws", "losses")


class Duel(NamedTuple):
    a: Run
    b: Run
    matches: list[Row]  # one for each number of simulations


@dataclass(frozen=True)
class SuiteResult:
    """Each list of rows suits `pandas.DataFrame`, and is also written as a CSV file."""

    suite: Suite
    algorithms: list[str]  # with their swept values
    failures: list[str]
    runs: list[Row]  # what each run spent, and where
    scores: list[Row]  # each run's final figures
    checkpoints: list[Row]  # each run's learning curve
    matches: list[Row]  # each head-to-head match
    summary: list[Row]  # `scores` over the seeds
    curves: list[Row]  # `checkpoints` over the seeds
    head_to_head: list[Row]  # `matches` over the seeds, from both sides
    comparisons: list[Row]  # the chance that a run of one algorithm outscores one of another

    @property
    def tables(self) -> dict[str, list[Row]]:
        named = (field.name for field in fields(self) if field.type == list[Row])
        return {name: getattr(self, name) for name in named}

    @property
    def has_few_seeds(self) -> bool:
        """Whether some intervals are too narrow for want of seeds."""
        return any(row["seeds"] < ENOUGH_SEEDS for row in [*self.summary, *self.head_to_head])

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds."""
        return {
            "format": _FORMAT_VERSION,
            "checkers_env": version("checkers-env"),
            "suite": self.suite.model_dump(mode="json"),
            "algorithms": self.algorithms,
            "failures": self.failures,
        } | self.tables


def select(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def summarise(
    suite: Suite,
    planned: Sequence[Run],
    finished: Sequence[tuple[Run, Row]],
    duels: Sequence[Duel],
    failures: list[str],
) -> SuiteResult:
    algorithms = list(dict.fromkeys(run.algorithm for run in planned))
    finished = sorted(
        finished,
        key=lambda r: (suite.variants.index(r[0].variant), algorithms.index(r[0].algorithm)),
    )
    runs = [
        _who(run)
        | {key: result[key] for key in (*SPENDING, "machine")}
        | {"folder": run.folder.as_posix()}
        for run, result in finished
    ]
    scores = [row for run, result in finished for row in _scores(suite, run, result)]
    checkpoints = [row for run, result in finished for row in _checkpoints(suite, run, result)]
    matches = [
        _who(a) | {"opponent": b.algorithm} | match for a, b, played in duels for match in played
    ]
    return SuiteResult(
        suite,
        algorithms,
        failures,
        runs,
        scores,
        checkpoints,
        matches,
        summary=[
            key | _over_seeds(rows, "value") | _totals(rows)
            for key, rows in _grouped(scores, "variant", "algorithm", "sims", "measure")
        ],
        curves=[
            key
            | {name: fmean(row[name] for row in rows) for name in SPENDING}
            | _over_seeds(rows, "score")
            for key, rows in _grouped(checkpoints, "variant", "algorithm", "point")
        ],
        head_to_head=[
            key | _over_seeds(rows, "score") | _totals(rows)
            for key, rows in _grouped(
                [*matches, *map(_mirrored, matches)], "variant", "sims", "algorithm", "opponent"
            )
        ],
        comparisons=list(_comparisons(scores)),
    )


def _who(run: Run) -> Row:
    return {"variant": run.variant, "algorithm": run.algorithm, "seed": run.seed}


def _scores(suite: Suite, run: Run, result: Row) -> Iterator[Row]:
    for final in result["final"]:
        who, panel = _who(run) | {"sims": final["sims"]}, final["panel"]
        yield who | {"measure": PANEL, "value": _mean_score(panel)} | _totals(panel)
        for name, match in zip(suite.evaluation.opponents, panel, strict=True):
            yield who | {"measure": AGAINST + name, "value": match["score"]} | _totals([match])
        for name, value in final["exam"].items():
            yield who | {"measure": EXAM + name, "value": value} | dict.fromkeys(_TALLY)


def _checkpoints(suite: Suite, run: Run, result: Row) -> Iterator[Row]:
    """The n-th point is the first checkpoint by which n shares of the budget were spent."""
    ((unit, budget),), points = suite.budget.items(), suite.evaluation.curve_points
    for point in range(1, points + 1):
        for kept in result["curve"]:
            spent = kept["seconds"] / 60 if unit == "minutes" else kept[unit]
            if spent / budget * points >= point:
                spending = {name: kept[name] for name in SPENDING}
                yield (
                    _who(run) | {"point": point} | spending | {"score": _mean_score(kept["panel"])}
                )
                break


def _comparisons(scores: list[Row]) -> Iterator[Row]:
    for key, rows in _grouped(select(scores, measure=PANEL), "variant", "sims"):
        samples = {
            who["algorithm"]: [row["value"] for row in own]
            for who, own in _grouped(rows, "algorithm")
        }
        for a, b in permutations(samples, 2):
            chance, low, high = chance_better(samples[a], samples[b])
            yield key | {"algorithm": a, "opponent": b, "chance": chance, "low": low, "high": high}


def _grouped(rows: Iterable[Row], *keys: str) -> list[tuple[Row, list[Row]]]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return [(dict(zip(keys, values, strict=True)), own) for values, own in groups.items()]


def _over_seeds(rows: list[Row], column: str) -> Row:
    iqm, low, high = interquartile_mean([row[column] for row in rows])
    return {"seeds": len(rows), "iqm": iqm, "low": low, "high": high}


def _totals(rows: list[Row]) -> Row:
    return {key: None if rows[0][key] is None else sum(row[key] for row in rows) for key in _TALLY}


def _mean_score(panel: list[Row]) -> float:
    return fmean(match["score"] for match in panel)


def _mirrored(match: Row) -> Row:
    swaps = {"algorithm": "opponent", "opponent": "algorithm", "wins": "losses", "losses": "wins"}
    return {key: match[swaps.get(key, key)] for key in match} | {"score": 1 - match["score"]}
