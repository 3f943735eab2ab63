"""The figures of a scaling study: Elo against training, Elo against search, and their trade."""

from itertools import product

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from checkers_experiments.benchmark.plots import (
    Files,
    as_files,
    draw_band,
    panels,
    tick_logarithmic,
)
from checkers_experiments.benchmark.rows import Row, grouped, select
from checkers_experiments.benchmark.scaling import by_compute, evaluations_per_move, most_trained
from checkers_experiments.benchmark.summary import SuiteResult
from checkers_experiments.plotting import look, shorten

_FLOPS, _RATING = "Training compute (FLOPs)", "Rating (Elo)"
_MOST_COLUMNS = 3
_MOST_LEVELS = 8  # in a plot of the trade


def draw_scaling(result: SuiteResult) -> Files:
    """A row for each rule set, and a column for each number of simulations."""
    variants, searches = result.suite.variants, result.suite.evaluation.sims
    names = _curve_names(result)
    with panels(names, len(variants), len(searches), sharey="row") as (figure, grid):
        for (variant, sims), axes in zip(product(variants, searches), grid.flat, strict=True):
            points = by_compute(select(result.rating_curves, variant=variant, sims=sims))
            seeds = select(result.scaling_points, variant=variant, sims=sims)
            flops = [point["training_flops"] for point in points if point["frontier"]]
            ratings = [point["rating"] for point in points if point["frontier"]]
            axes.plot(flops, ratings, color="black", alpha=0.18, linewidth=7, label="Frontier")
            for index, name in enumerate(names):
                draw_band(axes, index, select(points, curve=name), "training_flops", "rating")
                _draw_seeds(axes, index, select(seeds, curve=name), "training_flops")
            axes.set_title(f"{shorten(variant, 20)}, {result.search_name(sims)}", loc="left")
            axes.set(xscale="log", xlabel=_FLOPS)
            tick_logarithmic(axes.xaxis)
        for axes in grid[:, 0]:
            axes.set_ylabel(_RATING)
        grid[0, 0].legend(loc="lower right")
        return as_files(figure)


def draw_search(result: SuiteResult) -> Files:
    """A plot for each rule set, of each curve's most trained network."""
    names, variants = _curve_names(result), result.suite.variants
    with panels(names, *_shape(len(variants)), sharey=False) as (figure, grid):
        for variant, axes in zip(variants, grid.flat, strict=False):
            points = _with_evaluations(most_trained(select(result.rating_curves, variant=variant)))
            by_seed = grouped(select(result.scaling_points, variant=variant), "seed")
            seeds = _with_evaluations([point for _, own in by_seed for point in most_trained(own)])
            for index, name in enumerate(names):
                draw_band(axes, index, select(points, curve=name), "per_move", "rating")
                _draw_seeds(axes, index, select(seeds, curve=name), "per_move")
            _search_axis(axes, result)
            axes.set_title(f"{shorten(variant, 20)}, after the most training", loc="left")
            axes.set_ylabel(_RATING)
        for axes in grid.flat[len(variants) :]:
            axes.set_visible(False)
        return as_files(figure)


def draw_tradeoff(result: SuiteResult) -> Files:
    """A plot for each rule set, with a line for each rating."""
    variants = grouped(result.tradeoff, "variant")
    with panels([], *_shape(len(variants)), sharey=False) as (figure, grid):
        for (key, rows), axes in zip(variants, grid.flat, strict=False):
            levels = grouped(_with_evaluations(rows), "rating")
            for level, own in levels[:: -(-len(levels) // _MOST_LEVELS)]:
                line = [(row["per_move"], row["training_flops"]) for row in own]
                axes.plot(*zip(*line, strict=True), "o-", color="#0072b2", markersize=3.5)
                label = f"{level['rating']} Elo"
                axes.annotate(label, line[0], (-5, -3), textcoords="offset points", ha="right")
            _search_axis(axes, result)
            axes.set_title(f"{shorten(key['variant'], 20)}, lines of equal rating", loc="left")
            axes.set(yscale="log", ylabel=_FLOPS)
            axes.margins(x=0.24, y=0.08)
            tick_logarithmic(axes.yaxis)
            axes.grid()
        for axes in grid.flat[len(variants) :]:
            axes.set_visible(False)
        return as_files(figure)


def _draw_seeds(axes: Axes, index: int, points: list[Row], x: str) -> None:
    places, ratings = [point[x] for point in points], [point["rating"] for point in points]
    axes.plot(places, ratings, ".", color=look(index)[0], alpha=0.35, markersize=3)


def _curve_names(result: SuiteResult) -> list[str]:
    return list(dict.fromkeys(point["curve"] for point in result.rating_curves))


def _shape(plots: int) -> tuple[int, int]:
    return -(-plots // _MOST_COLUMNS), min(plots, _MOST_COLUMNS)


def _with_evaluations(rows: list[Row]) -> list[Row]:
    ordered = sorted(rows, key=evaluations_per_move)
    return [row | {"per_move": evaluations_per_move(row)} for row in ordered]


def _search_axis(axes: Axes, result: SuiteResult) -> None:
    """Logarithmic in evaluations, so that the raw policy has a place."""
    searches = result.suite.evaluation.sims
    axes.set(xscale="log", xlabel="Test-time search (simulations per move)")
    axes.set_xticks([evaluations_per_move({"sims": sims}) for sims in searches], map(str, searches))
    axes.xaxis.set_minor_locator(NullLocator())
