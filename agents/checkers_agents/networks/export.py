"""A network as an ONNX model, which is checked against torch before anyone gets it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from checkers_agents.networks.evaluator import eval_mode, inference, initial_state, is_recurrent
from checkers_agents.networks.network import Network
from checkers_env import BatchEnv, variant_name

_TOLERANCE = 1e-3  # far above rounding, and far below a wrong function
_EXAMPLE_ROWS, _CHECKED_ROWS = 5, (1, 64)


class OnnxModel(NamedTuple):
    data: bytes
    inputs: list[str]
    outputs: list[str]
    largest_error: float  # of ONNX Runtime against torch, on positions that the export never saw


class _NamedOutputs(nn.Module):
    """ONNX has no nested outputs, so each extra that is a tensor becomes one."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        logits, values, *rest = self.network(*inputs)
        extras = rest[0] if rest else {}
        tensors = {name: extra for name, extra in extras.items() if isinstance(extra, Tensor)}
        if is_recurrent(self.network):  # an input already has that name
            tensors["next_state"] = tensors.pop("state")
        return {"logits": logits, "values": values, **tensors}


def to_onnx(network: Network) -> OnnxModel:
    """ValueError if the network cannot be exported, or if the result gives other answers."""
    try:
        import onnxruntime
        import onnxscript  # noqa: F401, since torch's exporter needs it
    except ModuleNotFoundError as error:
        raise ValueError(
            f'ONNX export needs {error.name}: run pip install ".[onnx]" in the checkout'
        ) from None
    module, example = _NamedOutputs(network), _random_inputs(network, _EXAMPLE_ROWS)
    inputs = ["observations", "state" if is_recurrent(network) else "exposure"][: len(example)]
    with eval_mode(module):  # under `no_grad`, attention takes a fused path that ONNX lacks
        outputs = list(module(example))
        model = _exported(module, example, inputs, outputs)
        model.metadata_props.add(key="variant", value=variant_name(network.rules))
        data = model.SerializeToString()
        session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
        errors = [_error(session, module, inputs, rows) for rows in _CHECKED_ROWS]
    return OnnxModel(data, inputs, outputs, max(errors))


def _exported(
    module: nn.Module, example: tuple[Tensor, ...], inputs: list[str], outputs: list[str]
) -> Any:
    shapes = (({0: torch.export.Dim("batch")},) * len(example),)
    try:
        # Unless the export is strict, a `len(observations)` fixes the batch size.
        program = torch.export.export(module, (example,), dynamic_shapes=shapes, strict=True)
        exported: Any = torch.onnx.export(
            program,
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=shapes,
            dynamo=True,
            verbose=False,
        )
    except RuntimeError as error:
        raise ValueError(f"torch cannot export this network: {error}") from None
    for node in exported.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, whose paths could name the author
    return exported.model_proto


def _error(session: Any, module: _NamedOutputs, names: list[str], rows: int) -> float:
    inputs, largest = _random_inputs(module.network, rows), 0.0
    answers = session.run(None, dict(zip(names, map(Tensor.numpy, inputs), strict=True)))
    for (name, tensor), found in zip(module(inputs).items(), answers, strict=True):
        expected = tensor.detach().double().numpy()
        if found.shape != expected.shape or not np.allclose(
            found, expected, rtol=_TOLERANCE, atol=_TOLERANCE
        ):
            raise ValueError(
                f"the ONNX model gives different {name} from the network. The network's forward "
                "pass must depend on its inputs alone and draw no random numbers in eval mode"
            )
        largest = np.abs(found - expected).max(initial=largest, where=np.isfinite(expected))
    return float(largest)


def _random_inputs(network: Network, rows: int) -> tuple[Tensor, ...]:
    env = BatchEnv(rows, network.rules, seed=rows, random_plies=(0, 80))
    inputs = network.inputs(env.reset().observation)
    if not is_recurrent(network):
        return inputs
    with inference(network):
        state = network(*inputs, initial_state(network, rows))[2]["state"].contiguous()
    return *network.inputs(env.reset().observation), state
