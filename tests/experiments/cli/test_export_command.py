import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from checkers_agents import load_network
from checkers_agents.networks.checkpoint import save_network
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_env import BatchEnv, get_rules
from checkers_experiments.cli.main import main

EXAMPLES = Path(__file__).parents[3] / "examples"
NETWORK = """
import torch

class Net(torch.nn.Linear):
    def forward(self, observations):
        sums = super().forward(observations.view(len(observations), -1))
        return sums[:, 1:], ({values}).tanh()

def make_network(rules):
    return Net(8 * rules.size**2, 1 + rules.num_actions)
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_own(values="sums[:, 0]"):
    Path("net.py").write_text(NETWORK.format(values=values))
    save("net.py")


def save(file):
    Path("run").mkdir()
    network = make_network(get_rules("american"), NetworkConfig(name=str(file)))
    save_network(network, "run/model.safetensors")
    return network.eval()


def exported(source):
    onnxruntime = pytest.importorskip("onnxruntime")
    assert main(["export", source, "--out", "model.onnx"]) == 0
    return onnxruntime.InferenceSession("model.onnx")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "loaded"),
    [
        ("pretrained", ["pretrained"]),
        ("champion", ["champion"]),
        ("run:network=net.py", ["run", "net.py"]),
    ],
)
def test_onnx_runtime_agrees_with_predict_at_any_batch_size(source, loaded, tmp_path):
    save_own()
    session = exported(source)
    assert session.get_modelmeta().custom_metadata_map["variant"] == "american"
    assert b"network.py" not in Path("model.onnx").read_bytes()
    assert str(tmp_path).encode() not in Path("model.onnx").read_bytes()
    network, _ = load_network(*loaded)
    for count in (1, 2, 100):
        observations = BatchEnv(count, seed=7, random_plies=(0, 90)).reset().observation
        inputs = zip(("observations", "exposure"), network.inputs(observations), strict=False)
        answers = session.run(["logits", "values"], {name: x.numpy() for name, x in inputs})
        for found, expected in zip(answers, network.predict(observations), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_a_transformer_exports():
    network = save(file := EXAMPLES / "transformer.py")
    (observations,) = network.inputs(BatchEnv(9, seed=7, random_plies=20).reset().observation)
    (values,) = exported(f"run:network={file}").run(
        ["values"], {"observations": observations.numpy()}
    )
    np.testing.assert_allclose(values, network.predict(observations)[1], atol=1e-4, rtol=0)


@pytest.mark.slow
def test_a_recurrent_network_takes_its_state_and_gives_the_next():
    network = save(file := EXAMPLES / "observation_stack.py")
    session, env = exported(f"run:network={file}"), BatchEnv(3, seed=7, random_plies=20)
    ours = network.initial_state(3)
    theirs = ours.numpy()
    for _ in range(3):
        (observations,) = network.inputs(env.reset().observation)
        inputs = {"observations": observations.numpy(), "state": theirs}
        found, theirs = session.run(["logits", "next_state"], inputs)
        with torch.no_grad():
            logits, _, extras = network(observations, ours)
        ours = extras["state"]
        np.testing.assert_allclose(found, logits, atol=1e-4, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("torch.rand_like(sums[:, 0])", "gives different values from the network"),
        ("sums[:, 0] if sums.sum() > 0 else sums[:, 1]", "torch cannot export this network"),
    ],
)
def test_a_network_that_would_export_wrongly_leaves_no_file(values, cause, capsys):
    save_own(values)
    assert main(["export", "run:network=net.py", "--out", "model.onnx"]) == 2
    assert cause in capsys.readouterr().err and not Path("model.onnx").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --out new.onnx", "name that file, as in"),
        ("run:learner=mine.py --out new.onnx", "name that file, as in"),
        ("run:network=net.py,learner=mine.py --out new.onnx", 'pip install ".[onnx]"'),
        ("run:sims=0 --out new.onnx", "takes no option sims"),
        ("pretrained --variant pool --out new.onnx", "and turkish, and not for pool"),
        ("pretrained --out net.py", "net.py exists; --overwrite"),
        ("run:network=net.py --out net.py --overwrite", "is an input"),
        ("run:network=net.py --out run/model.safetensors --overwrite", "is an input"),
        ("run:network=net.py --out new.onnx", 'pip install ".[onnx]"'),
    ],
)
def test_a_refusal_takes_one_line(arguments, cause, capsys, monkeypatch):
    save_own()
    capsys.readouterr()
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["export", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("new.onnx").exists()
