"""The update: from a batch and a loss to new weights."""

import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor

from checkers_agents.learners.optimizer import Optimizer
from checkers_agents.learners.trajectory import Batch, Trajectory


class Updater:
    """Decides the minibatches of an epoch, and what a gradient step does with one.

    Attributes:
        optimizer: The learner's, with `step(loss)` and its `parameters`.
        config: The learner's.
        random: The learner's generator.
    """

    transient: ClassVar[tuple[str, ...]] = ()

    def __init__(self, optimizer: Optimizer, config: Any, random: torch.Generator) -> None:
        self.optimizer, self.config, self.random = optimizer, config, random

    def minibatches(self, trajectory: Trajectory, batch_size: int) -> Iterator[Batch]:
        """One epoch: all the rows, shuffled, at most `batch_size` at a time."""
        batch = trajectory.flatten()
        order = torch.randperm(len(batch), generator=self.random, device=self.random.device)
        for rows in order.tensor_split(math.ceil(len(batch) / batch_size)):
            yield batch[rows]

    def step(self, batch: Batch, loss_of: Callable[[Batch], Tensor]) -> None:
        """`loss_of` runs the network on any batch, and logs and sums the learner's terms."""
        self.optimizer.step(loss_of(batch))
