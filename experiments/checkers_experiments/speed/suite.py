"""A whole speed run."""

import math
import platform
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from statistics import median

from checkers_agents.runtime.memory import require_memory
from checkers_env import VARIANTS, get_rules, variant_name
from checkers_env.devices.cpu import available_cores
from checkers_env.devices.select import open_device
from checkers_env.engine.game import GAME
from checkers_env.envs.batch import MAX_GAMES
from checkers_env.limits import MAX_THREADS
from checkers_env.options import unknown_name
from checkers_env.variants import Variant
from checkers_experiments.machine import processor_name
from checkers_experiments.speed import workloads
from checkers_experiments.speed.plan import Plan, Trial, time_in_turns
from checkers_experiments.speed.report import Figure, SpeedReport

DEFAULT_SECONDS, MAX_SECONDS = 0.5, 600
_CPU_GAMES, _GPU_GAMES = (256, 4096, 16_384, 65_536), (4096, 65_536, 262_144)


def _selfplay_trials(plan: Plan) -> Iterator[Trial]:
    from checkers_experiments.speed.selfplay import selfplay_trials  # loads torch

    return selfplay_trials(plan)


_MATCH = "Match, depth {} against {}".format(*workloads.MATCH_DEPTHS)
_TRIALS: dict[str, Callable[[Plan], Iterator[Trial]]] = {
    "perft": partial(workloads.one_case, "Perft", workloads.count_leaves),
    "board": workloads.board_trials,
    "aec": workloads.aec_trials,
    "batch": workloads.batch_trials,
    "alphabeta": partial(workloads.one_case, "Alpha-beta", workloads.search_positions),
    "selfplay": _selfplay_trials,
    "match": partial(workloads.one_case, _MATCH, workloads.play_pairs),
    "dataset": partial(workloads.one_case, "Dataset of random", workloads.write_random_games),
}
MEASURES = (*_TRIALS, "scaling", "startup")


def measure_speed(
    measures: Sequence[str] = MEASURES,
    variants: Sequence[Variant] = tuple(VARIANTS),
    seconds: float = DEFAULT_SECONDS,
    device: str = "cpu",
    *,
    games: Sequence[int] = (),
    threads: Sequence[int] = (),
    peers: bool = True,
    on_measure: Callable[[str], object] | None = None,
) -> SpeedReport:
    """Time the chosen measures in the chosen rule sets.

    Args:
        seconds: The least time spent on each figure.
        device: "cpu", "cuda" or "cuda:N", for batches, self-play and scaling.
        games: BatchEnv's sizes. By default a few that suit the device.
        threads: Thread counts. By default one, and all the cores.
        peers: Whether to run OpenSpiel, Ludax and py-draughts too, where they are installed.
        on_measure: Called with each measure's name as it begins.
    """
    measures = [measures] if isinstance(measures, str) else list(dict.fromkeys(measures))
    if not measures:
        raise ValueError(f"there must be at least one measure; choose from {', '.join(MEASURES)}")
    for measure in measures:
        if measure not in MEASURES:
            raise ValueError(unknown_name("measure", measure, MEASURES))
    plan = _plan(variants, seconds, device, games, threads, peers)
    if "batch" in measures:
        _require_memory(plan)
    report = SpeedReport(_hardware(plan), seconds, missing=plan.missing)
    for measure in measures:
        if on_measure:
            on_measure(measure)
        if measure == "scaling":
            from checkers_experiments.speed.scaling import measure_scaling  # loads torch

            report.scaling = list(measure_scaling(plan))
        elif measure == "startup":
            report.first_move_seconds = workloads.first_move_seconds()
        else:
            for trial in _TRIALS[measure](plan):
                report.figures += _time(measure, trial, plan)
                for works in trial.values():
                    works.clear()  # frees its games before the next trial's are made
    libraries = {name: version(name) for name in ("checkers-env", "numba", "torch")}
    report.versions = {"Python": platform.python_version()} | libraries | plan.versions
    return report


def _plan(
    variants: Sequence[Variant],
    seconds: float,
    device: str,
    games: Sequence[int],
    threads: Sequence[int],
    peers: bool,
) -> Plan:
    rules = [get_rules(name) for name in ([variants] if isinstance(variants, str) else variants)]
    if not rules:
        raise ValueError("there must be at least one rule set")
    if not 0 < seconds <= MAX_SECONDS:
        raise ValueError(f"seconds must be above 0 and at most {MAX_SECONDS}, not {seconds}")
    for name, counts, most in ("games", games, MAX_GAMES), ("threads", threads, MAX_THREADS):
        for count in counts:
            if not 1 <= count <= most:
                raise ValueError(f"{name} must be from 1 to {most:,}, not {count}")
    device = open_device(device).name
    on_cpu = device == "cpu"
    sizes = sorted(set(games or (_CPU_GAMES if on_cpu else _GPU_GAMES)))
    counts = sorted(set(threads or (1, available_cores()))) if on_cpu else [1]
    return Plan(list(dict.fromkeys(rules)), seconds, device, sizes, counts, peers)


def _require_memory(plan: Plan) -> None:
    """On the CPU all batches of one size exist at once. Setting one up takes room for two more."""
    sizes = [
        GAME.itemsize + math.prod(rules.observation_shape) + rules.num_actions
        for rules in plan.variants
    ]
    batches = [max(sizes)] * 2 + ([] if plan.on_gpu else sizes * len(plan.threads))
    games = plan.games[-1]
    require_memory(games * sum(batches), f"{len(batches)} batches of {games:,} games")


def _time(measure: str, trial: Trial, plan: Plan) -> Iterator[Figure]:
    named = {(case, *key): work for case, works in trial.items() for key, work in works.items()}
    timed = time_in_turns(list(named.values()), plan.seconds, plan.wait)
    for (case, rules, subject), units in zip(named, timed, strict=True):
        for unit, rates in units.items():
            labels = measure, case, variant_name(rules), subject, unit
            yield Figure(*labels, median(rates), min(rates), max(rates))


def _hardware(plan: Plan) -> str:
    cores = available_cores()
    described = f"{processor_name()}, {cores} core{'s' * (cores > 1)}"
    if plan.on_gpu:
        import torch

        described += f", {torch.cuda.get_device_name(plan.device)}"
    return described
