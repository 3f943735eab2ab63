"""`checkers benchmark`: train and compare algorithms over several seeds."""

import json
import re
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro
from rich.console import Console
from rich.table import Table
from rich.text import Text

from checkers_experiments.benchmark import Suite, SuiteResult, load_suite, run_shard, run_suite
from checkers_experiments.benchmark.plan import budget_name, differing_settings, plan_runs, shard_of
from checkers_experiments.benchmark.report import REPORT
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
from checkers_experiments.cli.arguments import read_options
from checkers_experiments.cli.streams import chatter_to_stderr
from checkers_experiments.user_text import printable

_INCOMPLETE = 1


@dataclass
class Options:
    """Train each algorithm of a suite with each seed, measure the runs alike, and write a report.

    Running it again keeps the finished runs and completes the rest.
    """

    suite: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="SUITE")]
    """A TOML file, or the name of a suite that ships with the package, such as algorithms."""
    out: Path | None = None
    """The folder for the runs and the report. By default runs/suites/SUITE."""
    workers: int | None = None
    """Local processes, in place of the suite's own number. 0 runs everything in this process."""
    scheduler: str | None = None
    """Run on the Dask cluster at this address. Its workers must see --out at the same path."""
    shard: Annotated[str | None, tyro.conf.arg(metavar="I/N")] = None
    """Do only the I-th of N shares of the runs, counting from 0, as one task of a job array. The
    same command without --shard then writes the report."""
    dry_run: bool = False
    """Check the suite, and list the settings that differ between its algorithms, and its runs."""
    json: bool = False
    """Print results.json in place of the table."""


def main(arguments: list[str]) -> int | None:
    options = read_options(Options, "benchmark", arguments)
    suite = load_suite(options.suite)
    out = options.out or Path("runs", "suites", Path(options.suite).stem)
    shard = None if options.shard is None else _read_shard(options.shard)
    if options.dry_run:
        _list_runs(suite, shard, options.json)
        return None
    if shard and options.json:
        raise ValueError("--json prints the report, which only the command without --shard makes")
    pool: dict[str, Any] = {"workers": options.workers, "scheduler": options.scheduler}
    try:
        with chatter_to_stderr(strict=options.json):
            if shard:
                failures = run_shard(suite, out, *shard, **pool, log=_show)
            else:
                failures = (result := run_suite(suite, out, **pool, log=_show)).failures
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"The same command goes on with what is kept in {out}") from None
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif not shard and result.runs:
        _show_tables(result)
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    if shard:
        print("Once all the shards have ended, the same command without --shard writes the report.")
    else:
        print(f"The report is {out / REPORT}", file=sys.stderr if options.json else sys.stdout)
    return _INCOMPLETE if failures else None


def _read_shard(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)):
        raise ValueError(f"--shard takes I/N, such as 0/8 for the first of eight, not {text!r:.40}")
    return int(found[1]), int(found[2])


def _list_runs(suite: Suite, shard: tuple[int, int] | None, as_json: bool) -> None:
    with chatter_to_stderr(strict=as_json):
        planned = plan_runs(suite)
        check_opponents(suite)
    settings, runs = differing_settings(planned), shard_of(planned, *shard) if shard else planned
    if as_json:
        print(json.dumps({"settings": settings, "runs": [asdict(run) for run in runs]}))
        return
    if settings:
        _show("Settings that differ:")
    for setting, values in values_by_setting(settings).items():
        _show(f"  {setting}: {', '.join(f'{value} ({who})' for value, who in values.items())}")
    _show(*twins(list(dict.fromkeys(run.algorithm for run in planned)), settings))
    _show(*map(str, runs), f"{counted(len(runs), 'run')} of {budget_name(runs or planned)} each")


def _show(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def _show_tables(result: SuiteResult) -> None:
    for measure in (RATING, PANEL):
        if select(result.summary, measure=measure):
            Console().print(_table(result, measure))
    _show(*result.aids_lines())
    for key, slopes in grouped(result.slopes, "variant", "fit"):
        _show(f"{FITS[key['fit']]}, in {key['variant']}:")
        for row in slopes:
            estimate = f"{figure(row, 'slope')} ({slope_interval(result.suite, row)})"
            _show(f"  {estimate} {result.fit_name(row)}".rstrip())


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
