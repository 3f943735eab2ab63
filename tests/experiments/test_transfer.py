"""Networks under other rules than their own."""

import json

import pytest

from checkers_agents import load_agent, load_network
from checkers_agents.networks.checkpoint import save_network
from checkers_agents.weights.shipped import CHAMPION
from checkers_env import BatchEnv, Board, Games, get_rules
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from checkers_experiments.play.roster import Roster
from checkers_experiments.tournament import play_tournament
from checkers_experiments.training import train
from checkers_experiments.training.first_weights import initial_network
from tests.experiments.training.tiny import AWKWARD, flags, tiny

NNUE = str(CHAMPION.file("american"))
GIVEAWAY = "american:giveaway=true"


@pytest.mark.parametrize(
    ("agent", "variant"),
    [
        ("pretrained:sims=0", "american:ply_limit=50"),
        ("pretrained:sims=8", "pool"),
        ("pretrained:sims=8,rule=puct", "german:rows=2"),
        ("pretrained:sims=0", "italian"),
        (f"{NNUE}:nodes=100", "brazilian"),
        ("champion:nodes=100", "russian:rows=2"),
    ],
)
def test_a_network_plays_other_rules_only_when_asked_and_the_report_says_so(agent, variant, capsys):
    rest = ["random", "--variant", variant, "--pairs", "4", "--json"]
    assert main(["match", agent, *rest]) == 2
    assert "unless you add transfer=true" in capsys.readouterr().err
    assert main(["match", f"{agent},transfer=true", *rest]) == 0
    match = json.loads(capsys.readouterr().out)
    assert match["score"] > 0.8 and "transfer=true" in match["a"]
    assert any(aid.startswith("transfer from") for aid in match["aids_a"])


def test_the_policy_is_the_same_where_the_rules_do_not_differ():
    agent = load_agent("pretrained:sims=0,transfer=true")
    own, other = (agent.policy(Games.from_boards([Board(v)])) for v in ("american", "pool"))
    assert other[other > 0] == pytest.approx(own[own > 0], abs=1e-6)


@pytest.mark.parametrize("agent", ["pretrained:version=2,transfer=true", f"{NNUE}:transfer=true"])
@pytest.mark.parametrize("variant", ["international", "turkish"])
def test_another_board_is_refused(agent, variant):
    with pytest.raises(ValueError, match="needs the same board"):
        load_agent(agent).choose(Board(variant))


def test_a_users_network_needs_the_same_squares_and_actions(tmp_path):
    assert (
        main(["train", "ppo", f"--run-dir={tmp_path}", *flags(steps=1, network__name=AWKWARD)]) == 0
    )
    agent = f"{tmp_path}:network={AWKWARD},transfer=true"
    assert play_match(agent, "random", "american:rows=2", pairs=1).games == 2
    with pytest.raises(ValueError, match="has logits for 128 actions"):
        play_match(agent, "random", "russian", pairs=1)
    with pytest.raises(ValueError, match="the mirror image of its own"):
        play_match(agent, "random", "italian", pairs=1)


def test_init_starts_under_other_rules(tmp_path):
    config = tiny("ppo", init="pretrained", variant="pool", steps=1)
    with pytest.raises(ValueError, match="unless you add transfer=true"):
        train(config, tmp_path / "refused")
    run = train(config.updated({"transfer": True, "optimizer.learning_rate": 1e-5}), tmp_path / "a")
    network, training = load_network(run.model)
    assert network.rules == get_rules("pool")
    assert training["started_from"]["variant"] == "american"
    match = play_match(run.model, "random", pairs=4)
    assert match.score > 0.8 and "started from weights for american" in match.aids_a


@pytest.mark.parametrize("variant", ["pool", "italian"])
def test_transferred_weights_read_the_observations_of_their_new_rules(variant, tmp_path):
    network, _ = initial_network(tiny(init="pretrained", variant=variant, transfer=True))
    save_network(network, tmp_path / "saved.safetensors", {})
    seen = BatchEnv(8, variant, seed=0, random_plies=6).reset().observation
    saved = load_network(tmp_path / "saved.safetensors")[0]
    assert network.predict(seen)[0].tolist() == saved.predict(seen)[0].tolist()


def test_tournaments_and_the_play_page_take_it():
    agent = "pretrained:sims=0,transfer=true"
    tournament = play_tournament([agent, "random"], "pool", pairs=1, workers=0)
    assert not tournament.failures
    (entry,) = Roster([agent]).named
    assert entry.plays(get_rules("pool")) and not entry.plays(get_rules("american6"))


@pytest.mark.parametrize("agent", ["pretrained:sims=0", f"{NNUE}:nodes=100", "champion:nodes=100"])
def test_no_network_plays_giveaway_with_ordinary_values(agent, tmp_path, capsys):
    agent += ",transfer=true"
    for command in (
        ["match", agent, "random", "--pairs=1"],
        ["tournament", agent, "random", "greedy", "--pairs=1", "--workers=0"],
        ["dataset", agent, f"--out={tmp_path / 'rows.npz'}", "--positions=10"],
        ["analyze", "start", f"--agent={agent}"],
    ):
        assert main([*command, f"--variant={GIVEAWAY}"]) == 2
        assert "wrong sign" in capsys.readouterr().err
    with pytest.raises(ValueError, match="wrong sign"):
        load_agent(agent).choose(Board(GIVEAWAY))
    with pytest.raises(ValueError, match="wrong sign"):
        train(tiny("ppo", variant=GIVEAWAY, opponents__agents=[agent]), tmp_path / "league")
    assert not Roster([agent]).named[0].plays(get_rules(GIVEAWAY))


def test_training_may_cross_to_giveaway_and_its_network_cannot_cross_back(tmp_path):
    run = train(tiny("ppo", init="pretrained", variant=GIVEAWAY, transfer=True, steps=1), tmp_path)
    agent = f"{run.model}:transfer=true"
    match = play_match(agent, "random", "russian:giveaway=true", pairs=1)
    assert "started from weights for american" in match.aids_a
    with pytest.raises(ValueError, match="wrong sign"):
        play_match(agent, "random", "american", pairs=1)
