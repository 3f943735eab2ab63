"""The contract that every model keeps, and the policy that its logits stand for.

    observations (N, size, size, 8)  ->  logits (N, actions), values (N,), and optionally extras

Logits are by the environments' actions. Values run from -1 to 1, for the side to move.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from checkers_agents.networks.positions import Positions
from checkers_env import Rules

WIN, DRAW, LOSS = range(3)  # the columns of the extra `value_logits`
_LARGEST_VALUE = 1.01  # bf16 rounds coarsely


def masked(logits: Tensor, legal: Tensor) -> Tensor:
    """Illegal actions get a logit whose probability is 0, but which is finite: 0 times it is 0."""
    return torch.where(legal.bool(), logits, -1e30)


def masked_log_softmax(logits: Tensor, legal: Tensor) -> Tensor:
    return masked(logits, legal).log_softmax(dim=-1)


def entropy(log_policy: Tensor) -> Tensor:
    # `exp` takes a slow path for the illegal actions, and `softmax` does not.
    return -(log_policy.softmax(dim=-1) * log_policy.clamp(min=-100)).sum(dim=-1)


def value_of(value_logits: Any) -> Tensor:
    chances = value_logits.T.softmax(dim=0)  # a CPU is slow over many short rows
    return chances[WIN] - chances[LOSS]


class Policy:
    """A categorical distribution over the legal actions of each position.

    With `slots_in`, its columns are those positions' slots. All methods but
    `cross_entropy_by_column` still speak of actions.
    """

    def __init__(self, logits: Tensor, legal: Tensor, slots_in: Positions | None = None) -> None:
        self._logits, self._legal, self._slots_in = masked(logits, legal), legal, slots_in
        self._log_probs = self._logits.log_softmax(dim=1)

    def log_prob(self, action: Tensor) -> Tensor:
        return self._log_probs.gather(1, self._column_of(action)).squeeze(1)

    def log_ratio_to_mode(self, action: Tensor) -> Tensor:
        """How far each action's logit falls short of the highest legal one."""
        return self._logits.gather(1, self._column_of(action)).squeeze(1) - self._logits.amax(dim=1)

    def probs(self) -> Tensor:
        """(positions, actions)."""
        probs = self._logits.softmax(dim=1)
        return probs if self._slots_in is None else self._slots_in.by_action(probs)

    def entropy(self, rows: int | None = None) -> Tensor:
        """Of each position, or of only the first `rows`."""
        return entropy(self._log_probs[:rows])

    def cross_entropy(self, target: Tensor) -> Tensor:
        """Against (positions, actions) probabilities, of which only the legal ones count."""
        target = target * self._legal if self._slots_in is None else self._slots_in.by_slot(target)
        return self.cross_entropy_by_column(target)

    def cross_entropy_by_column(self, target: Tensor) -> Tensor:
        """Against probabilities in its own columns, which are 0 where those are illegal."""
        return -(target * self._log_probs).sum(dim=1)

    def mode(self) -> Tensor:
        """The likeliest action."""
        return self._action_in(self._logits.argmax(dim=1, keepdim=True))

    def sample(self, generator: torch.Generator, uniform: bool = False) -> Tensor:
        """An action by the policy, or with `uniform` any legal one with equal chance."""
        weights = self._legal.float() if uniform else self._logits.detach().softmax(dim=1)
        if not weights.is_cpu:  # a parallel running sum rounds unevenly, and can rise at a zero
            return self._action_in(torch.multinomial(weights, 1, generator=generator))
        running = weights.cumsum(dim=1)  # on a CPU this is quicker
        require_finite(running[:, -1].numpy())
        shares = torch.rand(len(running), 1, generator=generator)
        return self._action_in(torch.searchsorted(running, (1 - shares) * running[:, -1:]))

    def _column_of(self, action: Tensor) -> Tensor:
        return (action if self._slots_in is None else self._slots_in.slots_of(action))[:, None]

    def _action_in(self, column: Tensor) -> Tensor:
        action = column if self._slots_in is None else self._slots_in.slots()[0].gather(1, column)
        return action.squeeze(1)


@dataclass(frozen=True, eq=False)
class Output:
    """A model's answer for a batch of positions: `logits`, `values`, `extras` and `policy`."""

    positions: Positions
    head: Tensor  # the logits as the model gave them
    values: Tensor
    extras: dict[str, Tensor] = field(default_factory=dict)
    by_slot: bool = False  # the built-in networks' shortcut

    # A first read under `no_grad`, as for a metric, must not cost later reads their gradients.
    @cached_property
    @torch.enable_grad()
    def logits(self) -> Tensor:
        """(positions, actions). Those of illegal actions mean nothing."""
        logits = self.positions.by_action(self.head) if self.by_slot else self.head
        vars(self)["_unedited"] = None if logits.is_inference() else logits._version
        return logits

    @property
    def policy(self) -> Policy:
        """After an edit of `logits` it starts from those. A read alone changes no gradient."""
        version = vars(self).get("_unedited")
        if "logits" not in vars(self) or (version is not None and version == self.logits._version):
            return self._policy_of_head
        with torch.enable_grad():
            return self._policy(self.positions.by_slot(self.logits) if self.by_slot else self.head)

    @cached_property
    @torch.enable_grad()
    def _policy_of_head(self) -> Policy:
        return self._policy(self.head)

    def _policy(self, head: Tensor) -> Policy:
        if self.by_slot:
            return Policy(head, self.positions.slots()[1], self.positions)
        return Policy(head, self.positions.action_mask())


def checked_answer(answer: Any, rules: Rules, count: int) -> tuple[Tensor, Tensor, dict[str, Any]]:
    """A model's logits, values and extras in float32. ValueError says how it broke the contract."""
    if not isinstance(answer, tuple | list) or len(answer) not in (2, 3):
        raise ValueError(
            "a model must return (logits, values) or (logits, values, extras), "
            f"not {_kind_of(answer)}"
        )
    logits, values = _floats("logits", answer[0]), _floats("values", answer[1])
    for name, found, shape in (
        ("logits", logits, (count, rules.num_actions)),
        ("values", values, (count,)),
    ):
        if found.shape != shape:
            raise ValueError(
                f"for {count} observations a model's {name} must have the shape {shape}, "
                f"not {tuple(found.shape)}"
            )
    largest = np.abs(values.numpy(force=True)).max(initial=0) if values.is_cpu else 0
    if largest > _LARGEST_VALUE:
        raise ValueError(
            f"a model's values must lie from -1 to 1, as after tanh, and one has size {largest:.3g}"
        )
    extras = answer[2] if len(answer) == 3 else {}
    if not isinstance(extras, Mapping):
        raise ValueError(f"a model's extras must be a dict of tensors, not {_kind_of(extras)}")
    extras = {
        name: extra.float() if name != "state" and _is_floats(extra) else extra
        for name, extra in extras.items()
    }
    return logits, values, extras


def require_finite(*arrays: Any) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("the model's outputs are not finite")


def _is_floats(given: Any) -> bool:
    return isinstance(given, Tensor) and given.is_floating_point()


def _floats(name: str, given: Any) -> Tensor:
    if isinstance(given, Tensor):
        return given if given.dtype == torch.float32 else given.float()
    if not hasattr(given, "__array__") and not isinstance(given, list):
        raise ValueError(f"a model's {name} must be a tensor or an array, not {_kind_of(given)}")
    return torch.from_numpy(np.array(given, np.float32))


def _kind_of(value: Any) -> str:
    size = f" of {len(value)}" if isinstance(value, tuple | list) else ""
    return f"a {type(value).__name__}{size}"
