"""Everything that decides a training run."""

import math
from collections.abc import Collection, Mapping
from functools import cache, partial
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, create_model, field_validator

from checkers_agents.learners.configs import (
    LEARNER_CONFIGS,
    LearnerConfig,
    OpponentsConfig,
    OptimizerConfig,
)
from checkers_agents.networks.config import BUILT_IN_KEYS, NetworkConfig
from checkers_agents.players.spec import without_engines
from checkers_agents.runtime.settings import Settings, dotted_keys, explain
from checkers_env import get_rules, variant_name
from checkers_env.limits import MAX_RANDOM_PLIES, MAX_THREADS
from checkers_env.options import unknown_key
from checkers_experiments.training.budgets import BUDGETS
from checkers_experiments.training.idle import refuse_idle
from checkers_experiments.training.keys import flatten, nested
from checkers_experiments.training.labels import agent_labels
from checkers_experiments.training.layers import layered, learner_config, shape_beside_init

_Plies = Annotated[int, Field(ge=0, le=MAX_RANDOM_PLIES)]


class StartsConfig(Settings):
    random_plies: tuple[_Plies, _Plies] = (2, 11)
    """The minimum and the maximum number of random moves at the start of each game."""
    file: str | None = None
    """Start games from the positions in this PDN file or list of FENs. This turns off the
    preset's random moves and random endgames."""
    endgame_share: float = Field(default=0.0, ge=0, le=1)
    """The fraction of games that start from a random endgame position."""
    endgame_pieces: int = Field(default=6, ge=3, le=12)
    """The maximum number of pieces in a random endgame."""
    decisive_endgames: bool = False
    """Use only random endgames that the endgame tables show to be won or lost. The checkpoint
    records that tables were used."""

    @property
    def uses_tables(self) -> bool:
        return self.decisive_endgames and self.endgame_share > 0

    @field_validator("random_plies")
    @classmethod
    def _check_plies(cls, plies: tuple[int, int]) -> tuple[int, int]:
        if plies[0] > plies[1]:
            raise ValueError(f"the minimum must come first, as in {plies[1]} {plies[0]}")
        return plies


class MonitorConfig(Settings):
    checks: int = Field(default=10, ge=0, le=10_000)
    """The number of checks, spread evenly over the budget. Each check plays evaluation games and
    saves a checkpoint."""
    opponents: tuple[str, ...] = ("random", "alphabeta:depth=2")
    """The opponents that the network plays at each check."""
    pairs: int = Field(default=16, ge=1, le=10_000)
    """Pairs of games against each such opponent. A pair plays one opening with both colours."""
    rating_pairs: int = Field(default=16, ge=0, le=10_000)
    """Pairs of games against each reference bot of similar strength, for an Elo rating at each
    check. 0 skips the rating."""
    sims: int = Field(default=0, ge=0, le=100_000)
    """Simulations per decision in the checks, or nodes for an NNUE. 0 plays the raw policy, with no
    search."""
    exam_positions: int = Field(default=0, ge=0, le=10_000)
    """Test the network on this many won, drawn and lost endgame positions each, at every check.
    0 skips this endgame exam."""
    exam_pieces: int | None = Field(default=None, ge=3)
    """The maximum number of pieces in the exam's positions. By default 4, or 3 in Turkish."""
    final_pairs: int = Field(default=24, ge=0, le=10_000)
    """Pairs of games against each reference bot of similar strength, for the final rating that
    `checkers train` prints. 0 skips it."""
    final_sims: int | None = Field(default=None, ge=0, le=100_000)
    """Simulations per decision in the final rating. By default the network plays as it does in
    `checkers match`: with a search if its learner uses one, and otherwise by its raw policy."""
    save_seconds: float = Field(default=30, ge=0)
    """The run is saved at least this often, in seconds, so that it can be resumed."""

    _no_engines = field_validator("opponents")(without_engines)

    @property
    def opponent_labels(self) -> tuple[str, ...]:
        """For the names of metrics."""
        return agent_labels(self.opponents)


