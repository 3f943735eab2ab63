import numpy as np
import pytest

from checkers_agents.networks import int8_products
from checkers_agents.networks.int8_products import Int8Matrix


@pytest.mark.parametrize("with_torch", [False, True])
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 33, 19), (64, 96, 192), (0, 8, 16)])
def test_products_are_exact_on_every_path(shape, with_torch, monkeypatch):
    if with_torch and not int8_products.cpu_has("avx512vnni"):
        pytest.skip("this CPU has no VNNI")
    monkeypatch.setattr(int8_products, "cpu_has", lambda _: with_torch)
    (rows, inputs, units), rng = shape, np.random.default_rng(0)
    quantized, weights = (
        rng.choice(np.int8([-127, -3, 0, 90, 127]), size)
        for size in ((rows, inputs), (inputs, units))
    )
    given = int8_products.new_quantized(rows, inputs)
    given[:, :inputs] = quantized
    found = Int8Matrix(weights).times(given)[:, :units]
    assert np.array_equal(found, quantized.astype(np.int32) @ weights.astype(np.int32))
