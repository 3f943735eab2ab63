"""A network on disk: weights that name their format, rules, encoding and architecture."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError

from checkers_agents.networks.config import NetworkConfig
from checkers_agents.networks.evaluator import first_state
from checkers_agents.networks.features import INPUT_VERSION
from checkers_agents.networks.network import Network, make_network
from checkers_agents.networks.tensor_files import read_tensors, shape_mismatch, write_tensors
from checkers_agents.runtime.checks import checked_switch
from checkers_agents.runtime.hardware import choose_hardware
from checkers_agents.runtime.paths import full_path, user_path
from checkers_agents.runtime.settings import explain
from checkers_agents.weights.saved import read_or_held
from checkers_agents.weights.shipped import PRETRAINED, find_weights
from checkers_agents.weights.transfer import listed_rules, named_rules
from checkers_env import Board, Games, Rules, get_rules, variant_name
from checkers_env.variants import Variant

_FORMAT, _VERSION = "checkers-env model", 1
_BESIDE, _HOME = "<network folder>/", "<home>/"  # how a path among a network's options begins


def save_network(
    network: Network, path: str | Path, training: dict[str, Any] | None = None
) -> None:
    """Save a network, with `training` as the record of how it was trained.

    Absolute paths are removed, since a checkpoint may be shared and they could name its author.
    """
    architecture = network.config.model_dump()
    facts = {
        "rules": variant_name(network.rules),
        "encoding": INPUT_VERSION,
        "architecture": architecture,
        "training": _with_texts(training or {}, _file_name),
    }
    if network.config.name:
        file = full_path(network.config.name)
        architecture["name"] = Path(network.config.name).name
        architecture["options"] = _with_texts(network.config.options, partial(_relative, file))
        with torch.random.fork_rng(devices=[]):
            if (answers := _answers(network)) == _answers(network):  # unless it draws at random
                facts["answers"] = answers
    write_tensors(Path(path), _FORMAT, _VERSION, network.module.state_dict(), facts)


def load_network(
    source: str | os.PathLike[str],
    network: str | os.PathLike[str] | None = None,
    *,
    variant: Variant = "american",
) -> tuple[Network, dict[str, Any]]:
    """Load a network from a checkpoint.

    Args:
        source: A checkpoint, a run folder, or the name of shipped weights such as "pretrained".
        network: The Python file that defines the network, if it is not a built-in one. Loading runs
            no other code.
        variant: The rule set whose weights to load, if `source` is "pretrained" or "champion".

    Returns:
        The network, on the CPU and in eval mode, and a dict that records how it was trained.
    """
    is_pretrained = os.fspath(source).lower() == "pretrained"
    if is_pretrained and named_rules(get_rules(variant)) not in PRETRAINED.rule_sets:
        raise ValueError(
            f"pretrained was trained for {listed_rules(PRETRAINED.rule_sets)}, "
            f"and not for {variant_name(get_rules(variant))}"
        )
    path = find_weights(os.fspath(source), variant) or user_path(source)
    weights, facts = _read(path)
    rules, config = _declared(path, facts)
    if config.name and network is None:
        raise ValueError(
            f"{path} holds a network that {config.name} made, and loading never runs code that "
            f"you did not name: name that file, as in {path}:network={config.name}. To train from "
            "it, set network.name"
        )
    if network is not None and not config.name:
        raise ValueError(f"{path} holds a built-in network, and not one from {os.fspath(network)}")
    if network is None:
        with torch.device("meta"):  # allocate nothing until the weights confirm the shapes
            model = make_network(rules, config)
    else:
        options = _with_texts(config.options, partial(_absolute, full_path(network)))
        own = {"name": os.fspath(network), "options": options}
        model = make_network(rules, config.model_copy(update=own))
    if (wrong := shape_mismatch(weights, model.module.state_dict())) is not None:
        maker = network or "the rules and the architecture that it declares"
        raise ValueError(
            f"the weights in {path} do not fit {maker}: the tensor {wrong!r} is missing, "
            "unexpected, or of another shape or type"
        )
    model.module.load_state_dict(weights, assign=network is None)
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise ValueError(f"some of the weights in {path} are not finite")
    if network and "answers" in facts and not _agree(facts["answers"], _answers(model)):
        raise ValueError(
            f"with the weights in {path}, {network} gives different outputs than when they were "
            "saved. Use the version of the file that they were trained with"
        )
    return model.eval(), facts["training"]


def load_to_play(
    path: str | Path, network: str | Path | None = None, transfer: bool = False, device: str = "cpu"
) -> tuple[Network, dict[str, Any]]:
    """`load_network`, with the options that an agent's name may give."""
    model, training = load_network(path, None if network is None else str(network))
    model.transfer = checked_switch("transfer", transfer)
    return model.to(choose_hardware(str(device)).network_device), training


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case dict():
            return {key: _with_texts(item, change) for key, item in value.items()}
        case list():
            return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _file_name(text: str) -> str:
    path = PureWindowsPath(text)  # which reads the paths of all systems
    return path.name if path.root else text


def _relative(network: Path, text: str) -> str:
    path = Path(text)
    if not (path.is_absolute() and path.name and os.path.lexists(path)):
        return text
    if path.is_relative_to(home := user_path("~")) and not path.is_relative_to(network.parent):
        return _HOME + path.relative_to(home).as_posix()
    with suppress(ValueError):  # it lies on another drive
        return _BESIDE + Path(os.path.relpath(path, network.parent)).as_posix()
    return _BESIDE + path.name


def _absolute(network: Path, text: str) -> str:
    for start, folder in ((_BESIDE, network.parent), (_HOME, user_path("~"))):
        if text.startswith(start):
            return os.path.normpath(folder / text.removeprefix(start))
    return text


def _answers(network: Network) -> list[float]:
    """Sample outputs, to detect an edit to a network's code that keeps its shapes."""
    games, seen = Games.from_boards([Board(network.rules)]), []
    for _ in range(4):
        seen.append(games.observe())
        games.step(seen[-1][1].argmax(axis=1))
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    logits, values = network.predict(observations, masks, first_state(network, len(seen)))
    return [*values.tolist(), *logits.softmax(dim=1).amax(dim=1).tolist()]


def _agree(saved: Any, found: list[float]) -> bool:
    """Compare loosely, since devices round differently."""
    with suppress(TypeError, ValueError):
        return np.allclose(saved, found, rtol=0, atol=0.02)
    return False


def read_training(path: Path) -> dict[str, Any]:
    """The record of a checkpoint's training, for which no network need be made."""
    return _read(path)[1]["training"]


def searched_in_training(training: dict[str, Any]) -> bool:
    """Older checkpoints lack `uses_search`. At that time only AlphaZero used a search."""
    return bool(training.get("uses_search", training.get("learner") == "alphazero"))


def read_architecture(path: Path) -> NetworkConfig:
    return _declared(path, _read(path)[1])[1]


def _read(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    return read_or_held(path, lambda: read_tensors(path, _FORMAT, _VERSION))


def _declared(path: Path, facts: dict[str, Any]) -> tuple[Rules, NetworkConfig]:
    try:
        if facts["encoding"] != INPUT_VERSION:
            raise ValueError(f"its encoding is {facts['encoding']}, and ours is {INPUT_VERSION}")
        if not isinstance(facts["training"], dict):
            raise TypeError("training is not a table")
        return get_rules(facts["rules"]), NetworkConfig.model_validate(facts["architecture"])
    except ValidationError as error:
        raise ValueError(f"{path} declares a bad architecture: {explain(error)}") from None
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} has a missing or malformed entry: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path} cannot be used: {error}") from None
