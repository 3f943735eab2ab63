"""How presets, files and flags combine into one set of settings."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from checkers_agents.learners.configs import LEARNER_CONFIGS, LearnerConfig
from checkers_agents.networks.config import BUILT_IN_KEYS, NetworkConfig
from checkers_agents.weights.shipped import find_weights
from checkers_experiments.training.budgets import BUDGETS
from checkers_experiments.training.keys import flatten, is_same, nested

SHAPE_KEYS = tuple(f"network.{key}" for key in BUILT_IN_KEYS)
_ONLY_THE_FILE = {"starts.random_plies": (0, 0), "starts.endgame_share": 0}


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


def shape_beside_init(whole: dict[str, Any]) -> set[str]:
    """The keys in which a whole config's network differs from that of its `init`."""
    weights = _architecture_of_init(whole)
    shape = flatten(weights.model_dump(), "network.") if weights else {}
    return {key for key in shape if key in whole and not is_same(shape[key], whole[key])}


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
    return nested(merged | {"learner.name": names[-1]})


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
