"""The built-in networks as ordinary modules, against their shortcut from packed positions."""

import io

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from checkers_agents import load_network
from checkers_agents.networks.evaluator import evaluate
from checkers_agents.networks.export import to_onnx
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import choose_hardware
from checkers_env import BatchEnv, get_rules

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of tracing

ALL_HEADS = {"width": 8, "blocks": 1, "exposure": True, "wdl": True, "action_values": True}
NETWORKS = {
    "gated": ("american", {"body": "gated", **ALL_HEADS}),
    "mlp": ("spanish", {"body": "mlp", "exchanges": True, **ALL_HEADS}),
    "conv": ("turkish", {"body": "conv", "exchanges": True, **ALL_HEADS}),
    "bare gated": ("international", {"body": "gated", "width": 8, "blocks": 1}),
    "bare conv": ("italian", {"body": "conv", "width": 8, "blocks": 1}),
    "nnue": ("spanish", {"body": "nnue", "width": 64, "patterns": (3, 4)}),
}


def scrambled(name):
    variant, shape = NETWORKS[name]
    network = make_network(get_rules(variant), NetworkConfig(**shape))
    noise = torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn(weight.shape, generator=noise)
    return network.eval()


def late_games(network, count):
    env = BatchEnv(count, network.rules, seed=count, random_plies=(0, 150))
    env.reset()
    for _ in range(5):
        env.step(env.sample_actions())
    return env.games()


def inputs(network, count):
    return network.inputs(late_games(network, count).observe()[0])


def flat(answer):
    return [*answer[:2], *(answer[2].values() if len(answer) == 3 else ())]


def by_trace(network, example):
    torch.jit.save(torch.jit.trace(network, example, strict=False), file := io.BytesIO())
    traced = torch.jit.load(io.BytesIO(file.getvalue()))
    return lambda *given: flat(traced(*given))


def by_export(network, example):
    shapes = ({0: torch.export.Dim("batch")},) * len(example)
    exported = torch.export.export(network, example, dynamic_shapes=shapes).module()
    return lambda *given: flat(exported(*given))


def by_compile(network, _example):
    torch.compiler.reset()
    compiled = torch.compile(network, backend="aot_eager", fullgraph=True, dynamic=True)
    return lambda *given: flat(compiled(*given))


def by_older_onnx(network, example):
    names, file = ["observations", "exposure"][: len(example)], io.BytesIO()
    axes = {name: {0: "batch"} for name in names}
    torch.onnx.export(network, example, file, input_names=names, dynamic_axes=axes, dynamo=False)
    return in_runtime(file.getvalue(), names)


def by_onnx(network, _example):
    model = to_onnx(network)
    return in_runtime(model.data, model.inputs)


def in_runtime(data, names):
    session = pytest.importorskip("onnxruntime").InferenceSession(data)

    def run(*given):
        feed = {name: tensor.numpy() for name, tensor in zip(names, given, strict=True)}
        return [torch.from_numpy(answer) for answer in session.run(None, feed)]

    return run


def cases():
    for capture in (by_trace, by_older_onnx, by_export, by_compile, by_onnx):
        for name in NETWORKS:
            yield pytest.param(
                capture, name, marks=[] if capture is by_trace else [pytest.mark.slow]
            )


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize(("capture", "name"), list(cases()))
def test_a_captured_network_answers_new_positions_as_the_shortcut_does(capture, name):
    network = scrambled(name)
    captured = capture(network, inputs(network, 3))
    for count in (1, 120):
        games = late_games(network, count)
        observations, masks = games.observe()
        found = captured(*network.inputs(observations))
        torch.testing.assert_close(found[:2], network.predict(observations), atol=1e-4, rtol=0)
        packed = evaluate(
            network, Positions.of_games(games.rules, choose_hardware(), games.records)
        )
        legal = [
            part * torch.tensor(masks) if part.shape == masks.shape else part for part in found
        ]
        expected = [packed.logits, packed.values, *packed.extras.values()]
        torch.testing.assert_close(legal, expected, atol=1e-4, rtol=0)
    assert games.mid_capture.any() and found[1].std() > 1e-3


@pytest.mark.parametrize("name", NETWORKS)
def test_the_gradient_of_the_inputs_matches_finite_differences(name):
    network = scrambled(name).double()
    observations, *marks = (tensor.double() for tensor in inputs(network, 2))
    marks = [own + torch.linspace(0.01, 0.02, own.shape[1]) for own in marks]  # a tie has a kink
    given = [tensor.requires_grad_() for tensor in (observations, *marks)]
    assert torch.autograd.gradcheck(lambda *all: network(*all)[1], given, fast_mode=True)
    assert all(grad.any() for grad in torch.autograd.grad(network(*given)[1].sum(), given))


def test_a_plain_call_of_pretrained_finds_the_marks_and_has_a_gradient():
    network, _ = load_network("pretrained")
    observations, exposure = inputs(network, 16)
    values = network(observations.requires_grad_())[1]
    assert torch.equal(values, network(observations, exposure)[1])
    assert not torch.equal(values, network(observations, 0 * exposure)[1])
    assert torch.autograd.grad(values.sum(), observations)[0].any()


def test_the_marks_are_by_action():
    env = BatchEnv(1, starts="W:W22,31:B14")  # 22-17 and 22-18 are captured; 31's moves are not
    _, exposure = scrambled("gated").inputs(env.reset().observation)
    assert np.flatnonzero(exposure).tolist() == [21 * 4, 21 * 4 + 1]


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    "capture",
    [
        by_trace,
        pytest.param(by_older_onnx, marks=pytest.mark.slow),
        lambda network, given: torch.jit.trace(lambda x: network(*network.inputs(x))[1], given),
        lambda network, given: torch.jit.trace(lambda x: network.predict(x), given),
        pytest.param(lambda network, given: make_fx(network)(*given), marks=pytest.mark.slow),
        pytest.param(by_export, marks=pytest.mark.slow),
    ],
)
def test_a_trace_without_the_marks_is_refused(capture):
    network = scrambled("gated")
    with pytest.raises(ValueError, match=r"exposure marks.*network\.inputs"):
        capture(network, inputs(network, 3)[:1])


@pytest.mark.slow
def test_a_compiled_network_finds_the_marks_of_each_call():
    network = scrambled("gated")
    compiled = torch.compile(network, backend="aot_eager")
    for observations in inputs(network, 16)[0].split(8):
        torch.testing.assert_close(compiled(observations), network(observations))


def test_inputs_that_do_not_fit_are_refused():
    network, bare = scrambled("gated"), scrambled("bare gated")
    (observations, exposure), (larger,) = inputs(network, 2), inputs(bare, 2)
    for model, given, cause in (
        (network, (larger, exposure), r"observations in american have the shape \(N, 8, 8, 8\)"),
        (network, (observations, exposure.repeat(1, 2)), r"marks in american .* \(N, 128\)"),
        (bare, (larger, exposure), "reads no exposure marks"),
    ):
        with pytest.raises(ValueError, match=cause):
            model(*given)
