"""The work that is timed, self-play aside: the rules, the environments, bots and datasets."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from pettingzoo import AECEnv

from checkers_agents import AlphaBeta
from checkers_env import BatchEnv, Board, CheckersEnv, Games, Rules, perft
from checkers_env.devices.cpu import available_cores
from checkers_env.devices.select import open_device
from checkers_experiments.dataset import write_dataset
from checkers_experiments.evaluation.match import play_match
from checkers_experiments.evaluation.openings import standard_openings
from checkers_experiments.speed.plan import (
    AMERICAN,
    INTERNATIONAL,
    LUDAX,
    OPENSPIEL,
    OURS,
    PY_DRAUGHTS,
    Plan,
    Trial,
    Work,
    Works,
)

_SETTLED_GAMES = 512
_BURN_IN_STEPS = 600  # several games' length, so that the batch has fallen out of step

_PERFT_LEAVES = 500_000
_PERFT_DEPTHS = range(1, 13)
_STEPS_PER_CALL = 16_384  # beside which reading the clock costs nothing
_FIRST_MOVE = """
import checkers_env
env = checkers_env.env()
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
"""

_POSITIONS, _NODES = 32, 8000
_PAIRS, MATCH_DEPTHS = 16, (4, 2)
_ROWS = 50_000


@cache
def _settled(rules: Rules) -> BatchEnv:
    env = BatchEnv(_SETTLED_GAMES, rules, seed=0, threads=1)
    env.reset()
    for _ in range(_BURN_IN_STEPS):
        env.step(env.sample_actions())
    return env


def settled_games(rules: Rules, count: int) -> Games:
    """Games between turns from every stage, since openings alone are not typical in cost."""
    games = _settled(rules).games()
    return games.select(np.resize(np.flatnonzero(~games.mid_capture), count))


def settle(env: BatchEnv) -> None:
    """Put such games in `env`. Copies of one game soon part, since each has its own rng."""
    state = _settled(env.rules).state_dict()
    state["games"] = state["games"][np.arange(len(env)) % _SETTLED_GAMES]
    env.load_state_dict(state | {"streams": env.device.download(env.rngs).copy()})


def one_case(case: str, build: Callable[[Rules], Work], plan: Plan) -> Iterator[Trial]:
    """The same work in each rule set, with no peer."""
    yield {case: {(rules, OURS): build(rules) for rules in plan.variants}}


def count_leaves(rules: Rules) -> Work:
    board = Board(rules)
    deep_enough = (depth for depth in _PERFT_DEPTHS if perft(board, depth) >= _PERFT_LEAVES)
    depth = next(deep_enough, _PERFT_DEPTHS[-1])
    return lambda: {"leaves": perft(board, depth)}


def board_trials(plan: Plan) -> Iterator[Trial]:
    works = {(rules, OURS): play_board(rules) for rules in plan.variants}
    if py_draughts := plan.peer(PY_DRAUGHTS):
        works[INTERNATIONAL, PY_DRAUGHTS] = py_draughts.play_board()
    yield {"Board": works}


def play_board(rules: Rules) -> Work:
    """One whole random game a call."""
    choice = Random(0).choice

    def work() -> dict[str, int]:
        board, turns = Board(rules), 0
        while board.outcome() is None and turns < _STEPS_PER_CALL:
            board.push(choice(board.legal_moves()))
            turns += 1
        return {"turns": turns}

    return work


def write_random_games(rules: Rules) -> Work:
    def work() -> dict[str, int]:
        with TemporaryDirectory() as folder:
            written = write_dataset("random", Path(folder, "games.npz"), _ROWS, variant=rules)
        return {"rows": written.positions}

    return work


def aec_trials(plan: Plan) -> Iterator[Trial]:
    works = {(rules, OURS): play_aec(CheckersEnv(rules)) for rules in plan.variants}
    if openspiel := plan.peer(OPENSPIEL):
        works[AMERICAN, OPENSPIEL] = play_aec(openspiel.ThinAec())
    yield {"AEC": works}


def play_aec(env: AECEnv) -> Work:
    """One whole random game a call, in PettingZoo's usual loop."""
    uniform = Random(0).random

    def work() -> dict[str, int]:
        steps = 0
        env.reset()
        for _ in env.agent_iter(_STEPS_PER_CALL):  # some rules let a game go on for ever
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
                continue
            legal = observation["action_mask"].nonzero()[0]
            env.step(int(legal[int(uniform() * len(legal))]))
            steps += 1
        return {"steps": steps}

    return work


def batch_trials(plan: Plan) -> Iterator[Trial]:
    """The thread counts of one size take turns too, since their ratio is what people look for."""
    for games in plan.games:
        yield {
            f"BatchEnv, {games:,} games, {plan.where(threads)}": _batches(plan, games, threads)
            for threads in plan.threads
        }


def _batches(plan: Plan, games: int, threads: int) -> Works:
    ours = {
        (rules, OURS): step_batch(rules, games, plan.device, threads) for rules in plan.variants
    }
    return ours | (_batch_peers(plan, threads) if games == plan.usual_games else {})


def step_batch(rules: Rules, games: int, device: str, threads: int) -> Work:
    env = BatchEnv(games, rules, seed=0, device=device, threads=threads)
    settle(env)
    calls = max(1, _STEPS_PER_CALL // max(games, 256))

    def work() -> dict[str, int]:
        for _ in range(calls):
            env.step(env.sample_actions())
        return {"steps": calls * games}

    return work


def write_output(rules: Rules, games: int, device: str) -> Work:
    """Only fills new observations and masks, which no step can do without."""
    place, calls = open_device(device, 1), max(1, _STEPS_PER_CALL // games)

    def work() -> dict[str, int]:
        for _ in range(calls):
            for shape in (rules.observation_shape, (rules.num_actions,)):
                place.empty((games, *shape), np.int8)[...] = 0
        return {"steps": calls * games}

    return work


def _batch_peers(plan: Plan, threads: int) -> Works:
    """OpenSpiel steps on one thread, and JAX takes every core or the GPU."""
    works = {}
    if not plan.on_gpu and threads == 1 and (openspiel := plan.peer(OPENSPIEL)):
        works[AMERICAN, OPENSPIEL] = openspiel.step_games()
    if (plan.on_gpu or threads == available_cores()) and (ludax := plan.peer(LUDAX)):
        if device := ludax.find_device(plan.device):
            games = plan.usual_games if plan.on_gpu else ludax.CPU_GAMES
            works[AMERICAN, LUDAX] = ludax.RandomPlay(games, device)
        else:
            plan.missing[LUDAX] = f"JAX cannot use {plan.device}"
    return works


def first_move_seconds() -> float:
    """From starting Python to the end of an AEC environment's first step, with a warm cache."""

    def once() -> float:
        started = perf_counter()
        subprocess.run([sys.executable, "-c", _FIRST_MOVE], check=True)
        return perf_counter() - started

    once()  # compiles, if nothing has yet
    return median(once() for _ in range(3))


def search_positions(rules: Rules) -> Work:
    bot, games = AlphaBeta(nodes=_NODES, threads=1), settled_games(rules, _POSITIONS)
    return lambda: {"nodes": int(bot.search(games)["nodes"].sum())}


def play_pairs(rules: Rules) -> Work:
    a, b = (AlphaBeta(depth, threads=1) for depth in MATCH_DEPTHS)
    openings = standard_openings(rules, _PAIRS)
    return lambda: {"games": play_match(a, b, rules, openings=openings).games}
