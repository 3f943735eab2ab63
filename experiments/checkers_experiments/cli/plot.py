"""`checkers plot`: draw the learning curves of runs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from checkers_experiments.cli.arguments import read_options
from checkers_experiments.curves import plot_runs
from checkers_experiments.curves.reading import Unit, metric_names, read_runs
from checkers_experiments.outputs import Output
from checkers_experiments.user_text import printable


@dataclass
class Options:
    """Draw runs' ratings and scores as they learned, or any other of their metrics."""

    runs: Annotated[list[Path], tyro.conf.Positional, tyro.conf.arg(metavar="RUN ...")]
    """Run folders, or folders that hold some. A run may still be training."""
    metric: Annotated[
        list[list[str]], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME ...")
    ] = field(default_factory=list)
    """Names or parts of names, as in value_loss or selfplay. By default those of the checks."""
    x: Unit = "steps"
    """What to plot against."""
    out: Path = Path("curves.png")
    """A .png, .svg or .pdf file."""
    overwrite: bool = False
    """Let --out replace a file that exists."""
    title: str | None = None
    """A heading for the picture."""
    names: bool = False
    """List the runs' metrics, and draw nothing."""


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
