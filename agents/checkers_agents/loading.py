"""From an agent's name, `NAME[:key=value,...]`, to the agent."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from checkers_agents.agent_files import FileAgent, blamed
from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.bots.base import require_version
from checkers_agents.bots.champion import Champion
from checkers_agents.bots.greedy import Greedy
from checkers_agents.bots.noisy import Noisy
from checkers_agents.bots.perfect import Perfect
from checkers_agents.bots.random import Random
from checkers_agents.bots.uct import Mcts
from checkers_agents.hub.client import HubAgent, starts_an_engine
from checkers_agents.paths import PRETRAINED, PRETRAINED_VERSION, find_weights, user_path
from checkers_agents.saved_weights import holding_weights
from checkers_env import Agent
from checkers_env.options import split_options, unknown_name


def _pretrained(version: int | None = None, **options: Any) -> Agent:
    require_version("pretrained", PRETRAINED_VERSION, version)
    agent: Any = _load_checkpoint(PRETRAINED, "pretrained", options, "version")
    agent.description += f",version={PRETRAINED_VERSION}"
    agent.checkpoint_info = None  # the version identifies its weights
    return agent


# Each takes its own options by keyword, and all but the last take `seed`.
NAMED_AGENTS: dict[str, Callable[..., Agent]] = {
    "random": Random,
    "greedy": Greedy,
    "noisy": Noisy,
    "mcts": Mcts,
    "alphabeta": AlphaBeta,
    "perfect": Perfect,
    "champion": Champion,
    "pretrained": _pretrained,
    "hub": HubAgent,
}


def load_agent(name: str | os.PathLike[str], seed: int = 0) -> Agent:
    """A bot, a checkpoint, a run folder or a Python file, with options as in "mcts:sims=100".

    A `seed` among the options outranks the argument.
    """
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"an agent's name is text or a path, not {name!r}")
    base, options = split_options(os.fspath(name))
    if (path := user_path(base)).suffix.lower() == ".py":
        return FileAgent(path, options, seed)
    if starts_an_engine(base):  # whose options' values keep their case, and which takes no seed
        return NAMED_AGENTS[base.lower()](**{key.lower(): value for key, value in options.items()})
    lowered = split_options(os.fspath(name).lower())[1]  # ours are in lower case, but for paths
    files = {key.lower(): value for key, value in options.items() if key.lower() == "network"}
    options = {"seed": seed} | lowered | files
    if base.lower() in NAMED_AGENTS:
        return _build(NAMED_AGENTS[base.lower()], base, options)
    if weights := find_weights(base):
        return _load_checkpoint(weights, str(weights), options)
    raise ValueError(_why_unknown(base))


def describe(agent: Agent) -> str:
    """What reports call an agent: its `description`, or else its class."""
    return str(getattr(agent, "description", type(agent).__name__))


def loaded_as(agent: Agent) -> str:
    """Its name with its files and its budget, which an agent file's `description` may hide."""
    return agent.loaded_as if isinstance(agent, FileAgent) else describe(agent)


def close_agent(agent: Agent) -> None:
    """Call its optional hook `close`."""
    if callable(close := getattr(agent, "close", None)):
        with blamed(loaded_as(agent), "close()"):
            close()


def _build(make: Callable[..., Agent], name: str, options: dict[str, Any], *taken: str) -> Agent:
    """`taken` names the options that the caller has already dealt with."""
    parameters = inspect.signature(make).parameters.values()
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        known = [*(parameter.name for parameter in parameters), *taken]
        for option in options:
            if option not in known:
                raise ValueError(f"{name}: {unknown_name('option', option, known)}")
    return make(**options)


def _load_checkpoint(path: Path, name: str, options: dict[str, Any], *taken: str) -> Agent:
    if not path.is_file():
        raise FileNotFoundError(f"there is no checkpoint at {path}")
    from checkers_agents.model_agent import ModelAgent  # loads torch
    from checkers_agents.networks.checkpoint import holds_nnue
    from checkers_agents.nnue_agent import NnueAgent

    with holding_weights([path]):
        load: Any = NnueAgent.load if holds_nnue(path) else ModelAgent.load
        agent: Any = _build(partial(load, path), name, options, *taken)
    agent.description = name + agent.description.removeprefix(str(path))
    return agent


def _why_unknown(name: str) -> str:
    before, colon, after = name.rpartition(":")
    if colon and (before.lower() in NAMED_AGENTS or before.endswith((".py", ".safetensors"))):
        return f"expected key=value after {before + colon!r}, found {after!r}"
    if len(Path(name).parts) > 1 or Path(name).suffix:
        return f"{name} is not a run folder, a .safetensors checkpoint or a .py agent file"
    return unknown_name("agent", name, NAMED_AGENTS)
