"""Playing a tournament, one match a job."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from checkers_agents.loading.players import AnyAgent, as_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.paths import user_path
from checkers_env import Agent, Board, Rules, get_rules, variant_name
from checkers_env.devices.cpu import available_cores
from checkers_env.playing.decision import Illegal, checked_illegal
from checkers_env.playing.player import Player, Profile
from checkers_env.playing.timed import checked_timeout, loading
from checkers_env.variants import Variant, corrections
from checkers_experiments.cluster import Failure, Pool, open_pool
from checkers_experiments.cluster.cache import (
    discard_unfinished_results,
    load_result,
    result_file,
    save_result,
)
from checkers_experiments.cluster.snapshots import AgentSnapshot, snapshot_agents
from checkers_experiments.evaluation.match import checked_size, play_match
from checkers_experiments.evaluation.openings import OPENINGS_VERSION, given_openings
from checkers_experiments.fingerprints import digest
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
_Pair = tuple[int, int]  # of entrants
_Source = AgentSnapshot | Agent


class _Checked(NamedTuple):
    """What the first load of an agent showed."""

    source: _Source
    profile: Profile
    cache_key: str | None

    def facts(self, side: str) -> dict[str, Any]:
        """For a match's record, since one that an earlier release kept may lack them."""
        checkpoint = self.profile.checkpoint and self.profile.checkpoint.to_dict()
        return {f"aids_{side}": list(self.profile.aids), f"checkpoint_{side}": checkpoint}


class _Terms(NamedTuple):
    """What all matches share."""

    variant: str
    pairs: int
    seed: int
    openings: str | Path | None
    openings_key: str | None
    move_timeout: float | None
    illegal: Illegal


class _Meeting(NamedTuple):
    match: dict[str, Any]
    pair_scores: list[float]
    distinct: float  # the share of pairs that were not replays


def play_tournament(
    agents: Sequence[AnyAgent],
    variant: Variant | None = None,
    pairs: int = DEFAULT_PAIRS,
    seed: int = 0,
    *,
    gauntlet: bool = False,
    checkpoints: bool = False,
    anchor: AnyAgent | None = None,
    openings: str | Path | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_timeout: float | None = None,
    illegal: Illegal = "raise",
    on_match: Callable[[int, int], object] | None = None,
) -> Tournament:
    """Play a round robin or a gauntlet, and fit Elo ratings to all its results together.

    Each match is played as by `play_match`. A match that fails is listed in the result's
    `failures`, and the others continue.

    Args:
        agents: Agents, or their names. If the only entry is a run folder, all its checkpoints take
            part. Matches that involve an agent object run in this process, so the object does not
            have to be picklable.
        variant: The rule set, as for `play_match`.
        pairs: The number of pairs of games in each match.
        seed: The random seed, as for `play_match`.
        gauntlet: Play only the matches between the first agent and each of the others.
        checkpoints: Replace every run folder in `agents` with all its checkpoints.
        anchor: The agent whose rating is fixed at 0. The default is the first listed agent that
            finished a match.
        openings: A file of openings to use instead of the standard ones.
        out: A folder in which finished matches between bots and checkpoints are saved, so that a
            later tournament can reuse them.
        workers: The number of local processes, by default one per core. With 0, matches run in this
            process. The exception is a user's code under a time limit, which gets one worker,
            because only a separate process can be stopped reliably.
        scheduler: The address of a Dask scheduler, to play on its workers instead.
        move_timeout: The time limit per move in seconds, as for `play_match`.
        illegal: With "raise", an illegal move fails that match. With "forfeit", it loses that game.
        on_match: A function that is called as each match ends, with the number of matches that have
            ended and the total number.
    """
    pairs, seed = checked_size(pairs, seed)
    checked_timeout(move_timeout)
    checked_illegal(illegal)
    entrants = list_entrants(agents, checkpoints)
    names, meetings = [entrant.name for entrant in entrants], list_meetings(entrants, gauntlet)
    anchor_index = None if anchor is None else find_anchor(entrants, anchor)
    loadable = [AgentSpec.parse(entrant.name) for entrant in entrants if entrant.agent is None]
    if workers is None:
        workers = min(available_cores(), len(meetings))
    elif workers == 0 and move_timeout != math.inf and any(s.runs_user_code for s in loadable):
        workers = 1
    folder = None if out is None else user_path(out)
    with ExitStack() as stack:
        if folder:  # it may be a run's, which has a lock of its own
            stack.enter_context(sole_use(folder, "playing a tournament", ".tournament.lock"))
            discard_unfinished_results(folder)
        shared = None if scheduler is None else folder or Path.cwd()
        snapshots = iter(stack.enter_context(snapshot_agents(loadable, shared)))
        pool = stack.enter_context(open_pool(workers, scheduler))
        sources = [next(snapshots) if e.agent is None else e.agent for e in entrants]
        check = partial(_check, seed=seed, move_timeout=move_timeout)
        checked, hung = _check_all(pool, dict(enumerate(sources)), check)
        rules = rules_for([agent.profile for agent in checked.values()], variant)
        # An agent for several rule sets may have other weights and aids in each.
        several = {i: one.source for i, one in checked.items() if len(one.profile.rule_sets) > 1}
        checked_again, hung_now = _check_all(pool, several, partial(check, rules=rules))
        checked, hung = checked | checked_again, hung | hung_now
        openings_key = _openings(rules, openings, seed)[1]
        terms = _Terms(
            variant_name(rules), pairs, seed, openings, openings_key, move_timeout, illegal
        )

        lost = {(a, b): why for a, b in meetings if (why := hung.get(a) or hung.get(b))}
        due = [meeting for meeting in meetings if meeting not in lost]
        cache = _MatchCache(folder, terms, names, checked)
        kept = cache.load(due)
        jobs = {
            (a, b): partial(_meet, terms, checked[a].source, checked[b].source)
            for a, b in due
            if (a, b) not in kept
        }
        objects = [pair for pair in jobs if any(entrants[i].agent is not None for i in pair)]
        outcomes: dict[_Pair, Any] = {}
        for meeting, outcome in chain(lost.items(), kept.items(), _run(pool, jobs, objects)):
            if meeting in jobs and isinstance(outcome, _Meeting):
                cache.save(meeting, outcome)
            outcomes[meeting] = outcome
            if on_match:
                on_match(len(outcomes), len(meetings))

    played, failures = _sort_out({meeting: outcomes[meeting] for meeting in meetings}, names)
    anchor_index = min(min(played)) if anchor_index is None else anchor_index
    standings = _standings(entrants, checked, played, anchor_index)
    matches = tuple(
        meeting.match
        | {"a": names[a], "b": names[b]}
        | checked[a].facts("a")
        | checked[b].facts("b")
        for (a, b), meeting in played.items()
    )
    reused = tuple((names[a], names[b]) for a, b in kept)
    return Tournament(
        terms.variant, seed, names[anchor_index], standings, matches, failures, reused
    )


