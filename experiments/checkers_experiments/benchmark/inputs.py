"""The files that decided a run, so that it is reused only while they hold the same."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import checkers_agents
import checkers_env
import checkers_experiments
from checkers_agents.runtime.paths import user_path
from checkers_agents.weights.shipped import find_weights
from checkers_env.saving import write_atomically
from checkers_experiments.cluster.cache import digest
from checkers_experiments.cluster.snapshots import is_users_file, named_weights
from checkers_experiments.files import files_opened
from checkers_experiments.training.config import OPTIONS, flatten
from checkers_experiments.training.presets import code_files, opponents_weights

_FILE, _FORMAT_VERSION = "inputs.json", 1
_OURS = [package.__path__[0] for package in (checkers_env, checkers_agents, checkers_experiments)]

Digests = dict[str, str | None]  # by a file's name, or by that of a run or of shipped weights


def stored_inputs(run_dir: Path) -> Digests | None:
    """None if there is no record, as in the runs of release 0.1."""
    return _stored(run_dir, "files")


def first_settings(run_dir: Path) -> dict[str, Any]:
    """Those that the run began with, whatever its config.toml says now."""
    return flatten(_stored(run_dir, "settings") or {})


def named_inputs(settings: Mapping[str, Any]) -> list[str]:
    """The files and the weights that a run's settings name, a user's own keys included."""
    names = []
    for key, value in flatten(settings).items():
        is_own = key.startswith(("learner.", OPTIONS)) and value != settings["learner"]["name"]
        if is_own or key in ("init", "starts.file"):
            names += [name for name in _listed(value) if isinstance(name, str) and _file_of(name)]
    names += map(str, opponents_weights(settings.get("opponents", {}).get("agents", ())))
    return names + sorted(map(str, code_files(flatten(settings))))


def current_digests(names: Iterable[str]) -> Digests:
    files = {name: _file_of(name) for name in names}
    return {name: digest(file.read_bytes()) if file else None for name, file in files.items()}


def changed_inputs(stored: Digests, now: Digests | None = None) -> list[str]:
    now = now or current_digests(stored)
    return [name for name in stored if stored[name] != now[name]]


def require_unchanged(stored: Digests) -> None:
    if changed := changed_inputs(stored):
        raise ValueError(f"{changed[0]} changed while the suite was running")


def require_same_code(run_dir: Path) -> None:
    """For after a user's network has been loaded again, from its file."""
    stored = stored_inputs(run_dir) or {}
    require_unchanged({name: stored[name] for name in stored if name.endswith(".py")})


class InputRecorder:
    """Keeps a run's record up to date with all that users' code reads, imports included."""

    def __init__(
        self, run_dir: Path, settings: Mapping[str, Any], digests: Digests, opened: dict[str, bool]
    ) -> None:
        self._run_dir, self._settings, self._digests = run_dir, settings, digests
        self._opened = opened if code_files(flatten(settings)) else {}
        self._seen: set[str] = set()
        self._has_loaded = False

    @classmethod
    @contextmanager
    def watching(cls, run_dir: Path, settings: Mapping[str, Any], begun: bool) -> Iterator[Self]:
        digests = stored_inputs(run_dir) if begun else current_digests(named_inputs(settings))
        if digests is None:
            raise ValueError(f"{run_dir} has no record of the files that it was trained from")
        require_unchanged(digests)
        with files_opened() as opened:
            recorder = cls(run_dir, settings, digests, opened)
            recorder._write()
            try:
                yield recorder
            finally:
                recorder.update()

    def observe(self, *_: object) -> None:
        """A run's observer. By its first call, the run has read the files that were digested."""
        if not self._has_loaded:
            require_unchanged(self._digests)
        self._has_loaded = True
        self.update()

    def update(self) -> None:
        new = [name for name, only_read in self._opened.items() if only_read]
        new = [name for name in new if name not in self._seen]
        self._seen.update(new)
        files = [file for name in new if self._is_users(file := Path(name).absolute())]
        files += named_weights((), [file for file in files if file.suffix == ".py"])
        if names := set(map(str, files)) - self._digests.keys():
            self._digests |= current_digests(sorted(names))
            self._write()

    def _is_users(self, file: Path) -> bool:
        is_ours = file.suffix == ".table" or any(map(file.is_relative_to, _OURS))
        return not (is_ours or self._run_dir in file.parents) and is_users_file(file)

    def _write(self) -> None:
        record = {"format": _FORMAT_VERSION, "files": self._digests, "settings": self._settings}
        write_atomically(self._run_dir / _FILE, json.dumps(record, indent=1).encode())


def _stored(run_dir: Path, part: str) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        stored = json.loads((run_dir / _FILE).read_bytes())
        return dict(stored[part]) if stored["format"] == _FORMAT_VERSION else None
    return None


def _file_of(name: str) -> Path | None:
    with suppress(ValueError, OSError):  # a setting may be any text
        file = find_weights(name) or user_path(name)
        return file if file.is_file() else None
    return None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
