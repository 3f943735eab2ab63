"""A suite as its TOML file gives it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from checkers_agents.players.spec import without_engines
from checkers_agents.runtime.paths import full_path, user_path
from checkers_agents.runtime.settings import Settings, explain
from checkers_agents.runtime.toml_text import read_toml
from checkers_agents.search.config import MAX_SIMULATIONS
from checkers_env import get_rules, variant_name
from checkers_env.limits import MAX_THREADS
from checkers_env.options import unknown_name, whole_number
from checkers_experiments.cluster.pools import MAX_WORKERS
from checkers_experiments.exam.marking import MAX_POSITIONS
from checkers_experiments.training.budgets import BUDGETS
from checkers_experiments.training.keys import flatten
from checkers_experiments.training.presets import agent_in_full, presets, with_full_paths
from checkers_experiments.training.renamed_keys import current_settings

MAX_RUNS = 2000


def _require_distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("needs at least one entry")
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{value} is listed twice")
        seen.add(value)
    return values


def _listed(given: Any) -> Any:
    """One value stands for a list of it."""
    return [given] if isinstance(given, str | int) else given


class Measures(Settings):
    """The measurements that are taken of every run in a suite."""

    opponents: tuple[str, ...] = (
        "noisy:epsilon=0.08,depth=1",
        "alphabeta:depth=2",
        "alphabeta:depth=4",
        "alphabeta:nodes=4000",
    )
    """The panel of opponents. The default spans what minutes to hours of training reach."""
    rating: bool = False
    """Rate each checkpoint on the ladder, with each of `sims`, and fit scaling laws."""
    rating_pairs: int = Field(default=48, ge=1, le=10_000)
    """Pairs of games against each ladder opponent that is close in strength."""
    sims: tuple[Annotated[int, Field(ge=0, le=MAX_SIMULATIONS)], ...] = (0, 16)
    """Simulations per decision for all algorithms, or 0 for no search. Curves use the first."""
    pairs: int = Field(default=32, ge=1, le=10_000)
    """Pairs of games between the final network and each opponent."""
    curve_points: int = Field(default=8, ge=0, le=1000)
    """The number of checkpoints, evenly spaced over the budget, that are measured."""
    curve_pairs: int = Field(default=12, ge=1, le=10_000)
    """Pairs of games between each of those checkpoints and each opponent."""
    exam_positions: int = Field(default=100, ge=0, le=MAX_POSITIONS)
    """The number of won, drawn and lost positions (each) in the endgame exam. 0 skips it."""
    exam_pieces: int | None = None
    """The maximum number of pieces in the exam. By default 4, or 3 in Turkish."""
    head_to_head_pairs: int = Field(default=16, ge=0, le=10_000)
    """Pairs of games between every two runs with the same seed. 0 skips these matches."""

    metrics: tuple[str, ...] = Field(default=(), max_length=100)
    """Logged metrics to plot across seeds, by full or partial name, such as losses/entropy."""

    _lists = field_validator("opponents", "sims", "metrics", mode="before")(_listed)
    _distinct = field_validator("sims")(_require_distinct)
    _no_engines = field_validator("opponents")(without_engines)

    @field_validator("opponents")
    @classmethod
    def _check_panel(cls, opponents: tuple[str, ...]) -> tuple[str, ...]:
        return opponents and _require_distinct(opponents)

    @model_validator(mode="after")
    def _check_rating(self) -> Self:
        if not (self.opponents or self.rating):
            raise ValueError("opponents needs at least one entry, unless rating is true")
        if not self.rating and self.rating_pairs != Measures.model_fields["rating_pairs"].default:
            raise ValueError("rating_pairs has no effect without rating")
        return self


class Suite(Settings):
    """The definition of a benchmark: the algorithms to compare, and how to measure them.

    Each algorithm is trained with each combination of swept values, on each of `variants`, with
    each of `seeds`. Give the budget of a run in exactly one unit: `minutes`, `steps`, `evaluations`
    (of the network) or `flops`.
    """

    format_version: Literal[1] = 1
    title: str = "Benchmark"
    algorithms: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each algorithm's training settings. `extends` names the preset or file to start from."""
    variants: tuple[str, ...] = ("american",)
    seeds: tuple[Annotated[int, Field(ge=0, lt=2**63)], ...] = (0, 1, 2, 3, 4)
    minutes: float | None = Field(default=None, gt=0)
    steps: int | None = Field(default=None, ge=1, lt=2**63)
    evaluations: int | None = Field(default=None, ge=1, lt=2**63)
    flops: float | None = Field(default=None, gt=0)
    threads: int = Field(default=1, ge=1, le=MAX_THREADS)
    """The number of CPU threads for each run."""
    workers: int | None = Field(default=None, ge=0, le=MAX_WORKERS)
    """The number of runs at a time on this machine. By default, as many as the cores allow."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Training settings for all algorithms."""
    sweep: dict[str, Any] = Field(default_factory=dict)
    """Lists of values to try for settings or the budget. An algorithm may add its own."""
    inputs: tuple[str, ...] | None = None
    """The files that your code reads and no setting names. If unset, they count as unknown."""
    evaluation: Measures = Measures()

    @property
    def budget(self) -> dict[str, float]:
        """The budget of algorithms that do not sweep it, as a dict from its unit to its amount."""
        return {name: getattr(self, name) for name in BUDGETS if getattr(self, name)}

    @property
    def swept_budgets(self) -> set[str]:
        """The budget units that any algorithm sweeps."""
        tables = [*map(flatten, [{"sweep": self.sweep}, self.settings, *self.algorithms.values()])]
        return {name for name in BUDGETS if any(f"sweep.{name}" in table for table in tables)}

    @property
    def budget_unit(self) -> str:
        """The unit of the budget, which is "minutes", "steps", "evaluations" or "flops"."""
        (unit,) = self.budget.keys() | self.swept_budgets
        return unit

    @field_validator("algorithms", mode="before")
    @classmethod
    def _read_names(cls, given: Any) -> Any:
        """A list of presets, config files or learners stands for a table each."""
        given = _listed(given)
        if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
            return {
                name: {"learner.name": name} if name.endswith(".py") else {"extends": name}
                for name in _require_distinct(tuple(given))
            }
        return given

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_seeds(cls, given: Any) -> Any:
        if isinstance(given, str) and given.isdecimal():  # as other numbers may be quoted
            given = int(given)
        if not isinstance(given, str | int | float):
            return given
        return tuple(range(whole_number("a count, in place of a list,", given, 1, MAX_RUNS)))

    @field_validator("variants")
    @classmethod
    def _spell_variants(cls, variants: tuple[str, ...]) -> tuple[str, ...]:
        return _require_distinct(tuple(variant_name(get_rules(name.lower())) for name in variants))

    _lists = field_validator("variants", "inputs", mode="before")(_listed)
    _distinct = field_validator("seeds")(_require_distinct)

    @model_validator(mode="after")
    def _require_work(self) -> Self:
        if not self.algorithms:
            raise ValueError("a suite needs at least one algorithm")
        if len(self.budget.keys() | self.swept_budgets) != 1:
            raise ValueError("a suite needs one budget: minutes, steps, evaluations or flops")
        return self


