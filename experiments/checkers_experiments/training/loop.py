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

from checkers_agents.learners import Learner, Report, Setup
from checkers_agents.learners.registry import find_learner, how_it_plays
from checkers_agents.loading.agents import holding_weights
from checkers_agents.networks.flops import network_flops
from checkers_agents.runtime.evaluations import counting
from checkers_env import get_rules
from checkers_env.playing.time_limits import agent_time
from checkers_experiments.training.code_copies import CodeCopies
from checkers_experiments.training.config import RunConfig
from checkers_experiments.training.first_weights import initial_network, new_network
from checkers_experiments.training.interrupts import held_signals, pass_on
from checkers_experiments.training.keys import flatten
from checkers_experiments.training.metrics import MetricsLog
from checkers_experiments.training.monitor import (
    check_strength,
    load_opponents,
    playing_style,
    require_players,
    require_possible,
)
from checkers_experiments.training.planning import Plan, plan_new_run, plan_resume
from checkers_experiments.training.presets import DEFAULT_PRESET, code_files
from checkers_experiments.training.process_group import ProcessGroup, join_process_group
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.soundness import (
    require_all_weights_trained,
    require_no_divergence,
    require_one_run,
    require_opponents_played,
    require_same_weights,
    require_spending,
)
from checkers_experiments.training.starts import start_boards
from checkers_experiments.training.state import Counters, Snapshot

_GAMES, _LEARNER, _TORCH = range(3)  # what a seed is for
_ITERATIONS_COMPARED = 20  # among the ranks. Later, unlike machines' rounding could add up.


class IterationMetrics(dict[str, float]):
    """An iteration's metrics by name, with what a progress display needs to explain them."""

    loss_terms: tuple[str, ...] = ()  # the names of those whose sum is minimised
    played_with: str | None = None  # how the network chose its moves, if there was a check


# Called on rank 0 after each iteration with the counters, the share of the budget that is spent,
# and the iteration's metrics. Returning True saves and stops the run.
Observer = Callable[[Counters, float, IterationMetrics], bool | None]


@dataclass(frozen=True)
class RunResult:
    """A run as it was last saved.

    Attributes:
        model: Its latest weights, for `load_agent` or `load_network`.
        config: Its settings in full.
        counters: The `iterations`, `steps`, `evaluations`, `seconds` and `training_flops` that it
            has spent.
        finished: False if it was stopped before its budget was spent.
    """

    model: Path
    config: RunConfig
    counters: Counters
    finished: bool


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
    """Continue a run. `changes` may set its budget, device, threads, monitor and peak rate.

    So may edits to its config.toml. A Python file that the run's settings name is run only if
    `changes` names it too, or with `trust_code`.
    """
    folder = RunFolder(run_dir)
    plan = plan_resume(folder, folder.read_snapshot(), changes or {}, trust_code=trust_code)
    return run_plan(plan, folder, observer)


def run_plan(
    plan: Plan,
    folder: RunFolder,
    observer: Observer | None,
    say: Callable[[str], object] = lambda line: None,
) -> RunResult:
    """`say` is told the run's precision, which of the user's files are new, and if it is over."""
    config, folder.origin = plan.config, plan.origin
    if not config.budgets:
        raise ValueError("a run needs a budget. Set minutes, steps, evaluations or flops")
    named = config.init, *config.opponents.agents, *config.monitor.opponents
    with holding_weights(named), ExitStack() as stack:
        require_possible(get_rules(config.variant), config.monitor)
        group = stack.enter_context(join_process_group(config.device, config.threads))
        stack.enter_context(_gpu_memory_explained())
        # The run seeds torch's own generators, for dropout and the like. The caller's come back.
        device = group.hardware.network_device
        stack.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        require_one_run(folder.path, config.seed, group)
        snapshot = None
        with group.sharing_refusals():
            if group.leads:
                stack.enter_context(folder.held())
                if plan.resumes:
                    snapshot = folder.read_snapshot()
                else:
                    folder.require_unused()
        run = _Run(config, folder, group, snapshot)
        say(f"Precision: {run.learner.precision}")
        signals = stack.enter_context(held_signals())  # until now there was nothing to save
        run.open_folder(stack, observer, say)
        if run.progress >= 1:
            say(f"The run has already spent its budget, in {run.counters.steps:,} steps")
        while run.progress < 1 and not run.iterate(lambda: bool(signals)):
            pass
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
            "the device ran out of memory. Lower learner.games, learner.batch_size or the "
            "network's size"
        ) from error


