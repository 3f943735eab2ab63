"""A run's counters, and the snapshot from which it resumes."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, ValidationError
from torch import Tensor

from checkers_agents.learners.base import Learner
from checkers_agents.networks.tensor_files import misfit, read_tensors, write_tensors
from checkers_agents.settings import Settings, explain
from checkers_experiments.training.config import RunConfig

_FORMAT, _VERSION = "checkers-env run state", 1
_PARTS = ("network", "optimizer", "experience")
_Count = Annotated[int, Field(ge=0, lt=2**63)]


@dataclass
class Counters:
    """What the run has spent, over all ranks and all resumes."""

    iterations: _Count = 0
    steps: _Count = 0
    evaluations: _Count = 0
    seconds: NonNegativeFloat = 0.0

    def progress(self, config: RunConfig) -> float:
        """The spent share of whichever budget is nearest its end."""
        spending = (
            (self.seconds / 60, config.minutes),
            (self.steps, config.steps),
            (self.evaluations, config.evaluations),
        )
        return max(spent / budget for spent, budget in spending if budget)


class Origin(Settings):
    """Where a run's settings came from, so that a resume can tell what has been edited since."""

    source: dict[str, Any] | None = None
    """What the user's config files said, and under `extends` the preset that they built on."""
    starts: str | None = None
    """A digest of the positions in `starts.file`."""
    replaced_config: str | None = None
    """A digest of the run's config.toml, from a state's write until that file has caught up."""


class _Facts(Settings):
    """What the file holds beside its tensors."""

    config: dict[str, Any]
    counters: Counters
    started_from: dict[str, Any] | None = None
    origin: Origin = Origin()


@dataclass(frozen=True)
class Snapshot:
    """The weights and the optimizer, which all ranks share, and rank 0's games and memory."""

    settings: dict[str, object]
    counters: Counters
    network: dict[str, Tensor]
    optimizer: dict[str, Tensor]
    experience: dict[str, Tensor] = field(default_factory=dict)
    started_from: dict[str, Any] | None = None  # how the weights named by `init` were trained
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def take(
        cls,
        config: RunConfig,
        counters: Counters,
        learner: Learner,
        started_from: dict[str, Any] | None = None,
    ) -> Self:
        tensors = learner.network.state_dict(), learner.optimizer.state_dict(), learner.experience()
        return cls(config.model_dump(mode="json"), replace(counters), *tensors, started_from)

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors, facts = read_tensors(path, _FORMAT, _VERSION)
        network, optimizer, experience = (
            {key.partition("/")[2]: t for key, t in tensors.items() if key.startswith(f"{part}/")}
            for part in _PARTS
        )
        try:
            stored = _Facts.model_validate(facts)
        except ValidationError as error:
            raise ValueError(f"{path} has a malformed entry: {explain(error)}") from None
        counters, started_from = stored.counters, stored.started_from
        return cls(
            stored.config, counters, network, optimizer, experience, started_from, stored.origin
        )

    def write(self, path: Path) -> None:
        tensors = {f"{part}/{key}": t for part in _PARTS for key, t in getattr(self, part).items()}
        facts: dict[str, Any] = {"config": self.settings, "counters": asdict(self.counters)}
        facts |= {"started_from": self.started_from} if self.started_from else {}
        facts["origin"] = self.origin.model_dump(mode="json", exclude_none=True)
        write_tensors(path, _FORMAT, _VERSION, tensors, facts)

    def restore(self, learner: Learner) -> None:
        if (wrong := misfit(self.network, learner.network.state_dict())) is not None:
            raise ValueError(f"the saved network's {wrong!r} does not fit the run's settings")
        learner.network.load_state_dict(self.network)
        learner.optimizer.load_state_dict(self.optimizer)
        if self.experience:
            learner.restore_experience(self.experience)
