import pytest
import torch

from checkers_agents.hardware import choose_hardware
from checkers_agents.learners.positions import Positions
from checkers_agents.networks.bodies import BODIES
from checkers_agents.networks.checkpoint import load_network, save_network
from checkers_agents.networks.model import Network, NetworkConfig
from checkers_agents.networks.quantized import QuantizedNetwork
from checkers_env import VARIANTS, BatchEnv


def scrambled(variant="american", **shape):
    """A new network's heads are silent, which would hide any fault."""
    torch.manual_seed(0)
    network = Network(VARIANTS[variant], NetworkConfig(**{"width": 24, "blocks": 2} | shape))
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network


def inputs(network, count=8, **starts):
    env = BatchEnv(count, network.rules, seed=0, **starts or {"random_plies": (0, 60)})
    env.reset()
    positions = Positions(network.layout, choose_hardware(), count)
    return positions.read(positions.record(env, 0)).features


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize(("variant", "exposure"), [("american", True), ("turkish", False)])
def test_a_saved_network_answers_as_before(tmp_path, body, variant, exposure):
    network = scrambled(variant, body=body, exposure=exposure, wdl=exposure)
    save_network(network, tmp_path / "model.safetensors")
    loaded, _ = load_network(tmp_path / "model.safetensors")
    torch.testing.assert_close(loaded(inputs(loaded)), network(inputs(network)))
    assert network(inputs(network))[1].std() > 0


def test_convolutions_see_neighbouring_squares_and_no_further():
    network = scrambled(body="conv", blocks=0)  # two 3x3 layers reach two cells
    before, after = (
        network(inputs(network, 1, starts=fen))[0].view(4, 32)
        for fen in ("W:W29:B4", "W:W29:B4,18")
    )
    cell = network.rules.geometry.cell
    near = {
        s
        for s in range(1, 33)
        if max(abs(a - b) for a, b in zip(cell(s), cell(18), strict=True)) <= 2
    }
    assert (
        set(((before - after).abs().sum(dim=0) > 1e-6).nonzero().flatten().add(1).tolist()) == near
    )


@pytest.mark.parametrize(("variant", "exposure"), [("american", True), ("international", False)])
def test_the_int8_copy_agrees_with_the_network_that_it_last_saw(variant, exposure):
    network = scrambled(variant, body="gated", width=40, exposure=exposure, wdl=exposure)
    batch, copy = inputs(network, 300), QuantizedNetwork(network)
    with torch.no_grad():
        first = network(batch)
        for weight in network.parameters():
            weight.mul_(-1)
        second = network(batch)
        copy.refresh()
        logits, values = copy(batch)
    assert (logits - second[0]).std() < 0.02 * second[0].std()
    assert (values - second[1]).abs().max() < 0.05 < (values - first[1]).abs().max()
