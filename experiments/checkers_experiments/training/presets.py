"""Run settings from TOML: the presets that ship with the package, and users' own files."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from checkers_agents.learners.registry import LEARNERS
from checkers_agents.loading import NAMED_AGENTS
from checkers_agents.paths import full_path, user_path
from checkers_env.options import join_options, split_options, unknown_name
from checkers_env.text_files import read_text
from checkers_experiments.training.config import RunConfig, flatten, merge, parse_config

DEFAULT_PRESET = "quick"
_MAX_LENGTH = 100_000  # characters
_MAX_EXTENDS = 8


def presets() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    installed, checked_out = package / "configs", package.parents[1] / "configs"
    folder = installed if installed.is_dir() else checked_out
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_config(
    source: str | Path = DEFAULT_PRESET, overrides: Mapping[str, Any] | None = None
) -> RunConfig:
    """A preset or a TOML file, with overrides such as `{"steps": 10_000, "network.width": 64}`."""
    values = _read(_locate(str(source), Path()), _MAX_EXTENDS)
    try:
        return parse_config(merge(values, overrides or {}))
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def with_full_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Name in full the files that are found from `folder`, so that a run resumes from anywhere."""
    return {key: _in_full(key, value, folder) for key, value in values.items()}


def agent_beside(folder: Path, name: str) -> str:
    """The agent's file or run in `folder`, if it lies there. A built-in name outranks both."""
    base, options = split_options(name)
    path = folder / base
    found = path.is_file() or (path / "model.safetensors").is_file()
    moved = found and path != Path(base) and base.lower() not in NAMED_AGENTS
    return join_options(str(path), options) if moved else name


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_LENGTH)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # an endless number is no TOMLDecodeError
        raise ValueError(f"{path} is not valid TOML: {error}") from None


def _locate(name: str, folder: Path) -> Path:
    if name.lower() in presets():
        return presets()[name.lower()]
    path = folder / user_path(name)
    if path.is_file():
        return path
    if path.suffix or len(Path(name).parts) > 1:
        raise FileNotFoundError(f"there is no config file at {path}")
    raise ValueError(unknown_name("preset", name, presets()))


def _read(path: Path, extends_left: int) -> dict[str, Any]:
    """The file's values on top of those of the file that it `extends`."""
    values = flatten(read_toml(path))
    base = values.pop("extends", None)
    values = with_full_paths(with_full_paths(values, path.parent), Path())
    if base is None:
        return values
    if not extends_left:
        raise ValueError(f"{path}: `extends` runs in a circle, or more than {_MAX_EXTENDS} deep")
    try:
        extended = _locate(str(base), path.parent)
    except (ValueError, FileNotFoundError) as error:
        raise type(error)(f"{path}: extends: {error}") from None
    return merge(_read(extended, extends_left - 1), values)


def _in_full(key: str, value: Any, folder: Path) -> Any:
    """A suite's `sweep` lists several values for a key."""
    if key.startswith("sweep.") and isinstance(value, list):
        return [_in_full(key.removeprefix("sweep."), item, folder) for item in value]
    if key == "monitor.opponents" and isinstance(value, list):  # not in full: they name metrics
        return [agent_beside(folder, name) if isinstance(name, str) else name for name in value]
    if not (value and isinstance(value, str) and _names_a_file(key, value)):
        return value
    path = folder / user_path(value)
    return str(full_path(path.absolute())) if path.exists() else value


def _names_a_file(key: str, name: str) -> bool:
    match key:
        case "extends":
            return name.lower() not in {*presets(), *LEARNERS}
        case "init":
            return name.lower() != "pretrained"
        case "learner.name":
            return name.endswith(".py")
    return key == "starts.file"