class _Run:
    """One rank's part in a run. All ranks call each public method, and rank 0 writes the files."""

    def __init__(
        self, config: RunConfig, folder: RunFolder, group: ProcessGroup, snapshot: Snapshot | None
    ) -> None:
        self.config, self.folder, self.group = config, folder, group
        snapshot = group.from_leader(snapshot)
        self.counters = replace(snapshot.counters) if snapshot else Counters()
        if snapshot:
            self.network, self._started_from = new_network(config), snapshot.started_from
            snapshot.restore_network(self.network.module)
        else:
            self.network, self._started_from = initial_network(config)
            self.config = config.model_copy(update={"network": self.network.config})
        self.learner = self._new_learner()
        require_players(self.learner, self.network, config.monitor)
        if snapshot:
            snapshot.restore_learner(self.learner, group.rank)
        self._observer: Observer | None = None
        self._stop_asked, self._idle_iterations = False, 0

    @property
    def progress(self) -> float:
        return self.counters.progress(self.config)

    def open_folder(
        self, stack: ExitStack, observer: Observer | None, say: Callable[[str], object]
    ) -> None:
        if self.learner.league:
            stack.callback(self.learner.league.close)
        self._write_state()
        if self.group.leads:
            self._observer = observer
            self.folder.describe(self.config, self.learner.precision)
            self.folder.drop_checkpoints_after(self.counters.steps)
            files = code_files(flatten(self.config.model_dump()))
            self._code = CodeCopies(self.folder.code, files, self.counters.steps)
            for copy in self._code.keep(self.counters.steps):
                say(f"{copy.name} has been edited. The new version is kept as {copy}")
            self._log = stack.enter_context(
                closing(MetricsLog(self.folder, self.counters, self.config))
            )

    def iterate(self, signalled: Callable[[], bool]) -> bool:
        """Play, learn and record once. Returns whether any rank wants to stop."""
        before, group, counters = self.progress, self.group, self.counters
        self.learner.random.manual_seed(self._seed(_LEARNER))
        self._seed_torch()
        started = agent_time()  # which leaves out compiles and suspensions
        with counting(self.learner.network) as counted:
            report = self._ask_learner(before)
        # A rank's time includes its waits for one that was stopped, so the shortest counts.
        seconds = group.least(max(agent_time() - started, 1e-6))
        require_no_divergence(
            self.learner, report.metrics, counters.iterations + 1, self.folder.path
        )
        require_all_weights_trained(self.learner)
        require_opponents_played(self.learner)
        if counters.iterations < _ITERATIONS_COMPARED:
            require_same_weights(self.learner, group)
        group.share_buffers(self.network)

        # Every rank must reach the same verdict on the budget, so they share their figures.
        wants_stop = signalled() or self._stop_asked
        wants_save = time.monotonic() - self._saved_at >= self.config.monitor.save_seconds
        own_flops = self.learner.count_flops(report, counted)
        steps, evaluations, stops, saves, *flops = group.total(
            [report.steps, report.evaluations, wants_stop, wants_save, *own_flops]
        )
        counters.iterations += 1
        counters.steps += int(steps)
        counters.evaluations += int(evaluations)
        counters.seconds += seconds
        counters.add_flops(*flops)
        budgets = list(self.config.budgets)
        spent = {
            "minutes": seconds,
            "steps": steps,
            "evaluations": evaluations,
            "flops": sum(flops),
        }
        self._idle_iterations = 0 if any(map(spent.get, budgets)) else self._idle_iterations + 1
        require_spending(self._idle_iterations, budgets)
        metrics = IterationMetrics(report.metrics)
        metrics.loss_terms = self.learner.logged_loss_terms()
        metrics["charts/SPS"] = steps / seconds
        metrics["charts/evaluations_per_second"] = evaluations / seconds
        metrics.update(self._compute())
        if group.leads:
            self._check(before, metrics)
            self._code.keep(counters.steps - int(steps))  # files may be imported late
            self._log.write(counters, metrics)
        if saves:
            self.save()
        if self._observer and self._observer(replace(counters), min(self.progress, 1.0), metrics):
            self._stop_asked = True
        return stops > 0 or (group.size == 1 and (self._stop_asked or signalled()))

    def save(self) -> None:
        if self.group.leads:
            self._log.make_durable()
        self._write_state()

    def _ask_learner(self, progress: float) -> Report:
        """One iteration, with its report in plain numbers."""
        self.learner.progress = progress
        report = self.learner.iterate(progress)
        if not isinstance(report, Report):
            raise ValueError(f"a learner's iterate must return a Report, not {report!r:.60}")
        if not (report.steps >= 0 and report.evaluations >= 0):
            raise ValueError(f"a learner's Report cannot hold a negative count: {report!r:.60}")
        with torch.no_grad():
            metrics = {name: float(value) for name, value in report.metrics.items()}
        # A mean over no rows is no fault, unless it is part of the loss.
        metrics = {
            name: value
            for name, value in (metrics | self.learner.take_logs()).items()
            if math.isfinite(value) or name.startswith("losses/")
        }
        return Report(int(report.steps), int(report.evaluations), metrics)

    def _check(self, progress_before: float, metrics: IterationMetrics) -> None:
        """If a check is due, play it, add its results to `metrics`, and keep a checkpoint."""
        monitor = self.config.monitor
        if int(min(self.progress, 1.0) * monitor.checks) <= int(progress_before * monitor.checks):
            return
        agent = self.learner.agent_for(self.network, sims=monitor.sims)
        metrics.update(check_strength(agent, self.network.rules, monitor))
        metrics.played_with = playing_style(agent)
        self.folder.keep_checkpoint(self.network, self.counters.steps, self._card())

    def _write_state(self) -> None:
        own = self.learner.state_dict()
        for name, entry in own.items():
            if not isinstance(entry, torch.Tensor):
                raise ValueError(
                    f"a learner's state_dict must hold only tensors, and {name!r} is not one"
                )
        states = self.group.to_leader({name: entry.detach().cpu() for name, entry in own.items()})
        if self.group.leads:
            config, counters, history = self.config, self.counters, self._started_from
            snapshot = Snapshot.take(config, counters, self.learner, states, history)
            self.folder.save(snapshot, self.network, self._card())
        self._saved_at = time.monotonic()

    def _compute(self) -> dict[str, float]:
        """The network's size, and the FLOPs that the run has spent if they are known."""
        names = "selfplay_flops", "learning_flops", "training_flops"
        figures = {name: getattr(self.counters, name) for name in names}
        figures["parameters"] = sum(weight.numel() for weight in self.network.parameters())
        return {name: figure for name, figure in figures.items() if figure is not None}

    def _card(self) -> dict[str, Any]:
        """What a checkpoint says of its training."""
        config, earlier = self.config, self._started_from or {}
        card = {
            "learner": config.learner.name,
            **how_it_plays(type(self.learner), config.learner.name),
            "seed": config.seed,
            "finished": self.progress >= 1,
            "used_tables": config.starts.uses_tables or earlier.get("used_tables", False),
        }
        card |= {"data": dict(data)} if (data := self.learner.data_record) else {}
        card |= asdict(self.counters) | self._compute()
        card["forward_flops"] = network_flops(self.learner.network, self.network.rules)
        return card | ({"started_from": earlier} if earlier else {})

    def _new_learner(self) -> Learner:
        config = self.config
        setup = Setup(
            self.network,
            config.optimizer,
            self.group.hardware,
            self._seed(_GAMES),
            start_boards(self.network.rules, config.starts, config.seed),
            config.starts.random_plies,
            config.opponents,
            load_opponents(self.network.rules, config.opponents.agents),
        )
        torch.default_generator.manual_seed(config.seed)  # the same on a resume and on every rank
        return find_learner(config.learner.name)(config.learner, setup)

    def _seed(self, purpose: int) -> int:
        """A seed of its own for each rank and iteration, so that there is no generator to save."""
        place = self.group.rank, self.counters.iterations, purpose
        return int(np.random.SeedSequence(self.config.seed, spawn_key=place).generate_state(1)[0])

    def _seed_torch(self) -> None:
        torch.default_generator.manual_seed(self._seed(_TORCH))
        if self.group.hardware.network_device.type == "cuda":
            torch.cuda.manual_seed(self._seed(_TORCH))
