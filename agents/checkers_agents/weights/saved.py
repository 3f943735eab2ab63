"""Which weights an agent has, and keeping them the same while their run goes on saving."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from checkers_agents.runtime.paths import full_path
from checkers_agents.runtime.toml_text import read_toml
from checkers_agents.weights.shipped import find_weights
from checkers_env.options import join_options, split_options
from checkers_env.playing.player import describe

_Contents = TypeVar("_Contents")

# For each file, a list that is empty until the file's first read, and then holds its contents.
_held: ContextVar[dict[Path, list[Any]] | None] = ContextVar("held_weights", default=None)


@dataclass(frozen=True)
class CheckpointInfo:
    """How far a checkpoint was trained. Unknown values are None.

    Attributes:
        steps: The training steps of its own run.
        earlier_steps: The training steps of the runs whose weights it started from.
        finished: Whether its run had used up its budget when it was saved.
    """

    steps: int | None
    earlier_steps: int
    finished: bool | None

    @classmethod
    def of_training(cls, training: dict[str, Any], source: str | Path) -> Self:
        steps, finished, earlier_steps = _steps(training), training.get("finished"), 0
        if not isinstance(finished, bool):  # as in the headers of releases before 0.3.0
            finished = False if steps == 0 else _spent_budget(training, source)
        while isinstance(earlier := training.get("started_from"), dict):
            training, earlier_steps = earlier, earlier_steps + (_steps(earlier) or 0)
        return cls(steps, earlier_steps, finished)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        text = "unknown training steps" if self.steps is None else f"{self.steps:,} training steps"
        if self.earlier_steps:
            text += f" after {self.earlier_steps:,} in earlier runs"
        return text + ", saved while its run was unfinished" * (self.finished is False)


def label_agent(
    agent: Any, name: str, options: dict[str, Any], training: dict[str, Any], source: str | Path
) -> None:
    """Attach a checkpoint's details to an agent, and add `options` to its description."""
    with suppress(ValueError):  # a user's description may be any text
        options = split_options(describe(agent))[1] | options
    agent.description = join_options(name, options)
    agent.checkpoint_info = CheckpointInfo.of_training(training, source)
    agent.aids_in_training = _aids_in_training(training)


def _aids_in_training(training: dict[str, Any]) -> tuple[str, ...]:
    aids = ["trained on endgames chosen by tables"] if training.get("used_tables") else []
    aids += _data_aid(training)
    while isinstance(earlier := training.get("started_from"), dict):
        training = earlier
        if "variant" in earlier:
            aids.append(f"started from weights for {earlier['variant']}")
        aids += _data_aid(earlier)
    return tuple(aids)


def _data_aid(training: dict[str, Any]) -> list[str]:
    if not isinstance(data := training.get("data"), dict):
        return []
    return [f"trained on the dataset {data.get('file')} from {data.get('source')}"]


@contextmanager
def holding_files(paths: Iterable[Path]) -> Iterator[None]:
    """Within the block, each of these checkpoints is read only once."""
    files: dict[Path, list[Any]] = {full_path(path): [] for path in paths}
    token = _held.set(files | (_held.get() or {}))
    try:
        yield
    finally:
        _held.reset(token)


def read_or_held(path: Path, read: Callable[[], _Contents]) -> _Contents:
    """Each caller gets its own copy, since training changes the tensors in place."""
    if (held := (_held.get() or {}).get(full_path(path))) is None:
        return read()
    if not held:
        held.append(read())
    return deepcopy(held[0])


def _spent_budget(training: dict[str, Any], source: str | Path) -> bool | None:
    """Whether the run had finished, according to the config.toml beside its latest model."""
    if (model := find_weights(str(source))) and model.name == "model.safetensors":
        with suppress(OSError, ValueError, KeyError, TypeError):
            config = read_toml(model.with_name("config.toml"))
            spent = training | {"minutes": training["seconds"] / 60}
            budgets = config.keys() & {"minutes", "steps", "evaluations"}
            return max(spent[unit] >= config[unit] for unit in budgets if config[unit])
    return None


def _steps(training: dict[str, Any]) -> int | None:
    steps = training.get("steps")
    return steps if type(steps) is int else None
