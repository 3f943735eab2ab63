"""Muon: momentum whose update is made orthogonal, so that a layer learns in all directions at once.

Jordan et al., "Muon: an optimizer for hidden layers in neural networks", 2024. Torch's own works a
matrix at a time and always in bf16, which is slow for small layers and on older CPUs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ, _ROUNDS = (3.4445, -4.7750, 2.0315), 4
_ADAM_SIZE = 0.2  # Adam's usual update, as a share of its rate. Matching it lets both share a rate.


class Muon:
    """For weights of one shape, which it treats as one batch."""

    def __init__(self, weights: Sequence[Tensor], rate: Tensor, weight_decay: float) -> None:
        self._weights, self._rate, self._weight_decay = weights, rate, weight_decay
        self.momenta = torch.stack([torch.zeros_like(weight).flatten(1) for weight in weights])

    @torch.no_grad()
    def step(self) -> None:
        gradients = torch.stack([gradient(weight).flatten(1) for weight in self._weights])
        self.momenta.lerp_(gradients, 1 - _MOMENTUM)
        updates = _orthogonalized(gradients.lerp_(self.momenta, _MOMENTUM))
        stride = self._rate * _ADAM_SIZE * max(updates.shape[1:]) ** 0.5
        kept = 1 - self._rate * self._weight_decay
        for weight, update in zip(self._weights, updates.float(), strict=True):
            weight.mul_(kept).addcmul_(update.reshape(weight.shape), stride, value=-1)


def gradient(weight: Tensor) -> Tensor:
    return torch.zeros_like(weight) if weight.grad is None else weight.grad


def _orthogonalized(matrices: Tensor) -> Tensor:
    """The same singular vectors, with all singular values brought near to 1."""
    if matrices.shape[1] > matrices.shape[2]:  # the Gram matrix should be the smaller one
        return _orthogonalized(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        factor = (gram @ gram).mul_(quintic).add_(gram, alpha=cubic)
        factor.diagonal(dim1=1, dim2=2).add_(linear)
        matrices = factor @ matrices
    return matrices
