"""An agent's name, `NAME[:key=value,...]`, parsed."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from checkers_agents.runtime.paths import user_path
from checkers_agents.runtime.user_code import sources_run
from checkers_agents.weights.shipped import find_weights
from checkers_env.options import Option, join_options, split_options

BOTS = ("random", "greedy", "noisy", "mcts", "alphabeta", "perfect", "champion")
BUILT_IN = (*BOTS, "pretrained", "hub")  # these take precedence over folders of the same name
BUDGETS = ("depth", "nodes", "seconds", "sims")
CODE_OPTIONS = ("network", "learner")  # which name the Python files of a checkpoint

Kind = Literal["bot", "pretrained", "hub", "file", "checkpoint"]


@dataclass(frozen=True)
class AgentSpec:
    """What a name says. Nothing is loaded, and a file that it names need not exist.

    The options of our own agents are in lower case, apart from paths.
    """

    base: str
    kind: Kind
    options: dict[str, Option]

    @classmethod
    def parse(cls, name: "str | os.PathLike[str] | AgentSpec") -> "AgentSpec":
        if isinstance(name, AgentSpec):
            return name
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"an agent's name is text or a path, not {name!r}")
        base, options = split_options(os.fspath(name))
        if Path(base).suffix.lower() == ".py":
            return cls(base, "file", options)
        as_typed = split_options(os.fspath(name), lower_keys=True)[1]
        if base.lower() == "hub":
            return cls("hub", "hub", as_typed)
        options = {
            key: value.lower() if isinstance(value, str) and key not in CODE_OPTIONS else value
            for key, value in as_typed.items()
        }
        if base.lower() not in BUILT_IN:
            return cls(base, "checkpoint", options)
        return cls(base.lower(), "bot" if base.lower() in BOTS else "pretrained", options)

    def __str__(self) -> str:
        return join_options(self.base, self.options)

    def with_options(self, **options: Option) -> Self:
        return replace(self, options=self.options | options)

    def with_budget(self, **budget: Option) -> Self:
        """In place of any budget that it has."""
        kept = {key: value for key, value in self.options.items() if key not in BUDGETS}
        return replace(self, options=kept | budget)

    @property
    def has_budget(self) -> bool:
        """Whether its options say how to search."""
        return not self.options.keys().isdisjoint((*BUDGETS, "rule"))

    @property
    def checkpoint(self) -> Path | None:
        """The weights of a run folder or a checkpoint. Shipped weights have versions instead."""
        return find_weights(self.base) if self.kind == "checkpoint" else None

    @property
    def weights_name(self) -> str:
        """What `init` calls the weights that it plays with."""
        if self.kind != "pretrained":
            return self.base
        # Version 2 transfers only from American, and a user's player is given one network.
        is_old_transfer = self.options.get("transfer") and self.options.get("version") == 2
        usual = {"weights": "american"} if is_old_transfer or "learner" in self.options else {}
        chosen = {key: value for key, value in self.options.items() if key == "weights"}
        return join_options(self.base, {**usual, **chosen})

    @property
    def code_files(self) -> list[str]:
        """The Python files that loading it would run."""
        files = [str(file) for key, file in self.options.items() if key.lower() in CODE_OPTIONS]
        return [self.base] * (self.kind == "file") + files

    @property
    def runs_user_code(self) -> bool:
        """An agent file, an engine, or a checkpoint that needs a file."""
        return self.kind == "hub" or bool(self.code_files)

    @property
    def inputs(self) -> list[str]:
        """All that may be a file: its weights, its options, its code and what that imported."""
        imported = [path for file in self.code_files for path in sources_run(file)]
        parts = self.checkpoint, *self.code_files, *imported, *self.options.values()
        return [str(part) for part in parts if part]

    @property
    def path(self) -> Path:
        return user_path(self.base)


def without_engines(names: tuple[str, ...]) -> tuple[str, ...]:
    """Refuse Hub engines in settings, since a shared config file must not start programs."""
    for name in names:
        if AgentSpec.parse(name).kind == "hub":
            raise ValueError(
                f"a setting cannot start an external engine, as {name!r} would. Load the engine "
                "from your own agent file instead"
            )
    return names


def files_named(name: str) -> list[str]:
    """The `inputs` of an agent's name. An object's description may be any text, and have none."""
    with suppress(ValueError, OSError):
        return AgentSpec.parse(name).inputs
    return []
