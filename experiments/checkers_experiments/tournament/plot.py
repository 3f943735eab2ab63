"""A tournament as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from checkers_experiments.plotting import look, new_figure, save_figure, shorten
from checkers_experiments.tournament.ratings import Standing

CrossTable = list[list[float | None]]

_MOST_WITH_FIGURES = 16  # agents; a larger cross-table has colours only


def draw(
    rows: tuple[Standing, ...], cross_table: CrossTable, variant: str, path: str | Path | None
) -> Figure:
    has_runs = any(row.steps is not None for row in rows)
    heights = [1.6 + 0.26 * len(rows), *[3] * has_runs]
    with new_figure(11, sum(heights)) as figure:
        parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        ratings, scores = parts[0].subplots(1, 2)
        _draw_ratings(ratings, rows, variant)
        _draw_scores(scores, cross_table)
        if has_runs:
            _draw_runs(parts[1].subplots(), rows, ratings.get_xlim())
        if path is not None:
            save_figure(figure, path)
    return figure


def _draw_ratings(axes: Axes, rows: tuple[Standing, ...], variant: str) -> None:
    color, _ = look(0)
    known = [x for r in rows for x in (r.rating, r.rating_low, r.rating_high) if x is not None]
    margin = 0.08 * (max(known) - min(known)) + 10
    edges = min(known) - margin, max(known) + margin
    for place, row in enumerate(rows):
        if row.rating is None:
            continue
        ends = _ends(row, edges)
        axes.plot(ends, [place, place], color=color)
        axes.plot(row.rating, place, "o", color=color)
        for bound, end, arrow in zip((row.rating_low, row.rating_high), ends, "<>", strict=True):
            if bound is None:
                axes.plot(end, place, arrow, color=color, clip_on=False)
    labels = [f"{rank}. {shorten(row.label)}" for rank, row in enumerate(rows, 1)]
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlim=edges, ylim=(len(rows) - 0.5, -0.5), title=shorten(variant))
    axes.set_xlabel("Elo, with its 95% interval (an arrow is unbounded)")
    axes.grid()


def _draw_scores(axes: Axes, cross_table: CrossTable) -> None:
    scores = np.array(cross_table, float)
    count = len(scores)
    axes.imshow(scores, cmap="RdBu", vmin=-0.1, vmax=1.1, aspect="auto")
    ranks = [str(rank) for rank in range(1, count + 1)]
    stride = 1 + count // 25
    axes.set_xticks(range(0, count, stride), ranks[::stride])
    axes.set_yticks(range(count), ranks)
    axes.set_title("Row's score against column (blue is a win)")
    axes.spines[:].set_visible(False)
    if count <= _MOST_WITH_FIGURES:
        for row, column in np.argwhere(np.isfinite(scores)):
            score = scores[row, column]
            ink = "white" if abs(score - 0.5) > 0.35 else "black"
            axes.text(column, row, f"{score:.2f}", ha="center", va="center", color=ink, size=7)


def _draw_runs(axes: Axes, standings: tuple[Standing, ...], edges: tuple[float, float]) -> None:
    """Ratings against training steps. Agents that are no checkpoints are level lines."""
    rated = [row for row in standings if row.rating is not None]
    sources, lines = list(dict.fromkeys(row.source for row in rated)), []
    for index, source in enumerate(sources):
        color, marker = look(index)
        rows = sorted((row for row in rated if row.source == source), key=lambda r: r.steps or 0)
        steps, ratings = np.array([(row.steps, row.rating) for row in rows], float).T
        if rows[0].steps is None:
            lines.append(axes.axhline(ratings[0], color=color, linestyle="--", linewidth=1))
            continue
        lines += axes.plot(steps, ratings, color=color, marker=marker, markersize=4)
        lows, highs = np.array([_ends(row, edges) for row in rows]).T
        axes.fill_between(steps, lows, highs, color=color, alpha=0.15, linewidth=0)
    axes.legend(lines, map(shorten, sources), loc="center left", bbox_to_anchor=(1, 0.5))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="Training steps", ylabel="Elo", ylim=edges)
    axes.grid()


def _ends(row: Standing, edges: tuple[float, float]) -> tuple[float, float]:
    low, high = row.rating_low, row.rating_high
    return edges[0] if low is None else low, edges[1] if high is None else high
