"""Snapshots of agents, so that every job loads the same agent even if its files change."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from checkers_agents import AgentError, describe, load_agent
from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.paths import full_path
from checkers_agents.weights.shipped import find_weights
from checkers_env import Agent
from checkers_env.variants import Variant
from checkers_experiments.fingerprints import changed_files, digest, fingerprint

NETWORK_PLAY_VERSION = 3  # goes up whenever the same weights and options would play other moves


@dataclass(frozen=True)
class AgentSnapshot:
    """An agent's name, from `snapshot_agents`. It pickles, so a job can take it to a worker."""

    spec: AgentSpec
    weights: Path | None = None  # a copy, which training cannot replace
    inputs: dict[str, str] = field(default_factory=dict)  # the fingerprint of users' code

    def load(self, seed: int = 0) -> Agent:
        """As `load_agent` would have at the start. AgentError if one of `inputs` has changed."""
        agent = self._load(seed)
        if changed := changed_files(self.inputs):
            raise AgentError(f"{self.spec} is no longer the same agent: {changed[0]} has changed")
        return agent

    def first_load(self, seed: int = 0) -> tuple[Self, Agent]:
        """The agent, and a snapshot that knows its code and the files that its options name."""
        named = fingerprint(self.spec.options.values() if self.spec.runs_user_code else ())
        agent = self._load(seed)
        inputs = named | fingerprint(code=self.spec.code_files)
        return replace(self, inputs=inputs), agent

    def cache_key(self, agent: Agent, variant: Variant = "american") -> str | None:
        """All that decides how `agent`, which this snapshot loaded, plays this rule set.

        None for users' code, whose results must be neither kept nor reused. It may read files
        through a C library, the environment or a server, so it is never known to be unchanged.
        """
        if self.spec.runs_user_code:
            return None
        named = None if self.spec.kind == "bot" else find_weights(self.spec.weights_name, variant)
        if weights := self.weights or named:
            return f"{describe(agent)} {digest(weights.read_bytes())} {NETWORK_PLAY_VERSION}"
        return describe(agent)

    def _load(self, seed: int) -> Agent:
        if self.weights is None:
            return load_agent(self.spec, seed)
        copy, original = str(self.weights), str(self.spec.checkpoint)
        try:
            agent: Any = load_agent(replace(self.spec, base=copy), seed)
        except ValueError as error:
            error.args = (str(error).replace(copy, original),)
            raise
        agent.description = describe(agent).replace(copy, original)
        return agent


@contextmanager
def snapshot_agents(
    names: Sequence[str | AgentSpec], shared: Path | None = None
) -> Iterator[list[AgentSnapshot]]:
    """Copy the weights that the names stand for, until the block ends.

    The copies lie in a hidden folder within `shared`, which workers on other machines must see,
    or else among the system's temporary files.
    """
    with ExitStack() as stack:
        snapshots, folder = [], None
        copies: dict[Path, Path] = {}  # one for each file, however many names stand for it
        for index, spec in enumerate(map(AgentSpec.parse, names)):
            weights, copy = spec.checkpoint, None
            if weights and weights.is_file():
                folder = folder or stack.enter_context(TemporaryDirectory("", ".weights-", shared))
                if (original := full_path(weights)) not in copies:
                    copies[original] = _copied(weights, Path(folder, str(index)))
                copy = copies[original]
            snapshots.append(AgentSnapshot(spec, copy and copy.absolute()))
        yield snapshots


def _copied(weights: Path, folder: Path) -> Path:
    """With its run's config, which tells whether an older model's run had finished."""
    folder.mkdir()
    with suppress(OSError):
        shutil.copy(weights.with_name("config.toml"), folder)
    return Path(shutil.copyfile(weights, folder / weights.name))
