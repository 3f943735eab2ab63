"""What one forward pass shows of any network: its hidden layers, its extras and its memory."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from checkers_agents.networks.evaluator import eval_mode, evaluate, first_state, inference
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import Network
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import Hardware
from checkers_env import Board, Games

_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.MultiheadAttention)
_ROWS = 16


class Trace(NamedTuple):
    hidden_weights: list[Tensor]  # the matrices that neither read the input nor give an output
    output: Output
    inference_bytes: int  # of a position's activations
    training_bytes: int
    state_bytes: int  # of one seat's state, in a recurrent network


def trace(network: Network, hardware: Hardware) -> Trace:
    games = Games.from_boards([Board(network.rules)] * _ROWS)
    positions = Positions.of_games(
        network.rules, hardware, hardware.game_device.upload(games.records)
    )
    layers = [module for module in network.modules() if isinstance(module, _LAYERS)]
    inputs: list[tuple[nn.Module, Tensor]] = []
    sizes = [0]

    def note(layer: nn.Module, given: Any, by_name: Any, result: Any) -> None:
        inputs.append((layer, [*given, *by_name.values()][0]))
        sizes.append((result[0] if isinstance(result, tuple) else result).nbytes // _ROWS)

    with ExitStack() as hooks, eval_mode(network), torch.enable_grad(), hardware.autocast():
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(note, with_kwargs=True))
        output = evaluate(network, positions, first_state(network, _ROWS))
    if not (output.head.requires_grad or output.values.requires_grad):
        raise ValueError(
            "the network has nothing to train: its outputs depend on no trainable parameter"
        )
    if (hidden := network.hidden_weights()) is None:
        hidden = _between(inputs)
    # Once more, since a module that still held a graph's tensors could not be copied.
    with inference(network), hardware.autocast():
        output = evaluate(network, positions, first_state(network, _ROWS))
    state = first_state(network, 1)
    return Trace(
        hidden, output, 2 * max(sizes), 2 * sum(sizes), 0 if state is None else state.nbytes
    )


def _between(inputs: list[tuple[nn.Module, Tensor]]) -> list[Tensor]:
    """The matrices of the layers that take what another matrix has made, and feed a later layer."""
    upstream = [
        (layer, {weight for weight in weights_behind(given) if _is_matrix(weight)})
        for layer, given in inputs
    ]
    feeding = set().union(*(matrices for _, matrices in upstream))
    inner = [weight for layer, matrices in upstream if matrices for weight in layer.parameters()]
    return [weight for weight in dict.fromkeys(inner) if weight in feeding]


def _is_matrix(weight: Tensor) -> bool:
    return weight.dim() > 1 and min(len(weight), weight[0].numel()) > 1


def weights_behind(tensor: Tensor) -> set[Tensor]:
    """The trainable parameters that a tensor was computed from."""
    nodes, waiting = set(), [tensor.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in nodes:
            nodes.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    leaves = (getattr(node, "variable", None) for node in nodes)
    return {leaf for leaf in leaves if isinstance(leaf, nn.Parameter)}
