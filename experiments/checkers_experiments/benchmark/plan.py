"""The runs that a suite asks for, all checked before any of them starts."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from checkers_agents.learners.registry import LEARNERS, forget_learner_files
from checkers_env import get_rules, read_openings
from checkers_env.options import whole_number
from checkers_experiments.benchmark.suite import MAX_RUNS, Suite
from checkers_experiments.exam.marking import check_exam
from checkers_experiments.fingerprints import digest, fingerprint
from checkers_experiments.training import RunConfig, load_config
from checkers_experiments.training.budgets import BUDGETS, budget_text
from checkers_experiments.training.first_weights import initial_network
from checkers_experiments.training.idle import refuse_idle
from checkers_experiments.training.keys import flatten
from checkers_experiments.training.labels import short_name
from checkers_experiments.training.layers import SHAPE_KEYS
from checkers_experiments.training.presets import DEFAULT_PRESET, code_files, presets

_MAX_ARMS, _MAX_BUDGETS = 50, 20
_SET_FOR_ALL = {
    "threads": "threads",
    "seed": "seeds",
    "variant": "variants",
    "monitor.checks": "evaluation.curve_points",
    **{f"monitor.{key}": f"evaluation.{key}" for key in ("opponents", "pairs", "sims")},
    "monitor.rating_pairs": "evaluation.rating",
    **{f"monitor.{key}": f"evaluation.{key}" for key in ("exam_positions", "exam_pieces")},
    **{f"monitor.final_{key}": f"evaluation.{key}" for key in ("pairs", "sims")},
}
_NAME_LENGTH = 60
_SWEPT_BUDGET = re.compile(rf", ({'|'.join(BUDGETS)})=[^,]*")  # in an algorithm's label


@dataclass(frozen=True)
class Run:
    variant: str
    algorithm: str  # with its swept values
    seed: int
    settings: dict[str, Any]  # a whole `RunConfig`, as JSON values
    inputs: tuple[str, ...] | None = ()  # the suite's

    @property
    def budget(self) -> dict[str, float]:
        return {unit: amount for unit in BUDGETS if (amount := self.settings.get(unit))}

    @property
    def curve(self) -> str:
        """Its algorithm without a swept budget."""
        return _SWEPT_BUDGET.sub("", self.algorithm)

    @property
    def other_inputs(self) -> tuple[str, ...] | None:
        """The extra files that a user's code reads in this run, or None if they are unknown."""
        return self.inputs if code_files(flatten(self.settings)) else ()

    @property
    def folder(self) -> Path:
        """The run's folder, relative to the suite's."""
        names = _folder_name(self.variant), _folder_name(self.algorithm), f"seed-{self.seed}"
        return Path("runs", *names)

    def __str__(self) -> str:
        return f"{self.algorithm} on {self.variant}, seed {self.seed}"


def plan_runs(suite: Suite) -> list[Run]:
    """List the runs seed by seed, so that changes in machine speed affect all algorithms."""
    forget_learner_files()  # they may have been edited since this process last ran a suite
    measures, arms = suite.evaluation, list(_arms(suite))
    if (count := len(arms) * len(suite.variants) * len(suite.seeds)) > MAX_RUNS:
        raise ValueError(f"a suite has at most {MAX_RUNS:,} runs, not {count:,}")
    folders = [_folder_name(label).lower() for label, _ in arms]
    for (label, _), folder in zip(arms, folders, strict=True):
        if folders.count(folder) > 1:
            raise ValueError(
                f"two algorithms are called {label}; names must differ by more than upper and "
                "lower case"
            )
    for variant in suite.variants if measures.exam_positions else ():
        check_exam(get_rules(variant), measures.exam_positions, measures.exam_pieces)
    for name in suite.inputs or ():
        if not fingerprint([name]):
            raise FileNotFoundError(f"inputs: {name} is neither a file nor a run folder")
    return [
        Run(variant, label, seed, settings[variant] | {"seed": seed}, suite.inputs)
        for seed in suite.seeds
        for variant in suite.variants
        for label, settings in arms
    ]


def shard_of(runs: Sequence[Run], index: int, count: int) -> list[Run]:
    """Deal out runs of similar cost in turn, so that the shards take about equally long."""
    count = whole_number("the number of shards", count, 1, MAX_RUNS)
    index = whole_number(f"the shard, out of {count},", index, 0, count - 1)

    def likeness(place: int) -> tuple[Any, ...]:
        return *runs[place].budget.values(), runs[place].algorithm, runs[place].variant

    return [runs[place] for place in sorted(sorted(range(len(runs)), key=likeness)[index::count])]


def budget_name(runs: Sequence[Run]) -> str:
    (unit,) = runs[0].budget
    return budget_text(unit, *{run.budget[unit] for run in runs})


