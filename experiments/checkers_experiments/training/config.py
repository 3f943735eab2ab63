"""Everything that decides a training run."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

from pydantic import Field, ValidationError, create_model, field_validator

from checkers_agents.learners.base import LearnerConfig
from checkers_agents.learners.optimizer import OptimizerConfig
from checkers_agents.learners.registry import LEARNERS, find_learner
from checkers_agents.networks.model import NetworkConfig
from checkers_agents.settings import Settings, explain, plain_key
from checkers_env import get_rules, variant_name
from checkers_env.devices.cpu import MAX_THREADS
from checkers_env.envs.starts import ply_range

BUDGETS = ("minutes", "steps", "evaluations")
_MAX_DEPTH = 16


class StartsConfig(Settings):
    random_plies: tuple[int, int] = (2, 11)
    """The fewest and the most random turns that open a game."""
    file: str | None = None
    """A PDN file or a list of FENs to start from, in place of the usual start."""
    endgame_share: float = Field(default=0.0, ge=0, le=1)
    """The share of games that start from a random endgame."""
    endgame_pieces: int = Field(default=6, ge=3, le=12)
    """The most pieces in such an endgame."""
    decisive_endgames: bool = False
    """Keep only the endgames that the tables call won or lost. The checkpoint records this."""

    @property
    def uses_tables(self) -> bool:
        return self.decisive_endgames and self.endgame_share > 0

    @field_validator("random_plies")
    @classmethod
    def _check_plies(cls, plies: tuple[int, int]) -> tuple[int, int]:
        return ply_range(plies)


class MonitorConfig(Settings):
    checks: int = Field(default=10, ge=0, le=10_000)
    """How many times, evenly through the budget, to play the opponents and keep a checkpoint."""
    opponents: tuple[str, ...] = ("random", "alphabeta:depth=2")
    """Who is played at each check."""
    pairs: int = Field(default=16, ge=1, le=10_000)
    """Pairs of games against each opponent."""
    sims: int = Field(default=0, ge=0, le=100_000)
    """Simulations for each move in those games; 0 for the bare policy."""
    exam_positions: int = Field(default=0, ge=0, le=10_000)
    """Won positions, and as many drawn and lost, in an endgame exam at each check; 0 for none."""
    exam_pieces: int | None = Field(default=None, ge=3)
    """The most pieces in those. By default 4, or 3 in Turkish."""
    final_pairs: int = Field(default=24, ge=0, le=10_000)
    """Pairs against each rung of the ladder once `checkers train` ends; 0 skips the ladder."""
    final_sims: int = Field(default=64, ge=0, le=100_000)
    """Simulations for each move in those."""
    save_seconds: float = Field(default=30, ge=0)
    """The longest time between two saves."""


class RunConfig(Settings):
    """Self-play training. The run ends when any of minutes, steps and evaluations is spent."""

    format_version: Literal[1] = 1
    """Of this file's format."""
    variant: str = "american"
    """A rule set, such as russian or american:ply_limit=50."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Decides the first weights and all chance."""
    device: str = "cpu"
    """cpu, cuda, cuda:N, another torch device, or auto for a GPU if one works."""
    threads: int | None = Field(default=None, ge=1, le=MAX_THREADS)
    """CPU threads for each process. By default the cores are shared out among them."""
    minutes: float | None = Field(default=None, gt=0)
    """A budget in time spent on self-play and learning, resumes included."""
    steps: int | None = Field(default=None, ge=1, lt=2**63)
    """A budget in self-play decisions."""
    evaluations: int | None = Field(default=None, ge=1, lt=2**63)
    """A budget in positions evaluated by the network during self-play."""
    init: str | None = None
    """Weights to start from: pretrained, a checkpoint or a run folder. They decide `network`."""
    network: NetworkConfig = NetworkConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    starts: StartsConfig = StartsConfig()
    monitor: MonitorConfig = MonitorConfig()
    learner: LearnerConfig = LearnerConfig()
    """The algorithm, with the keys that belong to it."""

    @field_validator("device")
    @classmethod
    def _spell_device(cls, device: str) -> str:
        return device.lower()

    @field_validator("variant")
    @classmethod
    def _spell_variant(cls, variant: str) -> str:
        return variant_name(get_rules(variant.lower()))

    def updated(self, changes: Mapping[str, Any]) -> "RunConfig":
        """A copy with changes such as `{"seed": 1, "network.width": 64}`."""
        return parse_config(merge(self.model_dump(), changes))


def parse_config(values: Mapping[str, Any]) -> RunConfig:
    """Check plain values. ValueError names each key that is wrong."""
    learner = values.get("learner")
    name = (learner if isinstance(learner, dict) else {}).get("name", LearnerConfig().name)
    try:
        return _config_class(find_learner(str(name)).Config)(**values)
    except ValidationError as error:
        raise ValueError(explain(error)) from None


@cache
def _config_class(learner: type[LearnerConfig]) -> type[RunConfig]:
    """A `RunConfig` whose `learner` table has the named learner's own keys."""
    field = learner, Field(default_factory=learner)  # a user's may have keys with no default
    return create_model("RunConfig", __base__=RunConfig, __doc__=RunConfig.__doc__, learner=field)


def merge(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`values` with `changes`, which may be nested or dotted.

    A new budget replaces all the old ones, and a new learner starts from its own defaults.
    """
    merged, changed = flatten(values), flatten(changes)
    for settings in (merged, changed):
        if (name := str(settings.get("learner.name")).lower()) in LEARNERS:
            settings["learner.name"] = name
    if any(key in changed for key in BUDGETS):
        merged = {key: value for key, value in merged.items() if key not in BUDGETS}
    old_learner = merged.get("learner.name", LearnerConfig().name)
    if changed.get("learner.name", old_learner) != old_learner:
        merged = {key: value for key, value in merged.items() if not key.startswith("learner.")}
    nested: dict[str, Any] = {}
    for key, value in (merged | changed).items():
        *tables, last = key.split(".")
        table = nested
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise ValueError(f"{key}: {name} is a value, not a table")
        table[last] = value
    return nested


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables under dotted keys, spelt in lower case and with underscores."""
    if prefix.count(".") > _MAX_DEPTH:
        raise ValueError(f"{prefix[:60]}...: tables are nested more than {_MAX_DEPTH} deep")
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = prefix + plain_key(key)
        entries = flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
        if twice := flat.keys() & entries.keys():
            raise ValueError(f"{min(twice)} is given twice")
        flat |= entries
    return flat
