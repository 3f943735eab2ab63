"""A suite's figures."""

from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from checkers_experiments.benchmark.summary import (
    EXAM,
    PANEL,
    Row,
    SuiteResult,
    measure_name,
    search_name,
    select,
)
from checkers_experiments.plotting import look, new_figure, shorten

_SPENT = {
    "seconds": "Training time (seconds)",
    "steps": "Samples (self-play decisions)",
    "evaluations": "Network evaluations",
}
_PLOTTED = (PANEL, f"{EXAM}moves_kept", f"{EXAM}wins_converted", f"{EXAM}draws_held")
_LOG_SCALE_FROM = 20  # times between the least and the most
_LABEL_LENGTH = 80
_WIDTH = 9  # inches

Files = dict[str, bytes]  # a figure, by its kind of file


def draw_curves(result: SuiteResult) -> Files:
    """A row for each rule set: the panel score against time and against samples."""
    suite = result.suite
    units = ["seconds", "steps", *["evaluations"] * ("evaluations" in suite.budget)]
    labels = [shorten(name, _LABEL_LENGTH) for name in result.algorithms]
    columns = max(1, min(len(labels), 120 // (max(map(len, labels)) + 8)))
    height = 3.1 * len(suite.variants) + 0.22 * -(-len(labels) // columns)
    with new_figure(_WIDTH, height) as figure:
        grid = figure.subplots(len(suite.variants), len(units), sharey=True, squeeze=False)
        for variant, row in zip(suite.variants, grid, strict=True):
            for unit, axes in zip(units, row, strict=True):
                _draw_curve(axes, result.algorithms, select(result.curves, variant=variant), unit)
            row[0].set_title(
                f"{shorten(variant)}, {search_name(suite.evaluation.sims[0])}", loc="left"
            )
            row[0].set_ylabel("Panel score")
        keys = [Line2D([], [], color=c, marker=m) for c, m in map(look, range(len(labels)))]
        figure.legend(keys, labels, loc="outside lower center", ncols=columns)
        return _files(figure)


def draw_scores(result: SuiteResult) -> Files:
    """A row for each rule set and number of simulations: each run as a dot, and the estimate."""
    names = result.algorithms
    measures = [name for name in _PLOTTED if select(result.summary, measure=name)]
    rows = [(v, sims) for v in result.suite.variants for sims in result.suite.evaluation.sims]
    labels = [shorten(name, _LABEL_LENGTH) for name in names]
    width = max(_WIDTH, 7.5 + 0.07 * max(map(len, labels)))
    with new_figure(width, 0.3 + len(rows) * (0.5 + 0.28 * len(names))) as figure:
        parts = figure.subplots(len(rows), len(measures), sharex="col", sharey=True, squeeze=False)
        for (variant, sims), row in zip(rows, parts, strict=True):
            for measure, axes in zip(measures, row, strict=True):
                wanted = {"variant": variant, "sims": sims, "measure": measure}
                summary, scores = select(result.summary, **wanted), select(result.scores, **wanted)
                _draw_estimates(axes, names, summary, scores)
            row[0].set_title(f"{shorten(variant)}, {search_name(sims)}", loc="left")
        for measure, axes in zip(measures, parts[-1], strict=True):
            axes.set_xlabel(measure_name(measure))
        parts[0, 0].set_yticks(range(len(names)), labels)
        parts[0, 0].set_ylim(len(names) - 0.4, -0.6)
        return _files(figure)


def _draw_curve(axes: Axes, algorithms: list[str], curves: list[Row], unit: str) -> None:
    for index, name in enumerate(algorithms):
        if rows := select(curves, algorithm=name):
            color, marker = look(index)
            columns = [[row[key] for row in rows] for key in (unit, "iqm", "low", "high")]
            spent, iqm, low, high = np.array(columns, float)
            axes.plot(spent, iqm, color=color, marker=marker, markersize=3.5)
            axes.fill_between(spent, low, high, color=color, alpha=0.18, linewidth=0)
    spending = [row[unit] for row in curves]
    if unit != "seconds" and spending and max(spending) > _LOG_SCALE_FROM * min(spending) > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(left=0)
    if unit != "seconds":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel(_SPENT[unit])
    axes.grid()


def _draw_estimates(axes: Axes, names: list[str], summary: list[Row], scores: list[Row]) -> None:
    for row in summary:
        place = names.index(row["algorithm"])
        color, _ = look(place)
        if row["low"] is not None:
            axes.barh(place, row["high"] - row["low"], 0.6, row["low"], color=color, alpha=0.25)
        axes.vlines(row["iqm"], place - 0.3, place + 0.3, color=color, linewidth=2)
        values = [run["value"] for run in select(scores, algorithm=row["algorithm"])]
        axes.plot(values, [place] * len(values), ".", color=color, markersize=4)
    axes.use_sticky_edges = False
    axes.locator_params("x", nbins=4)
    axes.grid(axis="x")


def _files(figure: Figure) -> Files:
    files = {}
    for kind in ("png", "pdf"):
        figure.savefig(contents := BytesIO(), format=kind)
        files[kind] = contents.getvalue()
        figure.set_layout_engine("none")  # laying out takes most of the time, and once is enough
    return files
