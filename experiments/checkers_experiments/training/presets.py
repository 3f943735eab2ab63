"""Run settings from TOML: the presets that ship with the package, and users' own files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from checkers_agents.learners.configs import LEARNER_CONFIGS
from checkers_agents.players.spec import CODE_OPTIONS, AgentSpec
from checkers_agents.runtime.paths import full_path, user_path
from checkers_agents.runtime.toml_text import read_toml
from checkers_agents.weights.shipped import SHIPPED
from checkers_env.options import unknown_name
from checkers_experiments.training.config import RunConfig, resolve
from checkers_experiments.training.idle import ruled_out, switched_off
from checkers_experiments.training.keys import flatten, is_same
from checkers_experiments.training.layers import (
    SHAPE_KEYS,
    learner_config,
    learner_defaults,
    learner_name,
    shape_beside_init,
)
from checkers_experiments.training.renamed_keys import current_settings

DEFAULT_PRESET = "quick"
_MAX_EXTENDS = 8
_AGENT_LISTS = ("monitor.opponents", "opponents.agents")


def presets() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    installed, checked_out = package / "configs", package.parents[1] / "configs"
    folder = installed if installed.is_dir() else checked_out
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def preset_for(learner: str | None) -> str:
    """The preset of the learner, or of the built-in learner that a user's file derives from."""
    names = [] if learner is None else [str(learner).lower()]
    if names and names[0] not in LEARNER_CONFIGS:
        from checkers_agents.learners.registry import LEARNERS, find_learner  # loads torch

        kinds = {kind: name for name, kind in LEARNERS.items()}
        names = [kinds[kind] for kind in find_learner(str(learner)).__mro__ if kind in kinds]
    return next((name for name in names if name in presets()), DEFAULT_PRESET)


def load_config(
    source: str | Path | None = None, overrides: Mapping[str, Any] | None = None
) -> RunConfig:
    """A preset or a TOML file, with overrides such as `{"steps": 10_000, "network.width": 64}`.

    By default the preset of the learner that the overrides name, or else `quick`. A setting of
    the file's or among the overrides that would have no effect is refused.
    """
    changes = with_full_paths(flatten(overrides or {}), Path())
    source = preset_for(changes.get("learner.name")) if source is None else source
    files = read_layers(source)
    given = set(changes)
    try:
        for path, values in files.items():
            is_whole = "format_version" in values and "monitor.save_seconds" in values
            if path not in presets().values():
                given.update(_chosen_keys(values, path) if is_whole else values)
        return resolve([*files.values(), changes], given)
    except ValueError as error:
        is_preset = str(source).lower() in presets()  # then the overrides are at fault
        raise ValueError(str(error) if is_preset else f"{source}: {error}") from None


def _chosen_keys(whole: dict[str, Any], path: Path) -> set[str]:
    """A run's config.toml lists every key. A value that no preset or default has was chosen."""
    defaults = RunConfig().as_layer() | learner_defaults(learner_config(learner_name(whole)))
    usual = [defaults, *map(read_settings, presets().values())]
    chosen = {
        key
        for key, value in whole.items()
        if not any(key in layer and is_same(layer[key], value) for layer in usual)
    }
    if whole.get("init"):
        chosen = chosen.difference(SHAPE_KEYS) | shape_beside_init(whole)
    if path.with_name("model.safetensors").exists():  # it is a record, of whichever release
        chosen -= ruled_out(defaults | whole).keys()
    return chosen - switched_off(defaults | whole).keys()


def read_layers(source: str | Path) -> dict[Path, dict[str, Any]]:
    """The flat settings of a preset or a file, after those of the files that it `extends`."""
    layers: dict[Path, dict[str, Any]] = {}
    path = _locate(str(source), Path())
    for _ in range(_MAX_EXTENDS + 1):
        values = read_settings(path)
        base = values.pop("extends", None)
        layers = {path: with_full_paths(with_full_paths(values, path.parent), Path())} | layers
        if base is None:
            return layers
        try:
            path = _locate(str(base), path.parent)
        except (ValueError, FileNotFoundError) as error:
            raise type(error)(f"{path}: extends: {error}") from None
    raise ValueError(f"{source}: `extends` is circular, or is nested more than {_MAX_EXTENDS} deep")


def with_full_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Name in full the files that are found from `folder`, so that a run resumes from anywhere."""
    return {key: _in_full(key, value, folder) for key, value in values.items()}


def agent_in_full(name: str, folder: Path) -> str:
    """With those of its files that are found from `folder`. A built-in name outranks a file."""
    spec = AgentSpec.parse(name)
    path = folder / spec.path
    found = path.is_file() or (path / "model.safetensors").is_file()
    is_own = found and spec.kind in ("file", "checkpoint")
    files = {
        key: _file_in_full(str(v), folder) for key, v in spec.options.items() if key in CODE_OPTIONS
    }
    full = replace(
        spec.with_options(**files), base=_file_in_full(spec.base, folder) if is_own else spec.base
    )
    return name if full == spec else str(full)


def code_files(values: Mapping[str, Any]) -> set[Path]:
    """The Python files that flat settings would run. The settings need not have been checked."""
    names = [values.get("network.name")]
    if (learner := str(values.get("learner.name"))).endswith(".py"):
        names.append(learner)
    lists = (values.get(key) for key in _AGENT_LISTS)
    for opponent in (
        name for agents in lists if isinstance(agents, list | tuple) for name in agents
    ):
        names += AgentSpec.parse(str(opponent)).code_files
    return {full_path(name) for name in names if isinstance(name, str)}


def read_settings(path: Path) -> dict[str, Any]:
    """A run config's own, flat."""
    return current_settings(read_toml(path))


def _locate(name: str, folder: Path) -> Path:
    if name.lower() in presets():
        return presets()[name.lower()]
    path = folder / user_path(name)
    if path.is_file():
        return path
    if path.suffix or len(Path(name).parts) > 1:
        raise FileNotFoundError(f"there is no config file at {path}")
    raise ValueError(unknown_name("preset", name, presets()))


def _in_full(key: str, value: Any, folder: Path) -> Any:
    """A suite's `sweep` lists several values for a key."""
    if key.startswith("sweep.") and isinstance(value, list):
        return [_in_full(key.removeprefix("sweep."), item, folder) for item in value]
    if key in _AGENT_LISTS and isinstance(value, list | tuple):
        return [agent_in_full(name, folder) if isinstance(name, str) else name for name in value]
    names_a_file = value and isinstance(value, str) and _names_a_file(key, value)
    return _file_in_full(value, folder) if names_a_file else value


def _file_in_full(name: str, folder: Path) -> str:
    path = folder / user_path(name)
    return str(full_path(path.absolute())) if path.exists() else name


def _names_a_file(key: str, name: str) -> bool:
    match key:
        case "extends":
            return name.lower() not in {*presets(), *LEARNER_CONFIGS}
        case "init":
            return name.lower() not in SHIPPED
        case "learner.name" | "network.name":
            return name.endswith(".py")
    return key in ("starts.file", "learner.data")
