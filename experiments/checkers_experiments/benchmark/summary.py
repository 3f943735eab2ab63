"""From the runs' results to the rows and the names that the files, plots and terminal share."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from importlib.metadata import version
from itertools import permutations
from operator import itemgetter
from statistics import fmean
from typing import Any, NamedTuple

from checkers_experiments.benchmark.jobs import CARD, SPENDING
from checkers_experiments.benchmark.plan import Run, budget_name, differing_settings
from checkers_experiments.benchmark.rows import Row, grouped, select
from checkers_experiments.benchmark.scaling import frontier, slopes, tradeoff
from checkers_experiments.benchmark.statistics import (
    ENOUGH_SEEDS,
    interquartile_mean,
    performance_profile,
    probability_of_improvement,
)
from checkers_experiments.benchmark.suite import Suite
from checkers_experiments.training.budgets import spent_share
from checkers_experiments.training.labels import agent_labels, short_name

_FORMAT_VERSION = 1
PANEL = "panel"  # the measure that is the mean score against all the opponents
RATING = "rating"
AGAINST, EXAM = "against ", "exam "  # how the other measures' names begin

_NAMES = {PANEL: "Panel score", RATING: "Rating (Elo)"}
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
    """The results of a benchmark suite.

    Every attribute from `settings` on is a table: a list of dicts that you can pass to
    `pandas.DataFrame`. Each table is also written as a CSV file.

    Attributes:
        suite: The suite that was run.
        algorithms: The algorithms' names, including their swept values.
        budget: The training budget, in words.
        failures: A message for each run or match that failed.
        notes: What was reused, and what was done again.
        settings: Each algorithm's value of each setting that differs between algorithms.
        aids: The help that each algorithm's agent had, such as a search.
        runs: The time, steps and compute that each run used, and its machine and folder.
        scores: Each run's final measurements.
        checkpoints: Each run's learning curve.
        matches: Each head-to-head match.
        summary: `scores`, aggregated over seeds.
        curves: `checkpoints`, aggregated over seeds.
        head_to_head: `matches`, aggregated over seeds and listed from both sides.
        comparisons: The probability that a run of one algorithm outscores a run of another.
        profiles: Performance profiles: the fraction of scores against the panel of opponents that
            exceed each threshold.
        metrics: Each run's values of the logged metrics that the suite names.
        metric_curves: `metrics`, aggregated over seeds.
        ratings: Each run's rating at each checkpoint, with each search budget.
        rating_curves: The points of the scaling plots, aggregated over seeds.
        tradeoff: The training compute needed to reach each rating with each search budget.
        slopes: The slopes of the fitted scaling laws.
    """

    suite: Suite
    algorithms: list[str]
    budget: str
    failures: list[str]
    notes: list[str]
    settings: list[Row]
    aids: list[Row]
    runs: list[Row]
    scores: list[Row]
    checkpoints: list[Row]
    matches: list[Row]
    summary: list[Row]
    curves: list[Row]
    head_to_head: list[Row]
    comparisons: list[Row]
    profiles: list[Row]
    metrics: list[Row]
    metric_curves: list[Row]
    ratings: list[Row]
    rating_curves: list[Row]
    tradeoff: list[Row]
    slopes: list[Row]

    @property
    def tables(self) -> dict[str, list[Row]]:
        """All the tables, by attribute name."""
        named = (field.name for field in fields(self) if field.type == list[Row])
        return {name: getattr(self, name) for name in named}

    @property
    def scaling_points(self) -> list[Row]:
        """The rows of `ratings` that the scaling plots and fits use."""
        return _scaling_points(self.suite, self.ratings)

    @property
    def has_few_seeds(self) -> bool:
        """Whether some results have no confidence interval because there are too few seeds."""
        return any(row["seeds"] < ENOUGH_SEEDS for row in [*self.summary, *self.head_to_head])

    def search_name(self, sims: int, algorithms: Sequence[str] | None = None) -> str:
        """Describe how these algorithms (by default all) search with `sims`, as a label.

        An NNUE always searches, and counts `sims` in nodes.
        """
        rows = [row for row in self.aids if row["algorithm"] in (algorithms or self.algorithms)]
        nnues = [row["aids"].startswith("alpha-beta") for row in rows]
        usual = f"{counted(sims, 'simulation')} per move" if sims else "raw policy"
        nnue = f"{counted(sims, 'node')} per move" if sims > 1 else "depth-1 search"
        if not any(nnues):
            return usual
        return nnue if all(nnues) else f"{usual} (NNUE: {nnue})"

    def fit_name(self, slope: Row) -> str:
        """Return the label of the search or the curve that a row of `slopes` was fitted to."""
        return (
            self.search_name(slope["sims"]) if slope["sims"] is not None else slope["curve"] or ""
        )

    def aids_lines(self) -> list[str]:
        """Return lines of text that list the algorithms' aids at each search budget."""
        lines = []
        for key, rows in grouped(self.aids, "sims", "aids"):
            if key["aids"]:
                names = [row["algorithm"] for row in rows]
                search = self.search_name(key["sims"], names)
                lines.append(f"Aids of {self._listed(names)} ({search}): {key['aids']}")
        return lines

    def _listed(self, names: list[str]) -> str:
        if len(names) == len(self.algorithms) > _MOST_NAMED:
            return "all algorithms"
        return ("; " if any("," in name for name in names) else ", ").join(names)

    def to_dict(self) -> dict[str, Any]:
        """Return the results as the dict that is saved in results.json."""
        return {
            "format": _FORMAT_VERSION,
            "checkers_env": version("checkers-env"),
            "suite": self.suite.model_dump(mode="json"),
            "algorithms": self.algorithms,
            "failures": self.failures,
            "notes": self.notes,
        } | self.tables


