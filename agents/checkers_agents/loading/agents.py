"""From an agent's name, `NAME[:key=value,...]`, to the agent."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from checkers_agents.bots.alphabeta import AlphaBeta
from checkers_agents.bots.greedy import Greedy
from checkers_agents.bots.noisy import Noisy
from checkers_agents.bots.perfect import Perfect
from checkers_agents.bots.random import Random
from checkers_agents.bots.uct import Mcts
from checkers_agents.hub.client import HubAgent
from checkers_agents.nnue.champion import Champion
from checkers_agents.players.agent_files import FileAgent
from checkers_agents.players.spec import BUILT_IN, AgentSpec
from checkers_agents.runtime.options import require_known
from checkers_agents.weights.saved import holding_files
from checkers_agents.weights.shipped import find_weights
from checkers_env import Agent
from checkers_env.options import unknown_name

_BOTS = {bot.name: bot for bot in (Random, Greedy, Noisy, Mcts, AlphaBeta, Perfect, Champion)}


def load_agent(name: str | os.PathLike[str] | AgentSpec, seed: int = 0) -> Agent:
    """Create an agent from a name of the form `NAME[:key=value,...]`.

    Args:
        name: A built-in agent, a checkpoint, a run folder or a Python file that defines
            `make_agent`. Options follow a colon, as in "mcts:sims=100".
        seed: The agent's random seed. A `seed` option in the name takes precedence.
    """
    spec = AgentSpec.parse(name)
    if spec.kind == "file":
        return FileAgent(spec.path, spec.options, seed)
    if spec.kind == "hub":
        return HubAgent(**spec.options)  # type: ignore[arg-type]
    if spec.kind == "bot":
        require_known(_BOTS[spec.base], spec.base, spec.options)
        options: dict[str, Any] = {"seed": seed} | spec.options
        return _BOTS[spec.base](**options)
    if spec.kind == "pretrained":
        from checkers_agents.loading.pretrained import load_pretrained  # loads torch

        return load_pretrained(spec, seed)
    if spec.checkpoint:
        from checkers_agents.loading.checkpoints import load_checkpoint  # loads torch

        return load_checkpoint(spec.checkpoint, str(spec.checkpoint), spec.options, {"seed": seed})
    raise ValueError(_why_unknown(spec.base))


def holding_weights(agents: Iterable[object]) -> AbstractContextManager[None]:
    """Within the block, the checkpoints that these agents' names stand for are read only once."""
    files = []
    for name in (str(agent) for agent in agents if isinstance(agent, str | Path | AgentSpec)):
        with suppress(ValueError, OSError):  # loading will say what is wrong with the name
            files.append(find_weights(name) or AgentSpec.parse(name).checkpoint)
    return holding_files(filter(None, files))


def _why_unknown(name: str) -> str:
    before, colon, after = name.rpartition(":")
    if colon and (before.lower() in BUILT_IN or before.endswith((".py", ".safetensors"))):
        return f"expected key=value after {before + colon!r}, found {after!r}"
    if len(Path(name).parts) > 1 or Path(name).suffix:
        return f"{name} is not a run folder, a .safetensors checkpoint or a .py agent file"
    return unknown_name("agent", name, BUILT_IN)
