"""The search for play, against the endgame tables and with networks that know nothing."""

import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from checkers_agents import ModelAgent
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.search import solver
from checkers_agents.tablebases import Tablebase, random_endgames
from checkers_env import VARIANTS, BatchEnv, Board, Games, choose_moves, get_rules
from tests.bounds.extremes import EXTREMES


def blank_agent(variant="american", value=0.0, **options):
    """Its policy is uniform, and every position is worth `value` to its mover."""
    network = BuiltInNetwork(get_rules(variant), NetworkConfig(width=8, blocks=0))
    network.value.bias.data.fill_(math.atanh(value))
    return ModelAgent(network, **options)


def played(fen, *moves):
    board = Board.from_fen(fen)
    for move in moves:
        board.push(move)
    return board


@pytest.mark.parametrize("variant", ["american", "russian"])
def test_whatever_it_proves_is_what_the_tables_say(variant):
    tables, agent = Tablebase.open(variant, 3), blank_agent(variant, sims=150)
    proofs = []
    for board in random_endgames(variant, 150, pieces=3):
        analysis, truth = agent.analyze(board), tables.probe(board)
        assert analysis.proven in (None, truth.result)
        assert analysis.proven or truth.result == "draw" or truth.plies > 2
        proofs.append(analysis.proven)
        for found in (found for found in analysis.moves if found.proven):
            board.push(found.move)
            assert tables.probe(board).result == {"win": "loss", "loss": "win"}[found.proven]
            board.pop()
    assert {"win", "loss", None} == set(proofs)


def test_a_proof_ends_the_search_and_is_played_to_the_end():
    tables, agent = Tablebase.open("american", 3), blank_agent(sims=50_000)
    boards = [b for b in random_endgames("american", 600, pieces=3) if tables.probe(b).plies == 5]
    assert len(boards) > 3
    for board in boards:
        analysis, mover = agent.analyze(board), board.turn
        assert (analysis.proven, analysis.value) == ("win", 1)
        assert analysis.simulations < 50_000
        while not board.outcome():
            board.push(agent.choose(board))
        assert board.outcome().winner == mover


@pytest.mark.parametrize(("lead", "repeats"), [(-0.3, True), (0.3, False)])
def test_only_a_side_that_thinks_itself_behind_takes_a_third_repetition(lead, repeats):
    cycle = ["1-5", "32-28", "5-1", "28-32"]
    board = played("B:WK32,K30:BK1", *cycle, *cycle[:3])
    agent = blank_agent(sims=200)
    stem, value = agent.evaluator.stem, agent.evaluator.value
    stem.weight.data.zero_()[0, 32:64] = 1  # the first unit counts the mover's kings
    stem.bias.data.zero_()
    value.weight.data[0, 0], value.bias.data[0] = 2 * lead, -3 * lead
    assert (str(agent.choose(board)) == "28-32") == repeats


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_analysis_covers_every_legal_turn(variant):
    torch.manual_seed(0)
    agent, env = blank_agent(variant, sims=40), BatchEnv(24, variant, 0, random_plies=(0, 60))
    agent.evaluator.policy.bias.data.normal_()
    env.reset()
    for board in map(env.games().board, range(24)):
        analysis = agent.analyze(board)
        assert sorted(map(str, board.legal_moves())) == sorted(str(m.move) for m in analysis.moves)
        assert sum(found.policy for found in analysis.moves) == pytest.approx(1, abs=1e-4)
        assert analysis.line[0] == analysis.moves[0].move
        for move in analysis.line:
            board.push(move)


def test_an_analysis_gives_the_policy_as_the_network_has_it():
    agent = blank_agent(sims=0)
    agent.evaluator.policy.bias.data.view(4, 32)[:, 19] = math.log(4)  # one move lands there
    policies = sorted(found.policy for found in agent.analyze(Board()).moves)
    assert policies == pytest.approx([0.1] * 6 + [0.4])


@pytest.mark.filterwarnings("error")
def test_an_analysis_of_a_policy_that_is_quite_sure():
    agent = blank_agent(sims=0)
    agent.evaluator.policy.bias.data.view(4, 32)[:, 19] = 1000
    assert [found.policy for found in agent.analyze(Board()).moves] == [1] + [0] * 6


