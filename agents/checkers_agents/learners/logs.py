"""The means that a learner records over an iteration."""

import torch
from torch import Tensor


class Log:
    """Its sums lie on the network's device, so that a CUDA graph adds to them too."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._sums: dict[str, Tensor] = {}  # a sum and a count
        self._terms: dict[str, float | None] = {}  # the value of each that has had no gradient

    @property
    def terms(self) -> tuple[str, ...]:
        """The names under which the terms of the loss are logged."""
        return tuple(self._terms)

    def add(self, name: str, value: Tensor | float) -> None:
        if name not in self._terms:  # a term of the loss keeps its name to itself
            value = torch.as_tensor(value, dtype=torch.float32)  # MPS lacks NumPy's float64
            self._add(name if "/" in name else f"charts/{name}", value)

    def add_term(self, name: str, term: Tensor) -> None:
        name = f"losses/{name}"
        if name not in self._terms:
            self._sums.pop(name, None)
        self._add(name, term)
        first = self._terms.setdefault(name, None if term.requires_grad else float(term))
        if term.requires_grad:
            self._terms[name] = None
        elif first is not None and first != float(term) != 0:
            raise ValueError(
                f"{name} has no gradient, so it would train nothing. Compute it from `output`, "
                "or record it with self.log"
            )

    def take(self) -> dict[str, float]:
        """The means of what was added since the last call."""
        sums = {name: entry.tolist() for name, entry in self._sums.items()}
        for entry in self._sums.values():
            entry.zero_()
        return {name: total / count for name, (total, count) in sums.items() if count}

    def _add(self, name: str, value: Tensor) -> None:
        if value.numel() != 1:
            raise ValueError(f"{name} must be a scalar, but has the shape {tuple(value.shape)}")
        if name not in self._sums:
            self._sums[name] = torch.zeros(2, device=self._device)
        total, count = self._sums[name]
        total += value.detach().reshape(())
        count += 1
