"""The CUDA path on a machine with no GPU. Run it as a module, with one argument:

simulate    Numba's simulator runs the kernels through `Cuda`, against the CPU's results.
parameters  What a launch is handed, against what Numba's own launch would hand it.
ptx         Every kernel that a GPU run launches is compiled for an H100.
"""

import os
import sys
from contextlib import nullcontext
from types import SimpleNamespace

if sys.argv[1:] == ["simulate"]:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # read once, as Numba is imported

import numpy as np
import torch

from checkers_agents.learners.base import Setup
from checkers_agents.learners.optimizer import OptimizerConfig
from checkers_agents.learners.registry import LEARNERS
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.networks.positions import Positions
from checkers_agents.runtime.hardware import Hardware
from checkers_env import VARIANTS, BatchEnv, Board, Games, IllegalMoveError
from checkers_env.devices.cpu import Cpu
from checkers_env.devices.cuda import Cuda
from checkers_env.devices.cuda_kernels import Records, cuda, flatten, gridded, signature_of
from checkers_env.devices.select import _mark
from checkers_env.engine.game import GAME
from checkers_env.engine.rule_masks import rule_masks_array

HOPPER = (9, 0)
STEP_FIELDS = "observation action_mask to_play reward terminated truncated final_observation"


class HostCuda(Cuda):
    """`Cuda` with its tensors in host memory."""

    def __init__(self):
        self.name, self._place, self._rule_masks = "cpu:0", torch.device("cpu"), {}

    def on_host(self, argument):
        if isinstance(argument, tuple):
            return tuple(map(self.on_host, argument))
        if isinstance(argument, Records):
            return self.download(argument).view(np.recarray)
        return argument.numpy() if isinstance(argument, torch.Tensor) else argument


class Simulated(HostCuda):
    def _launch(self, body, count, tables, arguments):
        cuda.jit(gridded(body))[count + 1, 1](count, self.download(tables), self.on_host(arguments))


class Compiling(HostCuda):
    """Runs each kernel on the CPU, and notes the types that a GPU would be given."""

    def __init__(self):
        super().__init__()
        self.launched = set()

    def run(self, body, count, rules, *arguments, **_options):
        given = count, self.upload(rule_masks_array(rules)), arguments
        self.launched.add((body, signature_of(given)))
        Cpu(1).run(body, count, rules, *self.downloaded(arguments))

    def downloaded(self, argument):
        if isinstance(argument, tuple):
            return tuple(map(self.downloaded, argument))
        return self.download(argument) if hasattr(argument, "shape") else argument


def late_boards(variant):
    """Positions with kings and long captures."""
    late = BatchEnv(6, variant, seed=1, random_plies=(20, 90))
    late.reset()
    kings = [Board.from_fen("W:WK32:BK1")] * 3 if variant == "american" else []  # which repeat
    return [late.games().board(index) for index in range(6)] + kings


def play(device, variant):
    """Everything that some games show."""
    starts = late_boards(variant)
    env = BatchEnv(6, variant, 0, device, starts=starts, random_plies=(0, 2), max_steps=12)
    seen = [env.reset().observation]
    for _ in range(20):
        step = env.step(env.sample_actions())
        seen += [getattr(step, name) for name in STEP_FIELDS.split()]
    try:
        env.step([-1] * 6)
    except IllegalMoveError as error:
        seen.append(list(str(error).encode()))
    return [np.asarray(shown) for shown in seen]


def learn(device, name, variant, **settings):
    """A learner's weights after two iterations."""
    torch.manual_seed(0)
    shape = {"width": 8, "blocks": 1, "dynamics_blocks": int(name == "muzero")}
    network = BuiltInNetwork(VARIANTS[variant], NetworkConfig(exposure=True, wdl=True, **shape))
    torch.nn.init.normal_(network.policy.weight)  # so that no choice is a tie for rounding to break
    torch.nn.init.normal_(network.value.weight, std=0.3)
    config = LEARNERS[name].Config(games=2, rollout=2, batch_size=4, max_steps=3, **settings)
    hardware = Hardware(device, torch.device("cpu"))
    setup = Setup(network, OptimizerConfig(), hardware, 0, late_boards(variant), (0, 2))
    learner = LEARNERS[name](config, setup)
    learner.iterate(0.5)
    learner.load_state_dict(learner.state_dict())
    learner.iterate(0.5)
    return network.state_dict()