@dataclass
class _MatchCache:
    """The matches that a folder keeps, which are those between agents with a `cache_key`."""

    folder: Path | None
    terms: _Terms
    names: Sequence[str]
    agents: Mapping[int, _Checked]

    def load(self, meetings: Sequence[_Pair]) -> dict[_Pair, _Meeting]:
        """Return the saved matches, and report on stderr what is reused or cannot be saved."""
        if not self.folder:
            return {}
        keys = {meeting: key for meeting in meetings if (key := self._key(*meeting))}
        found = {m: load_result(result_file(self.folder, key), key) for m, key in keys.items()}
        if kept := {meeting: _Meeting(**result) for meeting, result in found.items() if result}:
            _say(f"reusing {len(kept)} of {len(meetings)} matches from {self.folder}")
        if unknown := [self.names[i] for i, agent in self.agents.items() if not agent.cache_key]:
            _say(
                f"not saving the matches of {', '.join(unknown)} for reuse, since changes to their "
                "inputs cannot be detected"
            )
        return kept

    def save(self, meeting: _Pair, outcome: _Meeting) -> None:
        if self.folder and (key := self._key(*meeting)):
            save_result(result_file(self.folder, key), key, outcome._asdict())

    def _key(self, a: int, b: int) -> list[Any] | None:
        players = self.names[a], self.agents[a].cache_key, self.names[b], self.agents[b].cache_key
        terms = self.terms.variant, self.terms.pairs, self.terms.seed, self.terms.openings_key
        return [*players, *terms, *corrections(self.terms.variant)] if all(players) else None


def _sort_out(
    outcomes: Mapping[_Pair, Any], names: Sequence[str]
) -> tuple[dict[_Pair, _Meeting], tuple[str, ...]]:
    """The finished matches, and why the others failed. Users' tracebacks go to standard error."""
    played = {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, _Meeting)}
    failed = {
        f"{names[a]} against {names[b]}: ": failure
        for (a, b), failure in outcomes.items()
        if isinstance(failure, Failure)
    }
    if not played:
        preamble, failure = next(iter(failed.items()))
        failure.reraise(f"no match was finished. {preamble}")
    for traceback in dict.fromkeys(failure.user_traceback for failure in failed.values()):
        sys.stderr.write(printable(traceback, keep="\n"))
    return played, tuple(preamble + failure.message for preamble, failure in failed.items())


