"""`pretrained` beyond American, in the commands that take its name."""

import json
from pathlib import Path

import pytest

from checkers_agents import load_agent, load_network
from checkers_agents.players.spec import AgentSpec
from checkers_agents.weights.shipped import find_weights
from checkers_env import Board, get_rules
from checkers_experiments.analysis import Analyst
from checkers_experiments.benchmark import run_suite
from checkers_experiments.cli.main import main
from checkers_experiments.cluster.snapshots import AgentSnapshot
from checkers_experiments.evaluation import play_match
from checkers_experiments.fingerprints import changed_files, digest, fingerprint
from checkers_experiments.tournament import play_tournament
from checkers_experiments.training import resume, train
from checkers_experiments.training.first_weights import initial_network
from tests.experiments.training.tiny import stop_after, tiny, weights

RAW = "pretrained:sims=0"
FROM_AMERICAN = "started from weights for american"
SUITE = """
variants = ["russian", "german"]
seeds = 1
steps = 8
algorithms.ppo = { extends = "ppo", init = "pretrained" }

[settings]
learner = { games = 2, rollout = 4, batch_size = 8 }
starts.endgame_share = 0

[evaluation]
opponents = ["pretrained:sims=0"]
sims = [0]
pairs = 1
curve_points = 0
exam_positions = 0
"""


@pytest.mark.parametrize(
    ("name", "variant", "aids"),
    [
        (RAW, "turkish", ()),
        (f"{RAW},transfer=true", "russian", ("exposure input", FROM_AMERICAN)),
        (f"{RAW},transfer=true", "pool", ("exposure input", "transfer from american")),
    ],
)
def test_reports_name_the_aids_of_the_network_that_played(name, variant, aids):
    assert play_match(name, "random", variant, pairs=1).aids_a == aids
    assert Analyst(name, tables=0).position(Board(variant)).aids == aids
    tournament = play_tournament([name, "random"], variant, pairs=1, workers=0)
    assert {row.agent: row.aids for row in tournament.standings}[name] == aids


def test_simulations_make_it_the_analyst():
    report = Analyst(sims=4, tables=0).position(Board("international"))
    assert report.agent == "pretrained:sims=4,version=2"


@pytest.mark.parametrize(
    ("init", "variant", "transfer", "network"),
    [
        ("pretrained", "turkish", False, "turkish"),
        ("pretrained", "russian", True, "russian"),
        ("pretrained", "german:giveaway=true", True, "german"),
        ("pretrained:weights=russian", "pool", True, "russian"),
    ],
)
def test_init_takes_the_network_that_would_play(init, variant, transfer, network):
    _, history = initial_network(tiny(init=init, variant=variant, transfer=transfer))
    assert history["steps"] == load_network("pretrained", variant=network)[1]["steps"]
    assert history.get("variant", variant) == network


def test_a_russian_run_that_began_from_american_resumes_as_it_was(tmp_path, monkeypatch):
    """As one does that an earlier release began, when `pretrained` was only American."""
    config = tiny("ppo", init="pretrained", variant="russian", transfer=True, steps=512)
    with monkeypatch.context() as earlier:
        american = lambda *_: find_weights("pretrained")  # noqa: E731
        earlier.setattr("checkers_experiments.training.first_weights.find_weights", american)
        train(config, tmp_path / "whole")
        assert not train(config, tmp_path / "split", stop_after(1)).finished
    resume(tmp_path / "split")
    assert weights(tmp_path / "split") == weights(tmp_path / "whole")
    assert load_network(tmp_path / "split")[1]["started_from"]["variant"] == "american"


@pytest.mark.parametrize("name", ["pretrained", "champion"])
def test_a_fingerprint_is_that_of_the_rule_sets_own_weights(name):
    stored = fingerprint([name], variant="russian")
    assert stored == {name: digest(find_weights(name, "russian").read_bytes())}
    assert changed_files(stored, "russian") == []
    assert changed_files(fingerprint([name]), "russian") == [name]


@pytest.mark.parametrize(("options", "network"), [("", "russian"), (",version=2", "american")])
def test_kept_results_are_filed_under_the_weights_that_played(options, network):
    spec = AgentSpec.parse(f"pretrained:transfer=true{options}")
    key = AgentSnapshot(spec).cache_key(load_agent(spec), "russian")
    assert digest(find_weights("pretrained", network).read_bytes()) in key


@pytest.mark.slow
def test_a_suite_over_two_rule_sets_is_reused(tmp_path):
    (suite := tmp_path / "suite.toml").write_text(SUITE)
    said = []
    for _ in range(2):
        run_suite(suite, tmp_path / "out", workers=0, log=said.append)
    assert "Runs: 0 to do, 2 already done" in said
    for variant in ("russian", "german"):
        (inputs,) = tmp_path.glob(f"out/runs/{variant}/*/*/inputs.json")
        own = digest(find_weights("pretrained", variant).read_bytes())
        assert json.loads(inputs.read_text())["files"] == {"pretrained": own}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "init"),
    [("", "pretrained"), (",transfer=true,version=2", "pretrained:weights=american")],
)
def test_a_best_response_starts_from_its_opponents_network(options, init, tmp_path, capsys):
    rest = "--variant=russian", "--steps=1", "--pairs=2", "--json", f"--run-dir={tmp_path}"
    assert main(["exploit", RAW + options, *rest]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["score_before"], printed["init"]) == (0.5, init)  # it meets itself
    assert load_network(Path(printed["model"]))[0].rules == get_rules("russian")
