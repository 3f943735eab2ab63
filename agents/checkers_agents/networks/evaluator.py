"""Calling any evaluator on positions: a torch module, or a function of NumPy arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, Protocol

import torch
from torch import nn

from checkers_agents.networks.model import Output, checked_answer
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.checks import require_moves
from checkers_agents.runtime.evaluations import counting
from checkers_agents.runtime.hardware import Hardware, choose_hardware
from checkers_agents.weights.transfer import transfer_refusal
from checkers_env import Games, Rules, variant_name
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.records import Array

# A CPU rounds the rows of an incomplete block in another way. Unpadded, a game's move could thus
# depend on how many others are evaluated with it.
_ROWS_IN_A_BLOCK = 16


class BuiltIn(Protocol):
    """One of our own networks, which can skip the observations."""

    def evaluate_packed(self, positions: Positions) -> Output: ...


Evaluator = nn.Module | Callable[[Array, Array], Any] | BuiltIn


def evaluate(evaluator: Any, positions: Positions) -> Output:
    count, spare = len(positions), -len(positions) % _ROWS_IN_A_BLOCK
    plays = isinstance(evaluator, nn.Module) and not evaluator.training
    if not (plays and spare and positions.on_cpu):
        return _call(evaluator, positions)
    padded = _call(evaluator, positions.padded(spare))
    extras = {
        name: extra[:count] if getattr(extra, "shape", ())[:1] == (count + spare,) else extra
        for name, extra in padded.extras.items()
    }
    return Output(positions, padded.head[:count], padded.values[:count], extras, padded.by_slot)


def _call(evaluator: Any, positions: Positions) -> Output:
    if is_built_in(evaluator):
        return evaluator.evaluate_packed(positions)
    if isinstance(evaluator, nn.Module):
        inputs = [positions.observation()]
    else:
        inputs = [positions.planes(), positions.masks()]
    with counting():  # the caller counts, since it knows which rows are only padding
        answer = evaluator(*inputs)
    logits, values, extras = checked_answer(answer, positions.rules, len(positions))
    if not isinstance(evaluator, nn.Module):  # it may have used a GPU of its own
        logits, values = logits.cpu(), values.cpu()
    return Output(positions, logits, values, extras)


def is_built_in(evaluator: Evaluator) -> bool:
    return hasattr(type(evaluator), "evaluate_packed")


@contextmanager
def eval_mode(evaluator: Evaluator) -> Iterator[None]:
    """Afterwards each part of a module is in the mode that it was in before."""
    if not isinstance(evaluator, nn.Module) or not any(m.training for m in evaluator.modules()):
        yield
        return
    modes = {module: module.training for module in evaluator.modules()}
    evaluator.eval()
    try:
        yield
    finally:
        evaluator.train(modes[evaluator])  # a module may do more here than set its flag
        for module, training in modes.items():
            module.training = training


@contextmanager
def inference(evaluator: Evaluator) -> Iterator[None]:
    with eval_mode(evaluator), torch.no_grad():
        yield


def replicas(evaluator: Any, count: int) -> list[Any]:
    """Up to `count` evaluators that threads may call at once. A user's function gets no more."""
    if is_built_in(evaluator):
        return [evaluator] * max(count, 1)
    others = count - 1 if isinstance(evaluator, nn.Module) else 0
    return [evaluator, *(_replica(evaluator) for _ in range(others))]


def _replica(module: Any) -> Any:
    """It shares the weights, but not what a forward pass leaves in a module's attributes."""
    if module is None:
        return None
    twin = object.__new__(type(module))
    parts = {name: _replica(part) for name, part in module._modules.items()}
    vars(twin).update(vars(module), _modules=parts)
    return twin


def hardware_for(evaluator: Evaluator, device: str | None = None) -> Hardware:
    """A module stays where it is. The games are on the CPU, unless `device` is its GPU."""
    if not callable(evaluator) and not is_built_in(evaluator):
        kind = type(evaluator).__name__
        raise TypeError(f"an evaluator is a torch module or a function, not a {kind}")
    place = device_of(evaluator)
    if device is None:
        return Hardware(Cpu(), place)
    hardware = choose_hardware(str(device))
    if hardware.network_device.type != place.type:
        raise ValueError(f"the evaluator is on {place}, and not on {device}")
    return hardware


def device_of(evaluator: Evaluator) -> torch.device:
    if isinstance(evaluator, nn.Module):
        for tensor in chain(evaluator.parameters(), evaluator.buffers()):
            return tensor.device
    return torch.device("cpu")


def rules_of(evaluator: Evaluator) -> Rules | None:
    """Those of a network, or of a network's `predict`. Any other evaluator takes all rules."""
    rules = getattr(getattr(evaluator, "__self__", evaluator), "rules", None)
    return rules if isinstance(rules, Rules) else None


def check_rules(evaluator: Evaluator, rules: Rules, name: str = "the network") -> None:
    if not (own := rules_of(evaluator)):
        return
    if why := transfer_refusal(rules, own, getattr(evaluator, "transfer", None)):
        raise ValueError(f"{name} was trained for {why}")
    if is_built_in(evaluator):
        return
    if own.mirrored != rules.mirrored:
        raise ValueError(
            f"{name} reads observations, and cannot transfer to {variant_name(rules)}, whose board "
            "is the mirror image of its own"
        )
    if own.num_actions != rules.num_actions:
        raise ValueError(
            f"{name} has logits for {own.num_actions} actions, and cannot transfer to the "
            f"{rules.num_actions} of {variant_name(rules)}"
        )


def check_games(evaluator: Evaluator, games: Games, name: str = "the network") -> None:
    if not isinstance(games, Games):
        raise TypeError(f"expected Games, as from Games.from_boards, not {type(games).__name__}")
    check_rules(evaluator, games.rules, name)
    require_moves(games)
