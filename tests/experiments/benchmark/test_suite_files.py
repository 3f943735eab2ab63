import json
import shutil

import pytest

from checkers_agents.weights.shipped import find_weights
from checkers_experiments.benchmark import Suite, load_suite
from checkers_experiments.benchmark.plan import plan_runs
from checkers_experiments.cli.main import main
from checkers_experiments.speed import plain_mlp
from checkers_experiments.training import load_config
from tests.experiments.benchmark.support import LEARNER

PPO = 'steps = 10\nalgorithms = ["ppo"]\n'


def planned(folder, text, encoding="utf-8"):
    (folder / "suite.toml").write_text(text, encoding)
    return plan_runs(load_suite(folder / "suite.toml"))


def test_the_shipped_suite_compares_equally_tuned_learners_on_one_network():
    runs, trials = (plan_runs(load_suite(name)) for name in ("algorithms", "tuning"))
    assert [run.algorithm for run in runs] == ["AlphaZero", "PPO", "DQN", "KLENT", "MuZero"] * 5
    assert {run.seed for run in runs} == set(range(5)) and trials[0].seed not in range(5)
    for run in runs:
        own = [t.settings for t in trials if t.algorithm.startswith(run.algorithm)]
        chosen = [run.settings[table] for table in ("learner", "optimizer")]
        assert len(own) == 6 and chosen in [[trial["learner"], trial["optimizer"]] for trial in own]
        own_parts = {"action_values": False, "dynamics_blocks": 0}
        assert run.settings["network"] | own_parts == runs[0].settings["network"]
        assert [run.settings[key] for key in ("minutes", "steps", "threads")] == [5, None, 1]


def test_sweeps_multiply_and_the_nearest_setting_wins(tmp_path):
    text = """
        steps = 10
        seeds = [7, 8]
        variants = ["German", "turkish"]
        settings = { network.blocks = 1, learner.games = 8 }
        sweep.network.width = [16, 32]
        [algorithms.dqn]
        [algorithms.ppo]
        network.blocks = 2
        sweep."learner.clip" = [0.1, 0.3]
    """
    runs = planned(tmp_path, text, "utf-16")
    assert len(runs) == len({run.folder for run in runs}) == (2 + 4) * 2 * 2
    first, last = runs[0], runs[-1]
    assert str(first) == "dqn, network.width=16 on german, seed 7"
    assert str(last) == "ppo, network.width=32, learner.clip=0.3 on turkish, seed 8"
    assert (first.settings["network"]["blocks"], last.settings["network"]["blocks"]) == (1, 2)
    assert (last.settings["network"]["width"], last.settings["learner"]["clip"]) == (32, 0.3)
    assert [last.settings[key] for key in ("variant", "seed", "minutes")] == ["turkish", 8, None]


def test_one_value_stands_for_a_list_and_a_learner_for_a_preset(tmp_path):
    text = 'steps = 1\nseeds = "1"\nalgorithms = "AlphaZero"\nvariants = "german"\n'
    (run,) = planned(tmp_path, text + 'evaluation = { opponents = "greedy", sims = 4 }')
    assert str(run) == "AlphaZero on german, seed 0"
    assert run.settings["learner"] == load_config("quick").model_dump(mode="json")["learner"]
    measures = load_suite(tmp_path / "suite.toml").evaluation
    assert (measures.opponents, measures.sims) == (("greedy",), (4,))


def test_files_are_found_beside_the_suite(tmp_path):
    (tmp_path / "mine.py").write_text(LEARNER)
    (tmp_path / "wide.toml").write_text('extends = "dqn"\nnetwork.width = 24')
    (tmp_path / "foe.py").touch()
    mine, wide = planned(
        tmp_path,
        'steps = 1\nseeds = 1\nalgorithms = ["mine.py", "wide.toml"]\n'
        'evaluation.opponents = ["foe.py:depth=2"]',
    )
    assert mine.settings["learner"]["name"] == str(tmp_path / "mine.py")
    assert (wide.settings["learner"]["name"], wide.settings["network"]["width"]) == ("dqn", 24)
    opponents = load_suite(tmp_path / "suite.toml").evaluation.opponents
    assert opponents == (f"{tmp_path / 'foe.py'}:depth=2",)


