"""What the outer loop gives a learner, and what it asks of one."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from checkers_agents.learners.buffers import ReplayBuffer
from checkers_agents.learners.league import League, OpponentsConfig
from checkers_agents.learners.optimizer import Optimizer, OptimizerConfig
from checkers_agents.learners.returns import bootstraps, following
from checkers_agents.learners.rollout import Actor, GraphedRollout, game_metrics, rollout
from checkers_agents.learners.state import Part, make_room, tensors_of
from checkers_agents.learners.trajectory import Batch, Trajectory
from checkers_agents.networks.bodies import BODIES
from checkers_agents.networks.evaluator import evaluate, inference, is_built_in
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import Network
from checkers_agents.networks.tensor_files import shape_mismatch
from checkers_agents.networks.tracing import trace
from checkers_agents.players.model_agent import ModelAgent
from checkers_agents.runtime.hardware import Hardware
from checkers_agents.runtime.settings import Settings
from checkers_env import Agent, BatchEnv, Board
from checkers_env.engine.game import GAME
from checkers_env.envs.batch import MAX_GAMES
from checkers_env.envs.saved_games import are_sound


class LearnerConfig(Settings):
    """The keys of the `learner` table that every algorithm has."""

    name: str = "alphazero"
    """The algorithm: a built-in one, or a Python file that defines a Learner."""
    games: int = Field(default=512, ge=1, le=MAX_GAMES)
    """Games played side by side, on each rank."""
    max_steps: int = Field(default=1000, ge=1, le=10**6)
    """Hops after which a game is truncated. Only rules without draws come near it."""
    low_precision: bool = False
    """On a CPU, search a gated network in int8, and with AVX-512 BF16 learn in bf16."""


@dataclass(frozen=True)
class Setup:
    """What a learner works with. `seed` differs from rank to rank, and the weights do not."""

    network: Network
    optimizer: OptimizerConfig
    hardware: Hardware
    seed: int
    starts: Sequence[Board] | None = None
    random_plies: tuple[int, int] = (0, 0)
    opponents: OpponentsConfig = field(default_factory=OpponentsConfig)
    agents: Mapping[str, Agent] = field(default_factory=dict)  # those of `opponents`, by label


class Report(NamedTuple):
    """What one iteration did, on this rank."""

    steps: int  # decisions made in self-play; forced hops are none
    evaluations: int  # positions that the network evaluated to make them
    metrics: dict[str, float]


class Learner:
    """An algorithm. Write `collect`, `targets`, `loss` and perhaps `update`, or else `iterate`.

    For an exact resume, its random numbers must come from `random`, `env` or torch's own generator,
    and all that lasts from one iteration to the next must be in `state_dict`.
    """

    Config: ClassVar[type[LearnerConfig]] = LearnerConfig
    uses_search: ClassVar[bool] = False  # whether its checkpoints play with a search by default
    network_bodies: ClassVar[tuple[str, ...]] = tuple(BODIES)  # the built-in ones that it can train
    data_record: Mapping[str, str] | None = None  # of the dataset that it learns from, for reports

    def __init__(self, config: Any, setup: Setup) -> None:
        if (given := setup.network.config).body not in self.network_bodies:
            raise ValueError(
                f"the learner {config.name} trains the network.body "
                f"{' or '.join(self.network_bodies)}, and not {given.name or given.body}. "
                "The weights of `init` bring their own body"
            )
        self.config, self.rules = config, setup.network.rules
        self.hardware = replace(setup.hardware, low_precision=config.low_precision)
        self._network = setup.network.to(self.hardware.network_device).train()
        self._opponents = setup.opponents
        self._traced = trace(self._network, self.hardware)
        purpose = f"{config.games:,} games, with this learner's and network's sizes,"
        self.hardware.require_memory(self.bytes_needed(), purpose)
        hidden = self._traced.hidden_weights
        self._optimizer = Optimizer(self.network, hidden, setup.optimizer, self.hardware)
        self.random = torch.Generator(self.hardware.network_device).manual_seed(setup.seed)
        self.env = BatchEnv(
            config.games,
            self.rules,
            setup.seed,
            self.hardware.game_device,
            starts=setup.starts,
            random_plies=setup.random_plies,
            max_steps=config.max_steps,
        )
        self.env.reset()
        self.league: League | None = None
        if any(setup.opponents.shares):
            players = setup.agents, self.env, self._network, self.past_player
            self.league = League(setup.opponents, *players)
        self.progress = 0.0  # the share of the budget that is spent
        self._evaluations = 0
        self._graphed: GraphedRollout | None = None
        self._logged: dict[str, Tensor] = {}  # a sum and a count
        self._terms: dict[str, float | None] = {}  # the value of each that has had no gradient

    @property
    def network(self) -> nn.Module:
        """The module that is trained and saved."""
        return self._network.module

    @network.setter
    def network(self, _other: object) -> None:
        raise ValueError(
            "a learner cannot replace its network, which would then be neither trained nor saved: "
            "make it in a file, and name that as network.name"
        )

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    @optimizer.setter
    def optimizer(self, _other: object) -> None:
        raise ValueError("a learner cannot replace its optimizer: give yours another name")

    def iterate(self, progress: float) -> Report:
        """Play a little, in eval mode and with no gradients, and then learn from it."""
        self.progress, self._evaluations = progress, 0
        rate = self.optimizer.follow_schedule(progress)
        with inference(self.network):
            trajectory = self.collect()
            evaluations = self._evaluations
            trajectory = trajectory.with_columns(self.targets(trajectory))
        self.update(trajectory)
        metrics = self.take_logs() | game_metrics(trajectory) | {"charts/learning_rate": rate}
        return Report(trajectory.action.numel(), evaluations, metrics)

    def collect(self) -> Trajectory:
        """Play, usually by one call of `rollout`."""
        raise NotImplementedError

    def targets(self, trajectory: Trajectory) -> dict[str, Tensor]:
        """Further (steps, games) columns, for `loss` to find in its batches."""
        return {}

    def loss(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Weighted scalars. Their sum is minimised, and each is logged as losses/NAME."""
        raise NotImplementedError

    def update(self, trajectory: Trajectory) -> None:
        """Learn. With several ranks, each must take equally many gradient steps."""
        self.gradient_step(trajectory.flatten())

    def rollout(self, act: Actor, steps: int) -> Trajectory:
        """Make `steps` decisions in every game. `act(batch)` gives "action" and other columns."""
        if self.league:
            self.league.begin_rollout(self.random)
        return rollout(self.env, self.hardware, act, steps, self.league)

    def _graphed_rollout(self, act: Actor, steps: int) -> Trajectory:
        """For a `collect` whose `act` is the same tensor operations each time: one CUDA graph.

        A graph would freeze the Python of a subclass, of a user's network and of an opponent.
        """
        is_ours = type(self).__module__.startswith("checkers_agents.") and is_built_in(self.network)
        if not (self.hardware.all_on_gpu and is_ours and not self.league):
            return self.rollout(act, steps)
        if self._graphed is None:
            self._graphed = GraphedRollout(self.env, self.hardware, act, steps, self.random)
        before, trajectory = self._evaluations, self._graphed()
        self._evaluations = before + trajectory.action.numel()  # a replay counts nothing
        return trajectory

    def past_player(self, network: Network) -> Agent:
        """How one of its past networks plays as an opponent. A raw policy is sampled."""
        sims = self._opponents.past_sims
        return ModelAgent(network, sims, temperature=0 if sims else 1)

    @property
    def precision(self) -> str:
        """The arithmetic that it works in on this machine, in words."""
        return "bf16" if self.hardware.uses_bf16 else "float32"

    def evaluate(self, batch: Batch, network: nn.Module | None = None) -> Output:
        """By default with the network that is being trained."""
        self._evaluations += len(batch.positions)
        with self.hardware.autocast():
            return evaluate(self.network if network is None else network, batch.positions)

    def next_values(
        self,
        trajectory: Trajectory,
        values: Tensor,
        value_of: Callable[[Batch], Tensor] | None = None,
    ) -> Tensor:
        """For `lambda_returns`. `value_of`, or the network, values what `values` does not cover."""
        cut, final_values = bootstraps(trajectory.truncated), torch.zeros_like(values)
        last = trajectory.next[cut]
        final_values[cut] = value_of(last) if value_of else self.evaluate(last).values
        return following(values, trajectory.truncated, final_values)

    def gradient_step(self, batch: Batch) -> None:
        terms = self.loss(batch, self.evaluate(batch))
        if not isinstance(terms, Mapping) or not terms:
            raise ValueError(f"loss must return a dict of named scalars, not {terms!r:.60}")
        for name, term in terms.items():
            self._log_term(name, torch.as_tensor(term))
        self.optimizer.step(reduce(add, terms.values()))

    def train_epochs(self, trajectory: Trajectory, epochs: int, batch_size: int) -> None:
        """Pass over the trajectory in shuffled minibatches of at most `batch_size`."""
        batch = trajectory.flatten()
        for _ in range(epochs):
            order = torch.randperm(
                len(batch), generator=self.random, device=self.hardware.network_device
            )
            for rows in order.tensor_split(math.ceil(len(batch) / batch_size)):
                self.gradient_step(batch[rows])

    def log(self, name: str, value: Tensor | float) -> None:
        """Record the mean over this iteration. A name with no slash goes under charts/."""
        if name not in self._terms:  # a term of the loss keeps its name to itself
            self._add(name if "/" in name else f"charts/{name}", torch.as_tensor(value))

    def _log_term(self, name: str, term: Tensor) -> None:
        name = f"losses/{name}"
        if name not in self._terms:
            self._logged.pop(name, None)
        self._add(name, term)
        first = self._terms.setdefault(name, None if term.requires_grad else float(term))
        if term.requires_grad:
            self._terms[name] = None
        elif first is not None and first != float(term) != 0:
            raise ValueError(
                f"{name} has no gradient, so it would train nothing. Compute it from `output`, "
                "or record it with self.log"
            )

    def _add(self, name: str, value: Tensor) -> None:
        if value.numel() != 1:
            raise ValueError(f"{name} must be a scalar, not of the shape {tuple(value.shape)}")
        if name not in self._logged:
            self._logged[name] = torch.zeros(2, device=self.hardware.network_device)
        total, count = self._logged[name]  # on the device, so that a CUDA graph adds to them too
        total += value.detach().reshape(())
        count += 1

    def take_logs(self) -> dict[str, float]:
        """The means of what was logged since the last call."""
        sums = {name: entry.tolist() for name, entry in self._logged.items()}
        for entry in self._logged.values():
            entry.zero_()
        means = {name: total / count for name, (total, count) in sums.items() if count}
        return means | (self.league.take_metrics() if self.league else {})

    def state_dict(self) -> dict[str, Tensor]:
        """This rank's games, and its attributes that are modules, replay buffers or optimizers.

        Add any other tensor that lasts between iterations. A resume fills these very tensors.
        """
        env = self.env
        state = {"games": self.hardware.bytes(env.records), "rngs": torch.as_tensor(env.rngs)}
        for owner, part in self._parts().items():
            state |= {f"{owner}.{name}": tensor for name, tensor in tensors_of(part).items()}
        return state

    def load_state_dict(self, saved: Mapping[str, Tensor]) -> None:
        for owner, part in self._parts().items():
            names = [name for name in saved if name.startswith(f"{owner}.")]
            make_room(part, {name.partition(".")[2]: saved[name] for name in names})
        own = self.state_dict()
        if (wrong := shape_mismatch(saved, own)) is not None:
            raise ValueError(f"the saved run's {wrong!r} does not fit this learner")
        for name, tensor in own.items():
            tensor.detach().copy_(saved[name])
        if not are_sound(self.rules, self.env.device.download(self.env.records)):
            raise ValueError("the saved run's 'games' holds an impossible position")
        for part in self._parts().values():
            if isinstance(part, ReplayBuffer | League):
                part.check()

    def _parts(self) -> dict[str, Part]:
        attributes = vars(self).items()
        return {n: p for n, p in attributes if isinstance(p, Part) and p is not self._network}

    def bytes_needed(self) -> int:
        """The least memory that training takes. It is asked for before any is taken."""
        seen = math.prod(self.rules.observation_shape) + self.rules.num_actions
        weights = sum(weight.nbytes for weight in self.network.parameters())
        game = GAME.itemsize + seen + self._traced.inference_bytes
        past = self._opponents.past_size if self._opponents.past_share else 0
        return self.config.games * game + (3 + past) * weights  # with gradients and momenta
