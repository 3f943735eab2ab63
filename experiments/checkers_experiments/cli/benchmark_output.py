"""What `checkers benchmark` prints."""

import json
from dataclasses import asdict
from textwrap import fill

from rich.console import Console
from rich.table import Table
from rich.text import Text

from checkers_experiments.benchmark import Suite, SuiteResult
from checkers_experiments.benchmark.inputs import inputs_advice
from checkers_experiments.benchmark.omissions import omissions
from checkers_experiments.benchmark.plan import budget_name, differing_settings, plan_runs, shard_of
from checkers_experiments.benchmark.rows import grouped, select
from checkers_experiments.benchmark.running import check_opponents
from checkers_experiments.benchmark.scaling import FITS
from checkers_experiments.benchmark.summary import (
    PANEL,
    RATING,
    counted,
    figure,
    interval,
    slope_interval,
    twins,
    values_by_setting,
)
from checkers_experiments.cli.streams import chatter_to_stderr
from checkers_experiments.user_text import printable

_MEANINGS = {
    RATING: "Rating in Elo, where the bot random is 0",
    PANEL: "Panel score: the mean score per game against the suite's opponents",
}


def list_runs(suite: Suite, shard: tuple[int, int] | None, as_json: bool) -> None:
    with chatter_to_stderr(strict=as_json):
        planned = plan_runs(suite)
        check_opponents(suite)
    settings, runs = differing_settings(planned), shard_of(planned, *shard) if shard else planned
    if as_json:
        print(json.dumps({"settings": settings, "runs": [asdict(run) for run in runs]}))
        return
    if settings:
        show_lines("Settings that differ:")
    for setting, values in values_by_setting(settings).items():
        show_lines(f"  {setting}: {', '.join(f'{value} ({who})' for value, who in values.items())}")
    show_lines(*twins(list(dict.fromkeys(run.algorithm for run in planned)), settings))
    show_lines(*inputs_advice(runs))
    show_lines(
        *map(str, runs), f"{counted(len(runs), 'run')} of {budget_name(runs or planned)} each"
    )


def show_lines(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def show_tables(result: SuiteResult) -> None:
    for measure in _MEANINGS:
        if select(result.summary, measure=measure):
            Console().print(_table(result, measure))
    _show_wrapped(result.aids_lines())
    for place, rows in grouped(result.slopes, "variant"):
        show_lines(f"Fitted slopes in {place['variant']}, as means over seeds (95% interval):")
        for key, slopes in grouped(rows, "fit"):
            show_lines(f"  {key['fit']}: {FITS[key['fit']]}")
            for row in slopes:
                name = result.fit_name(row)
                estimate = f"{figure(row, 'slope')} ({slope_interval(result.suite, row)})"
                show_lines(f"    {name}: {estimate}" if name else f"    {estimate}")
    _show_wrapped(omissions(result))


def _show_wrapped(sentences: list[str]) -> None:
    for sentence in sentences:
        print(fill(printable(sentence), Console().width, subsequent_indent="  "))


def _table(result: SuiteResult, measure: str) -> Table:
    caption = f"{_MEANINGS[measure]}. Each entry is the interquartile mean over seeds"
    if any(row["low"] is not None for row in select(result.summary, measure=measure)):
        caption += " (95% interval)"
    caption += ". An interval needs at least five seeds." if result.has_few_seeds else "."
    table = Table(title=Text(result.suite.title, "bold"), caption=caption, caption_justify="left")
    for heading in ("Rules", "Algorithm"):
        table.add_column(heading, overflow="fold")
    for heading in ("Seeds", *map(result.search_name, result.suite.evaluation.sims)):
        table.add_column(heading[0].upper() + heading[1:], justify="right")
    for variant in result.suite.variants:
        for name in result.algorithms:
            if rows := select(result.summary, variant=variant, algorithm=name, measure=measure):
                scores = (f"{figure(row, 'iqm')} ({interval(row)})" for row in rows)
                table.add_row(Text(variant), Text(name), str(rows[0]["seeds"]), *scores)
    return table
