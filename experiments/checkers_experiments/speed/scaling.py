"""What ten times the games or the simulations cost in time and memory."""

import gc
import os
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from statistics import median

import torch
from torch.autograd.profiler import profile

from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_env import variant_name
from checkers_experiments.speed.plan import Plan, Work, time_in_turns
from checkers_experiments.speed.report import Growth
from checkers_experiments.speed.selfplay import SelfPlay, reference_config
from checkers_experiments.speed.workloads import step_batch, write_output

FACTOR = 10


def measure_scaling(plan: Plan) -> Iterator[Growth]:
    """In the first rule set, on the fewest threads."""
    rules, threads = plan.variants[0], plan.threads[0]
    games, sims = (4096, 32) if plan.on_gpu else (128, 16)
    hardware = choose_hardware(plan.device, threads)
    with torch_threads(threads):

        def selfplay(games: int, sims: int) -> Work:
            return SelfPlay(rules, reference_config(plan.on_gpu, games, sims), hardware)

        batch = partial(step_batch, rules, device=plan.device, threads=threads)
        output = partial(write_output, rules, device=plan.device)
        batch_games = 65_536 if plan.on_gpu else 4096
        cases: list[tuple[str, str, int, Callable[[int], Work]]] = [
            ("BatchEnv games", "steps", batch_games, batch),
            ("Games of output alone", "steps", batch_games, output),
            ("Self-play games", "simulations", games, partial(selfplay, sims=sims)),
            ("Self-play simulations", "simulations", sims, partial(selfplay, games)),
        ]
        for case, unit, size, build in cases:
            sizes = size, FACTOR * size
            rates = time_in_turns([build(size) for size in sizes], plan.seconds, plan.wait)
            small, large = (median(own[unit]) for own in rates)
            least, most = (peak_bytes(partial(build, size), plan) for size in sizes)
            time = FACTOR * small / large
            yield Growth(case, variant_name(rules), *sizes, time, most / least, most)


def peak_bytes(build: Callable[[], Work], plan: Plan) -> int:
    """The most memory held while a work is built and called.

    On a CPU, torch's peak is added to that of Python and NumPy.
    """
    gc.collect()
    if plan.on_gpu:
        torch.cuda.reset_peak_memory_stats(plan.device)
        before = torch.cuda.memory_allocated(plan.device)
        build()()
        return torch.cuda.max_memory_allocated(plan.device) - before
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler logs each start and stop
    with profile(profile_memory=True, use_kineto=True) as profiler:
        python_peak = _traced_peak(build)
    changes = [event for event in profiler.kineto_results.events() if event.name() == "[memory]"]
    changes.sort(key=lambda event: event.start_ns())
    return python_peak + max(accumulate((event.nbytes() for event in changes), initial=0))


def _traced_peak(build: Callable[[], Work]) -> int:
    already_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        build()()
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not already_tracing:
            tracemalloc.stop()
