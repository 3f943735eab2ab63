"""What a suite keeps when it is run again, after its inputs have changed or not."""

import json
import shutil
from pathlib import Path

import pytest

from checkers_agents import ModelAgent, load_agent
from checkers_agents.networks.checkpoint import load_network
from checkers_experiments.benchmark import jobs, load_suite, run_suite, running
from checkers_experiments.benchmark.rows import select
from checkers_experiments.cli.main import main
from checkers_experiments.training import load_config, train
from tests.experiments.training.tiny import tiny

RELEASED = Path(__file__).parents[2] / "formats/version1/suite_folder"
SUITE = """
variants = ["american6"]
seeds = 2
steps = 16
{inputs}
algorithms.plain.extends = "ppo"
algorithms.mine = {{ extends = "ppo", {mine} }}

[settings]
network = {{ width = 8, blocks = 0 }}
learner = {{ games = 2, rollout = 4, batch_size = 8 }}
starts.endgame_share = 0

[evaluation]
opponents = ["{opponent}"]
sims = [0]
pairs = 1
curve_points = 0
exam_positions = 0
head_to_head_pairs = 1
"""
LEARNER = """
from pathlib import Path
from checkers_agents.learners.registry import LEARNERS
import early

class Mine(LEARNERS["ppo"]):
    def iterate(self, progress):
        import late
        Path(__file__).with_name("data.txt").read_text()
        report = super().iterate(progress)
        report.metrics["version"] = early.VERSION + late.VERSION
        return report
"""
MINE = 'learner.name = "mine.py"'
PLAIN_REUSED = "Reused the training and the scores: plain on american6, seeds 0, 1."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(LEARNER)
    for name in ("early.py", "late.py", "data.txt"):
        Path(name).write_text("VERSION = 1")
    for plot in ("draw_curves", "draw_scores"):  # they take most of the time
        monkeypatch.setattr(f"checkers_experiments.benchmark.report.{plot}", lambda _: {})


def run(mine=MINE, opponent="random", log=lambda _: None, inputs='inputs = "data.txt"'):
    Path("suite.toml").write_text(SUITE.format(mine=mine, opponent=opponent, inputs=inputs))
    return run_suite("suite.toml", "out", workers=0, log=log)


def models(arm, out="out"):
    return [path.read_bytes() for path in sorted(Path(out).glob(f"runs/*/{arm}/*/model.*"))]


def new_model(name, **changes):
    shutil.rmtree(name, ignore_errors=True)
    train(tiny("ppo", variant="american6", steps=1, **changes), name)


def append(name):
    Path(name).write_text(Path(name).read_text() + "\nVERSION = 2")


@pytest.mark.slow
def test_a_learners_files_decide_whether_its_runs_are_kept():
    assert run().notes == []
    assert run().notes[0].startswith(PLAIN_REUSED[:-1] + "; mine on american6, seeds 0, 1")
    plain = models("plain")
    for number, name in enumerate(["mine.py", "early.py", "late.py", "data.txt"], 1):
        old, report = models("mine"), Path("out/results.json").read_bytes()
        append(name)
        result = run()
        assert result.notes == [
            f"Trained again, since {name} changed: mine on american6, seeds 0, 1.",
            f"The earlier runs and report are in superseded/{number}.",
            PLAIN_REUSED,
        ]
        assert models("mine", f"out/superseded/{number}") == old != models("mine")
        assert Path(f"out/superseded/{number}/results.json").read_bytes() == report
    assert models("plain") == plain and not result.failures
    assert '"version": 4' in Path("out/runs/american6/mine/seed-0/metrics.jsonl").read_text()
    assert "Trained again, since data.txt changed" in Path("out/report.html").read_text()


def test_code_whose_inputs_are_not_listed_goes_on_but_is_not_reused_once_finished():
    def interrupt(line):
        if "2/4" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(inputs="", log=interrupt)
    (note,) = run(inputs="", log=(said := []).append).notes
    assert any(line.startswith("  inputs = []") for line in said)
    assert note.endswith("scores: plain on american6, seed 0; mine on american6, seed 0.")
    assert "mine on american6, seeds 0, 1" in run(inputs="inputs = []").notes[0]
    old, (again, _, reused, *_) = models("mine"), run(inputs="").notes
    assert again.startswith("Trained again, since their code may read files that have changed")
    assert reused == PLAIN_REUSED and models("mine", "out/superseded/1") == old


