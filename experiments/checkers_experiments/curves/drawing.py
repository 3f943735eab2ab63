"""Runs' metrics as a figure, with a panel for each metric."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, ScalarFormatter

from checkers_env.engine.records import Array
from checkers_env.options import unknown_name
from checkers_env.saving import file_kind
from checkers_env.text_files import FilePath
from checkers_experiments.curves.reading import (
    UNITS,
    RunLog,
    Unit,
    matching_metrics,
    metric_names,
    read_runs,
)
from checkers_experiments.plotting import FILE_KINDS, look, new_figure, save_figure, shorten
from checkers_experiments.user_text import printable

MAX_PANELS = 24

_SPENT = {
    "steps": "Self-play decisions",
    "seconds": "Training time (seconds)",
    "evaluations": "Network evaluations",
    "iterations": "Iterations",
    "training_flops": "Training compute (FLOPs)",
}
_TITLES = {
    "eval/rating": "Rating (Elo)",
    "charts/SPS": "Steps a second",
    "losses/approx_kl": "Approximate KL",
    "losses/clipfrac": "Clip fraction",
    "losses/td_loss": "TD loss",
}
_RESCALED = ("losses/weighted_value", "losses/entropy_bonus")  # other losses times their weights
_SCORE = re.compile(r"eval/(.+)/score")
_CHECK = re.compile(r"eval/rating|eval/.+/score|exam/.+")
_OPPONENT = re.compile(r"eval/(.+)/(\w+)")
_SEED = re.compile(r"(.+)/seed-\d+")  # as a suite names its runs
_MOST_MARKED = 40  # points; a denser curve is smoothed
_MOST_WITH_NOISE = 4  # curves in a panel that also show their unsmoothed values
_SMOOTHING = 0.02  # the share of a curve on each side of a point that is averaged into it


class _Series(NamedTuple):
    run: RunLog
    metric: str
    label: str


def plot_runs(
    runs: Iterable[FilePath] | FilePath,
    path: FilePath | None = None,
    *,
    metrics: Iterable[str] | str = (),
    x: Unit = "steps",
    title: str | None = None,
) -> Figure:
    """Plot the learning curves of training runs, and return the Matplotlib figure.

    Args:
        runs: Run folders, or folders that contain run folders.
        path: A .png, .svg or .pdf file to save the figure to.
        metrics: Full or partial metric names. The default is the rating, the scores against the
            bots and the endgame exam's results. If none of those has been logged yet, it is the
            losses.
        x: The x axis: "steps", "seconds", "evaluations", "iterations" or "training_flops".
        title: A title for the whole figure.
    """
    if x not in UNITS:
        raise ValueError(unknown_name("x", str(x), UNITS))
    if path is not None:
        file_kind(path, *FILE_KINDS)
    logs = read_runs(runs)
    panels = _panels(logs, _chosen(logs, [metrics] if isinstance(metrics, str) else list(metrics)))
    if len(panels) > MAX_PANELS:
        raise ValueError(
            f"{len(panels)} metrics are selected, and a figure holds at most {MAX_PANELS}"
        )
    figure = _draw(panels, x, title)
    if path is not None:
        save_figure(figure, path)
    return figure


def _chosen(logs: Sequence[RunLog], wanted: Sequence[str]) -> list[str]:
    known = metric_names(logs)
    if wanted:
        return list(
            dict.fromkeys(name for part in wanted for name in matching_metrics(part, known))
        )
    checks = [name for name in known if _CHECK.fullmatch(name)]
    losses = [name for name in known if name.startswith("losses/") and name not in _RESCALED]
    return checks or losses or known


def _panels(logs: Sequence[RunLog], metrics: Sequence[str]) -> list[tuple[str, list[_Series]]]:
    """A lone run's scores share a panel. Otherwise a colour stands for a run, or for its seeds."""
    panels: dict[str, tuple[str, list[_Series]]] = {}
    for metric in metrics:
        key, title = metric, _title(metric)
        if len(logs) == 1 and (score := _SCORE.fullmatch(metric)):
            key, title = "", "Score against each opponent"
            series = [_Series(logs[0], metric, score[1])]
        elif len(logs) == 1:
            series = [_Series(logs[0], metric, "")]
        else:
            series = [_Series(log, metric, _SEED.sub(r"\1", log.name)) for log in logs]
        panels.setdefault(key, (title, []))[1].extend(series)
    return list(panels.values())


def _title(metric: str) -> str:
    if against := _OPPONENT.fullmatch(metric):
        return f"{shorten(against[2].title(), 20)} against {shorten(against[1], 28)}"
    words = metric.replace("exam/", "Exam: ").rpartition("/")[2].replace("_", " ")
    return _TITLES.get(metric, shorten(words[:1].upper() + words[1:], 40))


def _draw(panels: list[tuple[str, list[_Series]]], x: Unit, title: str | None) -> Figure:
    labels = list(dict.fromkeys(one.label for _, series in panels for one in series if one.label))
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows, width = -(-len(panels) // columns), (6.4, 8.4, 10.5)[columns - 1]
    height = rows * (3.4 if len(panels) == 1 else 2.9)
    with new_figure(width, height, [shorten(label, 60) for label in labels]) as figure:
        for place, (heading, series) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, place)
            _draw_curves(axes, series, x, labels)
            _finish(axes, heading, x, scores=bool(_SCORE.fullmatch(series[0].metric)))
        if title:
            figure.suptitle(printable(title, keep="\n"), wrap=True)
    return figure


def _draw_curves(axes: Axes, series: list[_Series], x: Unit, labels: list[str]) -> None:
    curves = [one.run.curve(one.metric, x) for one in series]
    dense = max(len(values) for _, values in curves) > _MOST_MARKED
    for one, (spent, values) in zip(series, curves, strict=True):
        color, marker = look(labels.index(one.label)) if one.label else ("#444444", "o")
        if not dense:
            axes.plot(spent, values, color=color, marker=marker, markersize=4)
            continue
        if len(series) <= _MOST_WITH_NOISE:
            axes.plot(spent, values, color=color, alpha=0.25, linewidth=0.7)
        axes.plot(spent, _smoothed(values), color=color, linewidth=1.3)


def _smoothed(values: Array) -> Array:
    """A centred mean. Its window narrows towards the ends, so that they are not bent."""
    places, sums = np.arange(len(values)), np.concatenate([[0], np.cumsum(values)])
    reach = np.minimum(np.minimum(places, places[::-1]), round(_SMOOTHING * len(values)))
    return (sums[places + reach + 1] - sums[places - reach]) / (2 * reach + 1)


def _finish(axes: Axes, heading: str, x: Unit, scores: bool) -> None:
    if scores:
        axes.axhline(0.5, color="#999999", linewidth=0.8, linestyle="--", zorder=1)
        axes.set_ylim(-0.02, 1.02)
    axes.set_xlim(left=0)
    axes.locator_params("x", nbins=6)
    axes.xaxis.set_major_formatter(ScalarFormatter() if x == "seconds" else EngFormatter(sep=""))
    axes.set_title(heading, loc="left")
    axes.set_xlabel(_SPENT[x])
    axes.grid()