def _shipped_suites() -> dict[str, Path]:
    folder = next(iter(presets().values())).parent / "suites"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_suite(source: str | Path) -> Suite:
    """Load a suite from a TOML file, or by the name of one that ships with the package.

    The files that it names may be given relative to its own folder.
    """
    path = _locate(source)
    try:
        suite = Suite.model_validate(read_toml(path))
    except ValidationError as error:
        raise ValueError(f"{path}: {explain(error)}") from None
    folder = path.parent
    opponents = tuple(agent_in_full(name, folder) for name in suite.evaluation.opponents)
    swept = with_full_paths(flatten(current_settings(suite.sweep), "sweep."), folder)
    inputs = suite.inputs and tuple(str(full_path(folder / user_path(n))) for n in suite.inputs)
    located = {
        "title": suite.title if "title" in suite.model_fields_set else path.stem,
        "algorithms": {
            name: with_full_paths(current_settings(own), folder)
            for name, own in suite.algorithms.items()
        },
        "settings": with_full_paths(current_settings(suite.settings), folder),
        "sweep": {key.removeprefix("sweep."): values for key, values in swept.items()},
        "inputs": inputs,
        "evaluation": suite.evaluation.model_copy(update={"opponents": opponents}),
    }
    return suite.model_copy(update=located)


def _locate(source: str | Path) -> Path:
    path, shipped = user_path(source), _shipped_suites()
    if path.is_file():
        return path
    if str(source).lower() in shipped:
        return shipped[str(source).lower()]
    if path.suffix or len(path.parts) > 1:
        raise FileNotFoundError(f"there is no suite file at {path}")
    raise ValueError(unknown_name("suite", str(source), shipped))
