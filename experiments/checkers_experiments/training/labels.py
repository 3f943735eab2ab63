"""Short names for files and agents, in metrics and reports."""

from collections import Counter
from pathlib import Path
from typing import Any

from checkers_agents.players.spec import AgentSpec
from checkers_env.options import join_options


def short_name(value: Any) -> str:
    """A file goes by its own name, wherever it lies."""
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else str(value)


def agent_labels(names: tuple[str, ...]) -> tuple[str, ...]:
    """Agents' names without their files' folders, unless only those tell two apart."""
    labels = [
        join_options(short_name(spec.base), {k: _short_option(v) for k, v in spec.options.items()})
        for spec in map(AgentSpec.parse, names)
    ]
    uses = Counter(labels)
    return tuple(
        name if uses[label] > 1 else label for name, label in zip(names, labels, strict=True)
    )


def _short_option(value: Any) -> Any:
    return short_name(value) if isinstance(value, str) else value
