"""Running a suite, or what is left of one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations, groupby
from pathlib import Path
from typing import Any
from uuid import uuid4

from checkers_agents import load_agent
from checkers_agents.paths import user_path
from checkers_env.devices.cpu import available_cores
from checkers_env.saving import write_atomically
from checkers_experiments.benchmark.folder import DUELS, RESULT, hold_folder
from checkers_experiments.benchmark.jobs import complete_run, play_head_to_head
from checkers_experiments.benchmark.plan import Run, plan_runs
from checkers_experiments.benchmark.report import write_report
from checkers_experiments.benchmark.suite import Suite, load_suite
from checkers_experiments.benchmark.summary import Duel, SuiteResult, summarise
from checkers_experiments.cluster import Failure, Pool, open_pool
from checkers_experiments.cluster.cache import digest, load_result, result_file, save_result
from checkers_experiments.cluster.snapshots import AgentSnapshot
from checkers_experiments.evaluation.players import rules_for
from checkers_experiments.exam import testset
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
    """Train and measure each run that `out` lacks, and write the report there.

    A run that fails is listed in the result's `failures`, and the others go on.

    Args:
        suite: A `Suite`, a TOML file, or the name of a suite that ships with the package.
        workers: Local processes, in place of the suite's own number. With 0, runs use this one.
        scheduler: The address of a Dask scheduler. Its workers must see `out` at the same path.
        log: Given a line of text as each job ends.
    """
    suite = suite if isinstance(suite, Suite) else load_suite(suite)
    runs, out = plan_runs(suite), user_path(out).absolute()
    question = measuring_question(suite)
    workers = suite.workers if workers is None else workers
    if workers is None:
        workers = max(1, min(len(runs), available_cores() // suite.threads))
    with open_pool(workers, scheduler) as pool, hold_folder(out, runs):
        jobs = _Jobs(suite, out, pool, log)
        finished = jobs.complete_runs(runs, question)
        duels = jobs.play_duels([run for run, _ in finished])
        result = summarise(suite, runs, finished, duels, sorted(jobs.failures))
        write_report(result, out)
    return result


def measuring_question(suite: Suite) -> dict[str, Any]:
    """All that decides the measuring of a run. A bad opponent is refused here, before training."""
    opponents = [load_agent(name) for name in suite.evaluation.opponents]
    for variant in suite.variants:
        rules_for(opponents, variant)
    measures = suite.evaluation.model_dump(mode="json", exclude={"head_to_head_pairs"})
    snapshots = map(AgentSnapshot, suite.evaluation.opponents)
    versions = [s.cache_key(a) or uuid4().hex for s, a in zip(snapshots, opponents, strict=True)]
    return measures | {"versions": versions, "exam": testset.VERSION}


class _Jobs:
    """Gives a pool the work that is left, and notes what fails."""

    def __init__(self, suite: Suite, out: Path, pool: Pool, log: Callable[[str], object]) -> None:
        self._measures, self._out, self._pool, self._log = suite.evaluation, out, pool, log
        self.failures: list[str] = []

    def complete_runs(self, runs: Sequence[Run], question: Any) -> list[tuple[Run, Any]]:
        """Each finished run with its result, in the order of the plan."""
        results = [load_result(self._out / run.folder / RESULT, question) for run in runs]
        due = [index for index, result in enumerate(results) if result is None]
        self._log(f"Runs: {len(due)} to do, {len(runs) - len(due)} already done")
        jobs = [partial(complete_run, self._out, runs[i], self._measures, question) for i in due]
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

    def play_duels(self, runs: Sequence[Run]) -> list[Duel]:
        """The head-to-head matches between runs of the same rule set and seed."""
        if not self._measures.head_to_head_pairs:
            return []
        groups = groupby(runs, key=lambda run: (run.seed, run.variant))
        pairs = [pair for _, group in groups for pair in combinations(group, 2)]
        models = {run.folder: RunFolder(self._out / run.folder).model for run in runs}
        digests = {key: digest(model.read_bytes()) for key, model in models.items()}
        size = [self._measures.head_to_head_pairs, list(self._measures.sims)]
        questions = [[digests[a.folder], digests[b.folder], a.seed, *size] for a, b in pairs]
        files = [result_file(self._out / DUELS, q) for q in questions]
        results = list(map(load_result, files, questions))
        due = [index for index, result in enumerate(results) if result is None]
        self._log(f"Head-to-head: {len(due)} to do, {len(pairs) - len(due)} already done")
        jobs = [
            partial(play_head_to_head, models[a.folder], models[b.folder], self._measures, a.seed)
            for a, b in (pairs[index] for index in due)
        ]
        for ended, (place, outcome) in enumerate(self._pool.run(jobs), 1):
            index = due[place]
            a, b = pairs[index]
            if self._succeeded(f"{ended}/{len(due)}", f"{a.algorithm} against {b}", outcome):
                results[index] = outcome
                save_result(files[index], questions[index], outcome)
        return [Duel(a, b, result) for (a, b), result in zip(pairs, results, strict=True) if result]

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
