"""The settings of the built-in learners. Reading them imports neither torch nor Numba.

A field's docstring is its text in `checkers train --help`.
"""

import math
from collections import Counter
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from checkers_agents.players.spec import without_engines
from checkers_agents.runtime.settings import Settings
from checkers_agents.search.config import SearchConfig
from checkers_env.limits import MAX_GAMES

_LONGEST_WAIT = 256  # decisions; a position whose game goes on for longer is never given its result


class OptimizerConfig(Settings):
    """The optimizer and its learning rate schedule."""

    learning_rate: float = Field(default=4e-3, gt=0)
    """The peak learning rate. The rate rises during the warmup, and then decays linearly."""
    muon: bool = False
    """Train the weight matrices of the hidden layers with Muon, and the rest with AdamW."""
    warmup: float = Field(default=0.02, ge=0, lt=1)
    """The fraction of the budget over which the learning rate rises to its peak."""
    final_share: float = Field(default=0.02, ge=0, le=1)
    """The final learning rate, as a fraction of the peak."""
    weight_decay: float = Field(default=0.05, ge=0, le=10)
    """The decoupled weight decay, as in AdamW."""
    max_gradient_norm: float = Field(default=1.0, gt=0)
    """Gradients are clipped to this global norm."""


class OpponentsConfig(Settings):
    """Opponents to train against. Without any, all games are self-play."""

    agents: tuple[str, ...] = Field(default=(), max_length=1000)
    """Fixed opponents: bots such as alphabeta:depth=2, checkpoints, run folders or Python files."""
    agents_share: float | None = Field(default=None, ge=0, le=1)
    """The fraction of games against the fixed opponents. By default it is 1 - past_share."""
    past_share: float = Field(default=0.0, ge=0, le=1)
    """The fraction of games against past copies of the network."""
    past_size: int = Field(default=8, ge=1, le=1000)
    """The number of past copies to keep. A new copy replaces the oldest."""
    past_interval: int = Field(default=50, ge=1)
    """The number of rollouts between one past copy and the next."""
    past_sims: int = Field(default=0, ge=0, le=100_000)
    """Simulations per decision for a past copy, or nodes for an NNUE. 0 plays the raw policy."""
    sampling: Literal["uniform", "pfsp"] = "uniform"
    """How an opponent is drawn from the fixed ones or from the past copies: uniformly, or by
    prioritised fictitious self-play (PFSP), which prefers those that are hard to beat."""
    pfsp_power: float = Field(default=2.0, ge=0, le=100)
    """PFSP weights each opponent by (1 - the learner's score against it) to this power."""

    _no_engines = field_validator("agents")(without_engines)

    @property
    def shares(self) -> tuple[float, float]:
        """The fractions of games against the fixed agents and against past networks."""
        rest = 1 - self.past_share if self.agents else 0
        return (rest if self.agents_share is None else self.agents_share), self.past_share

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if twice := [name for name, uses in Counter(self.agents).items() if uses > 1]:
            raise ValueError(f"{twice[0]} is listed twice among the agents")
        if self.agents_share and not self.agents:
            raise ValueError("agents_share needs at least one opponent in opponents.agents")
        if self.agents and not self.shares[0]:
            raise ValueError("the agents would get no games. Set agents_share, or lower past_share")
        if sum(self.shares) > 1 + 1e-9:
            raise ValueError("agents_share and past_share add up to more than 1")
        return self


class LearnerConfig(Settings):
    """The keys of the `learner` table that every algorithm has."""

    name: str = "alphazero"
    """The algorithm: alphazero, ppo, dqn, klent, muzero, nnue, imitation, or a Python file that
    defines a subclass of Learner."""
    games: int = Field(default=512, ge=1, le=MAX_GAMES)
    """The number of games that each process plays in parallel."""
    max_steps: int = Field(default=1000, ge=1, le=10**6)
    """A game is truncated after this many actions. Each jump of a multiple capture is one."""
    low_precision: bool = False
    """On a CPU, run a gated network in int8 during the search, and train in bfloat16 if the CPU
    has AVX-512 BF16."""


