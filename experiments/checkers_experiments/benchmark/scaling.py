"""Scaling laws from a suite's ratings, after Jones, "Scaling Scaling Laws with Board Games", 2021.

A point is a row with a `rating`, `training_flops`, `parameters`, `sims` and its `curve`, which is
its algorithm without the budget. Each function takes the points of one rule set.
"""

import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from statistics import fmean

import numpy as np

from checkers_experiments.benchmark.rows import Row, grouped
from checkers_experiments.benchmark.statistics import mean_of_seeds

FITS = {
    "compute": "Elo per tenfold increase in training FLOPs, on the frontier",
    "size": "Exponent a in: optimal parameter count ~ (training FLOPs)^a",
    "search": "Elo per doubling of the network evaluations per move",
    "tradeoff": "Exponent b in: FLOPs ~ (evaluations per move)^b, at equal rating",
}
LEVEL_GAP = 100  # Elo between the ratings at which training is traded for search
_SAME_COMPUTE = math.log10(1.1)  # runs of one budget in FLOPs overshoot it by different amounts
_SIZE_POINTS = 50  # amounts of compute at which the optimal size is sought


def by_compute(points: Sequence[Row]) -> list[Row]:
    return sorted(points, key=itemgetter("training_flops"))


def frontier(points: Sequence[Row]) -> list[Row]:
    """The points of one `sims` that beat all cheaper points and lie below no other curve."""
    curves = [by_compute(own) for _, own in grouped(points, "curve")]
    kept, best = [], -math.inf
    for point in by_compute(points):
        (place,) = _log_flops([point])
        others = (own for own in curves if own[0]["curve"] != point["curve"])
        rivals = (_rating_at(own, place) for own in others if _has_begun(own, place))
        if point["rating"] > best and all(point["rating"] >= rival for rival in rivals):
            kept.append(point)
        best = max(best, point["rating"])
    return kept


def optimal_sizes(points: Sequence[Row]) -> Iterator[tuple[float, float]]:
    """Pairs of log10 FLOPs and log10 parameters, among points of one `sims`.

    Each is the top of a parabola through the best size and its two neighbours at that compute, as
    in Hoffmann et al., 2022. Where a neighbour was not measured, the optimum is not known.
    """
    curves = [by_compute(own) for _, own in grouped(points, "curve")]
    for place in np.linspace(min(_log_flops(points)), max(_log_flops(points)), _SIZE_POINTS):
        measured = [own for own in curves if _has_begun(own, place) and not _has_ended(own, place)]
        rated = sorted((math.log10(c[0]["parameters"]), _rating_at(c, place)) for c in measured)
        by_size = list(dict(rated).items())  # the best curve of each size
        best = max(range(len(by_size)), key=lambda index: by_size[index][1], default=0)
        if 0 < best < len(by_size) - 1:
            sizes, ratings = np.transpose(by_size[best - 1 : best + 2])
            curvature, slope, _ = np.polyfit(sizes, ratings, 2)
            yield float(place), float(-slope / (2 * curvature))


def most_trained(points: Sequence[Row]) -> list[Row]:
    """The last point of each curve, with each search."""
    return [by_compute(own)[-1] for _, own in grouped(points, "curve", "sims")]


def tradeoff(points: Sequence[Row]) -> list[Row]:
    """The least training compute that reaches each multiple of 100 Elo with each search."""
    rows = []
    for key, own in grouped(points, "sims"):
        best = frontier(own)
        ratings = _ratings(best)
        lowest = LEVEL_GAP * math.ceil(ratings[0] / LEVEL_GAP)
        for level in range(lowest, math.floor(ratings[-1]) + 1, LEVEL_GAP):
            flops = 10 ** float(np.interp(level, ratings, _log_flops(best)))
            rows.append({"rating": level} | key | {"training_flops": flops})
    levels = grouped(sorted(rows, key=itemgetter("rating", "sims")), "rating")
    return [row for _, own in levels if own[1:] for row in own]


def slopes(points: Sequence[Row]) -> list[Row]:
    """Each seed gets its own frontier and fits, so that the seeds are independent samples."""
    fitted = [fit for _, own in grouped(points, "seed") for fit in _fits(own)]
    fitted.sort(key=lambda fit: list(FITS).index(fit["fit"]))
    rows = []
    for key, own in grouped(fitted, "fit", "sims", "curve"):
        if values := [fit["slope"] for fit in own if fit["slope"] is not None]:
            slope, low, high = mean_of_seeds(values)
            rows.append(key | {"seeds": len(values), "slope": slope, "low": low, "high": high})
    return rows


def _fits(points: Sequence[Row]) -> Iterator[Row]:
    whole = {"sims": None, "curve": None}
    for key, own in grouped(points, "sims"):
        best = frontier(own)
        yield (
            whole | key | {"fit": "compute", "slope": _in_compute(_log_flops(best), _ratings(best))}
        )
        optimal = dict(optimal_sizes(own))
        yield whole | key | {"fit": "size", "slope": _in_compute([*optimal], [*optimal.values()])}
    for key, own in grouped(most_trained(points), "curve"):
        doublings = [math.log2(evaluations_per_move(point)) for point in own]
        yield whole | key | {"fit": "search", "slope": _slope((doublings, _ratings(own)))}
    lines = (
        ([math.log10(evaluations_per_move(point)) for point in own], _log_flops(own))
        for _, own in grouped(tradeoff(points), "rating")
    )
    yield whole | {"fit": "tradeoff", "slope": _slope(*lines)}


def evaluations_per_move(point: Row) -> int:
    """One evaluation for the root, and one for each simulation."""
    return 1 + point["sims"]


def _in_compute(log_flops: Sequence[float], ys: Sequence[float]) -> float | None:
    """None unless the compute at least doubles, since the slope would be all noise."""
    doubles = log_flops and log_flops[-1] - log_flops[0] >= math.log10(2) - _SAME_COMPUTE
    return _slope((log_flops, ys)) if doubles else None


def _slope(*lines: tuple[Sequence[float], Sequence[float]]) -> float | None:
    """The least-squares slope that these sets of (x, y) share, each with its own intercept."""
    offsets = [
        (x - fmean(xs), y - fmean(ys))
        for xs, ys in lines
        if len(set(xs)) > 1
        for x, y in zip(xs, ys, strict=True)
    ]
    if not offsets:
        return None
    return sum(dx * dy for dx, dy in offsets) / sum(dx * dx for dx, _ in offsets)


def _rating_at(curve: Sequence[Row], place: float) -> float:
    return float(np.interp(place, _log_flops(curve), _ratings(curve)))


def _has_begun(curve: Sequence[Row], place: float) -> bool:
    return _log_flops(curve[:1])[0] <= place + _SAME_COMPUTE


def _has_ended(curve: Sequence[Row], place: float) -> bool:
    return _log_flops(curve[-1:])[0] < place - _SAME_COMPUTE


def _log_flops(points: Sequence[Row]) -> list[float]:
    return [math.log10(point["training_flops"]) for point in points]


def _ratings(points: Sequence[Row]) -> list[float]:
    return [point["rating"] for point in points]
