"""The files of a run. One process holds a folder at a time."""

import json
import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from checkers_agents.networks.checkpoint import save_network
from checkers_agents.networks.network import Network
from checkers_agents.runtime.paths import user_path
from checkers_agents.runtime.toml_text import read_toml
from checkers_env.saving import FileInUseError, discard_drafts, write_atomically
from checkers_experiments.checkpoints import FOLDER, checkpoint_path, kept_checkpoints
from checkers_experiments.fingerprints import digest
from checkers_experiments.locking import sole_use
from checkers_experiments.training.config import RunConfig
from checkers_experiments.training.keys import flatten
from checkers_experiments.training.state import Origin, Snapshot

_log = logging.getLogger(__name__)
_LIBRARIES = ("checkers-env", "numba", "numpy", "safetensors", "torch")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path)
        self.model = self.path / "model.safetensors"
        self.state = self.path / "state.safetensors"
        self.config = self.path / "config.toml"
        self.versions = self.path / "versions.json"
        self.metrics = self.path / "metrics.jsonl"
        self.events = self.path / "tensorboard"
        self.checkpoints = self.path / FOLDER
        self.code = self.path / "code"
        self.origin = Origin()  # saved with each state
        self._missed_save = ""  # why the latest save was not made

    @contextmanager
    def held(self) -> Iterator[None]:
        with sole_use(self.path, "training"):
            for file in (self.model, self.state, self.config, self.versions):
                discard_drafts(self.path, file.name)
            discard_drafts(self.checkpoints)
            yield
        if self._missed_save:
            raise FileInUseError(
                f"{self._missed_save}. Close it, and --resume goes on from the last saved state"
            )

    def require_unused(self) -> None:
        if self.state.exists():
            raise FileExistsError(
                f"{self.path} already holds a run. Continue it with --resume, or choose another "
                "--run-dir"
            )
        logs = self.metrics, self.events, self.checkpoints, *self.code.glob("step-*")
        for file in (self.model, self.config, self.versions, *logs):
            if file.exists():
                raise FileExistsError(f"a new run would overwrite {file}. Choose another --run-dir")

    def read_snapshot(self) -> Snapshot:
        if not self.state.is_file():
            raise FileNotFoundError(f"there is no run to resume in {self.path}")
        return Snapshot.read(self.state)

    def save(self, snapshot: Snapshot, network: Network, training: dict[str, Any]) -> None:
        """The state goes first, so that a run with a model can always be resumed.

        A file that is in use does not end the run. It is an error only if no later save succeeds.
        """
        try:
            replace(snapshot, origin=self.origin).write(self.state)
            save_network(network, self.model, training)
            self._missed_save = ""
        except FileInUseError as error:
            self._missed_save = str(error.strerror)
            _log.warning("warning: %s", self._missed_save)

    def keep_checkpoint(self, network: Network, steps: int, training: dict[str, Any]) -> None:
        self.checkpoints.mkdir(exist_ok=True)
        save_network(network, checkpoint_path(self.path, steps), training)

    def drop_checkpoints_after(self, steps: int) -> None:
        """Those come from training that a crash has undone."""
        for trained, path in kept_checkpoints(self.path).items():
            if trained > steps:
                path.unlink()

    def config_digest(self) -> str | None:
        return digest(self.config.read_bytes()) if self.config.exists() else None

    def describe(self, config: RunConfig, precision: str) -> None:
        """Write the resolved config, and the libraries' versions with the precision, for people."""
        settings = config.model_dump(mode="json", exclude_none=True)
        # A file that is already right may hold a user's comments.
        if not (self.config.exists() and flatten(read_toml(self.config)) == flatten(settings)):
            write_atomically(self.config, tomli_w.dumps(settings).encode())
        self.origin = self.origin.model_copy(update={"replaced_config": None})
        versions = {name: version(name) for name in _LIBRARIES}
        versions |= {"python": platform.python_version(), "platform": platform.platform()}
        versions["precision"] = precision
        write_atomically(self.versions, (json.dumps(versions, indent=2) + "\n").encode())


def numbered_folders(name: str) -> tuple[Path, Path]:
    """Of runs/NAME, runs/NAME-2 and so on: the last that is in use, and the first that is free."""
    last, number = Path("runs", name), 1
    folder = last
    while folder.is_dir() and any(not file.name.startswith(".") for file in folder.iterdir()):
        number += 1
        last, folder = folder, Path("runs", f"{name}-{number}")
    return last, folder
