"""The runs that a suite asks for, all checked before any of them starts."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from checkers_agents.learners.registry import LEARNERS
from checkers_env import get_rules
from checkers_experiments.benchmark.suite import MAX_RUNS, Suite
from checkers_experiments.exam.marking import check_exam
from checkers_experiments.training import load_config
from checkers_experiments.training.config import BUDGETS, flatten
from checkers_experiments.training.presets import DEFAULT_PRESET, presets

_MAX_CONTENDERS = 50
_SET_FOR_ALL = {
    **{key: key for key in (*BUDGETS, "threads")},
    "seed": "seeds",
    "variant": "variants",
    "monitor.checks": "evaluation.curve_points",
}
_NAME_LENGTH = 60


@dataclass(frozen=True)
class Run:
    variant: str
    algorithm: str  # with its swept values
    seed: int
    settings: dict[str, Any]  # a whole `RunConfig`, as plain values

    @property
    def folder(self) -> Path:
        """Inside the suite's."""
        names = _folder_name(self.variant), _folder_name(self.algorithm), f"seed-{self.seed}"
        return Path("runs", *names)

    def __str__(self) -> str:
        return f"{self.algorithm} on {self.variant}, seed {self.seed}"


def plan_runs(suite: Suite) -> list[Run]:
    """Seed by seed, so that a change in a machine's speed is shared among the algorithms."""
    measures, contenders = suite.evaluation, list(_contenders(suite))
    if (count := len(contenders) * len(suite.variants) * len(suite.seeds)) > MAX_RUNS:
        raise ValueError(f"a suite has at most {MAX_RUNS:,} runs, not {count:,}")
    folders = [_folder_name(label).lower() for label, _ in contenders]
    for (label, _), folder in zip(contenders, folders, strict=True):
        if folders.count(folder) > 1:
            raise ValueError(f"two algorithms are called {label}, whatever the case of letters")
    for variant in suite.variants if measures.exam_positions else ():
        check_exam(get_rules(variant), measures.exam_positions, measures.exam_pieces)
    return [
        Run(variant, label, seed, settings | {"variant": variant, "seed": seed})
        for seed in suite.seeds
        for variant in suite.variants
        for label, settings in contenders
    ]


def _contenders(suite: Suite) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each algorithm with each combination of swept values: a label and its settings."""
    fixed = suite.budget | {
        "threads": suite.threads,
        "monitor.checks": suite.evaluation.curve_points,
        "monitor.opponents": (),
        "monitor.exam_positions": 0,
    }
    count = 0
    for name, table in suite.algorithms.items():
        own = flatten({"sweep": suite.sweep}) | flatten(suite.settings) | flatten(table)
        has_learner = "learner.name" in own or "sweep.learner.name" in own
        source = str(own.pop("extends", DEFAULT_PRESET if has_learner else name))
        if source.lower() in LEARNERS.keys() - presets().keys():  # a learner with no preset
            source, own = DEFAULT_PRESET, {"learner.name": source.lower()} | own
        swept = [key for key in own if key.startswith("sweep.")]
        sweep = {key.removeprefix("sweep."): own.pop(key) for key in swept}
        _check_keys(name, own, sweep)
        count += math.prod(map(len, sweep.values()))
        if count > _MAX_CONTENDERS:
            raise ValueError(f"a suite has at most {_MAX_CONTENDERS} algorithms, sweeps included")
        for values in product(*sweep.values()):
            chosen = dict(zip(sweep, values, strict=True))
            label = ", ".join([name, *(f"{key}={_shown(value)}" for key, value in chosen.items())])
            try:
                yield label, load_config(source, own | chosen | fixed).model_dump(mode="json")
            except ValueError as error:
                raise ValueError(f"algorithm {label}: {error}") from None


def _check_keys(name: str, own: Mapping[str, Any], sweep: Mapping[str, Any]) -> None:
    for key in (*own, *sweep):
        if key in _SET_FOR_ALL:
            raise ValueError(
                f"algorithm {name}: {key} is the same for all, so set the suite's "
                f"{_SET_FOR_ALL[key]} instead"
            )
    for key, values in sweep.items():
        if not isinstance(values, list | tuple) or not values:
            raise ValueError(f"algorithm {name}: sweep.{key} must be a list of values")


def _shown(value: Any) -> str:
    """A file goes by its own name, wherever the suite lies."""
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else str(value)


def _folder_name(label: str) -> str:
    """The label where every file system allows it, or else a likeness and a digest."""
    safe = re.sub(r"[^A-Za-z0-9_=-]+", "-", label).strip("-")[:_NAME_LENGTH]
    if safe and safe == label:
        return label
    return f"{safe or 'run'}-{hashlib.sha256(label.encode()).hexdigest()[:8]}"
