"""A run's counters, and the snapshot from which it resumes."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, ValidationError
from torch import Tensor, nn

from checkers_agents.learners import Learner
from checkers_agents.learners.state import without_layout
from checkers_agents.networks.tensor_files import read_versioned, shape_mismatch, write_tensors
from checkers_agents.runtime.settings import Settings, explain
from checkers_experiments.fingerprints import DIGEST_LENGTH
from checkers_experiments.training.budgets import spent_share
from checkers_experiments.training.config import RunConfig
from checkers_experiments.training.migration import (
    learner_of_format_1,
    learner_of_format_2,
    learner_of_format_3,
    optimizer_of_format_1,
)
from checkers_experiments.training.renamed_keys import current_settings

_FORMAT, _VERSION = "checkers-env run state", 4
_MIGRATIONS = {1: learner_of_format_1, 2: learner_of_format_2, 3: learner_of_format_3}
_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Digest = Annotated[str, AfterValidator(lambda text: text[:DIGEST_LENGTH])]  # once stored in full


@dataclass
class Counters:
    """What the run has spent, over all ranks and all resumes."""

    iterations: _Count = 0
    steps: _Count = 0
    evaluations: _Count = 0
    seconds: NonNegativeFloat = 0.0
    selfplay_flops: NonNegativeFloat | None = 0.0  # None if the run began before they were counted
    learning_flops: NonNegativeFloat | None = 0.0

    @property
    def training_flops(self) -> float | None:
        if self.selfplay_flops is None or self.learning_flops is None:
            return None
        return self.selfplay_flops + self.learning_flops

    def add_flops(self, selfplay: float, learning: float) -> None:
        if self.selfplay_flops is not None and self.learning_flops is not None:
            self.selfplay_flops += selfplay
            self.learning_flops += learning

    def progress(self, config: RunConfig) -> float:
        """The spent share of whichever budget is nearest its end."""
        spending = asdict(self) | {"training_flops": self.training_flops}
        return spent_share(spending, config.budgets)


class Origin(Settings):
    """Where a run's settings came from, so that a resume can tell what has been edited since."""

    source: dict[str, Any] | None = None
    """What the user's config files said, and under `extends` the preset that they built on."""
    starts: _Digest | None = None
    """A digest of the positions in `starts.file`."""
    opponents: dict[str, _Digest] = Field(default_factory=dict)
    """A digest of each checkpoint among `opponents.agents`."""
    replaced_config: _Digest | None = None
    """A digest of the run's config.toml, from a state's write until that file has caught up."""


class _Facts(Settings):
    """What the file holds beside its tensors."""

    config: dict[str, Any]
    counters: Counters
    started_from: dict[str, Any] | None = None
    origin: Origin = Origin()


@dataclass(frozen=True)
class Snapshot:
    """The weights and the optimizer, which all ranks share, and each rank's learner."""

    settings: dict[str, object]
    counters: Counters
    network: dict[str, Tensor]
    optimizer: dict[str, Tensor]
    learners: list[dict[str, Tensor]]
    started_from: dict[str, Any] | None = None  # how the weights named by `init` were trained
    origin: Origin = field(default_factory=Origin)
    version: int = _VERSION

    @classmethod
    def take(
        cls,
        config: RunConfig,
        counters: Counters,
        learner: Learner,
        learners: list[dict[str, Tensor]],
        started_from: dict[str, Any] | None = None,
    ) -> Self:
        """`learners` are the state dicts of all ranks."""
        tensors = learner.network.state_dict(), learner.optimizer.state_dict(), learners
        return cls(config.model_dump(mode="json"), replace(counters), *tensors, started_from)

    @classmethod
    def read(cls, path: Path) -> Self:
        version, tensors, facts = read_versioned(path, _FORMAT, [*_MIGRATIONS, _VERSION])
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        try:
            stored = _Facts.model_validate(facts)
        except ValidationError as error:
            raise ValueError(f"{path} has a malformed entry: {explain(error)}") from None
        if version == 1:
            optimizer, learners = optimizer_of_format_1(parts["optimizer"]), [parts["experience"]]
        else:
            ranks = sum(part.startswith("rank") for part in parts)
            optimizer, learners = parts["optimizer"], [parts[f"rank{n}"] for n in range(ranks)]
        if stored.counters.iterations and "selfplay_flops" not in facts["counters"]:
            stored.counters.selfplay_flops = stored.counters.learning_flops = None
        history = stored.started_from, stored.origin, version
        settings = current_settings(stored.config)
        return cls(settings, stored.counters, parts["network"], optimizer, learners, *history)

    def write(self, path: Path) -> None:
        parts = {"network": self.network, "optimizer": self.optimizer}
        parts |= {f"rank{rank}": state for rank, state in enumerate(self.learners)}
        tensors = {f"{part}/{key}": t for part, state in parts.items() for key, t in state.items()}
        facts: dict[str, Any] = {"config": self.settings, "counters": asdict(self.counters)}
        facts |= {"started_from": self.started_from} if self.started_from else {}
        facts["origin"] = self.origin.model_dump(mode="json", exclude_none=True)
        write_tensors(path, _FORMAT, _VERSION, tensors, facts)

    def restore_network(self, network: nn.Module) -> None:
        if (wrong := shape_mismatch(self.network, network.state_dict())) is not None:
            raise ValueError(f"the saved network's {wrong!r} does not fit the run's settings")
        network.load_state_dict(self.network)

    def restore_learner(self, learner: Learner, rank: int = 0) -> None:
        """A rank that the run did not have keeps its new games."""
        learner.optimizer.load_state_dict(self.optimizer)
        for saved in self.learners[rank : rank + 1]:
            state = saved if self.version == _VERSION else _MIGRATIONS[self.version](saved, learner)
            learner.load_state_dict(state)
            for name, tensor in without_layout(learner.state_dict()).items():
                if (
                    name in state
                    and not tensor.cpu().isclose(state[name], 0, 0, equal_nan=True).all()
                ):
                    raise ValueError(
                        f"the learner's {name!r} was not restored, because state_dict returns a "
                        "copy. Return the tensor itself, or restore it in load_state_dict"
                    )
