"""What the outer loop gives a learner, and what it asks of one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from checkers_agents.hardware import Hardware
from checkers_agents.learners.optimizer import Optimizer, OptimizerConfig
from checkers_agents.learners.positions import Batch, Positions
from checkers_agents.networks.model import Network
from checkers_agents.networks.tensor_files import misfit
from checkers_agents.settings import Settings
from checkers_env import BatchEnv, Board
from checkers_env.engine.game import GAME
from checkers_env.envs.batch import MAX_GAMES
from checkers_env.envs.saved_games import are_sound


class LearnerConfig(Settings):
    name: str = "alphazero"
    """The algorithm: a built-in one, or a Python file that defines a Learner."""
    games: int = Field(default=512, ge=1, le=MAX_GAMES)
    """Games played side by side, on each rank."""
    max_steps: int = Field(default=1000, ge=1, le=10**6)
    """Actions after which a game is cut short. Only rules without draws come near it."""
    low_precision: bool = False
    """On a CPU with the instructions for it, learn in bf16, and search a gated network in int8."""


@dataclass(frozen=True)
class Setup:
    """What a learner works with. `seed` differs from rank to rank, and the weights do not."""

    network: Network
    optimizer: OptimizerConfig
    hardware: Hardware
    seed: int
    starts: Sequence[Board] | None = None
    random_plies: tuple[int, int] = (0, 0)


class Report(NamedTuple):
    """What one iteration did, on this rank."""

    steps: int  # decisions made in self-play
    evaluations: int  # positions that the network evaluated to make them
    metrics: dict[str, float]


class Learner(ABC):
    """An algorithm. All its chance comes from `env` and `random`, so that a resume is exact."""

    Config: ClassVar[type[LearnerConfig]] = LearnerConfig

    def __init__(self, config: Any, setup: Setup) -> None:
        self.config = config
        self.hardware = replace(setup.hardware, low_precision=config.low_precision)
        self.network = setup.network.to(setup.hardware.network)
        self.rules = self.network.rules
        setup.hardware.require_memory(
            self.bytes_needed(), f"{config.games:,} games, with this learner's and network's sizes,"
        )
        self.optimizer = Optimizer(self.network, setup.optimizer, setup.hardware)
        self.random = torch.Generator(setup.hardware.network).manual_seed(setup.seed)
        self.env = BatchEnv(
            config.games,
            self.rules,
            setup.seed,
            setup.hardware.games,
            starts=setup.starts,
            random_plies=setup.random_plies,
            max_steps=config.max_steps,
        )
        self.env.reset()

    @abstractmethod
    def iterate(self, progress: float) -> Report:
        """Play a little and learn from it. `progress` is the share of the budget spent so far."""

    def bytes_needed(self) -> int:
        """The least memory that training takes. It is asked for before any is taken."""
        seen = math.prod(self.rules.observation_shape) + self.rules.num_actions
        weights = sum(weight.nbytes for weight in self.network.parameters())
        game = GAME.itemsize + seen + self._activation_bytes(layers=2)
        return self.config.games * game + 3 * weights  # with gradients and momenta

    def gradient_step_bytes(self, positions: int) -> int:
        return positions * self._activation_bytes(layers=1 + 2 * self.network.config.blocks)

    def evaluate(self, batch: Batch, network: Network | None = None) -> tuple[Tensor, Tensor]:
        """Unmasked logits and values, by default from the network that is being trained."""
        with self.hardware.autocast():
            return (network or self.network)(batch.features)

    def sample_slots(self, log_policy: Tensor) -> Tensor:
        """A slot for each row of `masked_log_softmax`."""
        policy = log_policy.softmax(dim=1)
        if not policy.is_cpu:  # a parallel running sum rounds unevenly, and can rise at a zero
            return torch.multinomial(policy, 1, generator=self.random).squeeze(1)
        running = policy.cumsum(dim=1)  # on a CPU this is quicker
        shares = torch.rand(len(running), 1, generator=self.random)
        return torch.searchsorted(running, (1 - shares) * running[:, -1:]).squeeze(1)

    def zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """A new tensor beside the network. A size that cannot fit is refused."""
        self.hardware.require_memory(math.prod(shape) * dtype.itemsize, f"a tensor of {shape}")
        return torch.zeros(shape, dtype=dtype, device=self.hardware.network)

    def new_positions(self, rows: int) -> Positions:
        """A store of this many positions, to be read by the network."""
        return Positions(self.network.layout, self.hardware, rows)

    def memory(self) -> dict[str, Any]:
        """The tensors and kernel buffers that last from one iteration to the next, by name.

        They are saved with the run, and a resume fills them in place.
        """
        return {}

    def experience(self) -> dict[str, Tensor]:
        """This rank's games and memory, as bytes."""
        return {name: self._bytes(kept) for name, kept in self._kept().items()}

    def restore_experience(self, saved: dict[str, Tensor]) -> None:
        for name, kept in self._kept().items():
            if name not in saved or misfit({name: saved[name]}, {name: self._bytes(kept)}):
                raise ValueError(f"the saved run's {name!r} does not fit this learner")
            if isinstance(kept, Tensor):
                kept.detach().copy_(saved[name].view(kept.dtype).reshape(kept.shape))
            else:
                contents = saved[name].numpy().view(kept.dtype).reshape(kept.shape)
                if not are_sound(self.rules, contents):
                    raise ValueError(f"the saved run's {name!r} holds an impossible position")
                self.hardware.games.overwrite(kept, contents)

    def require_saved(self, name: str, below: int = 2**62, step: int = 1) -> None:
        """For `restore_experience`: refuse counts or indices in `memory` that are out of range."""
        numbers = self.memory()[name]
        if ((numbers < 0) | (numbers >= below) | (numbers % step != 0)).any():
            raise ValueError(f"the saved run's {name!r} is out of range")

    def _activation_bytes(self, layers: int) -> int:
        """For one position."""
        shape = self.network.config
        units = layers * shape.width * (self.rules.size**2 if shape.body == "conv" else 1)
        unit_bytes = 2 if self.config.low_precision or self.hardware.all_on_gpu else 4
        return unit_bytes * units + 4 * self.network.layout.feature_count

    def _kept(self) -> dict[str, Any]:
        return {"games": self.env.records, "streams": self.env.rngs} | self.memory()

    def _bytes(self, kept: Any) -> Tensor:
        if isinstance(kept, Tensor):
            # A copy, since safetensors refuses two names for the same memory.
            return kept.detach().reshape(-1).to("cpu", copy=True).contiguous().view(torch.uint8)
        return torch.from_numpy(self.hardware.games.download(kept).reshape(-1).view(np.uint8))
