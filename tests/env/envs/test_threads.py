"""Calls from several threads on one object give what they would give one after another."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import gymnasium
import numpy as np
import pytest

import checkers_env
from checkers_env import ENV_IDS, BatchEnv, Board, Games, IllegalMoveError
from checkers_env.devices import cpu
from checkers_env.envs import single

MOVE = Board().actions("11-15")[0]
FEN = "B:W29:B11"  # where MOVE is legal once


def batch():
    env = BatchEnv(2, starts=FEN)
    env.reset()
    return env, [MOVE] * 2


def games():
    return Games.from_boards([Board.from_fen(FEN)] * 2), [MOVE] * 2


def aec():
    env = checkers_env.env(starts=FEN)
    env.reset()
    return env, MOVE


def versus():
    env = gymnasium.make(ENV_IDS["american"], starts=FEN, seat=0, illegal="raise")
    env.reset()
    return env.unwrapped, MOVE


def vector():
    env = gymnasium.make_vec(ENV_IDS["american"], 2, starts=FEN, seat=0, illegal="raise")
    env.reset()
    return env, [MOVE] * 2


@pytest.mark.parametrize("make", [batch, games, aec, versus, vector])
def test_a_second_thread_waits_for_a_step_and_then_meets_its_result(make, monkeypatch):
    env, action = make()
    inside, go_on = Event(), Event()

    def pausing(kernel):
        def call(*arguments, **options):
            result = kernel(*arguments, **options)
            if not inside.is_set():
                inside.set()
                go_on.wait()
            return result

        return call

    monkeypatch.setattr(cpu.Cpu, "run", pausing(cpu.Cpu.run))
    monkeypatch.setattr(single, "step_single", pausing(single.step_single))
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(env.step, action)
        assert inside.wait(300)
        second = threads.submit(env.step, action)
        try:
            with pytest.raises(TimeoutError):
                second.result(0.1)
        finally:
            go_on.set()
        first.result()
        with pytest.raises(IllegalMoveError):
            second.result()


def test_a_batch_that_threads_step_and_copy_holds_only_possible_games():
    env = BatchEnv(2048, seed=0, threads=1)
    env.reset()

    def play(_):
        for _ in range(30):
            try:
                env.step(env.sample_actions())
            except IllegalMoveError:  # the other thread came between the two calls
                continue
        return pickle.loads(pickle.dumps(env)).state_dict()

    with ThreadPoolExecutor(3) as threads:
        for state in threads.map(play, range(3)):
            other = BatchEnv(2048)
            other.load_state_dict(state)
            assert np.all(other.observe().action_mask.any(1))
