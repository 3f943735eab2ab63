import pytest
import torch

from checkers_agents import load_network
from checkers_agents.networks.bodies import BODIES
from checkers_agents.networks.checkpoint import save_network
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.networks.positions import Positions
from checkers_agents.networks.quantized import QuantizedNetwork
from checkers_env import VARIANTS, BatchEnv


def scrambled(variant="american", **shape):
    """A new network's heads are zero, which would hide any fault."""
    torch.manual_seed(0)
    network = BuiltInNetwork(VARIANTS[variant], NetworkConfig(**{"width": 24, "blocks": 2} | shape))
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network


def inputs(network, count=8, **starts):
    env = BatchEnv(count, network.rules, seed=0, **starts or {"random_plies": (0, 60)})
    return torch.from_numpy(env.reset().observation).float()


def features(network, *arguments, **starts):
    observations = inputs(network, *arguments, **starts)
    return network.features(Positions.of_observations(network.rules, observations))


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
        network.heads(features(network, 1, starts=fen))[0].view(4, 32)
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


@pytest.mark.parametrize(
    ("variant", "exposure", "exchanges"),
    [("american", True, False), ("turkish", True, True), ("international", False, False)],
)
def test_the_int8_copy_agrees_with_the_network_that_it_last_saw(variant, exposure, exchanges):
    network = scrambled(
        variant, body="gated", width=40, exposure=exposure, exchanges=exchanges, wdl=exposure
    )
    positions = Positions.of_observations(network.rules, inputs(network, 300))
    copy = QuantizedNetwork(network)
    with torch.no_grad():
        first = network(positions.observation())
        for weight in network.parameters():
            weight.mul_(-1)
        second = network(positions.observation())
        copy.refresh()
        output = copy.evaluate_packed(positions)
    legal = positions.action_mask()
    assert (output.logits - second[0])[legal].std() < 0.02 * second[0][legal].std()
    assert (output.values - second[1]).abs().max() < 0.05 < (output.values - first[1]).abs().max()


def test_only_a_gated_network_has_an_int8_copy():
    with pytest.raises(ValueError, match="body is mlp"):
        QuantizedNetwork(scrambled(body="mlp"))
