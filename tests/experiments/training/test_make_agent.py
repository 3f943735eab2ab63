"""A learner defines its player."""

import pytest

from checkers_agents import AlphaBeta, ModelAgent, describe, load_agent
from checkers_agents.networks.checkpoint import load_network, save_network
from checkers_env import Board
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.training import train
from checkers_experiments.training.presets import code_files
from tests.experiments.training.tiny import flags, rows, tiny

LEARNER = """
from pathlib import Path
from checkers_agents import AlphaBeta
from checkers_agents.learners import PPO

class Mine(PPO):
    @classmethod
    def make_agent(cls, network, depth=1, sims=None):
        with Path(__file__).with_name("calls").open("a") as calls:
            print(sims, file=calls)
        return AlphaBeta(depth)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own_player")
    (folder / "mine.py").write_text(LEARNER)
    monitor = {"checks": 1, "pairs": 4, "opponents": ["random"], "sims": 7, "exam_positions": 0}
    own = {f"monitor__{key}": value for key, value in monitor.items()}
    own |= {"opponents__past_share": 0.5, "opponents__past_sims": 3}
    train(tiny("ppo", steps=256, learner__name=str(folder / "mine.py"), **own), folder / "run")
    return folder


def test_the_monitor_and_the_league_use_it(folder):
    assert (folder / "calls").read_text().split()[:3] == ["7", "3", "7"]
    score = play_match(AlphaBeta(1), "random", pairs=4).score
    assert rows(folder / "run")[-1]["eval/random/score"] == score


def test_a_checkpoint_plays_by_it(folder):
    name = f"{folder / 'run'}:learner={folder / 'mine.py'},depth=3"
    agent = load_agent(name)
    assert agent.choose(Board()) == AlphaBeta(3).choose(Board())
    assert "depth=3" in describe(agent) and describe(agent).endswith("mine.py")
    assert agent.checkpoint_info.steps == 256
    assert code_files({"opponents.agents": [name]}) == {folder / "mine.py"}
    with pytest.raises(ValueError, match="made for american"):
        play_match(agent, "random", "russian")
    with pytest.raises(ValueError, match="unknown option 'dept'; did you mean 'depth'"):
        load_agent(name.replace("depth", "dept"))


def test_its_checkpoint_is_refused_without_the_file(folder):
    with pytest.raises(
        ValueError, match=r"never runs code that you did not name.*:learner=mine\.py"
    ):
        load_agent(folder / "run")
    with pytest.raises(ValueError, match=r"needs the make_agent of mine\.py"):
        ModelAgent.load(folder / "run")


def test_a_record_cannot_name_a_file_to_run(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "evil.py").write_text("open('ran', 'w')")
    for maker in ("evil.py", "later", ["evil.py"]):
        save_network(load_network(folder / "run")[0], "m.safetensors", {"agent_maker": maker})
        with pytest.raises(ValueError, match=r"needs the (make_agent|learner)"):
            load_agent("m.safetensors")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("searches", [False, True])
def test_a_learner_without_its_own_needs_no_file(searches, tmp_path):
    source = LEARNER.partition("    @classmethod")[0] + f"    uses_search = {searches}"
    (tmp_path / "mine.py").write_text(source)
    train(tiny("ppo", steps=256, learner__name=str(tmp_path / "mine.py")), tmp_path / "run")
    assert load_agent(tmp_path / "run").budget.simulations == 64 * searches


def test_a_make_agent_that_cannot_serve_is_refused(folder, tmp_path):
    for old, new, message in (
        ("    @classmethod\n", "", "must be a classmethod"),
        ("AlphaBeta(depth)", "None", r"must return an object with choose\(board\), not NoneType"),
    ):
        (tmp_path / "mine.py").write_text(LEARNER.replace(old, new))
        with pytest.raises(ValueError, match=message):
            load_agent(f"{folder / 'run'}:learner={tmp_path / 'mine.py'}")


@pytest.mark.slow
def test_the_final_rating_uses_it(folder, tmp_path):
    own = flags(steps=256, monitor__final_pairs=1, monitor__final_sims=11)
    learner = f"--learner.name={folder / 'mine.py'}"
    assert main(["train", "ppo", learner, *own, f"--run-dir={tmp_path}"]) == 0
    assert (folder / "calls").read_text().split()[-1] == "11"


@pytest.mark.slow
def test_a_suite_uses_it(folder, tmp_path):
    (tmp_path / "suite.toml").write_text(f"""
        variants = ["american"]
        seeds = 1
        steps = 256
        threads = 1
        workers = 0
        settings = {{ learner.games = 16, starts.endgame_share = 0 }}
        algorithms.mine = {{ extends = "ppo", learner.name = '{folder / "mine.py"}' }}
        [evaluation]
        opponents = ["random"]
        sims = [13]
        pairs = 1
        curve_points = 1
        curve_pairs = 1
        exam_positions = 0
    """)
    assert main(["benchmark", str(tmp_path / "suite.toml"), "--out", str(tmp_path / "out")]) == 0
    assert (folder / "calls").read_text().split()[-1] == "13"


def test_a_search_of_the_rules_is_told_from_a_search_of_the_model(tmp_path):
    train(tiny("muzero", steps=1), tmp_path)
    own, lent = (load_agent(f"{tmp_path}:rule=gumbel{more}") for more in ("", ",learner=alphazero"))
    assert lent.description == f"{own.description},learner=alphazero"
    assert lent.aids[0] == "search with 64 simulations" != own.aids[0]
