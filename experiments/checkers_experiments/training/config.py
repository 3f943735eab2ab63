"""Everything that decides a training run."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, create_model, field_validator

from checkers_agents.learners.configs import (
    LEARNER_CONFIGS,
    LearnerConfig,
    OpponentsConfig,
    OptimizerConfig,
)
from checkers_agents.networks.config import BUILT_IN_KEYS, NetworkConfig
from checkers_agents.players.spec import AgentSpec, without_engines
from checkers_agents.runtime.settings import Settings, dotted_keys, explain, plain_key
from checkers_agents.runtime.toml_text import MAX_DEPTH
from checkers_agents.weights.shipped import find_weights
from checkers_env import get_rules, variant_name
from checkers_env.limits import MAX_RANDOM_PLIES, MAX_THREADS
from checkers_env.options import join_options, unknown_key
from checkers_experiments.training.idle import refuse_idle

# Each kind of budget, and the counter that spends it.
BUDGETS = {
    "minutes": "seconds",
    "steps": "steps",
    "evaluations": "evaluations",
    "flops": "training_flops",
}
OPTIONS = "network.options."  # the keys below it are the user's own
_OWN_KEY = re.compile(r"(?<=\bnetwork\.options\.)(?=.)", re.IGNORECASE)
SHAPE_KEYS = tuple(f"network.{key}" for key in BUILT_IN_KEYS)
_ONLY_THE_FILE = {"starts.random_plies": (0, 0), "starts.endgame_share": 0}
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


def budget_text(unit: str, *amounts: float) -> str:
    """Such as "5 minutes", or for several amounts "1e+12 to 4e+13 FLOPs"."""
    ends = dict.fromkeys([min(amounts), max(amounts)])
    if unit == "flops":
        return f"{' to '.join(f'{end:.4g}' for end in ends)} FLOPs"
    noun = unit.removesuffix("s") if amounts == (1,) else unit
    return f"{' to '.join(f'{end:,.12g}' for end in ends)} {noun}"


def spent_share(spending: Mapping[str, Any], budgets: Mapping[str, float]) -> float:
    """Of whichever budget is nearest its end, by a row of metrics or a checkpoint's card."""
    shares = (
        spending[BUDGETS[unit]] / (60 if unit == "minutes" else 1) / amount
        for unit, amount in budgets.items()
    )
    return max(shares)


def resolve(layers: list[dict[str, Any]], given: Collection[str]) -> RunConfig:
    """A new run's settings, from flat layers of which the later win.

    Each key that the user has `given` takes effect or is refused. The rest give way to them.
    """
    settings, weights = layered(layers, given)
    config = parse_config(_nested({"format_version": 1} | settings))
    if weights:
        require_same_shape(config, weights)
    refuse_idle(config.as_layer(), given)
    return config


def layered(
    layers: list[dict[str, Any]], given: Collection[str]
) -> tuple[dict[str, Any], NetworkConfig | None]:
    """The flat settings that `resolve` validates, and the architecture of their `init`."""
    settings = flatten(merge(*layers, kept=given))
    if settings.get("starts.file"):
        named = max(place for place, layer in enumerate(layers) if layer.get("starts.file"))
        beside = set(given).union(*layers[named:])
        settings |= {key: off for key, off in _ONLY_THE_FILE.items() if key not in beside}
    if weights := _architecture_of_init(settings):
        own = {key: v for key, v in settings.items() if key in given or key not in SHAPE_KEYS}
        shape = flatten(weights.model_dump(), "network.")
        same_body = str(own.get("network.body", weights.body)).lower() == weights.body
        settings = shape | own if same_body else own
    return settings, weights


def require_same_shape(config: RunConfig, weights: NetworkConfig) -> None:
    """Of the keys that are set. An NNUE with no patterns may be given some."""
    asked, found = config.network.model_dump(exclude_unset=True), weights.model_dump()
    for key in BUILT_IN_KEYS:
        if key in asked and key in found and found[key] not in (asked[key], ()):
            raise ValueError(
                f"network.{key} = {asked[key]} cannot take effect, since the weights of init "
                f"({config.init}) have {found[key]}. Remove either init or network.{key}"
            )


def shape_beside_init(whole: dict[str, Any]) -> set[str]:
    """The keys in which a whole config's network differs from that of its `init`."""
    weights = _architecture_of_init(whole)
    shape = flatten(weights.model_dump(), "network.") if weights else {}
    return {key for key in shape if key in whole and not is_same(shape[key], whole[key])}


def is_same(one: Any, other: Any) -> bool:
    """A setting's tuple is stored as a list."""
    one, other = (list(value) if isinstance(value, tuple) else value for value in (one, other))
    return bool(one == other)


def _architecture_of_init(settings: Mapping[str, Any]) -> NetworkConfig | None:
    """Of a built-in network. Weights that cannot be read are refused when the run loads them."""
    init, variant = settings.get("init"), str(settings.get("variant", "american")).lower()
    if not isinstance(init, str) or settings.get("network.name"):
        return None
    from checkers_agents.networks.checkpoint import read_architecture  # loads torch

    with suppress(ValueError, OSError):
        if (path := find_weights(init, variant)) and not (found := read_architecture(path)).name:
            return found
    return None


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