def _run(
    pool: Pool, jobs: Mapping[_Key, partial[Any]], here: Sequence[_Key]
) -> Iterator[tuple[_Key, Any]]:
    """As `pool.run`, but the jobs `here` have an agent object, and so run in this process."""
    elsewhere = [key for key in jobs if key not in here]
    with open_pool(0) as this_process:
        for runner, keys in (pool, elsewhere), (this_process, here):
            for index, outcome in runner.run([jobs[key] for key in keys]):
                yield keys[index], outcome


def _check_all(
    pool: Pool, sources: Mapping[int, _Source], check: Callable[[_Source], _Checked]
) -> tuple[dict[int, _Checked], dict[int, Failure]]:
    """The agents that load, and those that hang. Any other failure to load is a refusal.

    Workers load them, since they may have a GPU or a library that this machine lacks.
    """
    checked, hung = {}, {}
    jobs = {i: partial(check, source) for i, source in sources.items()}
    objects = [i for i, source in sources.items() if not isinstance(source, AgentSnapshot)]
    for index, outcome in _run(pool, jobs, objects):
        if not isinstance(outcome, Failure):
            checked[index] = outcome
        elif outcome.timed_out:
            hung[index] = outcome
        else:
            outcome.reraise()
    return dict(sorted(checked.items())), hung


def _check(
    source: _Source, seed: int, move_timeout: float | None, rules: Rules | None = None
) -> _Checked:
    if isinstance(source, AgentSnapshot):
        with loading(str(source.spec), move_timeout):
            source, agent = source.first_load(seed)
        key = source.cache_key(agent, rules or "american")
    else:
        agent, key = source, None
    player = Player(agent)
    return _Checked(source, player.profile_in(rules) if rules else player.profile, key)


def _openings(
    rules: Rules, file: str | Path | None, seed: int
) -> tuple[list[Board] | None, str | None]:
    """A file's openings, and what stands for them, or for the standard ones, in a cache key."""
    if file is None:
        return None, f"standard {OPENINGS_VERSION}" if seed else None
    boards = given_openings(rules, file)
    return boards, digest(str([(board.fen(), board.moves) for board in boards]).encode())


def _say(text: str) -> None:
    print(printable(f"checkers-env: {text}."), file=sys.stderr)


def _meet(terms: _Terms, a: _Source, b: _Source) -> _Meeting:
    boards, key = _openings(get_rules(terms.variant), terms.openings, terms.seed)
    if key != terms.openings_key:
        raise ValueError(f"{terms.openings} has changed since the tournament began")
    with (
        _loaded(a, terms.seed, terms) as one,
        _loaded(b, terms.seed + 1, terms) as other,
        _one_torch_thread(),
    ):
        match = play_match(one, other, terms.variant, terms.pairs, terms.seed, boards)
    pair_scores = np.reshape([game.score for game in match.played], (-1, 2)).mean(axis=1).tolist()
    return _Meeting(match.to_dict(timed=False), pair_scores, sum(match.evidence) / terms.pairs)


@contextmanager
def _loaded(source: _Source, seed: int, terms: _Terms) -> Iterator[Player]:
    if not isinstance(source, AgentSnapshot):
        yield as_player(source, seed, terms.move_timeout, terms.illegal)
        return
    with loading(str(source.spec), terms.move_timeout):
        agent = source.load(seed)
    with closing(as_player(agent, seed, terms.move_timeout, terms.illegal)) as player:
        yield player


def _one_torch_thread() -> AbstractContextManager[None]:
    """Fix the order of a network's sums, so that its moves do not depend on the free cores."""
    if "torch" not in sys.modules:  # bots never load it
        return nullcontext()
    from checkers_agents.runtime.hardware import torch_threads

    return torch_threads(1)


def _standings(
    entrants: Sequence[Entrant],
    checked: dict[int, _Checked],
    played: dict[_Pair, _Meeting],
    anchor: int,
) -> tuple[Standing, ...]:
    scores = {key: meeting.pair_scores for key, meeting in played.items()}
    ratings = rate(len(entrants), scores, anchor, min(m.distinct for m in played.values()))
    tallies = np.zeros((len(entrants), 3), int)
    for (a, b), meeting in played.items():
        tally = [meeting.match[key] for key in ("wins", "draws", "losses")]
        tallies[a] += tally
        tallies[b] += tally[::-1]
    standings = []
    for player, (entrant, rating) in enumerate(zip(entrants, ratings, strict=True)):
        wins, draws, losses = tallies[player].tolist()
        known = checked.get(player)
        aids, checkpoint = (known.profile.aids, known.profile.checkpoint) if known else ((), None)
        standings.append(Standing(*entrant[:3], *rating, wins, draws, losses, aids, checkpoint))
    return tuple(sorted(standings, key=lambda row: (row.rating is None, -(row.rating or 0))))
