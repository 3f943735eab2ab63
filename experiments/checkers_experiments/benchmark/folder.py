"""A suite's folder, which one process holds at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from checkers_env.saving import discard_drafts
from checkers_experiments.benchmark.plan import Run
from checkers_experiments.locking import sole_use
from checkers_experiments.training.config import flatten
from checkers_experiments.training.presets import read_toml
from checkers_experiments.training.run_folder import RunFolder

MARKER = ".checkers-suite"
RESULT = "result.json"
DUELS = "head_to_head"


@contextmanager
def hold_folder(out: Path, runs: Sequence[Run]) -> Iterator[None]:
    """Take a new folder, or one that a suite with the same training has used."""
    if not (out / MARKER).exists() and any(out.glob("[!.]*")):
        raise FileExistsError(f"{out} holds files that are not a suite's; name another --out")
    with sole_use(out, "running a suite"):
        for run in runs:
            _require_same_training(RunFolder(out / run.folder), run)
        (out / MARKER).touch()
        discard_drafts(out)
        discard_drafts(out / DUELS)
        yield


def _require_same_training(folder: RunFolder, run: Run) -> None:
    """Stored settings are compared as they stand, since checking them would run their learner."""
    if folder.config.is_file():
        before = flatten(read_toml(folder.config))
    elif folder.state.is_file():  # slower to read, but a kill may have come between the two
        before = flatten(folder.read_snapshot().settings)
    else:
        return
    after = flatten(run.settings)
    for key, value in before.items():
        if after.get(key) != value and key != "monitor.save_seconds":
            raise ValueError(
                f"{folder.path} was trained with {key} = {value!r}, and the suite now asks for "
                f"{after.get(key)!r}; name another --out, or delete the runs to be done again"
            )
