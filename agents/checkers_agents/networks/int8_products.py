"""Products of int8 matrices. The sums are exact, so every path gives the same int32 numbers."""

import numpy as np
import torch

from checkers_agents.networks.vectors import (
    SHORTS,
    WORDS,
    add_pair_products,
    aligned,
    load,
    splat,
    store,
)
from checkers_agents.runtime.hardware import cpu_has
from checkers_env.engine.compiling import kernel
from checkers_env.engine.records import Array


def instructions() -> str:
    """The path that this CPU takes."""
    if cpu_has("avx512vnni"):
        return "AVX-512 VNNI"
    return "AVX2" if cpu_has("avx2") else "portable vectors"


def new_quantized(rows: int, inputs: int) -> Array:
    """Room for the left-hand side of a product, in the form that this CPU's path reads.

    Its numbers must lie from -127 to 127. It may have a further column, which must stay zero.
    """
    if cpu_has("avx512vnni"):
        return np.empty((rows, inputs), np.int8)
    return np.zeros((rows, inputs + inputs % 2), np.int16)


class Int8Matrix:
    """The right-hand side of many products: (inputs, units)."""

    def __init__(self, weights: Array) -> None:
        inputs, units = weights.shape
        # Torch's product is the quickest with VNNI, and slower than float32 without.
        self._for_torch = torch.from_numpy(weights.copy()) if cpu_has("avx512vnni") else None
        if self._for_torch is not None:
            return
        padded = np.pad(weights, [(0, inputs % 2), (0, -units % WORDS)])
        self._width = padded.shape[1]
        by_panel = padded.reshape(len(padded) // 2, 2, -1, WORDS).transpose(2, 0, 3, 1)
        self._panels = aligned(by_panel, np.int16)

    def times(self, quantized: Array) -> Array:
        """`quantized @ weights`. The result may have further columns, of zeros."""
        if self._for_torch is not None:
            return torch._int_mm(torch.from_numpy(quantized), self._for_torch).numpy()
        sums = np.empty((len(quantized), self._width), np.int32)
        _multiply(quantized.view(np.int32), self._panels, sums)
        return sums


@kernel
def _multiply(pairs: Array, panels: Array, sums: Array) -> None:
    """In 16 bits, whose products come two to an instruction on any x86 and cannot saturate.

    `pairs` has each two neighbouring inputs as one word. A panel holds the weights of 16 units, and
    each load of them serves four rows, whose sums fill half of AVX2's registers.
    """
    last = len(sums) - 1
    for first_unit in range(0, sums.shape[1], WORDS):
        panel = 2 * first_unit * pairs.shape[1]
        for row in range(0, len(sums), 4):
            rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
            one, two, three, four = pairs[rows[0]], pairs[rows[1]], pairs[rows[2]], pairs[rows[3]]
            first = second = third = fourth = splat(np.int32(0))
            for pair in range(len(one)):
                weights = load(panels, panel + pair * SHORTS)
                first = add_pair_products(first, weights, splat(one[pair]))
                second = add_pair_products(second, weights, splat(two[pair]))
                third = add_pair_products(third, weights, splat(three[pair]))
                fourth = add_pair_products(fourth, weights, splat(four[pair]))
            store(sums[rows[0]], first_unit, first)
            store(sums[rows[1]], first_unit, second)
            store(sums[rows[2]], first_unit, third)
            store(sums[rows[3]], first_unit, fourth)
