"""Playing a tournament, one match a job."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from checkers_agents import describe
from checkers_agents.paths import user_path
from checkers_env import Agent, Board, Rules, get_rules, variant_name
from checkers_env.devices.cpu import available_cores
from checkers_env.variants import Variant
from checkers_experiments.cluster import Failure, Pool, open_pool
from checkers_experiments.cluster.cache import (
    digest,
    discard_unfinished_results,
    load_result,
    result_file,
    save_result,
)
from checkers_experiments.cluster.snapshots import AgentSnapshot, runs_user_code, snapshot_agents
from checkers_experiments.evaluation.match import checked_size, play_match
from checkers_experiments.evaluation.openings import OPENINGS_VERSION, given_openings
from checkers_experiments.evaluation.players import (
    Player,
    aids_of,
    limiting_moves,
    loading,
    rules_for,
)
from checkers_experiments.locking import sole_use
from checkers_experiments.tournament.entrants import (
    Entrant,
    find_anchor,
    list_entrants,
    list_meetings,
)
from checkers_experiments.tournament.ratings import Standing, rate
from checkers_experiments.tournament.results import Tournament
from checkers_experiments.user_text import printable

DEFAULT_PAIRS = 50

_Key = TypeVar("_Key")
_Source = AgentSnapshot | Agent


class _Checked(NamedTuple):
    """What the first load of an agent showed."""

    source: _Source
    description: str
    rules: Rules | None
    aids: tuple[str, ...]
    cache_key: str | None


class _Terms(NamedTuple):
    """What all matches share."""

    variant: str
    pairs: int
    seed: int
    openings: str | Path | None
    openings_key: str | None
    move_timeout: float | None


class _Meeting(NamedTuple):
    match: dict[str, Any]
    pair_scores: list[float]
    distinct: float  # the share of pairs that were not replays


def play_tournament(
    agents: Sequence[Player],
    variant: Variant | None = None,
    pairs: int = DEFAULT_PAIRS,
    seed: int = 0,
    *,
    gauntlet: bool = False,
    checkpoints: bool = False,
    anchor: Player | None = None,
    openings: str | Path | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_timeout: float | None = None,
    on_match: Callable[[int, int], object] | None = None,
) -> Tournament:
    """Play each meeting as `play_match` would, and rate all the agents together.

    A match that fails is listed in the result's `failures`, and the others go on.

    Args:
        agents: Names or objects. A run folder alone stands for all its checkpoints. An object
            plays its matches in this process, so it need not pickle.
        gauntlet: The first agent meets each of the others, and they do not meet.
        checkpoints: Every run folder stands for all its checkpoints.
        anchor: The agent whose rating is 0. By default the first that finished a match.
        out: A folder that keeps the finished matches of bots and checkpoints, for reuse.
        workers: Local processes, by default one a core. With 0, matches run in this one, unless
            a user's file plays under a time limit: only a process can be stopped for certain.
        scheduler: The address of a Dask scheduler, whose workers play in their place.
        move_timeout: The most seconds for a move, or `math.inf`. The default is generous.
        on_match: Called as each match ends, with how many have ended and how many there are.
    """
    pairs, seed = checked_size(pairs, seed)
    entrants = list_entrants(agents, checkpoints)
    names, meetings = [entrant.name for entrant in entrants], list_meetings(entrants, gauntlet)
    anchor_index = None if anchor is None else find_anchor(entrants, anchor)
    loadable = [entrant.name for entrant in entrants if entrant.agent is None]
    if workers is None:
        workers = min(available_cores(), len(meetings))
    elif workers == 0 and move_timeout != math.inf and any(map(runs_user_code, loadable)):
        workers = 1
    with limiting_moves(move_timeout), ExitStack() as stack:
        if out := None if out is None else user_path(out):  # it may be a run's folder
            stack.enter_context(sole_use(out, "playing a tournament", ".tournament.lock"))
            discard_unfinished_results(out)
        shared = None if scheduler is None else out or Path.cwd()
        snapshots = iter(stack.enter_context(snapshot_agents(loadable, shared)))
        pool = stack.enter_context(open_pool(workers, scheduler))
        sources = [next(snapshots) if e.agent is None else e.agent for e in entrants]
        checked, hung = _check_all(pool, sources, seed, move_timeout)
        rules = rules_for(list(checked.values()), variant)
        openings_key = _openings(rules, openings, seed)[1]
        terms = _Terms(variant_name(rules), pairs, seed, openings, openings_key, move_timeout)

        outcomes: dict[tuple[int, int], Any] = {}
        jobs, keys, reused = {}, {}, []
        for a, b in meetings:
            if a in hung or b in hung:
                outcomes[a, b] = hung.get(a) or hung[b]
                continue
            if checked[a].cache_key and checked[b].cache_key:
                players = names[a], checked[a].cache_key, names[b], checked[b].cache_key
                keys[a, b] = [*players, terms.variant, pairs, seed, openings_key]
            if (
                out
                and (key := keys.get((a, b)))
                and (kept := load_result(result_file(out, key), key))
            ):
                outcomes[a, b] = _Meeting(**kept)
                reused.append((names[a], names[b]))
            else:
                jobs[a, b] = partial(_meet, terms, checked[a].source, checked[b].source)
        if out:
            _say_what_is_reused(out, reused, len(meetings), names, checked)
        if on_match:
            for ended in range(1, len(outcomes) + 1):
                on_match(ended, len(meetings))
        for meeting, outcome in _run(pool, jobs):
            if out and meeting in keys and not isinstance(outcome, Failure):
                save_result(result_file(out, keys[meeting]), keys[meeting], outcome._asdict())
            outcomes[meeting] = outcome
            if on_match:
                on_match(len(outcomes), len(meetings))

    played = {key: outcomes[key] for key in meetings if not isinstance(outcomes[key], Failure)}
    failed = {
        f"{names[a]} against {names[b]}: ": outcomes[a, b]
        for a, b in meetings
        if (a, b) not in played
    }
    if not played:
        preamble, failure = next(iter(failed.items()))
        failure.reraise(f"no match was finished. {preamble}")
    for traceback in dict.fromkeys(failure.user_traceback for failure in failed.values()):
        sys.stderr.write(printable(traceback, keep="\n"))
    anchor_index = min(min(played)) if anchor_index is None else anchor_index
    matches = tuple(
        meeting.match
        | {"a": names[a], "b": names[b]}
        | {"aids_a": list(checked[a].aids), "aids_b": list(checked[b].aids)}
        for (a, b), meeting in played.items()
    )
    return Tournament(
        terms.variant,
        seed,
        names[anchor_index],
        _standings(entrants, checked, played, anchor_index),
        matches,
        tuple(preamble + failure.message for preamble, failure in failed.items()),
        tuple(reused),
    )


def _run(pool: Pool, jobs: Mapping[_Key, partial[Any]]) -> Iterator[tuple[_Key, Any]]:
    """As `pool.run`, except that the jobs with an agent object run in this process."""
    here = [key for key, job in jobs.items() if any(hasattr(arg, "choose") for arg in job.args)]
    with open_pool(0) as this_process:
        for runner, keys in (
            (pool, [key for key in jobs if key not in here]),
            (this_process, here),
        ):
            for index, outcome in runner.run([jobs[key] for key in keys]):
                yield keys[index], outcome


def _check_all(
    pool: Pool, sources: Sequence[_Source], seed: int, move_timeout: float | None
) -> tuple[dict[int, _Checked], dict[int, Failure]]:
    """The agents that load, and those that hang. Any other failure to load is a refusal.

    Workers load them, since they may have a GPU or a library that this machine lacks.
    """
    checked, hung = {}, {}
    jobs = {i: partial(_check, source, seed, move_timeout) for i, source in enumerate(sources)}
    for index, outcome in _run(pool, jobs):
        if not isinstance(outcome, Failure):
            checked[index] = outcome
        elif outcome.timed_out:
            hung[index] = outcome
        else:
            outcome.reraise()
    return dict(sorted(checked.items())), hung


def _check(source: _Source, seed: int, move_timeout: float | None) -> _Checked:
    if isinstance(source, AgentSnapshot):
        with limiting_moves(move_timeout), loading(source.name):
            source, agent = source.first_load(seed)
        key = source.cache_key(agent)
    else:
        agent, key = source, None
    rules = getattr(agent, "rules", None)
    return _Checked(
        source, describe(agent), rules if isinstance(rules, Rules) else None, aids_of(agent), key
    )


def _openings(
    rules: Rules, file: str | Path | None, seed: int
) -> tuple[list[Board] | None, str | None]:
    """A file's openings, and what stands for them, or for the standard ones, in a cache key."""
    if file is None:
        return None, f"standard {OPENINGS_VERSION}" if seed else None
    boards = given_openings(rules, file)
    return boards, digest(str([(board.fen(), board.moves) for board in boards]).encode())