def lessons():
    for variant in VARIANTS:
        yield "alphazero", variant, {"search": {"simulations": 6, "lean": 5}, "settled_cut": 0.5}
    yield "alphazero", "russian", {"search": {"simulations": 6, "rule": "puct"}}
    yield "ppo", "international", {}
    yield "dqn", "turkish", {"n_steps": 1}


def simulate():
    sys.setswitchinterval(0.1)  # the simulator spins while it waits for each of its threads
    for variant in VARIANTS:
        for ours, expected in zip(play(Simulated(), variant), play("cpu", variant), strict=True):
            np.testing.assert_array_equal(ours, expected, strict=True)
        print("same games:", variant)
    for name, variant, settings in lessons():
        weights = [learn(device, name, variant, **settings) for device in (Simulated(), Cpu(1))]
        # Adam magnifies the rounding of a gradient near 0. Another game would move whole steps.
        torch.testing.assert_close(*weights, atol=OptimizerConfig().learning_rate / 10, rtol=0)
        print("same weights:", name, variant)


def pretend_to_have_an_h100():
    """Numba wants a context, and asks it only what GPU this is."""
    from numba.cuda.cudadrv import devices

    context = SimpleNamespace(device=SimpleNamespace(compute_capability=HOPPER))
    devices._runtime.ensure_context = nullcontext
    devices._runtime.get_or_create_context = lambda _: context


def as_numba_has_it(argument):
    if isinstance(argument, tuple):
        return tuple(map(as_numba_has_it, argument))
    if not hasattr(argument, "shape"):
        return argument
    array = HostCuda().download(argument)
    layout = {"shape": array.shape, "typestr": array.dtype, "data": (array.ctypes.data, False)}
    return cuda.from_cuda_array_interface(layout | {"version": 2})


def parameters():
    from numba.cuda.dispatcher import _Kernel

    pretend_to_have_an_h100()
    empty = HostCuda().empty
    arrays = empty((5, 3), GAME)[1:], empty((4, 7, 2), np.float32), empty(9, bool)
    given = 4, empty(1, GAME), (arrays, -(2**40), 0.25, True)
    ours, theirs, kernel = [], [], object.__new__(_Kernel)
    kernel.extensions = []
    flatten(given, ours, [])
    for kind, argument in zip(signature_of(given), as_numba_has_it(given), strict=True):
        assert kind == cuda.jit(gridded(_mark)).typeof_pyval(argument)
        kernel._prepare_args(kind, argument, 0, [], theirs)
    assert ours == [getattr(parameter, "value", parameter) for parameter in theirs]
    print("same parameters:", len(ours))


def ptx():
    pretend_to_have_an_h100()
    device = Compiling()
    device.run(_mark, 1, VARIANTS["american"], device.empty(1, np.int64))
    play(device, "american")  # the same kernels serve every rule set
    learn(device, "alphazero", "american")
    learn(device, "ppo", "american")
    learn(device, "muzero", "american", unroll=1)
    hardware = Hardware(device, torch.device("cpu"))  # and what only a user's network reads
    games = device.upload(Games.from_boards([Board()]).records)
    positions = Positions.of_games(VARIANTS["american"], hardware, games)
    positions.observation(), positions.action_mask()
    for body, types in sorted(device.launched, key=lambda launch: launch[0].__name__):
        code, _ = cuda.compile_ptx(gridded(body), types, cc=HOPPER)
        assert ".entry" in code
        assert "NRT_" not in code, "a kernel must not allocate"
        print("compiled:", body.__name__)


if __name__ == "__main__":
    {"simulate": simulate, "parameters": parameters, "ptx": ptx}[sys.argv[1]]()
