"""`checkers speed`: measure throughput, beside other libraries where they are installed."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass

from rich.console import Console

from checkers_env import VARIANTS
from checkers_experiments.cli.arguments import all_but, read_options
from checkers_experiments.speed.report import as_markdown, for_terminal
from checkers_experiments.speed.suite import DEFAULT_SECONDS, MEASURES, measure_speed


@dataclass
class Options:
    """Measure throughput in each rule set, beside other libraries where they are installed."""

    measures: tuple[str, ...] = MEASURES
    """What to measure."""
    variants: tuple[str, ...] = tuple(VARIANTS)
    """Rule sets, such as russian or german:crowning=ends_turn."""
    seconds: float = DEFAULT_SECONDS
    """The least time spent on each figure."""
    device: str = "cpu"
    """cpu, cuda or cuda:N, for batch, selfplay and scaling."""
    games: tuple[int, ...] = ()
    """BatchEnv's sizes. By default a few that suit the device."""
    threads: tuple[int, ...] = ()
    """Thread counts. By default one, and all the cores."""
    no_peers: bool = False
    """Leave out OpenSpiel, Ludax and py-draughts."""
    json: bool = False
    """Print one JSON object in place of the tables."""
    markdown: bool = False
    """Print the tables as Markdown."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "speed", arguments)
    if options.json and options.markdown:
        raise ValueError("choose one of --json and --markdown")
    # A spinner's thread would take time from what is measured, so progress is plain lines.
    progress = Console(stderr=True, style="dim", highlight=False, quiet=not sys.stderr.isatty())
    with redirect_stdout(sys.stderr):  # what a peer prints must not land among the results
        report = measure_speed(
            **all_but(options, "no_peers", "json", "markdown"),
            peers=not options.no_peers,
            on_measure=lambda measure: progress.print(f"measuring {measure}"),
        )
    if options.json:
        print(json.dumps(report.to_dict(), allow_nan=False))
    elif options.markdown:
        print(as_markdown(report))
    else:
        console = Console()
        console.print(for_terminal(report, console.width))
