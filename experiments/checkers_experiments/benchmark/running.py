"""Running a suite, or what is left of one."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import combinations, groupby
from pathlib import Path
from typing import Any
from uuid import uuid4

from checkers_agents.loading.players import as_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.runtime.paths import user_path
from checkers_env.devices.cpu import available_cores
from checkers_env.saving import write_atomically
from checkers_env.variants import corrections
from checkers_experiments.benchmark.folder import (
    HEAD_TO_HEAD,
    hold_folder,
    mark_finished,
    prepare_folder,
)
from checkers_experiments.benchmark.inputs import RunInputs, inputs_advice
from checkers_experiments.benchmark.jobs import (
    complete_run,
    is_trained,
    kept_result,
    model_digest,
    play_head_to_head,
)
from checkers_experiments.benchmark.logged import logged_points
from checkers_experiments.benchmark.plan import Run, listed_runs, plan_runs, shard_of
from checkers_experiments.benchmark.report import write_report
from checkers_experiments.benchmark.suite import Suite, load_suite
from checkers_experiments.benchmark.summary import HeadToHead, SuiteResult, counted, summarise
from checkers_experiments.cluster import Failure, Pool, open_pool
from checkers_experiments.cluster.cache import load_result, result_file, save_result
from checkers_experiments.cluster.snapshots import (
    NETWORK_PLAY_VERSION,
    AgentSnapshot,
    snapshot_agents,
)
from checkers_experiments.evaluation.ladder import LADDER_VERSION
from checkers_experiments.exam import testset
from checkers_experiments.fingerprints import changed_files
from checkers_experiments.training.labels import agent_labels
from checkers_experiments.training.run_folder import RunFolder

_ERROR = "error.txt"


def run_suite(
    suite: Suite | str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    log: Callable[[str], object] = lambda line: None,
) -> SuiteResult:
    """Train and measure the runs of a benchmark suite, write its report, and return the result.

    Runs that are already finished in `out` are reused. A run that fails is listed in the result's
    `failures`, and the others continue.

    Args:
        suite: A `Suite`, a TOML file, or the name of a suite that ships with the package.
        out: The folder for the runs and the report.
        workers: The number of local processes, which overrides the suite's setting. With 0,
            everything runs in this process.
        scheduler: The address of a Dask scheduler. Its workers must see `out` at the same path.
        log: A function that is called with each line of progress.
    """
    suite = suite if isinstance(suite, Suite) else load_suite(suite)
    runs, out = plan_runs(suite), user_path(out).absolute()
    with _open_pool(suite, runs, workers, scheduler) as pool, hold_folder(out, runs) as notes:
        jobs = _Jobs(suite, out, pool, log)
        jobs.note(*notes)
        finished = jobs.complete_runs(runs)
        played = jobs.play_head_to_head([run for run, _ in finished])
        logged, unknown = logged_points(suite, out, [run for run, _ in finished])
        jobs.note(*unknown)
        failures = sorted(jobs.failures)
        result = summarise(suite, runs, finished, played, logged, failures, jobs.notes)
        write_report(result, out)
        if not failures:
            mark_finished(out, runs)
    return result


def run_shard(
    suite: Suite | str | Path,
    out: str | Path,
    index: int,
    count: int,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    log: Callable[[str], object] = lambda line: None,
) -> list[str]:
    """Train and measure one shard of a suite's runs, and return its failure messages.

    The runs are divided into `count` shards, and `index` counts from 0. Shards may run at the same
    time, on any machines that share `out`. When all have finished, call `run_suite` to write the
    report. The other arguments are those of `run_suite`.
    """
    suite = suite if isinstance(suite, Suite) else load_suite(suite)
    runs, out = shard_of(plan_runs(suite), index, count), user_path(out).absolute()
    with _open_pool(suite, runs, workers, scheduler) as pool:
        jobs = _Jobs(suite, out, pool, log)
        jobs.note(*prepare_folder(out, runs))
        jobs.complete_runs(runs)
    return sorted(jobs.failures)


def _open_pool(
    suite: Suite, runs: Sequence[Run], workers: int | None, scheduler: str | None
) -> closing[Pool]:
    check_opponents(suite)
    workers = suite.workers if workers is None else workers
    if workers is None:
        workers = max(1, min(len(runs), available_cores() // suite.threads))
    return open_pool(workers, scheduler)


def check_opponents(suite: Suite) -> None:
    """Load each opponent, so that a bad one is refused before any training."""
    opponents = [as_player(name).profile for name in suite.evaluation.opponents]
    for variant in suite.variants:
        rules_for(opponents, variant)


class _Jobs:
    """Gives a pool the work that is left, and notes what is reused and what fails."""

    def __init__(self, suite: Suite, out: Path, pool: Pool, log: Callable[[str], object]) -> None:
        self._measures, self._out, self._pool, self._log = suite.evaluation, out, pool, log
        self.failures: list[str] = []
        self.notes: list[str] = []

    def note(self, *sentences: str) -> None:
        self.notes += sentences
        for sentence in sentences:
            self._log(sentence)

    def complete_runs(self, runs: Sequence[Run]) -> list[tuple[Run, Any]]:
        """Each finished run with its result, in the order of the plan."""
        for line in inputs_advice(runs):
            self._log(line)
        with snapshot_agents(self._measures.opponents, self._out) as opponents:
            return self._with_same_inputs(self._complete_against(runs, opponents))

    def _complete_against(
        self, runs: Sequence[Run], opponents: Sequence[AgentSnapshot]
    ) -> list[tuple[Run, Any]]:
        loaded = [opponent.first_load() for opponent in opponents]
        panel = [snapshot for snapshot, _ in loaded]
        others = {"head_to_head_pairs", "metrics", "rating", "rating_pairs"}
        key = self._measures.model_dump(mode="json", exclude=others) | {
            "exam": testset.VERSION,
            "play": NETWORK_PLAY_VERSION,
        }
        if self._measures.rating:
            key |= {"rating_pairs": self._measures.rating_pairs, "ladder": LADDER_VERSION}
        keys = {}
        for variant in {run.variant for run in runs}:
            versions = (snapshot.cache_key(agent, variant) for snapshot, agent in loaded)
            # Users' code has no version, so its results get a key that never matches again.
            keys[variant] = key | {"versions": [version or uuid4().hex for version in versions]}
        results = [kept_result(self._out, run, keys[run.variant]) for run in runs]
        self._note_reuse(runs, results, panel)
        for label, (_, agent) in zip(agent_labels(self._measures.opponents), loaded, strict=True):
            if checkpoint := as_player(agent).profile.checkpoint:
                self.note(f"The opponent {label} has {checkpoint}.")
        due = [index for index, result in enumerate(results) if result is None]
        self._log(f"Runs: {len(due)} to do, {len(runs) - len(due)} already done")
        jobs = [
            partial(complete_run, self._out, runs[i], self._measures, panel, keys[runs[i].variant])
            for i in due
        ]
        for ended, (place, outcome) in enumerate(self._pool.run(jobs), 1):
            run = runs[due[place]]
            if self._succeeded(f"{ended}/{len(due)}", str(run), outcome):
                results[due[place]] = outcome
            else:
                self._keep_details(run, outcome)
        finished = [(run, result) for run, result in zip(runs, results, strict=True) if result]
        for run, _ in finished:
            (self._out / run.folder / _ERROR).unlink(missing_ok=True)
        return finished

    def play_head_to_head(self, runs: Sequence[Run]) -> list[HeadToHead]:
        """The matches between runs of the same rule set and seed."""
        if not self._measures.head_to_head_pairs:
            return []
        groups = groupby(runs, key=lambda run: (run.seed, run.variant))
        pairs = [pair for _, group in groups for pair in combinations(group, 2)]
        digests = {run.folder: model_digest(self._out, run) for run in runs}
        terms = [self._measures.head_to_head_pairs, list(self._measures.sims), NETWORK_PLAY_VERSION]
        keys = [
            [digests[a.folder], digests[b.folder], a.seed, *terms, *corrections(a.variant)]
            for a, b in pairs
        ]
        files = [result_file(self._out / HEAD_TO_HEAD, key) for key in keys]
        results = list(map(load_result, files, keys))
        due = [index for index, result in enumerate(results) if result is None]
        if kept := len(pairs) - len(due):
            self.note(f"Reused the head-to-head results of {counted(kept, 'pair')} of runs.")
        self._log(f"Head-to-head: {len(due)} to do, {kept} already done")
        jobs = [partial(play_head_to_head, self._out, *pairs[i], self._measures) for i in due]
        for ended, (place, outcome) in enumerate(self._pool.run(jobs), 1):
            index = due[place]
            a, b = pairs[index]
            if self._succeeded(f"{ended}/{len(due)}", f"{a.algorithm} against {b}", outcome):
                results[index] = outcome
                save_result(files[index], keys[index], outcome)
        played = zip(pairs, results, strict=True)
        return [HeadToHead(a, b, result) for (a, b), result in played if result]

    def _note_reuse(
        self, runs: Sequence[Run], results: Sequence[Any], panel: Sequence[AgentSnapshot]
    ) -> None:
        labelled = zip(agent_labels(self._measures.opponents), panel, strict=True)
        code = " and ".join(label for label, agent in labelled if agent.spec.runs_user_code)
        why = f", since {code} may have changed" if code else ""
        groups: dict[str, list[Run]] = {}
        for run, result in zip(runs, results, strict=True):
            if result:
                groups.setdefault("Reused the training and the scores", []).append(run)
            elif is_trained(self._out, run):
                groups.setdefault(f"Reused the training, and measured again{why}", []).append(run)
            elif RunFolder(self._out / run.folder).state.exists():
                groups.setdefault("Resumed", []).append(run)
        self.note(*(f"{done}: {listed_runs(group)}." for done, group in groups.items()))

    def _with_same_inputs(self, finished: list[tuple[Run, Any]]) -> list[tuple[Run, Any]]:
        """If runs read different versions of a file, fail those that read an outdated one."""
        stored = (RunInputs.read(self._out / run.folder) for run, _ in finished)
        records, kept = [record.files if record else {} for record in stored], []
        versions = Counter(name for name, _ in set().union(*map(dict.items, records)))
        for (run, result), record in zip(finished, records, strict=True):
            disputed = {name: record[name] for name in record if versions[name] > 1}
            if changed := changed_files(disputed, run.variant):
                self.failures.append(f"{run}: {changed[0]} changed while the suite was running")
            else:
                kept.append((run, result))
        return kept

    def _keep_details(self, run: Run, failure: Failure) -> None:
        folder, details = self._out / run.folder, failure.details or failure.message
        with suppress(OSError):  # a full disk may be the very failure
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / _ERROR, details.encode(errors="backslashreplace"))

    def _succeeded(self, count: str, job: str, outcome: Any) -> bool:
        if isinstance(outcome, Failure):
            self.failures.append(f"{job}: {outcome.message}")
            self._log(f"  {count} {job} FAILED: {outcome.message}")
            return False
        self._log(f"  {count} {job}")
        return True
