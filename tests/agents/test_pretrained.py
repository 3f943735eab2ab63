"""The policy/value networks that ship with the package."""

import json
import pickle

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent, describe, load_agent, load_network
from checkers_agents.weights.shipped import find_weights, shipped_files
from checkers_env import Board, Games, get_rules
from checkers_env.playing.decision import Limits
from checkers_experiments.evaluation import play_match
from checkers_experiments.fingerprints import digest
from checkers_experiments.training import load_config

# Other weights need another version.
DIGESTS = {
    "american": "725e899f5fb52fb4a97a99a8",
    "international": "aef2295c3a87a1b7bb795724",
    "german": "d09baaf6ff8ac03c16427647",
    "russian": "558bc0d91230a1a81186bfa9",
    "brazilian": "ac17827cb23f78076e03fb05",
    "turkish": "493b04703b68e77c03b446a1",
}
ALL_SIX = "american, international, german, russian, brazilian and turkish"


def start_policy(name, variant):
    return load_agent(name).policy(Games.from_boards([Board(variant)])).tolist()


@pytest.mark.parametrize("variant", DIGESTS)
def test_each_comes_from_the_preset_with_no_tables_and_names_no_path(variant):
    network, training = load_network("pretrained", variant=variant)
    assert digest(find_weights("pretrained", variant).read_bytes()) == DIGESTS[variant]
    assert network.rules == get_rules(variant)
    shape = network.config.model_copy(update={"exposure": True})
    assert shape == load_config("gpu").network == load_config("pretrained").network
    assert not training["used_tables"] and "/" not in json.dumps(training)


def test_all_shipped_weights_take_less_than_40_mb():
    assert sum(file.stat().st_size for file in shipped_files()) < 40_000_000


def test_it_is_named_like_any_agent():
    assert describe(load_agent("Pretrained")) == "pretrained:sims=64,version=2"
    assert describe(load_agent("pretrained:seconds=0.5")) == "pretrained:seconds=0.5,version=2"


def test_a_score_of_another_version_is_not_passed_off_as_its_own():
    assert describe(load_agent("pretrained:version=2,sims=3")) == "pretrained:sims=3,version=2"
    with pytest.raises(ValueError, match="has version 2 of pretrained, not 1"):
        load_agent("pretrained:version=1")
    with pytest.raises(ValueError, match=r"unknown option 'verison'.*version"):
        load_agent("pretrained:verison=2")


def test_one_agent_plays_each_rule_set_as_that_network_alone_does():
    agent = load_agent("pretrained:sims=4")
    for variant in DIGESTS:
        alone = ModelAgent.load(find_weights("pretrained", variant), sims=4)
        board = Board(variant)
        games = Games.from_boards([board])
        assert agent.choose(board) == alone.choose(board)
        assert all(map(np.array_equal, agent.decide(games), alone.decide(games)))
        assert agent.values(games) == alone.values(games)
        assert agent.analyze(board).value == alone.analyze(board).value
    assert isinstance(agent, ModelAgent)
    assert agent.rules == agent.evaluator.rules == get_rules("american")


def test_limits_and_seeds_reach_every_network_and_a_copy_plays_on():
    agent, board = load_agent("pretrained:sims=4,temperature=5"), Board("international")
    with torch.inference_mode():
        assert agent.with_limits(Limits(nodes=9)).analyze(board).simulations == 9
    assert agent.analyze(board).simulations == 4

    def moves(player, seed):
        player.reseed(seed)
        return [player.choose(board) for _ in range(8)]

    assert moves(agent, 1) == moves(pickle.loads(pickle.dumps(agent)), 1) != moves(agent, 2)


@pytest.mark.parametrize(
    ("options", "variant", "network", "version"),
    [
        ("", "russian", "russian", 3),
        ("", "russian:ply_limit=50", "russian", 3),
        ("", "international:ply_limit=50", "international", 3),
        ("", "pool", "american", 3),
        (",weights=russian", "pool", "russian", 3),
        (",weights=american", "russian", "american", 3),
        (",version=2", "russian", "american", 2),
        (",version=2", "russian:ply_limit=50", "american", 2),
    ],
)
def test_the_reported_name_tells_which_network_transfers(options, variant, network, version):
    reported = describe(load_agent(f"pretrained:sims=0,transfer=true{options}"))
    assert reported.endswith(f",version={version}")
    alone = f"{find_weights('pretrained', network)}:sims=0,transfer=true"
    assert start_policy(reported, variant) == start_policy(alone, variant)


def test_a_rule_set_with_no_network_is_told_which_have_one():
    with pytest.raises(ValueError, match=f"{ALL_SIX}, and cannot play pool unless you add trans"):
        load_agent("pretrained").choose(Board("pool"))
    with pytest.raises(ValueError, match=f"{ALL_SIX}, and cannot play american6: .* same board$"):
        play_match("pretrained:transfer=true", "random", "american6")
    with pytest.raises(ValueError, match=f"{ALL_SIX}, and not for pool"):
        load_network("pretrained", variant="pool")
    with pytest.raises(ValueError, match="unknown weights 'pool'; choose from american, inter"):
        load_agent("pretrained:weights=pool")


def test_it_sees_a_two_for_one_shot():
    assert (
        str(load_agent("pretrained").choose(Board.from_fen("W:W27,28,31,32:B11,19,20"))) == "27-24"
    )


def test_it_beats_a_bot_that_looks_four_turns_ahead():
    assert play_match("pretrained:sims=32", "alphabeta:depth=4", pairs=16).score > 0.6
