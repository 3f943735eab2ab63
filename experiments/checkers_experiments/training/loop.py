"""The outer loop that every learner runs under: budget, checks, saves and resumes."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numba.core import event

from checkers_agents.learners.base import Learner, Report, Setup
from checkers_agents.learners.registry import blame_learner, find_learner
from checkers_agents.networks.model import Network
from checkers_env import get_rules
from checkers_experiments.training.config import BUDGETS, RunConfig
from checkers_experiments.training.first_weights import initial_network, new_network
from checkers_experiments.training.interrupts import held_signals, pass_on
from checkers_experiments.training.metrics import MetricsLog
from checkers_experiments.training.monitor import check_strength, require_possible
from checkers_experiments.training.planning import Plan, plan_new_run, plan_resume
from checkers_experiments.training.presets import DEFAULT_PRESET
from checkers_experiments.training.process_group import ProcessGroup, join_process_group
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.starts import start_boards
from checkers_experiments.training.state import Counters, Snapshot

# Weights that are still finite can overflow the next iteration's sums, and must not be saved.
_MAX_WEIGHT = 1e6

# Called on rank 0 after each iteration with the counters, the share of the budget that is spent,
# and the iteration's metrics. Returning True saves and stops the run.
Observer = Callable[[Counters, float, dict[str, float]], bool | None]


@dataclass(frozen=True)
class RunResult:
    model: Path
    config: RunConfig
    counters: Counters
    finished: bool  # False if it was stopped before its budget was spent


def train(
    config: RunConfig | str | Path = DEFAULT_PRESET,
    run_dir: str | Path = "runs/quick",
    observer: Observer | None = None,
) -> RunResult:
    """Start a run from a config, a preset or a file. An existing run is never overwritten."""
    return run_plan(plan_new_run(config), RunFolder(run_dir), observer)


def resume(
    run_dir: str | Path,
    changes: Mapping[str, Any] | None = None,
    observer: Observer | None = None,
    *,
    trust_code: bool = False,
) -> RunResult:
    """Go on with a run. `changes` may set its budget, device, threads, monitor and peak rate.

    So may edits to its config.toml. A Python file that the run's settings name is run only if
    `changes` names it too, or with `trust_code`.
    """
    folder = RunFolder(run_dir)
    plan = plan_resume(folder, folder.read_snapshot(), changes or {}, trust_code=trust_code)
    return run_plan(plan, folder, observer)


def run_plan(plan: Plan, folder: RunFolder, observer: Observer | None) -> RunResult:
    config, folder.origin = plan.config, plan.origin
    if not any(getattr(config, budget) for budget in BUDGETS):
        raise ValueError("a run needs a budget: set minutes, steps or evaluations")
    require_possible(get_rules(config.variant), config.monitor)
    with ExitStack() as stack:
        group = stack.enter_context(join_process_group(config.device, config.threads))
        stack.enter_context(_gpu_memory_explained())
        snapshot = None
        with group.sharing_refusals():
            if group.leads:
                stack.enter_context(folder.held())
                if plan.resumes:
                    snapshot = folder.read_snapshot()
                else:
                    folder.require_unused()
        run = _Run(config, folder, group, snapshot)
        signals = stack.enter_context(held_signals())  # until now there was nothing to save
        if group.leads:
            run.open_folder(stack, observer)
        while run.progress < 1 and not run.iterate(lambda: bool(signals)):
            pass
        if group.leads:
            run.save()
    finished = run.progress >= 1
    pass_on(signals, finished)
    return RunResult(folder.model, run.config, run.counters, finished)


@contextmanager
def _gpu_memory_explained() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(
            "the device ran out of memory; lower learner.games, learner.batch_size or the "
            "network's size"
        ) from error


class _Run:
    """One rank's part in a run."""

    def __init__(
        self, config: RunConfig, folder: RunFolder, group: ProcessGroup, snapshot: Snapshot | None
    ) -> None:
        self.config, self.folder, self.group = config, folder, group
        # The other ranks take the weights, and start new games with an empty memory.
        shared = group.from_leader(snapshot and replace(snapshot, experience={}))
        snapshot = snapshot or shared
        self.counters = replace(snapshot.counters) if snapshot else Counters()
        if snapshot:
            self.learner = self._new_learner(new_network(config))
            self._started_from = snapshot.started_from
            snapshot.restore(self.learner)
        else:
            network, self._started_from = initial_network(config)
            self.config = config.model_copy(update={"network": network.config})
            self.learner = self._new_learner(network)
        self._observer: Observer | None = None
        self._stop_asked = False

    @property
    def progress(self) -> float:
        return self.counters.progress(self.config)

    def open_folder(self, stack: ExitStack, observer: Observer | None) -> None:
        self._observer = observer
        self._write_state()
        self.folder.describe(self.config)
        self.folder.drop_checkpoints_after(self.counters.steps)
        self._log = stack.enter_context(closing(MetricsLog(self.folder, self.counters)))

    def iterate(self, signalled: Callable[[], bool]) -> bool:
        """Play, learn and record once. Returns whether any rank wants to stop."""
        before, group = self.progress, self.group
        self.learner.random.manual_seed(self._seed(purpose=1))
        compiling: list[float] = []  # a first compile is not training
        started = time.perf_counter()
        with event.install_timer("numba:compiler_lock", compiling.append):
            report = self._ask_learner(before)
        seconds = max(time.perf_counter() - started - sum(compiling), 1e-6)
        self._require_sound(report.metrics)

        # Every rank must reach the same verdict on the budget, so they share their figures.
        wants_stop = signalled() or self._stop_asked
        steps, evaluations, seconds, stops = group.total(
            [report.steps, report.evaluations, seconds / group.size, wants_stop]
        )
        self.counters.iterations += 1
        self.counters.steps += int(steps)
        self.counters.evaluations += int(evaluations)
        self.counters.seconds += seconds
        if group.leads:
            rates = {
                "charts/SPS": steps / seconds,
                "charts/evaluations_per_second": evaluations / seconds,
            }
            self._record(report.metrics | rates, before)
        return stops > 0 or (group.size == 1 and (self._stop_asked or signalled()))

    def save(self) -> None:
        self._log.make_durable()
        self._write_state()

    def _ask_learner(self, progress: float) -> Report:
        """One iteration, with its report in plain numbers."""
        with blame_learner(self.config.learner.name):
            report = self.learner.iterate(progress)
            if not isinstance(report, Report):
                raise TypeError(f"iterate must return a Report, not {type(report).__name__}")
            with torch.no_grad():
                metrics = {name: float(value) for name, value in report.metrics.items()}
            return Report(int(report.steps), int(report.evaluations), metrics)

    def _record(self, metrics: dict[str, float], progress_before: float) -> None:
        monitor, progress = self.config.monitor, min(self.progress, 1.0)
        if int(progress * monitor.checks) > int(progress_before * monitor.checks):
            metrics |= check_strength(self.learner, monitor)
            self.folder.keep_checkpoint(self.learner.network, self.counters.steps, self._card())
        self._log.write(self.counters, metrics)
        if time.monotonic() - self._saved_at >= monitor.save_seconds:
            self.save()
        if self._observer and self._observer(replace(self.counters), progress, metrics):
            self._stop_asked = True

    def _write_state(self) -> None:
        with blame_learner(self.config.learner.name):  # its `memory` is called here
            snapshot = Snapshot.take(self.config, self.counters, self.learner, self._started_from)
        self.folder.save(snapshot, self.learner.network, self._card())
        self._saved_at = time.monotonic()

    def _card(self) -> dict[str, Any]:
        """What a checkpoint says of its training."""
        config, earlier = self.config, self._started_from or {}
        used_tables = config.starts.uses_tables or earlier.get("used_tables", False)
        card = {"learner": config.learner.name, "seed": config.seed, "used_tables": used_tables}
        return card | asdict(self.counters) | ({"started_from": earlier} if earlier else {})

    def _new_learner(self, network: Network) -> Learner:
        config, rules = self.config, network.rules
        setup = Setup(
            network,
            config.optimizer,
            self.group.hardware,
            self._seed(purpose=0),
            start_boards(rules, config.starts, config.seed),
            config.starts.random_plies,
        )
        with blame_learner(config.learner.name):
            return find_learner(config.learner.name)(config.learner, setup)

    def _seed(self, purpose: int) -> int:
        """A seed of its own for each rank and iteration, so that there is no generator to save."""
        place = self.group.rank, self.counters.iterations, purpose
        return int(np.random.SeedSequence(self.config.seed, spawn_key=place).generate_state(1)[0])

    def _require_sound(self, metrics: dict[str, float]) -> None:
        weights = [weight.detach() for weight in self.learner.network.parameters()]
        ends = torch.stack([end for w in weights if w.numel() for end in w.aminmax()])
        faults = {name: value for name, value in metrics.items() if not math.isfinite(value)}
        if not (largest := float(ends.abs().max())) <= _MAX_WEIGHT:
            faults["a weight"] = largest
        for name, value in faults.items():
            raise ValueError(
                f"training diverged in iteration {self.counters.iterations + 1}: {name} is "
                f"{value:.3g}. The last save in {self.folder.path} is intact; resuming it with a "
                "lower optimizer.learning_rate may help"
            )