def test_the_warning_about_inputs_gives_lines_that_end_it(capsys):
    def warnings(inputs, mine=MINE):
        Path("suite.toml").write_text(SUITE.format(mine=mine, opponent="random", inputs=inputs))
        assert main(["benchmark", "suite.toml", "--dry-run"]) == 0
        return [line for line in capsys.readouterr().out.splitlines() if "inputs = " in line]

    Path("data.npz").touch()
    some, none = warnings("")
    assert not warnings(some) and not warnings(none) and not warnings("", "learner.epochs = 1")


def test_a_record_of_all_that_the_code_opened_needs_no_list():
    run()
    for file in Path("out").rglob("inputs.json"):  # as releases wrote it that watched the code
        record = json.loads(file.read_text())
        del record["suite_finished"]
        file.write_text(json.dumps(record))
    for _ in range(2):
        assert not any("again" in note for note in run(inputs="").notes)
    append("data.txt")
    assert run(inputs="").notes[0].startswith("Trained again, since data.txt changed: mine")


def test_a_listed_teacher_is_an_input():
    with pytest.raises(FileNotFoundError, match=r"inputs: .*teacher is neither"):
        run(inputs='inputs = "teacher"')
    run()
    new_model("teacher")
    assert "`inputs` now lists teacher: mine on" in run(inputs='inputs = "teacher"').notes[0]
    new_model("teacher", seed=1)
    assert "since teacher changed: mine on" in run(inputs='inputs = "teacher"').notes[0]


def test_a_run_against_an_agent_file_resumes_while_its_options_file_is_the_same(monkeypatch):
    Path("foe.py").write_text(
        "from checkers_agents import Random\ndef make_agent(book): return Random()"
    )
    mine = 'opponents.agents = ["foe.py:book=data.txt"], opponents.agents_share = 0.5'
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_measure", lambda *_: 1 / 0)
        run(mine, inputs="")
    result = run(mine, inputs="")
    assert not result.failures and result.notes[0].startswith("Resumed: ")
    append("data.txt")
    assert run(mine, inputs="").notes[0].startswith("Trained again, since data.txt changed: mine")


def test_other_first_weights_are_never_pooled_with_the_old():
    new_model("first", network__width=8)
    first = 'init = "first", network.blocks = 1'
    run(first)
    assert not any("again" in note for note in run(first).notes)
    new_model("first", network__width=16)
    shutil.rmtree("out/runs/american6/mine/seed-1")
    result = run(f"{first}, network.width = 16")
    configs = [load_config(path) for path in Path("out").glob("runs/*/mine/*/config.toml")]
    assert [config.network.width for config in configs] == [16, 16]
    widths = select(result.settings, setting="network.width")
    assert [row["value"] for row in widths] == ["8", "16"]


def test_a_run_is_not_resumed_with_other_start_positions(monkeypatch):
    Path("starts.txt").write_text("W:W17,18:B1,2")
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_measure", lambda *_: 1 / 0)
        assert len(run('starts.file = "starts.txt"').failures) == 4
    Path("starts.txt").write_text("W:W17,18:B1,3")
    first, _, last = run('starts.file = "starts.txt"').notes
    assert first == "Trained again, since starts.txt changed: mine on american6, seeds 0, 1."
    assert last == "Resumed: plain on american6, seeds 0, 1."


def test_an_input_that_is_added_is_refused():
    run("learner.clip = 0.3")
    Path("starts.txt").write_text("W:W17,18:B1,2")
    with pytest.raises(ValueError, match=r"trained with starts\.file = None"):
        run('learner.clip = 0.3, starts = { file = "starts.txt", random_plies = [2, 11] }')


def test_editing_a_runs_config_does_not_pass_it_off_as_another():
    run("learner.clip = 0.3")
    for config in Path("out").glob("runs/*/mine/*/config.toml"):
        config.write_text(config.read_text().replace("clip = 0.3", "clip = 0.4"))
    with pytest.raises(ValueError, match=r"trained with learner\.clip = 0\.3"):
        run("learner.clip = 0.4")


