"""The network that a run begins with: a seeded new one, or the one that `init` names."""

from dataclasses import replace
from typing import Any

from checkers_agents.networks.checkpoint import load_network
from checkers_agents.networks.evaluator import check_rules
from checkers_agents.networks.network import Network, make_network
from checkers_agents.weights.shipped import SHIPPED, find_weights
from checkers_agents.weights.transfer import why_unfit
from checkers_env import Rules, get_rules, variant_name
from checkers_experiments.training.config import RunConfig, require_same_shape


def new_network(config: RunConfig) -> Network:
    return make_network(get_rules(config.variant), config.network, config.seed)


def initial_network(config: RunConfig) -> tuple[Network, dict[str, Any] | None]:
    """With the record of its earlier training, if it has had any."""
    if config.init is None:
        return new_network(config), None
    if (path := find_weights(config.init, config.variant)) is None:
        raise ValueError(
            f"init: {config.init!r} is not pretrained, champion, a run folder or a "
            ".safetensors checkpoint. The only option that it takes is weights, as in "
            "pretrained:weights=russian. To transfer weights, set the key transfer"
        )
    network, training = load_network(path, config.network.name)
    rules, network.transfer = get_rules(config.variant), config.transfer
    # Training learns the values anew, so it may cross between giveaway and ordinary rules.
    checked = replace(rules, giveaway=network.rules.giveaway) if config.transfer else rules
    shipped = SHIPPED.get(config.init.lower())
    if shipped and (why := why_unfit(shipped.rule_sets, config.transfer, checked)):
        raise ValueError(f"init: {config.init} was trained for {why}")
    check_rules(network, checked, f"init: {config.init}")
    if network.rules != rules:
        training = training | {"variant": variant_name(network.rules)}
        if not network.config.name:  # ours hold tables of their rule set's squares and actions
            network = _remade(network, rules)
    network.rules, network.transfer = rules, False
    require_same_shape(config, network.config)
    for option, value in config.network.options.items():
        if network.config.options.get(option) != value:
            raise ValueError(
                f"init: {config.init} was not made with network.options.{option} = {value!r}"
            )
    if config.network.patterns and network.config.body == "nnue" and not network.config.patterns:
        network = _remade(network, rules, patterns=config.network.patterns)
    return network, training


def _remade(network: Network, rules: Rules, **changes: Any) -> Network:
    """With the same weights. Those of new patterns begin at zero, so its values stay the same."""
    remade = make_network(rules, network.config.model_copy(update=changes))
    remade.load_state_dict(remade.state_dict() | network.state_dict())
    return remade
