"""What `checkers benchmark` prints."""

import json
from dataclasses import asdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from checkers_experiments.benchmark import Suite, SuiteResult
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
    measure_name,
    slope_interval,
    twins,
    values_by_setting,
)
from checkers_experiments.cli.streams import chatter_to_stderr
from checkers_experiments.user_text import printable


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
    show_lines(
        *map(str, runs), f"{counted(len(runs), 'run')} of {budget_name(runs or planned)} each"
    )


def show_lines(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def show_tables(result: SuiteResult) -> None:
    for measure in (RATING, PANEL):
        if select(result.summary, measure=measure):
            Console().print(_table(result, measure))
    show_lines(*result.aids_lines())
    for key, slopes in grouped(result.slopes, "variant", "fit"):
        show_lines(f"{FITS[key['fit']]}, in {key['variant']}:")
        for row in slopes:
            estimate = f"{figure(row, 'slope')} ({slope_interval(result.suite, row)})"
            show_lines(f"  {estimate} {result.fit_name(row)}".rstrip())


def _table(result: SuiteResult, measure: str) -> Table:
    caption = f"{measure_name(measure)}: interquartile mean over seeds"
    if any(row["low"] is not None for row in select(result.summary, measure=measure)):
        caption += " (95% interval)"
    if result.has_few_seeds:
        caption += ". An interval needs at least five seeds."
    table = Table(title=Text(result.suite.title, "bold"), caption=caption)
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
