"""Who plays, and who meets whom."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, count
from pathlib import Path
from typing import NamedTuple

from checkers_agents.loading.players import AnyAgent, as_player
from checkers_agents.players.spec import AgentSpec
from checkers_env import Agent
from checkers_env.options import unknown_name
from checkers_experiments.checkpoints import FOLDER, kept_checkpoints

_MAX_ENTRANTS = 100


class Entrant(NamedTuple):
    name: str  # for `load_agent`, unless there is an `agent`
    source: str  # as it was listed. All the checkpoints of a run have the same.
    steps: int | None = None  # of a checkpoint's training
    agent: Agent | None = None  # if it was given as an object


def list_entrants(agents: Sequence[AnyAgent], checkpoints: bool) -> list[Entrant]:
    """With `checkpoints`, or if it is the only agent, a run folder stands for its checkpoints."""
    agents = [agents] if isinstance(agents, str | Path) else agents
    entrants: list[Entrant] = []
    for agent in agents:
        if isinstance(agent, str | Path):
            name = str(agent).strip()
            entrants += _expand(name) if checkpoints or len(agents) == 1 else [Entrant(name, name)]
            continue
        taken = [entrant.name for entrant in entrants] + [a for a in agents if isinstance(a, str)]
        player = as_player(agent)
        name = _free_name(player.profile.description, taken)
        entrants.append(Entrant(name, name, agent=player.agent))
    if not 2 <= len(entrants) <= _MAX_ENTRANTS:
        raise ValueError(
            f"a tournament takes from 2 to {_MAX_ENTRANTS} agents or checkpoints of a run, not "
            f"{len(entrants)}"
        )
    name, times = Counter(entrant.name for entrant in entrants).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{name} is listed twice")
    return entrants


def list_meetings(entrants: Sequence[Entrant], gauntlet: bool) -> list[tuple[int, int]]:
    """Everyone meets everyone, or in a gauntlet the first agent listed meets the others."""
    meetings = list(combinations(range(len(entrants)), 2))
    if not gauntlet:
        return meetings
    runs_it = [entrant.source == entrants[0].source for entrant in entrants]
    if all(runs_it):
        raise ValueError("a gauntlet needs opponents after the first agent")
    return [(a, b) for a, b in meetings if runs_it[a] != runs_it[b]]


def find_anchor(entrants: Sequence[Entrant], anchor: AnyAgent) -> int:
    for index, entrant in enumerate(entrants):
        if anchor is entrant.agent or str(anchor).strip() in (entrant.name, entrant.source):
            return index
    raise ValueError(unknown_name("anchor", str(anchor), (entrant.name for entrant in entrants)))


def _free_name(description: str, taken: Sequence[str]) -> str:
    """Objects of one class may all have the same description."""
    names = (f"{description} ({number})" if number > 1 else description for number in count(1))
    return next(name for name in names if name not in taken)


def _expand(name: str) -> list[Entrant]:
    spec = AgentSpec.parse(name)
    if not (spec.checkpoint and (folder := spec.path).is_dir()):
        return [Entrant(name, name)]
    files = kept_checkpoints(folder)
    if not files:
        raise FileNotFoundError(f"there are no checkpoints in {folder / FOLDER}")
    return [
        Entrant(str(replace(spec, base=str(file))), name, steps) for steps, file in files.items()
    ]
