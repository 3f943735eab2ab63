"""What the outer loop gives a learner, and what it asks of one."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from checkers_agents.bots.base import forwards_options
from checkers_agents.learners.buffers import ReplayBuffer
from checkers_agents.learners.configs import LearnerConfig, OpponentsConfig, OptimizerConfig
from checkers_agents.learners.league import League
from checkers_agents.learners.logs import Log
from checkers_agents.learners.optimizer import Optimizer
from checkers_agents.learners.recurrent import RecurrentStates, unroll
from checkers_agents.learners.returns import bootstraps, following
from checkers_agents.learners.rollout import Act, Actor, game_metrics
from checkers_agents.learners.state import Restorer, Saver, without_layout
from checkers_agents.learners.trajectory import Batch, Trajectory
from checkers_agents.learners.updater import Updater
from checkers_agents.networks.bodies import BODIES
from checkers_agents.networks.evaluator import (
    inference,
    is_built_in,
    is_recurrent,
    refuse_recurrent,
)
from checkers_agents.networks.flops import PASSES_TO_TRAIN, network_flops
from checkers_agents.networks.model import Output
from checkers_agents.networks.network import Network
from checkers_agents.networks.tensor_files import shape_mismatch
from checkers_agents.networks.tracing import trace
from checkers_agents.players.model_agent import ModelAgent
from checkers_agents.runtime.evaluations import Evaluations, add_counts, count_direct, counting
from checkers_agents.runtime.hardware import Hardware
from checkers_agents.runtime.options import accepted, require_known
from checkers_env import Agent, BatchEnv, Board
from checkers_env.engine.game import GAME
from checkers_env.envs.saved_games import are_sound

_IRREPLACEABLE = {
    "network": "yours would be neither trained nor saved. Set network.name to a file that makes it",
    "optimizer": "give yours another name",
    "env": "change the starts in `setup`, or call self.env.restart",
}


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

    For an exact resume, its random numbers must come from `random`, `env` or torch's own generator.
    Its attributes are saved, except for those that it or a base class names in `transient`.
    """

    Config: ClassVar[type[LearnerConfig]] = LearnerConfig
    Actor: ClassVar[type[Actor]] = Actor  # plays the games
    Replay: ClassVar[type[ReplayBuffer]] = ReplayBuffer  # keeps them, in a learner that replays
    Updater: ClassVar[type[Updater]] = Updater  # changes the weights
    graphable: ClassVar[bool] = False  # whether CUDA graphs may freeze the Python in its methods
    uses_search: ClassVar[bool] = False  # whether its checkpoints play with a search by default
    trains_recurrent: ClassVar[bool] = False  # whether it takes a network with `initial_state`
    network_bodies: ClassVar[tuple[str, ...]] = tuple(BODIES)  # the built-in ones that it can train
    data_record: Mapping[str, str] | None = None  # of the dataset that it learns from, for reports
    transient: ClassVar[tuple[str, ...]] = (
        *("config", "rules", "hardware", "network", "optimizer", "random", "env", "progress"),
        *("_network", "_opponents", "_traced", "_actor", "_updater", "_logged", "_first_digests"),
    )

    def __init_subclass__(cls) -> None:
        """A subclass that adds code is `graphable` only if it says so itself."""
        own = vars(cls)
        adds_code = any(
            callable(own[name]) or hasattr(own[name], "__get__") for name in own.keys() - {"Config"}
        )
        inherited = all(getattr(base, "graphable", False) for base in cls.__bases__)
        cls.graphable = own.get("graphable", inherited and not adds_code)

    def __init__(self, config: Any, setup: Setup) -> None:
        if (given := setup.network.config).body not in self.network_bodies:
            raise ValueError(
                f"the learner {config.name} trains the network.body "
                f"{' or '.join(self.network_bodies)}, and not {given.name or given.body}. "
                "If `init` is set, its weights determine the body"
            )
        if not self.trains_recurrent:
            refuse_recurrent(setup.network, f"the learner {config.name}")
        self.config, self.rules = config, setup.network.rules
        self.hardware = replace(setup.hardware, low_precision=config.low_precision)
        self._network = setup.network.to(self.hardware.network_device).train()
        self.network: nn.Module = self._network.module  # what is trained and saved
        self._opponents = setup.opponents
        self._traced = trace(self._network, self.hardware)
        purpose = f"{config.games:,} games, with this learner's and network's sizes,"
        self.hardware.require_memory(self.bytes_needed(), purpose)
        hidden = self._traced.hidden_weights
        self.optimizer = Optimizer(self.network, hidden, setup.optimizer, self.hardware)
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
        self._actor = self.Actor(self.env, self.league, config, self.hardware, self.random)
        if is_recurrent(self.network):
            self._actor.recurrent_states = RecurrentStates(self.network, config.games)
        self._updater = self.Updater(self.optimizer, config, self.random)
        # A subclass may take these two names for modules of its own, as an actor-critic would.
        self.actor, self.updater = self._actor, self._updater
        self.progress = 0.0  # the share of the budget that is spent
        self._logged = Log(self.hardware.network_device)
        self._first_digests: dict[str, str] | None = None
        self._config_changes: dict[str, Any] = {}  # since it was made, for a resume to repeat

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _IRREPLACEABLE and name in vars(self):
            raise ValueError(f"a learner cannot replace its {name}: {_IRREPLACEABLE[name]}")
        if isinstance(value, Actor | Updater) and name in vars(self):
            raise ValueError(f"to replace the {name}, set the class attribute {name.title()}")
        if name in ("config", "random") and "_config_changes" in vars(self):
            for part in (self._actor, self._updater):
                setattr(part, name, value)
            if name == "config":
                old = dict(self.config)
                self._config_changes |= {key: new for key, new in value if new != old.get(key)}
        super().__setattr__(name, value)

    def iterate(self, progress: float) -> Report:
        """Play a little, in eval mode and with no gradients, and then learn from it."""
        self.progress = progress
        rate = self.optimizer.follow_schedule(progress)
        with counting(self.network) as counted:
            with inference(self.network):
                trajectory = self.collect()
                in_self_play = counted.direct
                trajectory = trajectory.with_columns(self.targets(trajectory))
            self.update(trajectory)
        add_counts(counted)  # for the outer loop, which turns them into FLOPs
        trajectory.refuse_lost_edits()
        metrics = self.take_logs() | game_metrics(trajectory) | {"charts/learning_rate": rate}
        return Report(trajectory.action.numel(), in_self_play + counted.searched, metrics)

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

    def rollout(self, act: Act, steps: int) -> Trajectory:
        """Make `steps` decisions in every game. `act(batch)` gives "action" and other columns."""
        return self._actor.rollout(act, steps)

    def _graphed_rollout(self, act: Act, steps: int) -> Trajectory:
        """For a `collect` whose `act` is the same tensor operations each time."""
        return (self._actor.graphed_rollout if self._may_graph else self.rollout)(act, steps)

    @property
    def _may_graph(self) -> bool:
        """A graph would also freeze the Python in a user's network."""
        return self.graphable and is_built_in(self.network)

    @classmethod
    @forwards_options(ModelAgent.usual)
    def make_agent(cls, network: Network, **options: Any) -> Agent:
        """How its networks play: in the monitor, as past opponents, and from a checkpoint.

        The options are those in the agent's name. Training offers `sims`, and loading a `seed`.
        """
        make = partial(ModelAgent.usual, network, cls.uses_search)
        require_known(make, "make_agent", options)
        return make(**options)

    def past_player(self, network: Network) -> Agent:
        """How one of its past networks plays as an opponent. A raw policy is sampled."""
        sims = self._opponents.past_sims
        return self.agent_for(network, sims=sims, **({} if sims else {"temperature": 1}))

    @classmethod
    def agent_for(cls, network: Network, given: Any = (), /, **offered: Any) -> Agent:
        """`make_agent`, with the options `given`, and as many of those `offered` as it takes."""
        return cls.make_agent(network, **accepted(cls.make_agent, offered) | dict(given))

    @property
    def precision(self) -> str:
        """The arithmetic that it works in on this machine, in words."""
        return "bf16" if self.hardware.uses_bf16 else "float32"

    def evaluate(self, batch: Batch, network: nn.Module | None = None) -> Output:
        """By default with the network that is being trained."""
        batch.refuse_lost_edits()
        network = self.network if network is None else network
        count_direct(len(batch.positions), network)
        with self.hardware.autocast():
            return unroll(network, batch)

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
        self._updater.step(batch, self._total_loss)

    def _total_loss(self, batch: Batch) -> Tensor:
        terms = self.loss(batch, self.evaluate(batch))
        batch.refuse_lost_edits()
        if not isinstance(terms, Mapping) or not terms:
            raise ValueError(f"loss must return a dict of named scalars, not {terms!r:.60}")
        for name, term in terms.items():
            self._logged.add_term(name, torch.as_tensor(term))
        return reduce(add, terms.values())

    def train_epochs(self, trajectory: Trajectory, epochs: int, batch_size: int) -> None:
        """Pass over the trajectory in shuffled minibatches of at most `batch_size`."""
        for _ in range(epochs):
            for batch in self._updater.minibatches(trajectory, batch_size):
                self.gradient_step(batch)

    def log(self, name: str, value: Tensor | float) -> None:
        """Record the mean over this iteration. A name with no slash goes under charts/."""
        self._logged.add(name, value)

    def take_logs(self) -> dict[str, float]:
        """The means of what was logged since the last call."""
        return self._logged.take() | (self.league.take_metrics() if self.league else {})

    def logged_loss_terms(self) -> tuple[str, ...]:
        """The names of the metrics that are terms of the loss, such as losses/policy_loss."""
        return self._logged.terms

    def count_flops(self, report: Report, counted: Evaluations) -> tuple[float, float]:
        """The FLOPs of an iteration's self-play, and those of its learning.

        Learning is the passes with gradients, and any others, such as a target network's, that
        are not among the report's evaluations.
        """

        def flops(calls: Mapping[nn.Module | None, int]) -> float:
            return sum(
                rows * network_flops(self.network if module is None else module, self.rules)
                for module, rows in calls.items()
            )

        selfplay = flops({None: report.evaluations})
        inferred = flops(counted.inferred) + flops({None: counted.searched})
        return selfplay, PASSES_TO_TRAIN * flops(counted.trained) + max(inferred - selfplay, 0.0)

    def state_dict(self) -> dict[str, Tensor]:
        """This rank's games and attributes. A resume fills any further tensors that you add."""
        env = self.env
        state = {"games": self.hardware.bytes(env.records), "rngs": torch.as_tensor(env.rngs)}
        return state | self._saver().tensors

    def load_state_dict(self, saved: Mapping[str, Tensor]) -> None:
        self._saver()  # to see it while it is new
        saved = Restorer(self, saved).run()
        self.config = self.config.model_copy(update=self._config_changes)
        own = without_layout(self.state_dict())
        if (wrong := shape_mismatch(saved, own)) is not None:
            raise ValueError(f"the saved run's {wrong!r} does not fit this learner")
        for name, tensor in own.items():
            tensor.detach().copy_(saved[name])
        if not are_sound(self.rules, self.env.device.download(self.env.records)):
            raise ValueError("the saved run's 'games' holds an impossible position")
        for part in self._saver().parts.values():
            if isinstance(part, ReplayBuffer | League):
                part.check()

    def _saver(self) -> Saver:
        saver = Saver(self, self._first_digests)
        if self._first_digests is None:
            self._first_digests = saver.digests
        return saver

    def bytes_needed(self) -> int:
        """The least memory that training takes. It is asked for before any is taken."""
        seen = math.prod(self.rules.observation_shape) + self.rules.num_actions
        weights = sum(weight.nbytes for weight in self.network.parameters())
        game = GAME.itemsize + seen + self._traced.inference_bytes
        game += 2 * self._traced.state_bytes
        past = self._opponents.past_size if self._opponents.past_share else 0
        return self.config.games * game + (3 + past) * weights  # with gradients and momenta