def test_a_run_beside_the_suite_does_not_hide_a_built_in_opponent(tmp_path):
    (tmp_path / "pretrained").mkdir()
    (tmp_path / "pretrained/model.safetensors").touch()
    (tmp_path / "suite.toml").write_text(PPO + 'evaluation.opponents = "pretrained:sims=0"')
    assert load_suite(tmp_path / "suite.toml").evaluation.opponents == ("pretrained:sims=0",)


def test_first_weights_are_found_beside_the_suite(tmp_path):
    (tmp_path / "earlier").mkdir()
    shutil.copy(find_weights("pretrained"), tmp_path / "earlier/model.safetensors")
    for table in ('settings.init = "earlier"', 'sweep.init = ["earlier"]'):
        assert planned(tmp_path, PPO + table)[0].settings["init"] == str(tmp_path / "earlier")


def dry_run(folder, text, capsys):
    (folder / "suite.toml").write_text(text)
    assert main(["benchmark", str(folder / "suite.toml"), "--dry-run"]) == 0
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize(("preset", "learner"), [("quick", "alphazero"), ("ppo", "ppo")])
def test_an_empty_subclass_differs_from_its_baseline_only_in_name(
    preset, learner, tmp_path, capsys
):
    (tmp_path / "mine.py").write_text(
        f"from checkers_agents.learners.registry import LEARNERS\n"
        f"class Mine(LEARNERS[{learner!r}]): pass"
    )
    text = f'steps = 1\nseeds = 1\nalgorithms = ["{preset}", "mine.py"]\nsettings.learner.games = 8'
    assert dry_run(tmp_path, f"inputs = []\n{text}", capsys)[:3] == [
        "Settings that differ:",
        f"  learner.name: {learner} ({preset}), mine.py (mine.py)",
        f"{preset} on american, seed 0",
    ]


def test_a_swept_learner_gets_its_own_presets_rate(tmp_path):
    text = 'steps = 1\nseeds = 1\nalgorithms.a.sweep.learner.name = ["alphazero", "dqn"]'
    for run, preset in zip(planned(tmp_path, text), ["quick", "dqn"], strict=True):
        assert run.settings["optimizer"] == load_config(preset).optimizer.model_dump()


def test_algorithms_that_do_not_differ_are_shown(tmp_path, capsys):
    text = 'steps = 1\nalgorithms = { a.extends = "ppo", b.extends = "ppo" }'
    assert dry_run(tmp_path, text, capsys)[0] == "a and b have the same settings."


def test_a_sweep_that_an_own_network_would_ignore_is_refused(tmp_path, capsys):
    (tmp_path / "net.py").touch()
    text = PPO + 'settings.network.name = "net.py"\nsweep.network.width = [16, 32]'
    (tmp_path / "suite.toml").write_text(text)
    assert main(["benchmark", str(tmp_path / "suite.toml"), "--dry-run"]) == 2
    assert "did you mean network.options.width" in capsys.readouterr().err


def test_a_networks_file_and_options_may_be_swept(tmp_path, capsys):
    (tmp_path / "net.py").touch()
    text = PPO + 'settings.network.name = "net.py"\nsweep.network.options.nHeads = [1, 2]'
    network = planned(tmp_path, text)[1].settings["network"]
    assert (network["name"], network["options"]) == (str(tmp_path / "net.py"), {"nHeads": 2})
    assert dry_run(tmp_path, text, capsys)[1].startswith("  network.options.nHeads: 1 (ppo, ")


def test_a_suite_may_be_in_upper_case(tmp_path):
    text = PPO + 'title = "a"\nvariants = "german:ply_limit=9"\nevaluation.curve_points = 3'
    upper, lower = planned(tmp_path, text.upper()), planned(tmp_path, text)
    assert [run.settings for run in upper] == [run.settings for run in lower]
    assert (upper[0].variant, upper[0].settings["monitor"]["checks"]) == ("german:ply_limit=9", 3)


