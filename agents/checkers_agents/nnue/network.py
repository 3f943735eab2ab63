"""The NNUE as a torch module, which is what training changes and a checkpoint holds."""

import torch
from torch import Tensor, nn

from checkers_agents.networks.features import slot_count
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import Network, NetworkConfig
from checkers_agents.networks.positions import Positions
from checkers_agents.nnue.passes import NnuePass
from checkers_agents.nnue.patterns import PIECE_KINDS, windows_of
from checkers_agents.nnue.quantized import HEAD_STEP, WIDTH_STEP, Quantized, quantize
from checkers_env import Rules


class NnueNetwork(Network):
    """A value network that runs on the CPU. A caller that needs a policy gets a uniform one."""

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__(rules, config)
        first, second = config.head_widths
        if config.width % WIDTH_STEP or first % HEAD_STEP or second % HEAD_STEP:
            raise ValueError(
                f"an NNUE's width must be a multiple of {WIDTH_STEP} and its head_widths of "
                f"{HEAD_STEP}, not {config.width} and {first}, {second}"
            )
        inputs = PIECE_KINDS * len(rules.geometry.squares)
        self.transformer = nn.ParameterDict(
            {
                "weight": 0.1 * torch.randn(inputs, config.width),
                "bias": torch.full([config.width], 0.2),
            }
        )
        self.windows = windows = windows_of(rules, config.patterns)
        shape = windows.total, windows.arrangements, first
        self.patterns = nn.Parameter(torch.zeros(shape)) if windows.total else None
        # Each holds the layers of all buckets, one after another.
        self.first = nn.Linear(config.width, config.buckets * first)
        self.second = nn.Linear(first, config.buckets * second)
        self.output = nn.Linear(second, config.buckets)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        output = self.evaluate_packed(Positions.of_observations(self.rules, observations))
        return output.logits, output.values

    def evaluate_packed(self, positions: Positions) -> Output:
        layers = self.transformer, self.first, self.second, self.output
        weights = [tensor for layer in layers for tensor in (layer.weight, layer.bias)]
        weights.append(torch.zeros(0, 0, 0) if self.patterns is None else self.patterns)
        outputs = NnuePass.apply(self.rules, positions.views, self.windows, *weights)
        logits = torch.zeros(()).expand(len(positions), slot_count(self.rules))
        return Output(positions, logits, outputs.tanh(), by_slot=True)

    def hidden_weights(self) -> list[Tensor]:
        return [self.first.weight, self.second.weight]

    def quantized(self) -> Quantized:
        """The weights as they are now, for the search."""
        layers = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        return quantize(self.rules, layers, self.windows)
