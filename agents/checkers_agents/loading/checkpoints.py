"""A checkpoint as the agent that its learner defines."""

from functools import partial
from pathlib import Path
from typing import Any

from checkers_agents.learners.base import Learner
from checkers_agents.learners.registry import LEARNERS, agent_maker, find_learner
from checkers_agents.networks.checkpoint import (
    load_to_play,
    read_architecture,
    read_training,
    searched_in_training,
)
from checkers_agents.networks.network import Network
from checkers_agents.players.model_agent import ModelAgent
from checkers_agents.runtime.options import require_known
from checkers_agents.weights.saved import holding_files, label_agent
from checkers_env import Agent, Board, Move
from checkers_env.playing.player import Player

_OWN_OPTIONS = ("network", "learner", "transfer", "device")


class _OwnAgent:
    """Wraps the result of a user's `make_agent`, to attach its checkpoint's details."""

    aids_in_training: tuple[str, ...] = ()

    def __init__(self, agent: Agent, network: Network, learner: str) -> None:
        try:
            self._player = Player(agent)
        except TypeError:
            raise ValueError(
                f"make_agent in {learner} must return an object with choose(board), "
                f"not {type(agent).__name__}"
            ) from None
        self.made_by_file, self.rules, self.transfer = agent, network.rules, network.transfer

    @property
    def aids(self) -> tuple[str, ...]:
        return self._player.profile.aids + self.aids_in_training

    def choose(self, board: Board) -> Move | str:
        return self.made_by_file.choose(board)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.made_by_file, name)


def load_checkpoint(
    path: Path, name: str, options: dict[str, Any], offered: dict[str, Any], *taken: str
) -> Agent:
    """Load a checkpoint as the agent that its learner's `make_agent` creates.

    Args:
        name: The agent's name in reports, without its options.
        options: The user's options. Those that are not about loading go to `make_agent`.
        offered: Further options, which go to `make_agent` only if it accepts them.
        taken: The names of options that the caller has already handled.
    """
    if not path.is_file():
        raise FileNotFoundError(f"there is no checkpoint at {path}")
    own = {key: value for key, value in options.items() if key in _OWN_OPTIONS}
    given = {key: value for key, value in options.items() if key not in own}
    learner_name = own.pop("learner", None)
    with holding_files([path]):
        learner = _saved_learner(path) if learner_name is None else find_learner(str(learner_name))
        network, training = load_to_play(path, **own)
    require_known(partial(learner.make_agent, network), name, given, *_OWN_OPTIONS, *taken)
    agent: Any = learner.agent_for(network, given, **offered)
    shown = {"network": own["network"]} if own.get("network") else {}
    maker = agent_maker(learner)
    if learner_name is not None and (maker is None or maker != training.get("agent_maker")):
        shown["learner"] = learner_name  # this learner uses the weights differently
    if maker is None:
        shown = {key: value for key, value in given.items() if key != "seed"} | shown
        agent = _OwnAgent(agent, network, str(learner_name))
    elif type(agent) is ModelAgent:  # nobody else holds its network, so it cannot change
        agent.freeze()
    label_agent(agent, name, shown, training, path)
    return agent


def _saved_learner(path: Path) -> type[Learner]:
    """The built-in learner whose checkpoints play as this one does."""
    training = read_training(path)
    if (maker := training.get("agent_maker")) is None:
        usual = "alphazero" if searched_in_training(training) else "ppo"
        maker = "nnue" if read_architecture(path).body == "nnue" else usual
    if str(maker).endswith(".py"):
        raise ValueError(
            f"{path} needs the make_agent of {maker}, and loading never runs code that you did "
            f"not name: name that file, as in {path}:learner={maker}"
        )
    if str(maker) not in LEARNERS:
        raise ValueError(f"{path} needs the learner {maker!r}, which this release does not have")
    return LEARNERS[maker]
