"""`make rule-set`, with an existing rule set standing in for a new one."""

from functools import partial

import pytest

from checkers_agents import load_agent
from checkers_env import Board
from checkers_experiments import shipping
from checkers_experiments.training import train

NAME = "american6"


@pytest.fixture
def weights(tmp_path, monkeypatch):
    small = {"learner.games": 32, "learner.replay_positions": 512, "learner.batch_size": 64}
    monkeypatch.setattr(shipping, "CHAMPION", shipping.CHAMPION._replace(folder=tmp_path))
    monkeypatch.setattr(shipping, "has_stored_ladder", lambda _: False)
    monkeypatch.setattr(shipping, "_FIRST_RUN_STEPS", 50_000)
    monkeypatch.setattr(shipping, "_DEEPER_SEARCH", small)
    return tmp_path / f"{NAME}.safetensors"


def test_a_rule_set_with_a_ladder_keeps_its_champion():
    with pytest.raises(SystemExit, match="has a champion"):
        shipping.ship(NAME)


def test_a_stopped_run_ships_nothing(weights, monkeypatch):
    monkeypatch.setattr(shipping, "train", partial(train, observer=lambda *_: True))
    with pytest.raises(SystemExit, match="was stopped"):
        shipping.ship(NAME)
    assert not weights.exists()


def test_after_an_interrupted_ladder_only_that_is_measured_again(weights, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(shipping, "store_ladder", interrupt)
    with pytest.raises(KeyboardInterrupt):
        shipping.ship(NAME, steps=64)
    board, measured = Board(NAME), []
    assert load_agent(f"{weights}:depth=1").choose(board) in board.legal_moves()

    monkeypatch.setattr(shipping, "store_ladder", measured.append)
    monkeypatch.delattr(shipping, "train")
    shipping.ship(NAME)
    assert measured == [NAME]
