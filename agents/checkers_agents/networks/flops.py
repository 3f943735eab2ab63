"""The floating-point operations (FLOPs) of any module, by torch's counter.

It counts matrix products, convolutions and attention, with two FLOPs for each multiply-add.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from checkers_agents.networks.evaluator import device_of, eval_mode, first_state, forward
from checkers_env import Board, Games, Rules

_ROWS = 16


class Flops(NamedTuple):
    """For one position."""

    inference: float  # a forward pass
    training: float  # a forward and a backward pass


# For each module, by which of its weights are frozen.
_counted: WeakKeyDictionary[nn.Module, dict[tuple[bool, ...], Flops]] = WeakKeyDictionary()


def network_flops(network: nn.Module, rules: Rules) -> Flops:
    """Of its plain `forward`, whatever shortcut or precision a learner runs it with."""

    def run(rows: int) -> Any:
        observations = torch.from_numpy(Games.from_boards([Board(rules)] * rows).observe()[0])
        if (state := first_state(network, rows)) is not None:  # gradients go back through time
            state = state.detach().requires_grad_(state.is_floating_point())
        return forward(network, observations.to(device_of(network)).float(), state)

    return module_flops(network, run)


def module_flops(module: nn.Module, run: Callable[[int], Any]) -> Flops:
    """`run` calls the module on so many rows. That is done once for each module, in eval mode."""
    known = _counted.setdefault(module, {})
    if (free := tuple(weight.requires_grad for weight in module.parameters())) not in known:
        with eval_mode(module), _countable_operations(), _gradients_kept(module):
            with torch.enable_grad(), FlopCounterMode(display=False) as counter:
                sums = [output.sum() for output in _tensors(run(_ROWS)) if output.requires_grad]
                inference = counter.get_total_flops()
                torch.autograd.backward(sums)
            with torch.no_grad():  # a module that still held a graph's tensors could not be copied
                run(_ROWS)
        known[free] = Flops(inference / _ROWS, counter.get_total_flops() / _ROWS)
    return known[free]


def _tensors(answer: Any) -> list[Tensor]:
    parts = list(answer.values()) if isinstance(answer, dict) else answer
    if isinstance(parts, tuple | list):
        return [tensor for part in parts for tensor in _tensors(part)]
    return [answer] if isinstance(answer, Tensor) else []


@contextmanager
def _countable_operations() -> Iterator[None]:
    """The counter gives nothing for compiled code, fused recurrent layers or a CPU's attention."""
    with ExitStack() as stack:
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        backends: list[Any] = [torch.backends.mkldnn, torch.backends.cudnn]
        for backend in backends:
            stack.callback(setattr, backend, "enabled", backend.enabled)
            backend.enabled = False
        yield


@contextmanager
def _gradients_kept(module: nn.Module) -> Iterator[None]:
    """A learner may be accumulating them."""
    with ExitStack() as stack:
        for weight in module.parameters():
            stack.callback(setattr, weight, "grad", weight.grad)
            weight.grad = None
        yield