def _say_what_is_reused(
    out: Path,
    reused: Sequence[tuple[str, str]],
    total: int,
    names: Sequence[str],
    checked: dict[int, _Checked],
) -> None:
    lines = [f"reusing {len(reused)} of {total} matches from {out}"] if reused else []
    if unknown := [names[index] for index, agent in checked.items() if not agent.cache_key]:
        lines.append(f"keeping no match of {', '.join(unknown)}, whose inputs may change unseen")
    for line in lines:
        print(printable(f"checkers-env: {line}."), file=sys.stderr)


def _meet(terms: _Terms, a: _Source, b: _Source) -> _Meeting:
    boards, key = _openings(get_rules(terms.variant), terms.openings, terms.seed)
    if key != terms.openings_key:
        raise ValueError(f"{terms.openings} has changed since the tournament began")
    with limiting_moves(terms.move_timeout):
        players = _load(a, terms.seed), _load(b, terms.seed + 1)
        with _one_torch_thread():
            match = play_match(*players, terms.variant, terms.pairs, terms.seed, boards)
    games = [game.score for game in match.played]
    pair_scores = [(one + other) / 2 for one, other in zip(games[::2], games[1::2], strict=True)]
    return _Meeting(match.to_dict(timed=False), pair_scores, sum(match.evidence) / terms.pairs)


def _load(source: _Source, seed: int) -> Agent:
    if not isinstance(source, AgentSnapshot):
        return source
    with loading(source.name):
        return source.load(seed)


def _one_torch_thread() -> AbstractContextManager[None]:
    """Fix the order of a network's sums, so that its moves do not depend on the free cores."""
    if "torch" not in sys.modules:  # bots never load it
        return nullcontext()
    from checkers_agents.hardware import torch_threads

    return torch_threads(1)


def _standings(
    entrants: Sequence[Entrant],
    checked: dict[int, _Checked],
    played: dict[tuple[int, int], _Meeting],
    anchor: int,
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
        aids = checked[player].aids if player in checked else ()
        standings.append(Standing(*entrant[:3], *rating, wins, draws, losses, aids))
    return tuple(sorted(standings, key=lambda row: (row.rating is None, -(row.rating or 0))))
