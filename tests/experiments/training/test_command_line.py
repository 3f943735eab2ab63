import shlex
from pathlib import Path

import pytest

from checkers_experiments.training import load_config
from checkers_experiments.training.command_line import CommandLine
from checkers_experiments.training.planning import plan_new_run


def read(text):
    given = CommandLine(shlex.split(text))
    return load_config(given.base(), given.changes())


@pytest.mark.parametrize(
    "text",
    [
        "ppo --seed 3 --learner.batch-size 64 --run-dir a=1 --resume",
        "--seed 3 ppo --learner.batch_size=64 --resume --run_dir=a=1",
        "--run-dir a=1 --learner.batch-size 64 --seed 3 --resume ppo",
        "--resume --run-dir a=1 --learner.batch-size 64 --seed 3 ppo",
        "seed=3 PPO learner.batch_size=64 run_dir=a=1 --resume",
        "--seed 1 --seed 3 learner.batch-size=64 ppo --resume --run-dir a=1",
    ],
)
def test_arguments_come_in_any_order_and_spelling(text):
    given = CommandLine(text.split())
    assert (given.run_dir, given.resume) == (Path("a=1"), True)
    assert read(text) == load_config("ppo", {"seed": 3, "learner.batch_size": 64})


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("quick --network.exposure", {"network.exposure": True}),
        ("--network.exposure true", {"network.exposure": True}),
        ("--network.no-exposure --network.exposure", {"network.exposure": True}),
        ("network.exposure=True", {"network.exposure": True}),
        ("--network.exposure --network.no-exposure", {"network.exposure": False}),
        ("--starts.random-plies 0 4 seed=0", {"starts.random_plies": (0, 4)}),
        ("starts.random_plies=0,4", {"starts.random_plies": (0, 4)}),
        ("'starts.random_plies=[0, 4]'", {"starts.random_plies": (0, 4)}),
        ("--monitor.opponents", {"monitor.opponents": ()}),
        ("monitor.opponents=greedy", {"monitor.opponents": ["greedy"]}),
        ("""'monitor.opponents=["a", "b:c=1,d=2"]'""", {"monitor.opponents": ["a", "b:c=1,d=2"]}),
        ("--monitor.opponents a b:c=1,d=2", {"monitor.opponents": ["a", "b:c=1,d=2"]}),
        ("--opponents.agents greedy pretrained", {"opponents.agents": ["greedy", "pretrained"]}),
        ("--variant american:ply_limit=50", {"variant": "american:ply_limit=50"}),
        ("--steps 5e6", {"steps": 5_000_000}),
        ("--steps 9 --minutes 5", {"steps": 9, "minutes": 5}),
        ("--steps 9 --minutes None", {"steps": 9}),
        ("optimizer.learning_rate=1e-3", {"optimizer.learning_rate": 0.001}),
        ("--learner.clip 0.1 --learner.name ppo", {"learner.name": "ppo", "learner.clip": 0.1}),
    ],
)
def test_a_value_reads_as_it_would_in_a_file(text, changes):
    assert read(text) == load_config(overrides=changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("--network.widht 8", "did you mean 'network.width'"),
        ("--simulations 8", "did you mean 'learner.search.simulations'"),
        ("--learner ppo", "did you mean 'learner.name'"),
        ("--opponents greedy", "did you mean 'opponents.agents'"),
        ("--lr 1", r"did you mean 'optimizer.learning_rate'\?$"),
        ("--netwrok.width 8", r"did you mean 'network.width'\?$"),
        ("--learner.clip 1", "'learner.clip' for this learner; it belongs to ppo$"),
        ("--learner.search 1", "^'learner.search' is a table; .* 'learner.search.simulations'$"),
        ("--optimizer adam", "^'optimizer' is a table; set one of its keys"),
        ("--network.foo 8", "^unknown key 'network.foo'; `checkers train --help` lists the keys$"),
        ("--network.wdl maybe", "^network.wdl must be true or false, not 'maybe'$"),
        ("--seed 1.5", "^seed must be a whole number, not '1.5'$"),
        ("nnue --network.patterns 3", r"^network.patterns \(item 2\) is missing$"),
        ("--resum", "did you mean 'resume'"),
        ("resume=true", "--resume: ignored explicit argument"),
        ("--learner.name ppo --learner.clpi 1", "did you mean 'learner.clip'"),
        ("--seed", "--seed: expected 1 argument"),
        ("--seed 3 quik", "did you mean 'quick'"),
        ("--learner.name ppo --learner.clip", "learner.clip needs a value"),
        ("--learner.clip 1 ppo --learner.name ppo", "learner.clip must be a number.*'ppo'"),
        ("--seed -1", "^seed must be at least 0"),
        ("--trust-code=false", "--trust-code: ignored explicit argument"),
        ("--network.options.width 8", "network.name must be set"),
        ("--network.name conv", "must be a .py file"),
        ("--network.name a.py --network.options.scale nan", "'scale' must be a finite number"),
        ("--run-dir", "--run-dir: expected one argument"),
        ("--run-dir ''", "run_dir needs a value"),
        ("ppo dqn", "unrecognized arguments: dqn"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_a_networks_options_keep_their_case_and_get_their_types():
    flags = "nHeads 4", "drop-rate -1e-2", "bias False", "norm none", "sizes 8 16", "tied"
    text = "ppo --network.name a.py " + " ".join(f"--network.options.{flag}" for flag in flags)
    expected = {"nHeads": 4, "drop_rate": -0.01, "bias": False, "norm": "none", "sizes": [8, 16]}
    assert repr(read(text).network.options) == repr(expected | {"tied": True})


def test_a_users_learner_gets_its_keys_by_their_types(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "from checkers_agents.learners import DQN\n"
        "class Mine(DQN):\n"
        "    class Config(DQN.Config):\n"
        "        sizes: tuple[int, ...] = ()\n"
        "        tag: str = ''\n"
        "        no_op: bool = False\n"
        "        noisy: bool = True\n"
    )
    flags = "--learner.sizes 8 --learner.tag 1e5 --learner.no-op --learner.no-noisy"
    own = read(f"{flags} --learner.name mine.py").learner
    assert (own.sizes, own.tag, own.no_op, own.noisy) == ((8,), "1e5", True, False)


def test_a_learner_with_no_preset_named_gets_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("from checkers_agents.learners import DQN\nclass Mine(DQN): pass")
    assert read("--learner.name PPO") == load_config("ppo")
    assert load_config(overrides={"learner.name": "ppo"}) == load_config("ppo")
    assert read("--learner.name mine.py").optimizer == load_config("dqn").optimizer
    assert read("--learner.name alphazero") == load_config("quick")
    assert read("quick --learner.name ppo").optimizer == load_config("quick").optimizer


def test_a_flag_that_an_own_network_would_ignore_is_refused():
    with pytest.raises(ValueError, match=r"width is for the built-in.*network\.options"):
        plan_new_run("ppo", {"network.name": "net.py", "network.width": 64})
