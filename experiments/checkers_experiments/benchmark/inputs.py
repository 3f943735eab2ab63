"""The files that a run depends on, so that it is reused only while they are unchanged."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from checkers_agents.players.spec import AgentSpec
from checkers_env.saving import write_atomically
from checkers_experiments.benchmark.plan import Run
from checkers_experiments.fingerprints import changed_files, fingerprint
from checkers_experiments.training.keys import OPTIONS, flatten
from checkers_experiments.training.presets import code_files

_FILE = "inputs.json"


class RunInputs(BaseModel):
    """A run's inputs.json."""

    format: Literal[1] = 1
    files: dict[str, str | None]
    """A digest of each file, by name."""
    settings: dict[str, Any]
    """The settings that the run began with, whatever its config.toml says now."""
    suite_finished: bool | None = None
    """None in older records, whose `files` are all that the run's code opened."""

    @classmethod
    def read(cls, run_dir: Path) -> Self | None:
        """None if there is no record, as in the runs of release 0.1."""
        with suppress(FileNotFoundError, ValueError):
            return cls.model_validate(json.loads((run_dir / _FILE).read_bytes()))
        return None

    def write(self, run_dir: Path) -> None:
        write_atomically(run_dir / _FILE, json.dumps(self.model_dump(), indent=1).encode())


def named_inputs(run: Run) -> dict[str, str]:
    """The fingerprint of the files that the run's settings name, a user's own keys included."""
    flat, names = flatten(run.settings), [*(run.other_inputs or ())]
    for key, value in flat.items():
        is_own = key.startswith(("learner.", OPTIONS)) and key != "learner.name"
        if is_own or key in ("init", "starts.file"):
            names += value if isinstance(value, list) else [value]
    for opponent in flat.get("opponents.agents", ()):
        names += AgentSpec.parse(opponent).inputs
    return fingerprint([*names, *sorted(code_files(flat))], variant=run.variant)


def inputs_advice(runs: Sequence[Run]) -> list[str]:
    """The lines of a warning, if a user's code runs and the files that it reads are unknown."""
    if all(run.other_inputs is not None for run in runs):
        return []
    return [
        "warning: the suite cannot tell which data files your own code reads, so running",
        "it again after it has finished will retrain every run that uses your code.",
        "To reuse those runs, add one of these lines at the top of the suite's file:",
        '  inputs = ["data.npz"]  # the files that your code reads',
        "  inputs = []            # if it reads none",
    ]


@contextmanager
def recording_inputs(run_dir: Path, run: Run, begun: bool) -> Iterator[Callable[..., None]]:
    """An observer for the run, which adds each module that users' code imports to its record."""
    new = RunInputs(files={**named_inputs(run)}, settings=run.settings)
    if not (record := RunInputs.read(run_dir) if begun else new):
        raise ValueError(f"{run_dir} has no record of the files that it was trained from")
    require_unchanged(record.files, run)
    record.suite_finished, has_loaded = False, False
    record.write(run_dir)
    code = code_files(flatten(run.settings))

    def add_imports() -> None:
        if (imported := fingerprint(code=code)).keys() - record.files.keys():
            record.files = imported | record.files
            record.write(run_dir)

    def observe(*_: object) -> None:
        nonlocal has_loaded
        if not has_loaded:  # by now the run has read the files in its record
            require_unchanged(record.files, run)
        has_loaded = True
        add_imports()

    try:
        yield observe
    finally:
        add_imports()


def require_unchanged(files: Mapping[str, str | None], run: Run) -> None:
    if changed := changed_files(files, run.variant):
        raise ValueError(f"{changed[0]} changed while the suite was running")
