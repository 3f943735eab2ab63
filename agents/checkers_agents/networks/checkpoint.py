"""A network on disk: weights that name their format, rules, encoding and architecture."""

from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

from checkers_agents.networks.inputs import INPUT_VERSION
from checkers_agents.networks.model import Network, NetworkConfig
from checkers_agents.networks.tensor_files import misfit, read_tensors, write_tensors
from checkers_agents.settings import explain
from checkers_env import get_rules, variant_name

_FORMAT, _VERSION = "checkers-env model", 1


def save_network(
    network: Network, path: str | Path, training: dict[str, Any] | None = None
) -> None:
    """`training` is kept with the weights, to say how they came about."""
    facts = {
        "rules": variant_name(network.rules),
        "encoding": INPUT_VERSION,
        "architecture": network.config.model_dump(),
        "training": training or {},
    }
    write_tensors(Path(path), _FORMAT, _VERSION, network.state_dict(), facts)


def load_network(path: str | Path) -> tuple[Network, dict[str, Any]]:
    """The network, on the CPU, and the record of its training."""
    weights, facts = read_tensors(Path(path), _FORMAT, _VERSION)
    try:
        return _assemble(weights, facts), facts["training"]
    except ValidationError as error:
        raise ValueError(f"{path} declares a bad architecture: {explain(error)}") from None
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} has a missing or malformed entry: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path} cannot be used: {error}") from None


def _assemble(weights: dict[str, torch.Tensor], facts: dict[str, Any]) -> Network:
    if facts["encoding"] != INPUT_VERSION:
        raise ValueError(f"its encoding is {facts['encoding']}, and ours is {INPUT_VERSION}")
    if not isinstance(facts["training"], dict):
        raise TypeError("training is not a table")
    shape = NetworkConfig.model_validate(facts["architecture"])
    with torch.device("meta"):  # a declared shape takes no memory until the weights bear it out
        network = Network(get_rules(facts["rules"]), shape)
    if misfit(weights, network.state_dict()) is not None:
        raise ValueError("its weights do not fit the rules and the architecture that it declares")
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise ValueError("some of its weights are not finite")
    network.load_state_dict(weights, assign=True)
    return network
