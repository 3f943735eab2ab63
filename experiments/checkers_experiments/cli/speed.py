"""`checkers speed`: measure throughput, beside other libraries where they are installed."""

import json
import sys
from contextlib import redirect_stdout

from rich.console import Console

from checkers_env import VARIANTS
from checkers_experiments.cli.arguments import all_but, command_options, read_options
from checkers_experiments.speed.report import as_markdown, for_terminal
from checkers_experiments.speed.suite import DEFAULT_SECONDS, MEASURES, measure_speed


@command_options
class Options:
    """Measure throughput in each rule set, and compare it with other libraries that are
    installed."""

    measures: tuple[str, ...] = MEASURES
    """The workloads to measure."""
    variants: tuple[str, ...] = tuple(VARIANTS)
    """The rule sets, such as russian or german:crowning=ends_turn."""
    seconds: float = DEFAULT_SECONDS
    """The minimum time to spend on each measurement."""
    device: str = "cpu"
    """The device for the measures batch, selfplay and scaling: cpu, cuda or cuda:N."""
    games: tuple[int, ...] = ()
    """The batch sizes for BatchEnv. By default a few that suit the device are measured."""
    threads: tuple[int, ...] = ()
    """The thread counts to measure. By default they are one thread and one per core."""
    no_peers: bool = False
    """Skip the comparison with OpenSpiel, Ludax and py-draughts."""
    json: bool = False
    """Print the results as one JSON object."""
    markdown: bool = False
    """Print the tables as Markdown."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "speed", arguments)
    if options.json and options.markdown:
        raise ValueError("--json cannot be combined with --markdown")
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
