"""The NNUE as a torch module, which is what training changes and a checkpoint holds."""

import torch
from torch import Tensor, nn

from checkers_agents.networks.config import NetworkConfig
from checkers_agents.networks.encoding import add_table
from checkers_agents.networks.features import slot_count
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import PlainNetwork
from checkers_agents.networks.positions import Positions
from checkers_agents.nnue.passes import NnuePass
from checkers_agents.nnue.patterns import PATTERN_GAIN, PIECE_KINDS, windows_of
from checkers_agents.nnue.quantized import HEAD_STEP, WIDTH_STEP, Quantized, bucket_of, quantize
from checkers_agents.runtime.hardware import widest_float
from checkers_env import Rules
from checkers_env.engine.encoding import FOE_KINGS, FOE_MEN, OWN_KINGS, OWN_MEN

_PATTERN_GAIN = float(PATTERN_GAIN)


class NnueNetwork(PlainNetwork):
    """A value network, whose shortcut runs on the CPU. Its policy is uniform."""

    buckets: Tensor  # for each number of pieces
    digits: Tensor  # (inputs, windows): what a piece adds to each window's arrangement

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__(rules, config)
        first, second = config.head_widths
        if config.width % WIDTH_STEP or first % HEAD_STEP or second % HEAD_STEP:
            raise ValueError(
                f"an NNUE's width must be a multiple of {WIDTH_STEP} and its head_widths "
                f"multiples of {HEAD_STEP}, not {config.width} and {first}, {second}"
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
        most = 2 * rules.men_per_side
        add_table(self, "buckets", [bucket_of(n, most, config.buckets) for n in range(inputs + 1)])
        add_table(self, "digits", windows.digits.reshape(inputs, -1)[:, : windows.total])

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        values = self.scores(observations).tanh()
        return values.new_zeros(values.shape[0], self._num_actions), values

    def scores(self, observations: Tensor) -> Tensor:
        """The values before tanh."""
        observations = self._checked("observations", observations, *self._observation_shape)
        planes = self.encoding.planes(observations)
        inputs = torch.cat([planes[:, k] for k in (OWN_MEN, OWN_KINGS, FOE_KINGS, FOE_MEN)], dim=1)
        pieces = (
            inputs > 0.5
        ).long()  # the bucket and the patterns are looked up, with no gradient
        bucket = self.buckets[pieces.sum(dim=1)]
        views = [self._transformed(inputs), self._transformed(inputs.flip(1))]
        hidden = self._in_bucket(self.first, torch.cat(views, dim=1), bucket)
        if self.patterns is not None:
            windows = torch.arange(self.windows.total, device=pieces.device)
            exact = widest_float(pieces.device)  # CUDA multiplies no matrices of integers
            arrangements = (pieces.to(exact) @ self.digits.to(exact)).long()
            hidden = hidden + _PATTERN_GAIN * self.patterns[windows, arrangements].sum(dim=1)
        hidden = self._in_bucket(self.second, hidden.relu(), bucket)
        return self._in_bucket(self.output, hidden.relu(), bucket)[:, 0]

    def _transformed(self, inputs: Tensor) -> Tensor:
        sums = inputs @ self.transformer["weight"] + self.transformer["bias"]
        low, high = sums.clamp(0, 1).chunk(2, dim=1)
        return low * high

    def _in_bucket(self, layer: nn.Linear, inputs: Tensor, bucket: Tensor) -> Tensor:
        units = layer.out_features // self.config.buckets
        columns = units * bucket[:, None] + torch.arange(units, device=bucket.device)
        return layer(inputs).gather(1, columns)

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
