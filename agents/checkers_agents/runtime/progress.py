"""One kind of progress bar for all long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, if a person is watching. Tell it how much is done, of how much."""
    if not (shown and (_display.get() or _is_watched())):
        yield lambda done, total: None
        return
    with _shared_display() as display:
        task = display.add_task(label, total=None)
        try:
            yield lambda done, total: display.update(task, completed=done, total=total)
        finally:
            display.remove_task(task)


def _is_watched() -> bool:
    """Rich can disable a bar, but its older releases then still print an empty line."""
    from rich.console import Console  # slow to import

    console = Console(stderr=True)
    return console.is_terminal or console.is_jupyter


@contextmanager
def _shared_display() -> Iterator["Progress"]:
    """A bar that opens within another joins it, since two displays would draw over each other."""
    if outer := _display.get():
        yield outer
        return
    from rich import progress  # slow to import
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout is sys.stderr,
    ) as display:
        token = _display.set(display)
        try:
            yield display
        finally:
            _display.reset(token)
