"""The floating-point operations (FLOPs) of a forward pass on one position, by torch's counter.

It counts matrix products, convolutions and attention, with two FLOPs for each multiply-add.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self
from weakref import WeakKeyDictionary

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
from torch.utils.module_tracker import ModuleTracker

from checkers_agents.networks.evaluator import device_of, first_state, forward, inference
from checkers_env import Board, Games, Rules

PASSES_TO_TRAIN = 3  # a backward pass counts as two forward passes, as in papers on scaling laws

_ROWS = 16
_counted: WeakKeyDictionary[nn.Module, float] = WeakKeyDictionary()


def network_flops(network: nn.Module, rules: Rules) -> float:
    """The FLOPs of the ordinary `forward`, whatever shortcut or precision a learner uses."""

    def run(rows: int) -> None:
        observations = torch.from_numpy(Games.from_boards([Board(rules)] * rows).observe()[0])
        forward(network, observations.to(device_of(network)).float(), first_state(network, rows))

    return module_flops(network, run)


def module_flops(module: nn.Module, run: Callable[[int], object]) -> float:
    """FLOPs per position, measured once per module. `run(n)` calls the module on n rows."""
    if module not in _counted:
        counter = FlopCounterMode(display=False)
        counter.mod_tracker = _NoTracker()
        with inference(module), _countable_operations(), counter:
            run(_ROWS)
        _counted[module] = counter.get_total_flops() / _ROWS
    return _counted[module]


class _NoTracker(ModuleTracker):
    """Only the total is wanted, and torch's tracker fails where a layer reads a weight's view."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


@contextmanager
def _countable_operations() -> Iterator[None]:
    """The counter gives nothing for compiled code, or for fused attention and recurrent layers."""
    attention, libraries = torch.backends.mha, [torch.backends.mkldnn, torch.backends.cudnn]
    with ExitStack() as stack:
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        library: Any
        for library in libraries:
            stack.callback(setattr, library, "enabled", library.enabled)
            library.enabled = False
        yield
