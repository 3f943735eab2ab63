import numpy as np
import pytest

from checkers_agents.networks import int8_products
from checkers_agents.networks.int8_products import apply_layer, pack_layers, store_rounded
from checkers_agents.networks.vectors import WORDS, load, splat
from checkers_env.engine.compiling import kernel


@kernel
def _apply_second(matrices, terms, first, tile, levels, results):
    for at in range(0, len(tile), 4 * WORDS):
        a, b = load(tile, at), load(tile, at + WORDS)
        store_rounded(levels, at, a, b, load(tile, at + 2 * WORDS), load(tile, at + 3 * WORDS))
    return apply_layer(matrices, terms, first, levels, splat(np.float32(2)), results)


@pytest.mark.parametrize("with_vnni", [False, True])
@pytest.mark.parametrize(("inputs", "units"), [(1, 1), (33, 19), (192, 96)])
def test_products_are_exact_on_every_path(inputs, units, with_vnni, monkeypatch):
    if with_vnni and not int8_products.cpu_has("avx512vnni"):
        pytest.skip("this CPU has no VNNI")
    monkeypatch.setattr(int8_products, "cpu_has", lambda _: with_vnni)
    rng, padded = np.random.default_rng(0), inputs + -inputs % WORDS
    tile, weights, biases = (
        rng.choice(np.float32([-127, -3, 0, 90, 127]), size)
        for size in ((padded, WORDS), (units, inputs), units)
    )
    weights[:, 0] = 127  # so that every unit's scale is 1
    matrices, terms = pack_layers([(-weights, biases), (weights, biases)])
    results = np.empty((len(terms) // 2, WORDS), np.float32)
    noisy = tile + rng.uniform(-0.4, 0.4, tile.shape).astype(np.float32)
    levels = np.empty(tile.size, int8_products.level_type())
    end = _apply_second(matrices, terms, len(results), noisy.ravel(), levels, results.ravel())
    assert end == len(terms)
    assert np.array_equal(results[:units], 2 * weights @ tile[:inputs] + biases[:, None])
    assert not results[units:].any()