def measure_name(measure: str) -> str:
    if measure.startswith(EXAM):
        return _EXAM_MARKS.get(measure.removeprefix(EXAM), measure)
    return _NAMES.get(measure, measure[0].upper() + measure[1:])


def figure(row: Row, key: str) -> str:
    """A rating in whole Elo, and a score to three places."""
    is_elo = row.get("measure") == RATING or row.get("fit") in ("compute", "search")
    places = 0 if is_elo else 2 if key in ("low", "high", "slope") else 3
    return f"{row[key]:.{places}f}"


def slope_interval(suite: Suite, row: Row) -> str:
    """The slope's interval, with the number of seeds if some of them gave no slope."""
    is_whole = row["seeds"] == len(suite.seeds)
    return interval(row) + ("" if is_whole else f", from {counted(row['seeds'], 'seed')}")


def interval(row: Row) -> str:
    return "no interval" if row["low"] is None else f"{figure(row, 'low')} to {figure(row, 'high')}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.12g} {noun}{'' if number == 1 else 's'}"


def values_by_setting(settings: Iterable[Row]) -> dict[str, dict[str, str]]:
    """For people: each value of each differing setting, with the algorithms that have it."""
    listing = {}
    for key, rows in grouped(settings, "setting"):
        groups = {who["value"]: own for who, own in grouped(rows, "value")}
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
        | {key: result.get(key) for key in (*CARD, "machine")}
        | {"folder": run.folder.as_posix()}
        for run, result in finished
    ]
    scores = [row for run, result in finished for row in _scores(suite, run, result)]
    checkpoints = [row for run, result in finished for row in _checkpoints(suite, run, result)]
    matches = [identity(a) | {"opponent": b.algorithm} | row for a, b, own in played for row in own]
    both_sides = [*matches, *map(_mirrored, matches)]
    ratings = [row for run, result in finished for row in _ratings(suite, run, result)]
    points = _scaling_points(suite, ratings)
    rating_curves = _rating_curves(points)
    return SuiteResult(
        suite,
        algorithms,
        budget_name(planned),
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
        comparisons=list(_comparisons(select(scores, measure=main_measure(suite)))),
        profiles=list(_profiles(scores)),
        metrics=logged,
        metric_curves=_curves(logged, "value", "variant", "metric", "algorithm"),
        ratings=ratings,
        rating_curves=rating_curves,
        tradeoff=_in_each_variant(tradeoff, rating_curves),
        slopes=_in_each_variant(slopes, points),
    )


def main_measure(suite: Suite) -> str:
    return PANEL if suite.evaluation.opponents else RATING


