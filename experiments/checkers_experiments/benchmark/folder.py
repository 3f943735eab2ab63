"""A suite's output folder, and which of the runs in it can be reused."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from checkers_env.saving import discard_drafts, move_over, write_atomically
from checkers_experiments.benchmark.inputs import RunInputs, named_inputs
from checkers_experiments.benchmark.plan import Run, listed_runs
from checkers_experiments.checkpoints import SUPERSEDED
from checkers_experiments.fingerprints import changed_files
from checkers_experiments.locking import sole_use
from checkers_experiments.training.config import RunConfig
from checkers_experiments.training.keys import differing_keys, flatten
from checkers_experiments.training.labels import short_name
from checkers_experiments.training.presets import read_settings
from checkers_experiments.training.run_folder import RunFolder

MARKER = ".checkers-suite"
RESULT = "result.json"
HEAD_TO_HEAD = "head_to_head"

_MARK = b"2\n"  # release 0.1 left the marker empty
_NO_EFFECT = {  # settings that do not affect a suite's results
    f"monitor.{key}" for key in ("save_seconds", "rating_pairs", "final_pairs", "final_sims")
}
_DEFAULTS = flatten(RunConfig().model_dump(mode="json", exclude={"learner"}))
_OLD_RELEASE = "release 0.1, which did not count steps alike for all learners"


@contextmanager
def hold_folder(out: Path, runs: Sequence[Run]) -> Iterator[list[str]]:
    """As `prepare_folder`, for the one process that writes the report."""
    _require_suites(out)
    with sole_use(out, "running a suite"):
        notes = prepare_folder(out, runs)
        discard_drafts(out)
        discard_drafts(out / HEAD_TO_HEAD)
        yield notes


def prepare_folder(out: Path, runs: Sequence[Run]) -> list[str]:
    """Check that the folder is new, or was used by a suite with the same settings.

    Runs whose inputs have changed are moved aside, and the returned notes say so. Several shards
    may call this at once, each for its own runs.
    """
    _require_suites(out)
    out.mkdir(parents=True, exist_ok=True)
    marker = out / MARKER
    is_marked = marker.exists() and marker.read_bytes() == _MARK
    begun = [run for run in runs if _has_begun(RunFolder(out / run.folder))]
    stale = _stale_runs(out, runs, begun)
    moved = [run for group in stale.values() for run in group]
    notes = []
    if moved or (begun and not is_marked):
        aside = _move_aside(out, moved).relative_to(out).as_posix()
        notes += [f"Trained again, since {why}: {listed_runs(of)}." for why, of in stale.items()]
        notes.append(f"The earlier {'runs and report are' if moved else 'report is'} in {aside}.")
    if any(RunInputs.read(out / run.folder) is None for run in begun if run not in moved):
        notes.append(f"All the networks were trained by {_OLD_RELEASE}.")
    if not is_marked:
        write_atomically(marker, _MARK)
    return notes


def mark_finished(out: Path, runs: Sequence[Run]) -> None:
    """Record that the suite finished, so that running it again counts as a new experiment."""
    for run in runs:
        if (record := RunInputs.read(out / run.folder)) and record.suite_finished is False:
            record.model_copy(update={"suite_finished": True}).write(out / run.folder)


def _require_suites(out: Path) -> None:
    if out.is_file():
        raise NotADirectoryError(f"{out} is a file, and results need a folder")
    # In this order, since another shard writes the marker before any other file.
    if any(out.glob("[!.]*")) and not (out / MARKER).exists():
        raise FileExistsError(f"{out} holds files that are not a suite's; name another --out")


def _has_begun(folder: RunFolder) -> bool:
    return folder.config.is_file() or folder.state.is_file()


def _stale_runs(out: Path, runs: Sequence[Run], begun: Sequence[Run]) -> dict[str, list[Run]]:
    """Group the stale runs by reason. Raise ValueError if only a run's settings changed."""
    records = [RunInputs.read(out / run.folder) for run in begun]
    # A run with no record is kept only if it read no files and is not compared with newer runs.
    all_old = len(begun) == len(runs) and all(record is None for record in records)
    keeps_old = all_old and all(_is_whole_old_run(out, run) for run in runs)
    stale: dict[str, list[Run]] = {}
    for run, record in zip(begun, records, strict=True):
        if record is None:
            if not keeps_old:
                stale.setdefault(f"they were trained by {_OLD_RELEASE}", []).append(run)
        elif why := _why_stale(run, record):
            stale.setdefault(why, []).append(run)
        else:
            _require_same_settings(RunFolder(out / run.folder), run, record)
    return stale


def _why_stale(run: Run, record: RunInputs) -> str | None:
    if changed := changed_files(record.files, run.variant):
        return f"{' and '.join(map(short_name, changed))} changed"
    if run.other_inputs is None and record.suite_finished:
        return "their code may read files that have changed, and the suite lists no `inputs`"
    unrecorded = [short_name(name) for name in run.other_inputs or () if name not in record.files]
    return f"`inputs` now lists {' and '.join(unrecorded)}" if unrecorded else None


def _is_whole_old_run(out: Path, run: Run) -> bool:
    folder, asked = RunFolder(out / run.folder), flatten(run.settings)
    if not (folder.path / RESULT).is_file() or named_inputs(run):
        return False
    stored = _stored_settings(folder)
    differing = _differing_settings(stored, asked)
    # A learner's new keys may differ.
    return (stored.keys() | _DEFAULTS.keys()).isdisjoint(differing)


def _require_same_settings(folder: RunFolder, run: Run, record: RunInputs) -> None:
    """The run may since have been resumed by hand, or had its config.toml edited."""
    asked = flatten(run.settings)
    for stored in (flatten(record.settings), _stored_settings(folder)):
        for key in _differing_settings(stored, asked):
            raise ValueError(
                f"{folder.path} was trained with {key} = {stored.get(key)!r}, and the suite now "
                f"asks for {asked.get(key)!r}; name another --out, or delete the runs that should "
                "be trained again"
            )


def _stored_settings(folder: RunFolder) -> dict[str, Any]:
    """Read the settings unvalidated, since validation would run the files that they name."""
    if folder.config.is_file():
        return read_settings(folder.config)
    return flatten(folder.read_snapshot().settings)  # the run was killed before it wrote its config


def _differing_settings(stored: dict[str, Any], asked: dict[str, Any]) -> list[str]:
    """The keys that differ. A key that an earlier release lacked counts as its default."""
    stored = {key: value for key, value in _DEFAULTS.items() if key in asked} | stored
    return [key for key in differing_keys(stored, asked) if key not in _NO_EFFECT]


def _move_aside(out: Path, runs: Sequence[Run]) -> Path:
    """Move the runs to a new folder, with a copy of the report that included them."""
    for number in count(1):
        with suppress(FileExistsError):  # the shard that creates the folder owns it
            (aside := out / SUPERSEDED / str(number)).mkdir(parents=True)
            break
    for file in out.glob("[!.]*"):
        if file.is_file():
            shutil.copy2(file, aside)
    for run in runs:
        (aside / run.folder).parent.mkdir(parents=True, exist_ok=True)
        move_over(out / run.folder, aside / run.folder)
    return aside
