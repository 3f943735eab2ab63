"""An agent that never answers is named and stopped, and one that is only busy is not."""

import json
import re
import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numba
import psutil
import pytest

from checkers_agents import AgentError, Perfect, Random
from checkers_agents.tablebases import tablebase
from checkers_env import BatchAgent
from checkers_env.playing import timed
from checkers_env.playing.time_limits import time_limit
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.exam import take_exam
from checkers_experiments.tournament import play_tournament
from tests.experiments.benchmark.support import has_ended, wait_until

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="needs POSIX signals")

SMALL = ["--variant", "american6", "--pairs", "1"]
STUCK = """
import itertools, os, subprocess, sys

class Stuck:
    def choose(self, board):
        engine = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
        with open("pids", "a") as pids:
            print(os.getpid(), engine.pid, file=pids)
        {hang}

make_agent = Stuck
"""
BLOCKED, COMPILED = "engine.wait()", "sum(itertools.repeat(0))"  # which keeps the GIL


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def require_all_ended():
    for pid in map(int, Path("pids").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            wait_until(partial(has_ended, process))


@pytest.mark.parametrize(
    ("command", "hang"),
    [("match stuck.py random", COMPILED), ("evaluate stuck.py --no-exam", BLOCKED)],
)
def test_a_command_names_the_agent_and_leaves_no_process(command, hang, capfd):
    Path("stuck.py").write_text(STUCK.format(hang=hang))
    assert main([*command.split(), *SMALL, "--move-timeout", "1"]) == 2
    *trace, last = capfd.readouterr().err.splitlines()
    assert last.startswith("error: stuck.py timed out") and 'stuck.py", line 9' in "".join(trace)
    require_all_ended()


def test_a_tournament_plays_its_other_matches(capsys):
    Path("stuck.py").write_text(STUCK.format(hang=COMPILED))
    command = ["tournament", "stuck.py", "random", "greedy", *SMALL, "--workers", "0", "--json"]
    assert main([*command, "--move-timeout", "1"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert [(match["a"], match["b"]) for match in result["matches"]] == [("random", "greedy")]
    assert ["stuck.py timed out" in failure for failure in result["failures"]] == [True, True]
    require_all_ended()


def test_a_hang_in_loading_costs_only_that_agents_matches(monkeypatch):
    def load(spec, seed):
        time.sleep(600 * (spec.base == "mcts"))
        return Random(seed=seed)

    monkeypatch.setattr("checkers_experiments.cluster.snapshots.load_agent", load)
    monkeypatch.setattr(timed, "_DEFAULT_SECONDS", 1)
    result = play_tournament(["mcts", "random", "greedy"], "american6", 1, workers=0)
    assert len(result.matches) == 1 and len(result.failures) == 2
    assert "mcts timed out: it was not loaded" in result.failures[0]


def test_by_default_an_object_that_swallows_errors_is_stopped(monkeypatch):
    class Stubborn:
        def choose(self, board):
            while True:
                with suppress(Exception):
                    time.sleep(600)

    monkeypatch.setattr(timed, "_DEFAULT_SECONDS", 0.3)
    with pytest.raises(AgentError, match=r"Stubborn timed out: it gave no move in .:W"):
        play_match(Stubborn(), Stubborn(), "american6", 1)


def test_a_bot_with_too_deep_a_search_is_stopped():
    with pytest.raises(AgentError, match=r"depth=24.* timed out"):
        play_match("alphabeta:depth=24", "alphabeta:depth=24", "international", 1, move_timeout=0.2)


@pytest.mark.parametrize(("pairs", "budget", "seconds"), [(32, None, 0.02), (1, 2, 0.4)])
def test_a_batch_or_a_budget_gets_its_time(pairs, budget, seconds):
    class Slow(BatchAgent):
        def choose_actions(self, games):
            time.sleep(seconds * len(games))
            return games.observe()[1].argmax(axis=1)

    Slow.seconds = budget
    options = {"openings": ["B:W32:B1"], "max_plies": 1, "move_timeout": 0.3}
    assert play_match(Slow(), Slow(), pairs=pairs, **options).capped == 2 * pairs


@pytest.mark.parametrize("answers", [0, 12])
@pytest.mark.parametrize(
    "measure",
    [
        partial(play_match, b="random", pairs=156),
        partial(take_exam, variant="american6", pieces=3, positions=50),
    ],
)
def test_a_large_batch_does_not_put_off_the_limit(measure, answers):
    class Hanging(BatchAgent):
        calls = 0

        def choose_actions(self, games):
            self.calls += 1
            time.sleep(600 * (self.calls > answers))
            return games.observe()[1].argmax(axis=1)

    with pytest.raises(AgentError, match="timed out") as raised:
        measure(timed.TimedPlayer(Hanging(), 0.5))
    assert float(re.search(r"within (\S+) s", str(raised.value))[1]) < 10


def test_compiling_and_building_tables_are_off_the_clock(monkeypatch):
    def slow_to_compile():
        pass

    @numba.extending.overload(slow_to_compile)
    def _():
        time.sleep(0.6)
        return lambda: 1

    with time_limit(0.5, lambda: "late"):
        assert numba.njit(lambda: slow_to_compile())() == 1

    def slow_build(*arguments, build=tablebase.build_if_needed):
        time.sleep(1.2)
        return build(*arguments)

    monkeypatch.setattr(tablebase, "build_if_needed", slow_build)
    match = play_match(Perfect(1, tables=2), "random", "american6", 1, move_timeout=1)
    assert match.games == 2


def test_the_programs_own_alarm_is_left_as_it_was():
    handler = signal.signal(signal.SIGALRM, print)
    timer = signal.setitimer(signal.ITIMER_REAL, 1000)
    try:
        play_match("random", "random", "american6", 1)
        assert signal.getsignal(signal.SIGALRM) is print
        assert 500 < signal.getitimer(signal.ITIMER_REAL)[0] < 1000
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def test_an_agents_own_log_is_flushed_when_its_worker_ends():
    Path("logs.py").write_text(
        "import atexit\nfrom checkers_agents import Random as make_agent\n"
        "log = open('log.txt', 'w')\nlog.write('loaded')\natexit.register(log.close)"
    )
    assert main(["match", "logs.py", "random", *SMALL]) == 0
    assert Path("log.txt").read_text() == "loaded"