def mean_spending(rows: Sequence[Row], names: Sequence[str] = SPENDING) -> Row:
    """The mean of each column, or None if any row lacks it."""
    columns: dict[str, list[Any]] = {name: [row.get(name) for row in rows] for name in names}
    return {name: None if None in own else fmean(own) for name, own in columns.items()}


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
        for rated in select(result.get("ratings", ()), sims=final["sims"]):
            yield who | {"measure": RATING, "value": rated["rating"]} | dict.fromkeys(_TALLY)
        if panel:
            yield who | {"measure": PANEL, "value": _mean_score(panel)} | _totals(panel)
        for name, match in zip(agent_labels(suite.evaluation.opponents), panel, strict=True):
            yield who | {"measure": AGAINST + name, "value": match["score"]} | _totals([match])
        for name, value in final["exam"].items():
            yield who | {"measure": EXAM + name, "value": value} | dict.fromkeys(_TALLY)


def _curve_points(suite: Suite, run: Run, result: Row) -> Iterator[tuple[int, Row]]:
    """The n-th point is the first checkpoint by which n shares of the budget were spent."""
    points = suite.evaluation.curve_points
    for point in range(1, points + 1):
        due = (kept for kept in result["curve"] if spent_share(kept, run.budget) * points >= point)
        if kept := next(due, None):
            yield point, kept


def _checkpoints(suite: Suite, run: Run, result: Row) -> Iterator[Row]:
    for point, kept in _curve_points(suite, run, result) if suite.evaluation.opponents else ():
        spending, score = {name: kept.get(name) for name in SPENDING}, _mean_score(kept["panel"])
        yield identity(run) | {"point": point} | spending | {"score": score}


def _ratings(suite: Suite, run: Run, result: Row) -> Iterator[Row]:
    """A run with no checkpoints has one point, which is its final network."""
    for point, kept in list(_curve_points(suite, run, result)) or [(1, result)]:
        for rated in kept.get("ratings", ()):
            place = {"curve": run.curve, "point": point}
            yield identity(run) | place | {name: kept[name] for name in CARD} | rated


def _scaling_points(suite: Suite, ratings: list[Row]) -> list[Row]:
    """With swept budgets, use only final networks, whose learning rate has fully decayed."""
    first = max(suite.evaluation.curve_points, 1) if suite.swept_budgets else 1
    return [row for row in ratings if row["training_flops"] and row["point"] >= first]


def _rating_curves(points: list[Row]) -> list[Row]:
    rows = []
    for key, own in grouped(points, "variant", "sims", "curve", "algorithm", "point"):
        rating, low, high = interquartile_mean([row["rating"] for row in own])
        estimate = {"seeds": len(own), "rating": rating, "low": low, "high": high}
        rows.append(key | mean_spending(own, (*SPENDING, "parameters")) | estimate)
    best = [row for _, own in grouped(rows, "variant", "sims") for row in frontier(own)]
    return [row | {"frontier": row in best} for row in rows]


def _in_each_variant(table: Callable[[list[Row]], list[Row]], points: list[Row]) -> list[Row]:
    return [key | row for key, own in grouped(points, "variant") for row in table(own)]


def _comparisons(scores: list[Row]) -> Iterator[Row]:
    for key, rows in grouped(scores, "variant", "sims"):
        samples = {
            who["algorithm"]: [row["value"] for row in own]
            for who, own in grouped(rows, "algorithm")
        }
        for a, b in permutations(samples, 2):
            chance, low, high = probability_of_improvement(samples[a], samples[b])
            yield key | {"algorithm": a, "opponent": b, "chance": chance, "low": low, "high": high}


def _summary(rows: list[Row], column: str, *keys: str) -> list[Row]:
    return [key | _over_seeds(own, column) | _totals(own) for key, own in grouped(rows, *keys)]


def _curves(points: list[Row], column: str, *keys: str) -> list[Row]:
    return [
        key | {"point": place["point"]} | mean_spending(rows) | _over_seeds(rows, column)
        for key, curve in grouped(points, *keys)
        for place, rows in grouped(sorted(curve, key=itemgetter("point")), "point")
    ]


def _profiles(scores: list[Row]) -> Iterator[Row]:
    against = [row for row in scores if row["measure"].startswith(AGAINST)]
    for key, rows in grouped(against, "variant", "sims", "algorithm"):
        by_seed = [[row["value"] for row in own] for _, own in grouped(rows, "seed")]
        for threshold, (share, low, high) in performance_profile(by_seed).items():
            yield key | {"threshold": threshold, "share": share, "low": low, "high": high}


def _over_seeds(rows: list[Row], column: str) -> Row:
    bounds = (0.0, 1.0)  # of a score, or of a share in the exam
    if "metric" in rows[0] or rows[0].get("measure") == RATING:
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
