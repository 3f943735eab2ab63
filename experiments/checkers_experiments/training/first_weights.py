"""The network that a run begins with: a seeded new one, or the one that `init` names."""

from typing import Any

import torch

from checkers_agents.loading import find_weights
from checkers_agents.networks.checkpoint import load_network
from checkers_agents.networks.model import Network
from checkers_env import get_rules, variant_name
from checkers_experiments.training.config import RunConfig


def new_network(config: RunConfig) -> Network:
    with torch.random.fork_rng(devices=[]):  # the same first weights on every rank
        torch.default_generator.manual_seed(config.seed)
        return Network(get_rules(config.variant), config.network)


def initial_network(config: RunConfig) -> tuple[Network, dict[str, Any] | None]:
    """With the record of its earlier training, if it has had any."""
    if config.init is None:
        return new_network(config), None
    if (path := find_weights(config.init)) is None:
        raise ValueError(
            f"init: {config.init!r} is not pretrained, a run folder or a .safetensors checkpoint"
        )
    network, training = load_network(path)
    if network.rules != get_rules(config.variant):
        raise ValueError(
            f"init: {config.init} was trained for {variant_name(network.rules)}, "
            f"and this run's variant is {config.variant}"
        )
    return network, training
