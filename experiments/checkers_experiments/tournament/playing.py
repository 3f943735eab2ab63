"""Playing a tournament, one match a job."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from checkers_agents import load_agent
from checkers_agents.paths import user_path
from checkers_env import variant_name
from checkers_env.devices.cpu import available_cores
from checkers_env.options import unknown_name
from checkers_env.variants import Variant
from checkers_experiments.cluster import Failure, Job, Pool, open_pool
from checkers_experiments.cluster.cache import (
    digest,
    discard_unfinished_results,
    load_result,
    result_file,
    save_result,
)
from checkers_experiments.cluster.snapshots import AgentSnapshot
from checkers_experiments.evaluation.match import checked_size, play_match
from checkers_experiments.evaluation.openings import given_openings
from checkers_experiments.evaluation.players import rules_for
from checkers_experiments.locking import sole_use
from checkers_experiments.tournament.entrants import Entrant, list_entrants, list_meetings
from checkers_experiments.tournament.ratings import rate
from checkers_experiments.tournament.results import Standing, Tournament

DEFAULT_PAIRS = 50


class _Meeting(NamedTuple):
    match: dict[str, Any]
    pair_scores: list[float]
    distinct: float  # the share of pairs that were not replays


def play_tournament(
    agents: Sequence[str | Path],
    variant: Variant | None = None,
    pairs: int = DEFAULT_PAIRS,
    seed: int = 0,
    *,
    gauntlet: bool = False,
    checkpoints: bool = False,
    anchor: str | None = None,
    openings: str | Path | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_match: Callable[[int, int], object] | None = None,
) -> Tournament:
    """Play each meeting as `play_match` would, and rate all the agents together.

    A match that fails is listed in the result's `failures`, and the others go on.

    Args:
        agents: Their names. A run folder alone stands for all its checkpoints.
        gauntlet: The first agent meets each of the others, and they do not meet.
        checkpoints: Every run folder stands for all its checkpoints.
        anchor: The agent whose rating is 0. By default the first that finished a match.
        out: A folder that keeps each finished match. Those that it holds are not played again.
        workers: Local processes, by default one a core. With 0, matches run in this one.
        scheduler: The address of a Dask scheduler, whose workers play in their place.
        on_match: Called as each match ends, with how many have ended and how many there are.
    """
    pairs, seed = checked_size(pairs, seed)
    entrants = list_entrants(agents, checkpoints)
    names, meetings = [entrant.name for entrant in entrants], list_meetings(entrants, gauntlet)
    anchor_index = _find_anchor(entrants, anchor)
    workers = min(available_cores(), len(meetings)) if workers is None else workers
    out = None if out is None else user_path(out)
    with _held(out) if out else nullcontext(), open_pool(workers, scheduler) as pool:
        # A worker checks the agents, since it may have a GPU or a library that this machine lacks.
        ((_, checked),) = pool.run([partial(_check, names, variant, seed, openings)])
        if isinstance(checked, Failure):
            checked.reraise()
        rules, agent_ids, openings_id = checked
        jobs = [
            partial(_meet, names[a], names[b], rules, pairs, seed, openings) for a, b in meetings
        ]
        questions = [
            [names[a], agent_ids[a], names[b], agent_ids[b], rules, pairs, seed, openings_id]
            if agent_ids[a] and agent_ids[b]
            else None
            for a, b in meetings
        ]
        outcomes = {}
        for index, outcome in _recall_or_play(pool, jobs, questions, out):
            outcomes[meetings[index]] = outcome
            if on_match:
                on_match(len(outcomes), len(jobs))
    played = {key: outcomes[key] for key in meetings if not isinstance(outcomes[key], Failure)}
    failures = [
        f"{names[a]} against {names[b]}: {outcomes[a, b].message}"
        for a, b in meetings
        if (a, b) not in played
    ]
    if not played:
        raise ValueError(f"no match was finished. {failures[0]}")
    if anchor is None:
        anchor_index = min(min(played))
    standings = _standings(entrants, played, anchor_index)
    matches = tuple(meeting.match for meeting in played.values())
    return Tournament(rules, seed, names[anchor_index], standings, matches, tuple(failures))


@contextmanager
def _held(out: Path) -> Iterator[None]:
    with sole_use(out, "playing a tournament", ".tournament.lock"):  # `out` may be a run's folder
        discard_unfinished_results(out)
        yield


def _find_anchor(entrants: Sequence[Entrant], anchor: str | None) -> int:
    for index, entrant in enumerate(entrants):
        if anchor is None or anchor.strip() in (entrant.name, entrant.source):
            return index
    raise ValueError(unknown_name("anchor", str(anchor), (entrant.name for entrant in entrants)))


def _check(
    names: Sequence[str], variant: Variant | None, seed: int, openings: str | Path | None
) -> tuple[str, list[str | None], str | None]:
    """The rule set that all can play, and what identifies each agent and the openings."""
    agents = [load_agent(name, seed) for name in names]
    rules, openings_id = rules_for(agents, variant), None
    if openings is not None:
        lines = [(board.fen(), board.moves) for board in given_openings(rules, openings)]
        openings_id = digest(str(lines).encode())
    keys = [AgentSnapshot(name).cache_key(agent) for name, agent in zip(names, agents, strict=True)]
    return variant_name(rules), keys, openings_id


def _recall_or_play(
    pool: Pool, jobs: Sequence[Job], questions: Sequence[Any], out: Path | None
) -> Iterator[tuple[int, Any]]:
    """As `pool.run`, for a folder that keeps the answers."""
    due = []
    for index, question in enumerate(questions):
        if out and question and (kept := load_result(result_file(out, question), question)):
            yield index, _Meeting(**kept)
        else:
            due.append(index)
    for place, outcome in pool.run([jobs[index] for index in due]):
        question = questions[due[place]]
        if out and question and not isinstance(outcome, Failure):
            save_result(result_file(out, question), question, outcome._asdict())
        yield due[place], outcome


def _meet(
    a: str, b: str, variant: str, pairs: int, seed: int, openings: str | Path | None
) -> _Meeting:
    players = load_agent(a, seed), load_agent(b, seed + 1)
    with _one_torch_thread():
        match = play_match(*players, variant, pairs, seed, openings)
    games = [game.score for game in match.played]
    pair_scores = [(one + other) / 2 for one, other in zip(games[::2], games[1::2], strict=True)]
    return _Meeting(match.to_dict() | {"a": a, "b": b}, pair_scores, sum(match.evidence) / pairs)


def _one_torch_thread() -> AbstractContextManager[None]:
    """Fix the order of a network's sums, so that its moves do not depend on the free cores."""
    if "torch" not in sys.modules:  # bots never load it
        return nullcontext()
    from checkers_agents.hardware import torch_threads

    return torch_threads(1)


def _standings(
    entrants: Sequence[Entrant], played: dict[tuple[int, int], _Meeting], anchor: int
) -> tuple[Standing, ...]:
    scores = {key: meeting.pair_scores for key, meeting in played.items()}
    ratings = rate(len(entrants), scores, anchor, min(m.distinct for m in played.values()))
    standings = []
    for player, (entrant, rating) in enumerate(zip(entrants, ratings, strict=True)):
        as_a = [meeting.match for (a, _), meeting in played.items() if a == player]
        as_b = [meeting.match for (_, b), meeting in played.items() if b == player]
        wins, draws, losses = (
            sum(match[own] for match in as_a) + sum(match[mirrored] for match in as_b)
            for own, mirrored in (("wins", "losses"), ("draws", "draws"), ("losses", "wins"))
        )
        standings.append(Standing(*entrant, *rating, wins, draws, losses))
    return tuple(sorted(standings, key=lambda row: (row.rating is None, -(row.rating or 0))))