class AlphaZeroConfig(LearnerConfig):
    search: SearchConfig = SearchConfig()
    rollout: int = Field(default=16, ge=1, le=4096)
    """The number of steps that each game plays per iteration."""
    window: int = Field(default=2, ge=1, le=65536)
    """The size of the replay buffer, in rollouts. With value_target = result, it holds the games
    that ended during that many rollouts."""
    reuse: float = Field(default=2.0, gt=0, le=1000)
    """The replay ratio: the average number of times that each position is trained on."""
    batch_size: int = Field(default=512, ge=1, le=2**20)
    """The number of positions per gradient step, in each process."""
    value_target: Literal["lambda_return", "result"] = "lambda_return"
    """What the value head learns: the TD(lambda) return of the search values, or the result of the
    game as in the AlphaZero paper. The latter needs trace_decay = 1."""
    trace_decay: float = Field(default=0.9, ge=0, le=1)
    """Lambda in the TD(lambda) return. With 0, the target is the position's own search value."""
    discount: float = Field(default=0.998, gt=0, le=1)
    """The discount factor (gamma) per step."""
    value_weight: float = Field(default=2.0, ge=0)
    """The weight of the value loss. The policy loss has weight 1."""
    settled_cut: float = Field(default=0.0, ge=0, le=1)
    """The probability per step of truncating a game that looks clearly won or drawn."""

    @model_validator(mode="after")
    def _check_result(self) -> Self:
        if self.value_target == "result" and self.trace_decay != 1:
            raise ValueError(
                f"value_target = result needs trace_decay = 1, and it is {self.trace_decay}"
            )
        return self

    @property
    def replay_steps(self) -> int:
        waiting = min(_LONGEST_WAIT, self.max_steps) if self.value_target == "result" else 0
        return self.window * self.rollout + waiting


class PPOConfig(LearnerConfig):
    name: str = "ppo"
    rollout: int = Field(default=32, ge=1, le=4096)
    """The number of steps that each game plays per iteration."""
    epochs: int = Field(default=1, ge=1, le=100)
    """The number of passes over each rollout."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """The maximum minibatch size, in each process."""
    clip: float = Field(default=0.2, gt=0)
    """The clipping range (epsilon) of the probability ratio."""
    trace_decay: float = Field(default=0.8, ge=0, le=1)
    """Lambda in generalised advantage estimation (GAE)."""
    discount: float = Field(default=0.998, gt=0, le=1)
    """The discount factor (gamma) per step."""
    value_weight: float = Field(default=2.0, ge=0)
    """The weight of the value loss. The policy loss has weight 1."""
    entropy_weight: float = Field(default=0.1, ge=0)
    """The initial weight of the entropy bonus. It decays linearly to a tenth of this."""


class DQNConfig(LearnerConfig):
    name: str = "dqn"
    rollout: int = Field(default=16, ge=1, le=4096)
    """The number of steps that each game plays per iteration."""
    window: int = Field(default=32, ge=1, le=65536)
    """The size of the replay buffer, in rollouts."""
    reuse: float = Field(default=1.0, gt=0, le=1000)
    """The replay ratio: the average number of times that each transition is trained on."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """The number of transitions per gradient step, in each process."""
    n_steps: int = Field(default=4, ge=1, le=100)
    """The length of the n-step return, after which it bootstraps from the target network."""
    discount: float = Field(default=0.995, gt=0, le=1)
    """The discount factor (gamma) per step."""
    first_epsilon: float = Field(default=0.2, ge=0, le=1)
    """The probability of a random action at the start of training."""
    last_epsilon: float = Field(default=0.03, ge=0, le=1)
    """The probability of a random action at the end. The schedule in between is linear."""
    target_rate: float = Field(default=0.5, gt=0, le=1)
    """The Polyak averaging rate (tau) of the target network, per iteration."""

    @model_validator(mode="after")
    def _check_horizon(self) -> Self:
        if self.n_steps > (held := self.window * self.rollout):
            raise ValueError(f"n_steps ({self.n_steps}) must be at most window * rollout ({held})")
        return self


class KLENTConfig(LearnerConfig):
    name: str = "klent"
    rollout: int = Field(default=32, ge=1, le=4096)
    """The number of steps that each game plays per iteration."""
    epochs: int = Field(default=1, ge=1, le=100)
    """The number of passes over each rollout."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """The maximum minibatch size, in each process."""
    entropy_weight: float = Field(default=0.03, ge=0)
    """The weight (alpha) of the entropy bonus."""
    kl_weight: float = Field(default=0.1, gt=0)
    """The weight (beta) of the reverse KL penalty."""
    trace_decay: float = Field(default=math.exp(-1 / 8), ge=0, le=1)
    """Lambda in the TD(lambda) return that the Q-values learn."""
    discount: float = Field(default=1.0, gt=0, le=1)
    """The discount factor (gamma) per step."""
    value_weight: float = Field(default=1.0, ge=0)
    """The weight of the Q-value loss and of the value loss. The policy loss has weight 1."""


class MuZeroConfig(LearnerConfig):
    search: SearchConfig = SearchConfig()
    rollout: int = Field(default=16, ge=2, le=4096)
    """The number of steps that each game plays per iteration."""
    window: int = Field(default=2, ge=1, le=65536)
    """The size of the replay buffer, in rollouts."""
    reuse: float = Field(default=1.0, gt=0, le=1000)
    """The replay ratio: the average number of times that the model is unrolled from a position."""
    batch_size: int = Field(default=512, ge=1, le=2**20)
    """The number of sequences per gradient step, in each process."""
    unroll: int = Field(default=3, ge=1, le=64)
    """The number of steps for which training unrolls the model. It must be less than rollout."""
    trace_decay: float = Field(default=0.65, ge=0, le=1)
    """Lambda in the TD(lambda) return. With 0, the target is the position's own search value."""
    discount: float = Field(default=0.998, gt=0, le=1)
    """The discount factor (gamma) per step."""
    value_weight: float = Field(default=30.0, ge=0)
    """The weight of the value losses. The policy losses have weight 1."""
    settled_cut: float = Field(default=0.0, ge=0, le=1)
    """The probability per step of truncating a game that looks clearly won or drawn."""

    @model_validator(mode="after")
    def _check_unroll(self) -> Self:
        if self.unroll >= self.rollout:
            raise ValueError("unroll must be less than rollout")
        return self


