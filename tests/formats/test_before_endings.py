"""What was stored for Czech and Spanish before they had their endgame draws."""

import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from checkers_agents import load_agent
from checkers_agents.tablebases import Tablebase
from checkers_env import VARIANTS, BatchEnv, Board, get_rules, variant_name
from checkers_experiments.evaluation import play_match
from checkers_experiments.evaluation.ladder import ladder_version
from checkers_experiments.tournament import play_tournament, playing
from checkers_experiments.training import resume

STORED = Path(__file__).with_name("before_endings")
both = pytest.mark.parametrize("variant", ["czech", "spanish"])


@pytest.mark.parametrize(("variant", "plies"), [("czech", 10), ("spanish", 24)])
def test_a_batch_goes_on_under_the_new_counts(variant, plies):
    """Its games stand at the start of an ending."""
    env = BatchEnv(2, variant)
    env.load_state_dict(load_file(STORED / variant / "batch.safetensors"))
    env.step(env.sample_actions())
    assert env.games().records["plies_left"].tolist() == [plies - 1] * 2


@both
def test_a_table_is_not_built_again(variant, tmp_path, capsys):
    folder = shutil.copytree(STORED / variant, tmp_path / "tables")
    tables = Tablebase.open(variant, 2, folder=folder)
    assert tables.covers(Board.from_fen("W:WK2:BK29", variant))
    assert "building" not in capsys.readouterr().err and len(list(folder.glob("*.table"))) == 1


@both
def test_a_run_plays_and_resumes(variant, tmp_path):
    run = shutil.copytree(STORED / variant / "run", tmp_path / "run")
    match = play_match(load_agent(str(run)), load_agent("random"), pairs=1)
    assert match.rules == VARIANTS[variant]
    assert resume(run, {"steps": 128}).finished


@both
@pytest.mark.parametrize("switches", ["kings=step", "lines=orthogonal,rows=2,mirrored=false"])
def test_derived_rules_with_no_long_diagonal_to_fly_along_keep_their_names(variant, switches):
    rules = get_rules(f"{variant}:{switches}")
    assert rules.endings == "none" and get_rules(variant_name(rules)) == rules


def test_only_their_ladders_have_another_version():
    versions = {name: ladder_version(rules) for name, rules in VARIANTS.items()}
    assert versions.pop("czech") == versions.pop("spanish") == versions["american"] + 1
    assert len(set(versions.values())) == 1


def test_a_tournament_plays_its_old_matches_again(tmp_path, monkeypatch, capsys):
    def reuses():
        play_tournament(["greedy", "random"], variant="czech", pairs=1, workers=0, out=tmp_path)
        return "reusing" in capsys.readouterr().err

    with monkeypatch.context() as before:
        before.setattr(playing, "corrections", lambda _variant: [])
        reuses()
    assert [reuses(), reuses()] == [False, True]
