"""Reports say which weights played, and a command keeps the weights that it first read."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from checkers_agents import describe, load_agent
from checkers_agents.networks.tensor_files import read_tensors, write_tensors
from checkers_agents.weights.shipped import CHAMPION
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.exploit import exploit
from checkers_experiments.tournament import play_tournament
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import TINY, rows, stop_after, tiny, weights

MODEL = "model.safetensors"
PUZZLES = Path(__file__).parents[1] / "formats/version1/puzzles.jsonl"
KILLED = {"steps": 0, "earlier_steps": 0, "finished": False}
SMALL = {key: TINY[key] for key in TINY if key.startswith("learner.")} | {"threads": 1}
COMMANDS = {
    "match": ["match", "AGENT", "random", "--pairs=1"],
    "evaluate": ["evaluate", "AGENT", "--pairs=1", "--exam-positions=2", "--exam-pieces=3"],
    "puzzles": ["puzzles", "AGENT", f"--file={PUZZLES}"],
    "tournament": ["tournament", "AGENT", "random", "--pairs=1", "--workers=0"],
    "exploit": ["exploit", "AGENT", "--steps=1", "--pairs=2", "--no-exact"],
    "position": ["analyze", "start", "--agent", "AGENT", "--sims=2"],
    "game": ["analyze", "1. 5-7 *", "--agent", "AGENT", "--variant=american6"],
}


def config(**changes):
    return tiny("ppo", variant="american6", steps=512, **changes)


def kill(*_):
    raise SystemExit


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    with pytest.raises(SystemExit):
        train(config(), folder / "killed", kill)
    train(config(seed=1), folder / "done")
    return folder


@pytest.fixture
def live(runs, tmp_path, monkeypatch):
    """A run that saves other weights as soon as its model has been opened."""
    run, open_file = shutil.copytree(runs / "killed", tmp_path / "live"), Path.open

    def open_and_save(path, *arguments, **options):
        file = open_file(path, *arguments, **options)
        if path == run / MODEL:
            Path(shutil.copy(runs / "done" / MODEL, run / "draft")).replace(path)
        return file

    monkeypatch.setattr(Path, "open", open_and_save)
    return run


def checkpoints_in(record):
    if isinstance(record, list):
        return [found for item in record for found in checkpoints_in(item)]
    if not isinstance(record, dict):
        return []
    own = [value for key, value in record.items() if key.startswith("checkpoint") and value]
    return own + checkpoints_in(list(record.values()))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_report_gives_a_killed_runs_steps(name, runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    command = [word.replace("AGENT", str(runs / "killed")) for word in COMMANDS[name]]
    assert main(command) == 0
    shown = " ".join("".join(capsys.readouterr()).split())
    tables = 2 if name == "evaluate" else 1
    assert shown.count("0 training steps, saved while its run was unfinished") == tables
    assert main([*command, "--json"]) == 0
    found = checkpoints_in(json.loads(capsys.readouterr().out))
    assert found and all(checkpoint == KILLED for checkpoint in found)


def test_a_dataset_keeps_its_sources_steps(runs, tmp_path, capsys):
    out = tmp_path / "rows.npz"
    assert main(["dataset", str(runs / "killed"), f"--out={out}", "--positions=10"]) == 0
    assert "0 training steps, saved while its run was unfinished" in capsys.readouterr().out
    with np.load(out) as dataset:
        assert json.loads(dataset.zip.comment)["checkpoint"] == KILLED


def test_a_run_is_finished_once_its_budget_is_spent(runs, tmp_path):
    def reported():
        match = play_match(tmp_path, "random", pairs=1)
        assert describe(load_agent(match.a)) == match.a
        return match.to_dict()["checkpoint_a"]

    train(config(init=str(runs / "done")), tmp_path, stop_after(1))
    assert reported() == {"steps": 256, "earlier_steps": 512, "finished": False}
    resume(tmp_path)
    assert reported() == {"steps": 512, "earlier_steps": 512, "finished": True}
    resume(tmp_path, {"steps": 2048}, stop_after(3))
    assert reported() == {"steps": 768, "earlier_steps": 512, "finished": False}


@pytest.mark.parametrize(
    ("training", "steps", "finished"),
    [({"steps": 32}, 32, None), ({"steps": 0}, 0, False), ({"steps": "x"}, None, None)],
)
def test_an_older_header_claims_only_what_it_shows(training, steps, finished, runs, tmp_path):
    tensors, facts = read_tensors(runs / "done" / MODEL, "checkers-env model", 1)
    write_tensors(
        tmp_path / MODEL, "checkers-env model", 1, tensors, facts | {"training": training}
    )
    found = play_match(tmp_path, "random", pairs=1).checkpoint_a
    assert (found.steps, found.finished) == (steps, finished)


@pytest.mark.parametrize(("budget", "finished"), [("steps = 32", True), ("minutes = 5", False)])
def test_an_older_runs_config_tells_whether_it_finished(budget, finished, tmp_path):
    shutil.copy(Path(__file__).parent / "training" / "run_format_3" / MODEL, tmp_path)
    (tmp_path / "config.toml").write_text(budget)
    (match,) = play_tournament([tmp_path, "random"], pairs=1, workers=0).matches
    assert match["checkpoint_a"] == {"steps": 32, "earlier_steps": 0, "finished": finished}


def test_an_nnue_gives_its_steps():
    nnue = CHAMPION.file("american6")
    steps = read_tensors(nnue, "checkers-env model", 1)[1]["training"]["steps"]
    assert play_match("random", f"{nnue}:depth=1", pairs=1).checkpoint_b.steps == steps


def test_both_sides_of_a_match_have_the_same_weights(live):
    match = play_match(live, f"{live}:sims=2", pairs=1).to_dict()
    assert match["checkpoint_a"] == match["checkpoint_b"] == KILLED
    assert play_match(live, "random", pairs=1).checkpoint_a.finished  # a new command reads anew


def test_analysis_with_a_budget_has_the_first_weights(live, capsys):
    assert main(["analyze", "start", f"--agent={live}", "--sims=2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["checkpoint"] == KILLED


def test_exploit_trains_against_the_weights_that_it_scores(runs, live, tmp_path):
    still, moving = (
        exploit(target, steps=512, pairs=4, settings=SMALL, exact=False, run_dir=tmp_path / name)
        for name, target in (("still", runs / "killed"), ("moving", live))
    )
    assert weights(live) == weights(runs / "done")
    assert weights(moving.run.model) == weights(still.run.model)
    assert moving.before.score == 0.5 and moving.to_dict()["checkpoint"] == KILLED


def test_a_runs_checks_all_meet_the_same_opponent(runs, tmp_path):
    def scores(name, observer):
        target = shutil.copytree(runs / "killed", tmp_path / name / "target")
        checks = {"monitor__checks": 2, "monitor__pairs": 16, "monitor__exam_positions": 0}
        plan = config(monitor__opponents=[str(target)], **checks)
        train(plan, tmp_path / name / "run", lambda *_: observer(target))
        return [[row[key] for key in row if "eval/" in key] for row in rows(target.parent / "run")]

    def save(target):
        shutil.copy(runs / "done" / MODEL, target)

    still = scores("still", lambda _: None)
    assert all(still) and scores("moving", save) == still


def test_a_killed_exploit_gives_advice_that_works(tmp_path, capsys):
    with pytest.raises(SystemExit):
        exploit("random", variant="american6", settings=SMALL, run_dir=tmp_path, observer=kill)
    assert main(["exploit", "random", "--variant=american6", f"--run-dir={tmp_path}"]) == 2
    error = capsys.readouterr().err
    assert "name another --run-dir" in error and "--resume" not in error