class NNUEConfig(LearnerConfig):
    name: str = "nnue"
    nodes: int = Field(default=60, ge=1, le=10**6)
    """The number of nodes that the alpha-beta search visits per decision in self-play."""
    epsilon: float = Field(default=0.04, ge=0, le=1)
    """The probability of a random action. Returns are cut at such an action."""
    settled_cut: float = Field(default=0.1, ge=0, le=1)
    """The probability per step of truncating a game that looks clearly won or drawn."""
    rollout: int = Field(default=16, ge=1, le=4096)
    """The number of steps that each game plays per iteration."""
    trace_decay: float = Field(default=0.7, ge=0, le=1)
    """Lambda in the TD(lambda) return. With 0, the target is the position's own search value."""
    discount: float = Field(default=0.998, gt=0, le=1)
    """The discount factor (gamma) per step."""
    replay_positions: int = Field(default=2**20, ge=1, le=2**32)
    """The capacity of the replay buffer in positions, in each process."""
    replay_share: float = Field(default=1 / 3, gt=0, le=1)
    """Batches are sampled from this newest fraction of all the positions collected so far, up to
    the capacity of the buffer."""
    reuse: float = Field(default=2.0, gt=0, le=1000)
    """The replay ratio: the number of positions that are trained on per step of self-play."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """The number of positions per gradient step, in each process."""


class ImitationConfig(LearnerConfig):
    data: str | None = None
    """The dataset to learn from: a .npz file that `checkers dataset` wrote."""
    batch_size: int = Field(default=1024, ge=1, le=2**20)
    """The number of positions per gradient step, in each process."""
    batches: int = Field(default=64, ge=1, le=4096)
    """The number of gradient steps per iteration."""
    endgame_weight: float = Field(default=0.2, gt=0, le=1000)
    """The sampling weight of positions with at most a third of the pieces left. Others have 1."""
    value_weight: float = Field(default=8.0, ge=0)
    """The weight of the value loss. The policy loss has weight 1."""
    result_share: float = Field(default=0.1, ge=0, le=1)
    """The weight of the game's result in the value target. The teacher's value has the rest."""
    q_share: float = Field(default=0.5, ge=0, le=1)
    """The weight of the dataset's move values (q) in both targets, if it has any."""
    q_temperature: float = Field(default=0.03, ge=1e-4, le=100)
    """The temperature of the policy target softmax(q / q_temperature)."""
    test_rows: int = Field(default=8192, ge=1, le=2**24)
    """The maximum number of positions from the test split on which accuracy is measured."""


LEARNER_CONFIGS: dict[str, type[LearnerConfig]] = {
    "alphazero": AlphaZeroConfig,
    "ppo": PPOConfig,
    "dqn": DQNConfig,
    "klent": KLENTConfig,
    "muzero": MuZeroConfig,
    "nnue": NNUEConfig,
    "imitation": ImitationConfig,
}
