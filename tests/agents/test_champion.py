"""The shipped NNUEs, and the bot that plays with them."""

import subprocess
import sys

import pytest

from checkers_agents import NnueAgent, Tablebase, load_agent, load_network, random_endgames
from checkers_env import VARIANTS, Board, Games, choose_moves
from checkers_experiments.evaluation import play_match
from checkers_experiments.training import load_config, train


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_is_a_checkpoint_of_self_play_alone(variant):
    network, training = load_network("champion", variant=variant)
    while training:
        assert (training["learner"], training["used_tables"]) == ("nnue", False)
        training = training.get("started_from")
    games = Games.from_boards([Board(variant)])
    assert load_agent("champion").search(games) == NnueAgent(network).search(games)


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_beats_alphabeta_with_equal_nodes(variant):
    match = play_match("champion:nodes=1000", "alphabeta:nodes=1000", variant, pairs=8)
    assert match.score > 0.6


@pytest.mark.parametrize("variant", ["american", "russian"])
def test_it_converts_won_endgames_against_the_tables(variant):
    tables, perfect = Tablebase.open(variant, 3), load_agent("perfect:tables=3")
    won = [b for b in random_endgames(variant, 100, pieces=3) if tables.probe(b).result == "win"]
    boards, players = won[:16], [load_agent("champion"), perfect]
    movers = [board.turn for board in boards]
    while going := [board for board in boards if not board.outcome()]:
        for board, move in zip(going, choose_moves(players[0], going), strict=True):
            board.push(move)
        players.reverse()
    assert len(boards) == 16 and [board.outcome().winner for board in boards] == movers


def test_derived_rules_are_refused_with_the_way_to_train_one():
    with pytest.raises(
        ValueError, match=r"rows=2 unless you add transfer=true. To train .* `checkers train nnue"
    ):
        play_match("champion", "random", "american:rows=2")


def test_a_run_goes_on_from_its_own_rule_sets_champion(tmp_path):
    sizes = {"learner.games": 8, "learner.replay_positions": 64, "monitor.checks": 0, "steps": 1}
    run = train(load_config("nnue", sizes | {"init": "champion", "variant": "turkish"}), tmp_path)
    assert (
        load_network(run.model)[1]["started_from"] == load_network("champion", variant="turkish")[1]
    )


def test_it_plays_without_loading_torch():
    code = (
        "import sys, checkers_agents, checkers_env\n"
        "checkers_agents.load_agent('champion').choose(checkers_env.Board())\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
