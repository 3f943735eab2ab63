"""`checkers benchmark`: train and compare algorithms over several seeds."""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import tyro
from rich.console import Console
from rich.table import Table
from rich.text import Text

from checkers_experiments.benchmark import Suite, SuiteResult, load_suite, run_suite
from checkers_experiments.benchmark.plan import differing_settings, plan_runs
from checkers_experiments.benchmark.report import REPORT
from checkers_experiments.benchmark.running import check_opponents
from checkers_experiments.benchmark.summary import (
    PANEL,
    budget_name,
    counted,
    interval,
    select,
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
    dry_run: bool = False
    """Check the suite, and list the settings that differ between its algorithms, and its runs."""
    json: bool = False
    """Print results.json in place of the table."""


def main(arguments: list[str]) -> int | None:
    options = read_options(Options, "benchmark", arguments)
    suite = load_suite(options.suite)
    out = options.out or Path("runs", "suites", Path(options.suite).stem)
    if options.dry_run:
        _list_runs(suite, options.json)
        return None
    try:
        with chatter_to_stderr(strict=options.json):
            result = run_suite(
                suite, out, workers=options.workers, scheduler=options.scheduler, log=_show
            )
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"The same command goes on with what is kept in {out}") from None
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif result.runs:
        Console().print(_panel_table(result))
        _show(*result.aids_lines())
    for failure in result.failures:
        print(f"error: {failure}", file=sys.stderr)
    print(f"The report is {out / REPORT}", file=sys.stderr if options.json else sys.stdout)
    return _INCOMPLETE if result.failures else None


def _list_runs(suite: Suite, as_json: bool) -> None:
    with chatter_to_stderr(strict=as_json):
        runs = plan_runs(suite)
        check_opponents(suite)
    settings = differing_settings(runs)
    if as_json:
        print(json.dumps({"settings": settings, "runs": [asdict(run) for run in runs]}))
        return
    if settings:
        _show("Settings that differ:")
    for setting, values in values_by_setting(settings).items():
        _show(f"  {setting}: {', '.join(f'{value} ({who})' for value, who in values.items())}")
    _show(*twins(list(dict.fromkeys(run.algorithm for run in runs)), settings))
    _show(*map(str, runs), f"{counted(len(runs), 'run')} of {budget_name(suite)} each")


def _show(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def _panel_table(result: SuiteResult) -> Table:
    caption = "Panel score: interquartile mean over seeds"
    if any(row["low"] is not None for row in select(result.summary, measure=PANEL)):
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
            if rows := select(result.summary, variant=variant, algorithm=name, measure=PANEL):
                scores = (f"{row['iqm']:.3f} ({interval(row)})" for row in rows)
                table.add_row(Text(variant), Text(name), str(rows[0]["seeds"]), *scores)
    return table