def test_a_bad_branch_of_the_best_capture_ranks_below_the_other_captures():
    extreme = next(extreme for extreme in EXTREMES if extreme[:2] == ("russian", "routes"))
    moves = blank_agent("russian", sims=600).analyze(extreme.board()).moves
    order = [(found.proven != "win", found.proven == "loss", not found.visits) for found in moves]
    assert order == sorted(order)
    assert len(set(order)) > 1


def test_an_analysis_of_thousands_of_routes():
    extreme = next(extreme for extreme in EXTREMES if extreme[:2] == ("turkish", "routes"))
    moves = blank_agent("turkish", sims=4).analyze(extreme.board()).moves
    assert len(moves) == 4290
    assert sum(found.policy for found in moves) == pytest.approx(1)


def test_the_expected_line_ends_where_forced_moves_run_in_a_circle():
    endless = "american:ply_limit=none,repetition_limit=none"
    board = Board.from_fen("B:WK1,17-24,27:B6,9-16,K28", endless)
    line = blank_agent(endless).analyze(board).line
    assert list(map(str, line)) == ["28-32", "1-5", "32-28", "5-1"]


def test_a_single_game_gives_the_network_many_leaves_at_once():
    calls = []

    def evaluate(_observations, masks):
        calls.append(len(masks))
        return masks, np.zeros(len(masks))

    ModelAgent(evaluate, sims=2000).choose(Board())
    assert 1900 < sum(calls) <= 2001
    assert len(calls) < 150


def test_a_budget_in_seconds_ends_the_search(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(solver, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    agent = blank_agent(seconds=10)
    assert 10 * 16 <= agent.analyze(Board()).simulations < 20 * 16  # 16 or more between readings
    by_torch = ModelAgent(agent.evaluator.predict, seconds=10)
    assert by_torch.analyze(Board()).simulations == 9  # one a round, after the root
    assert blank_agent(seconds=10, sims=5).analyze(Board()).simulations == 5


def test_a_pickled_agent_goes_on_as_the_original_does():
    torch.manual_seed(0)
    agent, board = blank_agent(sims=30), Board()
    agent.evaluator.value.weight.data.normal_()
    for _ in range(10):
        copied = pickle.loads(pickle.dumps(agent)).choose(board)
        assert board.push(agent.choose(board)) == copied


def test_a_batch_gets_the_moves_that_single_games_do():
    env = BatchEnv(20, seed=3, random_plies=(8, 30))
    env.reset()
    boards = list(map(env.games().board, range(20)))
    alone = [blank_agent(value=0.1, sims=50).choose(board) for board in boards]
    assert choose_moves(blank_agent(value=0.1, sims=50), boards) == alone


def test_a_tree_that_runs_out_of_edges_still_answers(monkeypatch):
    monkeypatch.setattr(solver, "tree_size", lambda _rules, simulations: (simulations + 1, 128))
    with torch.no_grad():
        games = Games.from_boards([Board()])
        (tree,) = solver.solve(blank_agent().evaluator, games, solver.Budget(60))
    made = tree.nodes[: tree.counts["node_count"][0]]
    assert np.any((made["edge_count"] == 0) & (made["is_terminal"] == 0))
    assert tree.simulations == 60


@pytest.mark.parametrize("sims", [1e3, np.int64(1000)])
def test_budgets_are_written_as_those_of_bots_are(sims):
    agent = blank_agent(sims=sims, seconds=np.float32(0.5))
    assert agent.description == "network:sims=1000,seconds=0.5"


@pytest.mark.parametrize("seconds", [0, -1, 10**6, math.nan, "soon", True])
def test_a_bad_time_is_refused(seconds):
    with pytest.raises(ValueError, match="seconds must be"):
        blank_agent(seconds=seconds)


def test_a_finished_game_cannot_be_analyzed():
    with pytest.raises(ValueError, match="no move to analyze"):
        blank_agent().analyze(played("W:W18:B14", "18x9"))