def test_a_file_that_changes_in_mid_suite_leaves_no_mixed_estimate():
    result = run(log=lambda line: "2/4" in line and append("late.py"))
    (failure,) = result.failures
    assert failure.startswith("mine on american6, seed 0: ") and "late.py changed" in failure
    assert [row["seed"] for row in select(result.runs, algorithm="mine")] == [1]
    assert run().notes[0] == "Trained again, since late.py changed: mine on american6, seed 0."


def test_an_opponent_that_is_still_training_is_held_for_one_command(monkeypatch):
    def weights_of(agent):
        return [tensor.tolist() for tensor in load_network(agent)[0].parameters()]

    def load(name, seed):
        met.append(weights_of(name.base))
        return load_agent(name, seed)

    new_model("foe")
    first, met = weights_of("foe/model.safetensors"), []
    monkeypatch.setattr("checkers_experiments.cluster.snapshots.load_agent", load)
    run(opponent="foe:sims=0", log=lambda line: "1/4" in line and new_model("foe", seed=1))
    assert len(met) > 4 and all(weights == first for weights in met)
    notes = run(opponent="foe:sims=0").notes
    assert notes[0].startswith("Reused the training, and measured again")
    assert "The opponent foe:sims=0 has 256 training steps." in notes
    assert met[-1] == weights_of("foe/model.safetensors") != first


def test_scores_against_an_agent_file_are_never_reused():
    Path("foe.py").write_text(
        "class Foe:\n    def choose(self, board): return board.legal_moves()[0]\nmake_agent = Foe"
    )
    run(opponent="foe.py")
    before, result = models("*"), run(opponent="foe.py")
    assert result.notes[0].startswith("Reused the training, and measured again, since foe.py may")
    assert models("*") == before and select(result.summary, measure="against foe.py")


def test_results_of_networks_that_played_otherwise_are_not_reused(monkeypatch):
    run()
    monkeypatch.setattr(running, "NETWORK_PLAY_VERSION", -1)
    (note,) = run().notes
    assert note.startswith("Reused the training, and measured again: ")


def test_a_stored_run_cannot_make_a_suite_run_code():
    run("learner.clip = 0.3")
    Path("theirs.py").write_text("open('ran', 'w').close()")
    config = Path("out/runs/american6/mine/seed-0/config.toml")
    config.write_text(config.read_text().replace('"ppo"', repr(str(Path("theirs.py").absolute()))))
    with pytest.raises(ValueError, match=r"trained with learner\.name"):
        run("learner.clip = 0.3")
    assert not Path("ran").exists()


def test_a_released_folder_opens_and_is_never_pooled_with_new_runs():
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    old, scores = models("*"), Path("out/summary.csv").read_bytes()
    suite = load_suite("suite.toml")
    result = run_suite(suite, "out", workers=0)
    assert models("*") == old and len(result.runs) == 2
    assert Path("out/superseded/1/summary.csv").read_bytes() == scores
    _, trained, measured = result.notes  # and no head-to-head result is reused
    assert "release 0.1" in trained and "measured again" in measured

    result = run_suite(suite.model_copy(update={"seeds": (3, 4)}), "out", workers=0)
    assert models("*", "out/superseded/2") == old and set(old).isdisjoint(models("*"))
    assert len(result.runs) == 4 and not any("Reused" in note for note in result.notes)


def test_the_report_and_the_terminal_name_differences_and_aids(monkeypatch, capsys):
    def aids(agent):
        return ("<a hint>", "tables") if "mine" in agent.description else ()

    monkeypatch.setattr(ModelAgent, "aids", property(aids))
    Path("suite.toml").write_text(
        SUITE.format(mine="learner.clip = 0.3", opponent="random", inputs="")
    )
    assert main(["benchmark", "suite.toml", "--out", "out", "--workers", "0"]) == 0
    assert "Aids of mine (raw policy): <a hint>, tables\n" in capsys.readouterr().out
    page = Path("out/report.html").read_text()
    assert "<td>&lt;a hint&gt;, tables</td>" in page and "<td>none</td>" in page
    assert "learner.clip" in page and "<b>0.2</b> (plain), <b>0.3</b> (mine)" in page