class RunConfig(Settings):
    """The settings of a training run. The run ends when any of its budgets is spent."""

    format_version: Literal[1] = 1
    """The version of the config file's format."""
    variant: str = "american"
    """The rule set, such as russian, international or american:ply_limit=50."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The seed for the initial weights and for all other random numbers."""
    device: str = "cpu"
    """The torch device, such as cpu, cuda or cuda:1. With auto, a GPU is used if there is one."""
    threads: int | None = Field(default=None, ge=1, le=MAX_THREADS)
    """The number of CPU threads per process. By default the processes divide all the cores."""
    minutes: float | None = Field(default=None, gt=0)
    """Train for this many minutes in total. Checks and compilation do not count."""
    steps: int | None = Field(default=None, ge=1, lt=2**63)
    """Train for this many steps in total, as in 5e6. Forced moves do not count."""
    evaluations: int | None = Field(default=None, ge=1, lt=2**63)
    """Train until the network has evaluated this many positions in self-play."""
    flops: float | None = Field(default=None, gt=0)
    """Train until the network has used this many floating-point operations, in self-play and
    in gradient steps together."""
    init: str | None = None
    """Start from these weights: a run folder, a checkpoint, pretrained or champion. They also
    determine the network's architecture."""
    transfer: bool = False
    """Allow `init` to name weights that were trained for another rule set on the same board."""
    network: NetworkConfig = NetworkConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    starts: StartsConfig = StartsConfig()
    opponents: OpponentsConfig = OpponentsConfig()
    monitor: MonitorConfig = MonitorConfig()
    learner: LearnerConfig = LearnerConfig()
    """The algorithm and its hyperparameters."""

    @field_validator("device")
    @classmethod
    def _spell_device(cls, device: str) -> str:
        return device.lower()

    @field_validator("variant")
    @classmethod
    def _spell_variant(cls, variant: str) -> str:
        return variant_name(get_rules(variant.lower()))

    @field_validator("network")
    @classmethod
    def _check_own_network(cls, network: NetworkConfig) -> NetworkConfig:
        if network.name is not None and not network.name.endswith(".py"):
            raise ValueError(
                f"name must be a .py file, not {network.name!r}. To choose a built-in network, "
                "set network.body"
            )
        if network.options and network.name is None:
            raise ValueError("options are for a network of your own, so network.name must be set")
        for key, value in network.options.items():
            if not _is_storable({key: value}):
                raise ValueError(
                    f"option {key!a} must be a finite number, true, false, text, or a list or "
                    f"table of those, not {ascii(value)[:80]}"
                )
        return network

    @property
    def budgets(self) -> dict[str, float]:
        """Those that are set."""
        return {unit: amount for unit in BUDGETS if (amount := getattr(self, unit))}

    def updated(self, changes: Mapping[str, Any]) -> "RunConfig":
        """A copy with changes such as `{"seed": 1, "network.width": 64}`.

        This config stands to them as a preset does: a new `init` replaces its network's shape.
        """
        changes = flatten(changes)
        same_weights = changes.keys().isdisjoint(("init", "network.name"))
        added = shape_beside_init(self.as_layer(only_set=True)) if same_weights else set()
        return resolve([self.as_layer(), changes], changes.keys() | added)

    def as_layer(self, only_set: bool = False) -> dict[str, Any]:
        """Flat. Pydantic alone would leave out the keys that a learner's own `Config` adds."""
        learner = self.learner.model_dump(exclude_unset=only_set) | {"name": self.learner.name}
        return flatten(self.model_dump(exclude_unset=only_set) | {"learner": learner})


def resolve(layers: list[dict[str, Any]], given: Collection[str]) -> RunConfig:
    """A new run's settings, from flat layers of which the later win.

    Each key that the user has `given` takes effect or is refused. The rest give way to them.
    """
    settings, weights = layered(layers, given)
    config = parse_config(nested({"format_version": 1} | settings))
    if weights:
        require_same_shape(config, weights)
    refuse_idle(config.as_layer(), given)
    return config


def require_same_shape(config: RunConfig, weights: NetworkConfig) -> None:
    """Of the keys that are set. An NNUE with no patterns may be given some."""
    asked, found = config.network.model_dump(exclude_unset=True), weights.model_dump()
    for key in BUILT_IN_KEYS:
        if key in asked and key in found and found[key] not in (asked[key], ()):
            raise ValueError(
                f"network.{key} = {asked[key]} cannot take effect, since the weights of init "
                f"({config.init}) have {found[key]}. Remove either init or network.{key}"
            )


def parse_config(values: Mapping[str, Any]) -> RunConfig:
    """Check plain values, which runs a learner's file. ValueError names each key that is wrong."""
    learner = values.get("learner")
    name = (learner if isinstance(learner, dict) else {}).get("name", LearnerConfig().name)
    kind = config_class(learner_config(str(name)))
    try:
        return kind(**values)
    except ValidationError as error:
        unknown = partial(unknown_setting, known=[*dotted_keys(kind), "extends"])
        raise ValueError(explain(error, unknown)) from None


def unknown_setting(key: str, known: Collection[str]) -> str:
    """The message for a dotted key that this run does not have."""
    for meant in (f"{key}.name", f"{key}.agents"):  # as for --learner ppo, or --opponents greedy
        if meant in known:
            return f"unknown key {key!r}; did you mean {meant!r}?"
    if inner := next((each for each in known if each.startswith(f"{key}.")), None):
        return f"{key!r} is a table; set one of its keys, such as {inner!r}"
    if owners := [name for name, c in LEARNER_CONFIGS.items() if key in dotted_keys(c, "learner.")]:
        return f"unknown key {key!r} for this learner; it belongs to {', '.join(owners)}"
    return unknown_key("key", key, known, "`checkers train --help` lists the keys")


class _ParsedConfig(RunConfig):
    def __reduce__(self) -> tuple[Any, ...]:
        """Its class is made for its learner, and pickle could not find that by name."""
        return parse_config, (self.model_dump(exclude_unset=True),)


@cache
def config_class(learner: type[LearnerConfig]) -> type[RunConfig]:
    """A `RunConfig` whose `learner` table has the named learner's own keys."""
    field = learner, Field(default_factory=learner)  # a user's may have keys with no default
    return create_model(
        "RunConfig", __base__=_ParsedConfig, __doc__=RunConfig.__doc__, learner=field
    )


def _is_storable(value: Any) -> bool:
    """Whether it comes back the same from JSON and from TOML."""
    match value:
        case dict():
            return all(map(_is_storable, [*value, *value.values()]))
        case list():
            return all(map(_is_storable, value))
        case float():
            return math.isfinite(value)
        case str():
            return value.encode(errors="replace").decode() == value
    return isinstance(value, int)
