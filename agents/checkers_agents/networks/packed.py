"""A gated or MLP network's weights, packed for the fast forward passes: float32 and int8."""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import torch

from checkers_agents.networks.model import LOSS, WIN, Output
from checkers_agents.networks.network import EXPOSURE_GAIN, BuiltInNetwork
from checkers_agents.networks.positions import Positions
from checkers_env.engine.compiling import inlined
from checkers_env.engine.records import Array

EPSILON = 1e-5  # as in torch's layer norm
_ROWS_AT_ONCE = 256  # their activations stay in the core's cache

Layer = tuple[Array, Array]  # weights (units, inputs), and biases
Outputs = tuple[Array, ...]  # logits by slot, value logits and values, with a row a position


class PackedNetwork(ABC):
    """An evaluator that answers as `network` did at the last `refresh`. Threads may share it."""

    def __init__(self, network: BuiltInNetwork) -> None:
        self.network: Any = network
        self._shapes = (self.network.policy.out_features,), (self.network.value.out_features,), ()
        self._packed_from: list[bytearray] = []
        self.refresh()

    @abstractmethod
    def _pack(self, layers: list[Layer], exposure_logit: float) -> None:
        """`layers` are the stem, two for each block, and the two heads as one."""

    @abstractmethod
    def _forward(self, features: Array, outputs: Outputs) -> None: ...

    def refresh(self) -> Self:
        """Pack again if any weight's bytes differ. Torch's version counters miss some changes."""
        network = self.network
        weights = [weight.numpy(force=True).ravel().data for weight in network.parameters()]
        if self._packed_from != weights:
            layers = [_joined(network.stem)]
            for *first, second in (block.children() for block in network.blocks):
                layers += _joined(*first), _joined(second)  # any gates come before their values
            exposure = 0.0 if network.exposure is None else EXPOSURE_GAIN * network.exposure.item()
            self._pack([*layers, _joined(network.policy, network.value)], exposure)
            self._packed_from = [bytearray(weight) for weight in weights]
        return self

    def new_outputs(self, rows: int) -> Outputs:
        return tuple(np.empty((rows, *shape), np.float32) for shape in self._shapes)

    def write_outputs(self, features: Array, outputs: Outputs, start: int, stop: int) -> None:
        for first in range(start, stop, _ROWS_AT_ONCE):
            rows = slice(first, min(first + _ROWS_AT_ONCE, stop))
            self._forward(features[rows], tuple(output[rows] for output in outputs))

    def evaluate_packed(self, positions: Positions) -> Output:
        outputs = self.new_outputs(len(positions))
        self.write_outputs(self.network.features(positions).numpy(), outputs, 0, len(positions))
        return self.as_output(positions, outputs)

    def as_output(self, positions: Positions, outputs: Outputs) -> Output:
        logits, value_logits, values = map(torch.from_numpy, outputs)
        extras = {"value_logits": value_logits} if self.network.config.wdl else {}
        return Output(positions, logits, values, extras, by_slot=True)


def _joined(*layers: Any) -> Layer:
    """Linear layers with the same input, as one."""
    biases = [torch.zeros(len(part.weight)) if part.bias is None else part.bias for part in layers]
    weights = torch.cat([part.weight for part in layers])
    return weights.numpy(force=True), torch.cat(biases).numpy(force=True)


@inlined
def finish_row(row: int, features: Array, heads: Array, exposure: float, outputs: Outputs) -> None:
    """From the last layer's sums for one position. The exposure marks are the last features."""
    logits, outcomes, values = outputs[0][row], outputs[1][row], outputs[2]
    marks = features[row, features.shape[1] - len(logits) :]
    for slot in range(len(logits)):
        logits[slot] = heads[slot] + np.float32(exposure) * marks[slot]
    for outcome in range(len(outcomes)):
        outcomes[outcome] = heads[len(logits) + outcome]
    if len(outcomes) == 1:
        values[row] = math.tanh(outcomes[0])
        return
    top = max(outcomes[0], outcomes[1], outcomes[2])
    total = math.exp(outcomes[0] - top) + math.exp(outcomes[1] - top) + math.exp(outcomes[2] - top)
    values[row] = (math.exp(outcomes[WIN] - top) - math.exp(outcomes[LOSS] - top)) / total
