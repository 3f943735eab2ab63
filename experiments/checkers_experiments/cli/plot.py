"""`checkers plot`: draw the learning curves of runs."""

from dataclasses import field
from pathlib import Path
from typing import Annotated

import tyro

from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.curves import plot_runs
from checkers_experiments.curves.reading import Unit, metric_names, read_runs
from checkers_experiments.outputs import Output
from checkers_experiments.user_text import printable


@command_options
class Options:
    """Plot the learning curves of training runs: their ratings and scores, or any other metric."""

    runs: Annotated[list[Path], tyro.conf.Positional, tyro.conf.arg(metavar="RUN ...")]
    """Run folders, or folders that contain run folders. A run may still be training."""
    metric: Annotated[
        list[list[str]], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME ...")
    ] = field(default_factory=list)
    """The metrics to plot, by name or by part of a name, such as value_loss or selfplay. By default
    they are the rating and the scores from the checks during training."""
    x: Unit = "steps"
    """The quantity on the horizontal axis."""
    out: Path = Path("curves.png")
    """The file to write: .png, .svg or .pdf."""
    overwrite: bool = False
    """Allow --out to replace an existing file."""
    title: str | None = None
    """A title for the figure."""
    names: bool = False
    """List the names of the runs' metrics, instead of plotting."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "plot", arguments)
    if options.names:
        print(*map(printable, metric_names(read_runs(options.runs))), sep="\n")
        return
    output = Output(options.out, options.overwrite, options.runs)
    metrics = [name for given in options.metric for name in given]
    with output.destination() as path:
        plot_runs(options.runs, path, metrics=metrics, x=options.x, title=options.title)
    print(f"Wrote {options.out}")