def differing_settings(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """A row for each algorithm's value of each setting that is not the same for all."""
    arms: dict[str, dict[str, dict[str, Any]]] = {}
    for run in runs:
        arms.setdefault(run.algorithm, {})[run.variant] = flatten(run.settings)
    keys = {key for arm in arms.values() for settings in arm.values() for key in settings}
    rows = []
    for key in sorted(keys - {"seed", "variant"}):
        values = {name: _value_in(arm, key) for name, arm in arms.items()}
        if len(set(values.values())) > 1:
            rows += [{"setting": key, "algorithm": a, "value": v} for a, v in values.items()]
    return rows


def listed_runs(runs: Iterable[Run]) -> str:
    """In a few words, such as "ppo on american, seeds 0, 1"."""
    seeds: dict[str, list[str]] = {}
    for run in runs:
        seeds.setdefault(f"{run.algorithm} on {run.variant}", []).append(str(run.seed))
    return "; ".join(
        f"{name}, seed{'s' * (len(own) > 1)} {', '.join(own)}" for name, own in seeds.items()
    )


def _value_in(arm: Mapping[str, Mapping[str, Any]], key: str) -> str | None:
    """The weights of `init` may have another shape in each rule set."""
    texts = {variant: _as_text(settings.get(key)) for variant, settings in arm.items()}
    if len(distinct := set(texts.values())) == 1:
        return distinct.pop()
    return "; ".join(f"{text} in {variant}" for variant, text in texts.items())


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _arms(suite: Suite) -> Iterator[tuple[str, dict[str, dict[str, Any]]]]:
    """Each algorithm with each combination of swept values: a label, and settings by rule set."""
    fixed = {
        "threads": suite.threads,
        "monitor.checks": suite.evaluation.curve_points,
        "monitor.opponents": (),
        "monitor.rating_pairs": 0,
        "monitor.exam_positions": 0,
    }
    has_built_in = not all(flatten(own).get("network.name") for own in suite.algorithms.values())
    count = 0
    for name, table in suite.algorithms.items():
        shared, own = flatten({"sweep": suite.sweep}) | flatten(suite.settings), flatten(table)
        if own.get("network.name") and has_built_in:  # the shared shape is for the others
            shared = {key: value for key, value in shared.items() if key not in SHAPE_KEYS}
        _check_keys(name, shared | own)
        shared |= suite.budget
        for key in shared | own:
            if f"sweep.{key}" in (shared | own if key in own else shared):
                raise ValueError(f"algorithm {name}: {key} is both set and swept")
        own = shared | own
        has_learner = "learner.name" in own or "sweep.learner.name" in own
        source = own.pop("extends", None if has_learner else name)
        if str(source).lower() in LEARNERS.keys() - presets().keys():  # a learner with no preset
            source, own = DEFAULT_PRESET, {"learner.name": source.lower()} | own
        swept = [key for key in own if key.startswith("sweep.")]
        sweep = {key.removeprefix("sweep."): own.pop(key) for key in swept}
        if suite.budget_unit not in own | sweep:
            raise ValueError(f"algorithm {name} has no budget: give it sweep.{suite.budget_unit}")
        count += math.prod(len(values) for key, values in sweep.items() if key not in BUDGETS)
        if count > _MAX_ARMS:
            raise ValueError(f"a suite has at most {_MAX_ARMS} algorithms, sweeps included")
        if len(sweep.get(suite.budget_unit, ())) > _MAX_BUDGETS:
            raise ValueError(f"a suite sweeps at most {_MAX_BUDGETS} budgets")
        for values in product(*sweep.values()):
            chosen = dict(zip(sweep, values, strict=True))
            label = ", ".join(
                [name, *(f"{key}={_shown(key, value)}" for key, value in chosen.items())]
            )
            try:
                settings = {
                    variant: _checked(
                        load_config(source, own | chosen | fixed | {"variant": variant}), sweep
                    )
                    for variant in suite.variants
                }
            except ValueError as error:
                raise ValueError(f"algorithm {label}: {error}") from None
            yield label, settings


def _shown(key: str, value: Any) -> str:
    return f"{value:.12g}" if key in BUDGETS and isinstance(value, float) else short_name(value)


def _checked(config: RunConfig, sweep: Mapping[str, Any]) -> dict[str, Any]:
    """Return the config as JSON values. Refuse sweeps with no effect, and unusable files."""
    refuse_idle(config.as_layer(), sweep)
    if config.starts.file:
        read_openings(config.starts.file, config.variant)
    if config.init is not None:
        config = config.model_copy(update={"network": initial_network(config)[0].config})
    return config.model_dump(mode="json")


def _check_keys(name: str, settings: Mapping[str, Any]) -> None:
    for given, values in settings.items():
        key = given.removeprefix("sweep.")
        if key in _SET_FOR_ALL or given in BUDGETS:
            raise ValueError(
                f"algorithm {name}: {key} is the same for all, so set the suite's "
                f"{_SET_FOR_ALL.get(key, key)} instead"
            )
        if key != given and not (isinstance(values, list | tuple) and values):
            raise ValueError(f"algorithm {name}: {given} must be a list of values")
        if key in BUDGETS and not all(values):
            raise ValueError(f"algorithm {name}: each of {given} must be above 0")


def _folder_name(label: str) -> str:
    """The label if all file systems allow it, or else a sanitised form with a digest."""
    safe = re.sub(r"[^A-Za-z0-9_=-]+", "-", label).strip("-")[:_NAME_LENGTH]
    if safe and safe == label:
        return label
    return f"{safe or 'run'}-{digest(label.encode())[:8]}"
