"""`checkers benchmark`: train and compare algorithms over several seeds."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import tyro

from checkers_experiments.cli.arguments import command_options, read_options

_INCOMPLETE = 1


@command_options
class Options:
    """Train every algorithm of a suite with several seeds, and write a report that compares them.

    If it is stopped, run the same command again. It keeps the finished runs and completes the rest.
    """

    suite: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="SUITE")]
    """The suite: a TOML file, or the name of a built-in suite such as algorithms."""
    out: Path | None = None
    """The folder for the runs and the report. By default it is runs/suites/SUITE."""
    workers: int | None = None
    """The number of local worker processes, instead of the number in the suite. 0 runs everything
    in this process."""
    scheduler: str | None = None
    """Run on the Dask cluster at this address. Its workers must see --out at the same path."""
    shard: Annotated[str | None, tyro.conf.arg(metavar="I/N")] = None
    """Split the runs into N parts and do only part I, counting from 0, as one task of a job array.
    Afterwards, the same command without --shard writes the report."""
    dry_run: bool = False
    """Check the suite without training. This lists its runs, and the settings that differ between
    its algorithms."""
    json: bool = False
    """Print the contents of results.json, instead of the table."""


def main(arguments: list[str]) -> int | None:
    options = read_options(Options, "benchmark", arguments)
    # These load torch, which --help does not need.
    from checkers_experiments.benchmark import load_suite, run_shard, run_suite
    from checkers_experiments.benchmark.report import REPORT
    from checkers_experiments.cli.benchmark_output import list_runs, show_lines, show_tables
    from checkers_experiments.cli.streams import chatter_to_stderr

    suite = load_suite(options.suite)
    out = options.out or Path("runs", "suites", Path(options.suite).stem)
    shard = None if options.shard is None else _read_shard(options.shard)
    if options.dry_run:
        list_runs(suite, shard, options.json)
        return None
    if shard and options.json:
        raise ValueError("--json cannot be combined with --shard, since a shard writes no report")
    pool: dict[str, Any] = {"workers": options.workers, "scheduler": options.scheduler}
    try:
        with chatter_to_stderr(strict=options.json):
            if shard:
                failures = run_shard(suite, out, *shard, **pool, log=show_lines)
            else:
                failures = (result := run_suite(suite, out, **pool, log=show_lines)).failures
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            f"Run the same command again to continue the runs in {out}"
        ) from None
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif not shard and result.runs:
        show_tables(result)
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    if shard:
        print("When all shards have ended, run the same command without --shard for the report.")
    else:
        print(f"The report is {out / REPORT}", file=sys.stderr if options.json else sys.stdout)
    return _INCOMPLETE if failures else None


def _read_shard(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)):
        raise ValueError(f"--shard takes I/N, such as 0/8 for the first of eight, not {text!r:.40}")
    return int(found[1]), int(found[2])
