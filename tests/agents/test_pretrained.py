"""The weights that ship with the package."""

import pytest

from checkers_agents import describe, load_agent, load_network
from checkers_agents.weights.shipped import PRETRAINED
from checkers_env import Board
from checkers_experiments.evaluation import play_match
from checkers_experiments.training import load_config


def test_they_are_small_and_come_from_the_preset_with_no_tables():
    network, training = load_network(PRETRAINED)
    assert PRETRAINED.stat().st_size < 12_000_000
    assert network.config == load_config("gpu").network == load_config("pretrained").network
    assert not training["used_tables"]


def test_it_is_named_like_any_agent():
    assert describe(load_agent("Pretrained")) == "pretrained:sims=64,version=2"
    assert describe(load_agent("pretrained:seconds=0.5")) == "pretrained:seconds=0.5,version=2"


def test_a_score_of_another_version_is_not_passed_off_as_its_own():
    assert describe(load_agent("pretrained:version=2,sims=3")) == "pretrained:sims=3,version=2"
    with pytest.raises(ValueError, match="has version 2 of pretrained, not 1"):
        load_agent("pretrained:version=1")
    with pytest.raises(ValueError, match=r"unknown option 'verison'.*version"):
        load_agent("pretrained:verison=2")


def test_it_sees_a_two_for_one_shot():
    assert (
        str(load_agent("pretrained").choose(Board.from_fen("W:W27,28,31,32:B11,19,20"))) == "27-24"
    )


def test_it_beats_a_bot_that_looks_four_turns_ahead():
    assert play_match("pretrained:sims=32", "alphabeta:depth=4", pairs=16).score > 0.6