def test_any_name_gets_a_folder_of_its_own_inside_the_suite(tmp_path):
    names = ["../up", "/root", "..", "a b", "a-b", "шашки", "дамы", "x" * 300, "x" * 301, ""]
    tables = "".join(f"algorithms.'{name}'.extends = 'ppo'\n" for name in names)
    folders = [run.folder for run in planned(tmp_path, f"steps = 1\nseeds = 1\n{tables}")]
    assert len(set(folders)) == len(names)
    assert all(len(f.parts) == 4 and "." not in str(f) and len(str(f)) < 100 for f in folders)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("steps = [", "not valid TOML"),
        ("steps = 10", "needs at least one algorithm"),
        ("steps = 10\nalgorithms = []", "at least one"),
        ('algorithms = ["ppo"]', "needs one budget"),
        (PPO + "minutes = 1", "needs one budget"),
        (PPO + "seed = 3", "did you mean 'seeds'"),
        (PPO + "seeds = [1, 1]", "1 is listed twice"),
        (PPO + 'seeds = "0-4"', "in place of a list"),
        (PPO + "seeds = 1_000_000_000", "from 1 to 2,000"),
        (PPO + 'seeds = 2000\nvariants = ["german", "russian"]', "at most 2,000 runs"),
        (PPO + 'variants = ["rusian"]', "did you mean 'russian'"),
        (PPO + "format_version = 2", "format_version"),
        (PPO + "settings.minutes = 3", "minutes is the same for all"),
        (PPO + "sweep.seed = [1, 2]", "set the suite's seeds"),
        (PPO + "sweep.network.width = 64", "must be a list"),
        (PPO + "sweep.network.widht = [64]", "did you mean 'network.width'"),
        (PPO + "sweep.network.width = [64, 1]", "ppo, network.width=1"),
        (PPO + "sweep.network.width = [64, 64]", "two algorithms are called"),
        (PPO + "".join(f"sweep.k{n} = [1, 2]\n" for n in range(60)), "at most 50 algorithms"),
        (PPO + 'settings.init = "absent.safetensors"', "absent.safetensors"),
        (PPO + 'settings.starts.file = "absent.pdn"', "absent.pdn"),
        (PPO + "evaluation.sims = []", "at least one"),
        (PPO + "evaluation.exam_pieces = 2", "at least 3 pieces"),
        (PPO + 'evaluation.opponents = ["gredy"]', "did you mean 'greedy'"),
        ('steps = 10\nalgorithms = ["pop"]', "unknown preset 'pop'"),
        ("steps = 10\nalgorithms = { ppo = {}, PPO = {} }", "two algorithms are called"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_runs(text, complaint, tmp_path, capsys):
    (tmp_path / "bad.toml").write_text(text)
    for more in ([], ["--dry-run"]):
        assert main(["benchmark", f"{tmp_path}/bad.toml", "--out", f"{tmp_path}/out", *more]) == 2
        assert complaint in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_dry_run_lists_the_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["benchmark", "algorithms", "--dry-run"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "  learner.clip: 0.2 (PPO)" in lines and not any(
        "network.width" in line for line in lines
    )
    assert lines[-2:] == ["MuZero on american, seed 4", "25 runs of 5 minutes each"]
    assert main(["benchmark", "algorithms", "--dry-run", "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["runs"]) == 25
    assert not any(tmp_path.iterdir())


def test_an_algorithms_network_file_outranks_the_shared_built_in_network():
    own = {"extends": "ppo", "network.name": plain_mlp.__file__}
    shared = {"network": {"body": "gated", "width": 24}}
    suite = Suite(algorithms={"ppo": {}, "mine": own}, seeds=1, steps=8, settings=shared)
    built_in, from_file = (run.settings["network"] for run in plan_runs(suite))
    assert built_in["width"] == 24 and from_file["name"] == plain_mlp.__file__
