import json

import pytest

from checkers_env import VARIANTS, get_rules
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import evaluate, evaluation_table, ladder
from checkers_experiments.evaluation.ladder import RUNGS, ladder_ratings, measure_ladder


@pytest.mark.parametrize(
    "variant",
    [pytest.param(v, marks=[] if v == "american6" else pytest.mark.slow) for v in VARIANTS],
)
def test_the_stored_ratings_are_the_measured_ones(variant):
    assert measure_ladder(variant) == list(ladder_ratings(VARIANTS[variant]))


@pytest.mark.parametrize("step", [0, 3])
def test_a_rung_is_rated_near_its_own_rating(step):
    result = evaluate(RUNGS[step], "american6", pairs=8)
    assert result.rating_low < result.rating < result.rating_high
    assert result.rating_low < result.rungs[step].rating < result.rating_high
    assert result.rating_high - result.rating_low < 400


def test_derived_rules_get_a_ladder_of_their_own(monkeypatch):
    monkeypatch.setattr(ladder, "RUNGS", (RUNGS[0], RUNGS[3]))
    monkeypatch.setattr(ladder, "ladder_ratings", ladder_ratings.__wrapped__)
    rules = get_rules("american6:kings=fly")
    result = evaluate("greedy", rules, pairs=2)
    assert [rung.rating for rung in result.rungs] == measure_ladder(rules)
    assert result.rungs[0].rating == 0 < result.rungs[1].rating


def test_a_clean_sweep_has_no_upper_bound(monkeypatch):
    monkeypatch.setattr(ladder, "RUNGS", RUNGS[:2])
    monkeypatch.setattr(ladder, "ladder_ratings", lambda rules: ladder_ratings(rules)[:2])
    result = evaluate("alphabeta:depth=4", pairs=4, bots_only=True)
    assert result.rating_high is None
    assert 0 < result.rating_low < result.rating


def test_pretrained_is_the_top_rung_in_american():
    evaluation = evaluate("greedy", pairs=1)
    *bots, top = evaluation.rungs
    assert str(list(evaluation_table(evaluation).columns[0].cells)[-1]) == "pretrained:sims=64"
    assert [rung.match.b for rung in bots] == list(RUNGS)
    assert (top.match.b, top.match.losses) == ("pretrained:sims=64", 2)


@pytest.mark.slow
def test_the_stored_rating_of_pretrained_is_the_measured_one():
    stored = evaluate("random", pairs=1).rungs[-1].rating
    measured = evaluate("pretrained:sims=64", pairs=156, bots_only=True)
    assert measured.rating_low < stored < measured.rating_high  # CPUs round differently


def test_another_seed_has_other_openings_for_every_rung():
    def starts(seed):
        rungs = evaluate("greedy", pairs=2, seed=seed, bots_only=True).rungs
        return {game.opening.fen() for rung in rungs for game in rung.match.played}

    assert not starts(0) & starts(1) and not starts(1) & starts(2)


def test_the_command_loads_its_agent_once_and_names_its_aids(tmp_path, capfd):
    (tmp_path / "mine.py").write_text(
        "from checkers_agents import Greedy\n"
        "class Mine(Greedy):\n    aids = ('a book',)\n"
        "def make_agent():\n    print('loaded')\n    return Mine()"
    )
    size = "--variant american6 --pairs 1 --exam-pieces 3 --exam-positions 2"
    assert main(["evaluate", str(tmp_path / "mine.py"), *size.split()]) == 0
    out, err = capfd.readouterr()
    assert err.count("loaded") == 1 and "Aids: a book" in out


def test_the_command_gives_one_rating(capsys):
    command = ["evaluate", "alphabeta:depth=3", "--variant", "american6", "--pairs", "2"]
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [rung["b"] for rung in result["rungs"]] == list(RUNGS)
    assert main(command) == 0
    assert f"Rating {round(result['rating'])} (95%: " in capsys.readouterr().out