def merge(*layers: Mapping[str, Any], kept: Collection[str] = ()) -> dict[str, Any]:
    """Each layer's settings, nested or dotted, on top of the earlier ones. It runs learners' files.

    A new budget replaces all the old ones, and a network's file the built-in network's keys. A new
    learner keeps the settings that it shares with the learner that they were written for. Neither
    a network's file nor a learner drops the keys in `kept`.
    """
    flat = [flatten(layer) for layer in layers]
    names = [learner_name(*flat[: count + 1]) for count in range(len(flat))]
    learner = learner_config(names[-1])
    # Pydantic would fill a table that is partly given from its class, not from the field's default.
    tables = {name: field.default for name, field in learner.model_fields.items()}
    tables = {name: t.model_dump() for name, t in tables.items() if isinstance(t, BaseModel)}
    merged = flatten(tables, "learner.")
    for name, layer in zip(names, flat, strict=True):
        if any(key in layer for key in BUDGETS):
            merged = {key: value for key, value in merged.items() if key not in BUDGETS}
        if layer.get("network.name"):
            merged = {key: v for key, v in merged.items() if key in kept or key not in SHAPE_KEYS}
        own = {key for key in layer if key.startswith("learner.") and key != "learner.name"}
        dropped = own & _not_shared(learner_config(name), learner) if own else set()
        merged |= {key: value for key, value in layer.items() if key in kept or key not in dropped}
    return _nested(merged | {"learner.name": names[-1]})


def learner_name(*flat_layers: Mapping[str, Any]) -> str:
    """The last that the layers name."""
    names = [str(layer["learner.name"]) for layer in flat_layers if "learner.name" in layer]
    name = names[-1] if names else LearnerConfig().name
    return name.lower() if name.lower() in LEARNER_CONFIGS else name


def learner_config(name: str) -> type[LearnerConfig]:
    """The config class of a built-in learner, or of the learner in a file, which this runs."""
    if name.lower() in LEARNER_CONFIGS:
        return LEARNER_CONFIGS[name.lower()]
    from checkers_agents.learners.registry import find_learner  # loads torch

    return find_learner(name).Config


def learner_defaults(config: type[LearnerConfig]) -> dict[str, Any]:
    """Under dotted keys. A key that has no default has None."""
    defaults = {}
    for name, field in config.model_fields.items():
        value = None if field.is_required() else field.get_default(call_default_factory=True)
        defaults[name] = value.model_dump() if isinstance(value, BaseModel) else value
    return flatten(defaults, "learner.")


def _not_shared(old: type[LearnerConfig], new: type[LearnerConfig]) -> set[str]:
    """The old learner's keys that the new one lacks, uses for its own ends, or gives a new default.

    Two learners share what they inherit from one class, and what users' files add under one name.
    PPO's `rollout` is not AlphaZero's.
    """
    ancestor = next(base for base in new.__mro__ if issubclass(old, base))
    before, after, inherited = map(learner_defaults, (old, new, ancestor))
    built_in = {
        key
        for config in LEARNER_CONFIGS.values()
        if issubclass(old, config) or issubclass(new, config)
        for key in learner_defaults(config)
    }
    return {
        key
        for key, default in before.items()
        if key not in after
        or (key in built_in and key not in inherited)
        or after[key] not in (default, inherited.get(key, default))
    }


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *tables, last = key.split(".")
        table = nested
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise ValueError(f"{key}: {name} is a value, not a table")
        table[last] = value
    return nested


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables under dotted keys, each as `spell_key` gives it."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = spell_key(prefix + key.strip())
        if name.count(".") > MAX_DEPTH:
            raise ValueError(f"{name[:60]}...: tables are nested more than {MAX_DEPTH} deep")
        entries = flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
        if twice := flat.keys() & entries.keys():
            raise ValueError(f"{min(twice)} is given twice")
        flat |= entries
    return flat


def spell_key(key: str) -> str:
    """In lower case and with underscores, but for the name of a network's option."""
    ours, *own = _OWN_KEY.split(key, maxsplit=1)
    return plain_key(ours) + "".join(own)


def differing_keys(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Of flat settings. An absent key is the same as None."""
    return [key for key in {**one, **other} if one.get(key) != other.get(key)]


def short_name(value: Any) -> str:
    """A file goes by its own name, wherever it lies."""
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else str(value)


def agent_labels(names: tuple[str, ...]) -> tuple[str, ...]:
    """Agents' names without their files' folders, unless only those tell two apart."""
    labels = [
        join_options(short_name(spec.base), {k: _short_option(v) for k, v in spec.options.items()})
        for spec in map(AgentSpec.parse, names)
    ]
    uses = Counter(labels)
    return tuple(
        name if uses[label] > 1 else label for name, label in zip(names, labels, strict=True)
    )


def _short_option(value: Any) -> Any:
    return short_name(value) if isinstance(value, str) else value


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
