import json
from hashlib import sha256
from itertools import pairwise

import pytest
from rich.console import Console

from checkers_env import VARIANTS, get_rules
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import evaluate, evaluation_table, ladder, rating
from checkers_experiments.evaluation.ladder import BOTS, RUNGS, ladder_of, measure_ladder


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_new_measurement_agrees_with_the_stored_ratings(variant):
    stored = list(map(dict(ladder_of(VARIANTS[variant])).get, RUNGS))
    assert measure_ladder(variant) == pytest.approx(stored, abs=100)


def test_the_bots_keep_their_ratings_of_ladder_3():
    kept = [[dict(ladder_of(rules))[name] for name in BOTS] for rules in VARIANTS.values()]
    assert sha256(json.dumps(kept).encode()).hexdigest()[:12] == "e19c1a39fa79"


@pytest.mark.parametrize("variant", VARIANTS)
def test_neighbouring_rungs_are_near_and_the_champion_is_on_top(variant):
    names, ratings = zip(*ladder_of(VARIANTS[variant]), strict=True)
    assert max(high - low for low, high in pairwise(ratings)) <= 350
    assert names[-1].startswith("champion:")


@pytest.mark.parametrize("step", [0, 4, 8])
def test_a_rung_is_rated_near_its_own_rating_by_its_neighbours(step):
    own, totals = dict(ladder_of(VARIANTS["american6"]))[BOTS[step]], []
    result = evaluate(BOTS[step], "american6", 16, on_game=lambda _, total: totals.append(total))
    assert abs(result.rating - own) < 120  # both have sampling error
    assert result.rating_high - result.rating_low < 200
    assert all(abs(rung.rating - own) < 500 for rung in result.rungs)
    assert len(totals) == totals[-1] < 32 * 6


@pytest.mark.parametrize("placed", [0, 9999])
def test_a_wrong_placement_only_costs_games(placed, monkeypatch):
    monkeypatch.setattr(rating._Climb, "placement", lambda _: placed)
    own = dict(ladder_of(VARIANTS["american6"]))["alphabeta:depth=1,version=1"]
    result = evaluate("alphabeta:depth=1", "american6", pairs=4, bots_only=True)
    assert abs(result.rating - own) < 200
    assert len(result.rungs) > 4 and not any("champion" in rung.match.b for rung in result.rungs)


def test_derived_rules_get_a_ladder_of_their_own(monkeypatch):
    monkeypatch.setattr(ladder, "BOTS", (BOTS[0], BOTS[3]))
    monkeypatch.setattr(rating, "ladder_of", ladder_of.__wrapped__)
    rules = get_rules("american6:kings=fly")
    result = evaluate("greedy", rules, pairs=2)
    assert [rung.rating for rung in result.rungs] == measure_ladder(rules)
    assert result.rungs[0].rating == 0 < result.rungs[1].rating


def test_a_clean_sweep_of_the_whole_ladder_gives_only_a_bound(monkeypatch, capsys):
    monkeypatch.setattr(rating, "ladder_of", lambda rules: ladder_of(rules)[:2])
    result = evaluate("alphabeta:depth=4", pairs=4)
    assert result.rating_high is None and result.rating == result.rating_low > 0
    Console().print(evaluation_table(result))
    assert f"Rating at least {round(result.rating)} (95%)" in capsys.readouterr().out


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
    ratings = [rung["rating"] for rung in result["rungs"]]
    assert [rung["b"] for rung in result["rungs"]] == [
        name for name, rung in ladder_of(VARIANTS["american6"]) if rung in ratings
    ]
    assert main(command) == 0
    assert f"Rating {round(result['rating'])} (95%: " in capsys.readouterr().out
