"""What one forward pass shows of any network: its hidden layers, its extras and its memory."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from checkers_agents.hardware import Hardware
from checkers_agents.networks.evaluator import eval_mode, evaluate
from checkers_agents.networks.network import BuiltInNetwork, Network
from checkers_agents.networks.positions import Positions
from checkers_env import Board, Games

_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.MultiheadAttention)
_ROWS = 2


class Trace(NamedTuple):
    hidden_weights: list[Tensor]  # the matrices that neither read the input nor give an output
    extras: dict[str, Any]
    inference_bytes: int  # of a position's activations
    training_bytes: int


def trace(network: Network, hardware: Hardware) -> Trace:
    games = Games.from_boards([Board(network.rules)] * _ROWS)
    positions = Positions.of_games(network.rules, hardware, hardware.games.upload(games.records))
    layers = [module for module in network.modules() if isinstance(module, _LAYERS)]
    inputs: list[tuple[nn.Module, Tensor]] = []
    sizes = [0]

    def note(layer: nn.Module, given: Any, by_name: Any, result: Any) -> None:
        inputs.append((layer, [*given, *by_name.values()][0]))
        sizes.append((result[0] if isinstance(result, tuple) else result).nbytes // _ROWS)

    with ExitStack() as hooks, eval_mode(network), torch.enable_grad(), hardware.autocast():
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(note, with_kwargs=True))
        output = evaluate(network, positions)
    if not (output.head.requires_grad or output.values.requires_grad):
        raise ValueError("the network has nothing to train: its outputs depend on no free weight")
    if isinstance(network, BuiltInNetwork):
        hidden = [weight for weight in network.blocks.parameters() if weight.dim() > 1]
    else:
        hidden = _between(layers, inputs)
    return Trace(list(hidden), output.extras, 2 * max(sizes), 2 * sum(sizes))


def _between(layers: list[Any], inputs: list[tuple[nn.Module, Tensor]]) -> list[Any]:
    """The free matrices that take what other weights have made, and feed another layer."""
    first = {layer for layer, given in inputs if not given.requires_grad}
    later = [given.sum() for _, given in inputs if given.requires_grad]
    weights = {
        weight: None
        for layer in layers
        if layer not in first
        for weight in layer.parameters(recurse=False)
        if weight.dim() > 1 and weight.requires_grad
    }
    if not (later and weights):
        return []
    gradients = torch.autograd.grad(later, list(weights), allow_unused=True)
    return [weight for weight, found in zip(weights, gradients, strict=True) if found is not None]
