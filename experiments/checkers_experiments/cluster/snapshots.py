"""Agents that jobs load many times, held to what their names stood for at the start."""

import ast
import shutil
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from checkers_agents import AgentError, describe, load_agent
from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.paths import full_path, user_path
from checkers_agents.weights.shipped import PRETRAINED, find_weights
from checkers_env import Agent
from checkers_env.options import split_options
from checkers_experiments.cluster.cache import digest
from checkers_experiments.files import files_opened

NETWORK_PLAY_VERSION = 3  # goes up whenever the same weights and options would play other moves
_WEIGHTS_SUFFIXES = (".safetensors", ".onnx", ".pt", ".pth", ".h5", ".keras", ".gguf")


@dataclass(frozen=True)
class AgentSnapshot:
    """An agent's name, from `snapshot_agents`. It pickles, so a job can take it to a worker."""

    spec: AgentSpec
    weights: Path | None = None  # a copy, which training cannot replace
    inputs: dict[str, str] = field(default_factory=dict)  # digests of what users' code has read

    def load(self, seed: int = 0) -> Agent:
        """As `load_agent` would have at the start. AgentError if one of `inputs` has changed."""
        agent = self._load(seed)
        for file, before in self.inputs.items():
            if not Path(file).is_file() or digest(Path(file).read_bytes()) != before:
                raise AgentError(f"{self.spec} is no longer the same agent: {file} has changed")
        return agent

    def first_load(self, seed: int = 0) -> tuple[Self, Agent]:
        """The agent, and a snapshot for later loads that knows which files users' code read.

        Those are the files that Python opened, and the weights that its options or its code name.
        """
        if not self.spec.runs_user_code:
            return self, self._load(seed)
        with files_opened() as opened:
            agent = self._load(seed)
        read = [file for file, only_read in opened.items() if only_read]
        files = [file for file in (Path(file).absolute() for file in read) if is_users_file(file)]
        files += named_weights(
            self.spec.options.values(), [file for file in files if file.suffix == ".py"]
        )
        inputs = {str(file): digest(file.read_bytes()) for file in files}
        return replace(self, inputs=inputs), agent

    def cache_key(self, agent: Agent) -> str | None:
        """All that decides the play of `agent`, which this snapshot loaded.

        None for users' code, whose results must be neither kept nor reused. It may read files
        through a C library, the environment or a server, so it is never known to be unchanged.
        """
        if self.spec.runs_user_code:
            return None
        if weights := (PRETRAINED if self.spec.kind == "pretrained" else self.weights):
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


def named_weights(options: Iterable[object], sources: Sequence[Path]) -> list[Path]:
    """C libraries open weights unseen, so take each option or string that names such a file."""
    texts = {(Path.cwd(), str(value)) for value in options}
    for source in sources:
        nodes = ast.walk(ast.parse(source.read_bytes()))
        strings = [n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str]
        texts |= {(folder, text) for folder in (Path.cwd(), source.parent) for text in strings}
    found = []
    for folder, text in sorted(texts):
        with suppress(ValueError, OSError):  # most strings are no paths
            path = folder / user_path(split_options(text)[0])
            file = find_weights(str(path)) or path
            if text.strip(" ./") and file.suffix in _WEIGHTS_SUFFIXES and file.is_file():
                found.append(file)
    return found


def is_users_file(file: Path) -> bool:
    """Not the system's, a library's or a cache of compiled code.

    `sys.prefix` would not tell, since it may be /usr or the project's own folder.
    """
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    is_systems = any(map(file.is_relative_to, (sysconfig.get_path("stdlib"), "/proc", "/sys")))
    is_cache = file.suffix in (".pyc", ".nbi", ".nbc")
    return not (is_library or is_systems or is_cache) and file.is_file()
