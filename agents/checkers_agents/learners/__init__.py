"""Self-play algorithms. Each is one file that reads: collect, targets, loss, update."""

from typing import TYPE_CHECKING

from checkers_env.lazy_imports import lazy_attributes

if TYPE_CHECKING:
    from checkers_agents.learners.alphazero import AlphaZero
    from checkers_agents.learners.base import Learner, Report, Setup
    from checkers_agents.learners.buffers import ReplayBuffer
    from checkers_agents.learners.configs import LearnerConfig
    from checkers_agents.learners.datasets import DatasetReader
    from checkers_agents.learners.dqn import DQN
    from checkers_agents.learners.imitation import Imitation
    from checkers_agents.learners.klent import KLENT
    from checkers_agents.learners.muzero import MuZero
    from checkers_agents.learners.nnue import NNUE
    from checkers_agents.learners.ppo import PPO
    from checkers_agents.learners.returns import lambda_returns
    from checkers_agents.learners.rollout import Actor
    from checkers_agents.learners.trajectory import Batch, Trajectory
    from checkers_agents.learners.updater import Updater
    from checkers_agents.networks.model import Output
else:
    __getattr__, __dir__ = lazy_attributes(__name__)

__all__ = [
    "DQN",
    "KLENT",
    "NNUE",
    "PPO",
    "Actor",
    "AlphaZero",
    "Batch",
    "DatasetReader",
    "Imitation",
    "Learner",
    "LearnerConfig",
    "MuZero",
    "Output",
    "ReplayBuffer",
    "Report",
    "Setup",
    "Trajectory",
    "Updater",
    "lambda_returns",
]
