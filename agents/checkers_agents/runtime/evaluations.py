"""Counting the positions that networks evaluate, for a budget in evaluations or in FLOPs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn


@dataclass
class Evaluations:
    """Counts by module. The key None holds those made by an agent or a function."""

    inferred: Counter[nn.Module | None] = field(default_factory=Counter)  # by calls
    trained: Counter[nn.Module | None] = field(default_factory=Counter)  # by calls with gradients
    searched: int = 0
    hooked: nn.Module | None = None  # the module whose own calls are being counted

    @property
    def direct(self) -> int:
        return self.inferred.total() + self.trained.total()


_current: ContextVar[Evaluations | None] = ContextVar("evaluations", default=None)


@contextmanager
def counting(network: nn.Module | None = None) -> Iterator[Evaluations]:
    """Count the positions that this thread evaluates, including direct calls of `network`.

    The counts are not added to an enclosing block. Direct calls of a TorchScript module cannot be
    counted.
    """
    enclosing, counted = _current.get(), Evaluations(hooked=network)
    with ExitStack() as stack:
        is_hooked = enclosing and enclosing.hooked is network
        if not (network is None or is_hooked or isinstance(network, torch.jit.ScriptModule)):
            stack.enter_context(network.register_forward_hook(count_call))
        stack.callback(_current.reset, _current.set(counted))
        yield counted


def count_direct(positions: int, network: Any = None) -> None:
    if counted := _current.get():
        module = network if isinstance(network, nn.Module) else None
        trains = module is not None and torch.is_grad_enabled()
        (counted.trained if trains else counted.inferred)[module] += positions


def count_call(network: nn.Module, _inputs: Any, answer: Any) -> None:
    """A forward hook. A call with a user's own arguments may give something other than logits."""
    first = answer[0] if isinstance(answer, tuple | list) else answer
    if isinstance(first, Tensor) and first.dim():
        count_direct(len(first), network)


def count_searched(positions: int) -> None:
    if counted := _current.get():
        counted.searched += positions


def add_counts(earlier: Evaluations) -> None:
    """Add what another block has counted to the present one."""
    if counted := _current.get():
        counted.inferred += earlier.inferred
        counted.trained += earlier.trained
        counted.searched += earlier.searched
