"""The search on positions of known value, guided by an evaluator that knows nothing."""

import gc
import weakref

import numpy as np
import pytest
import torch

from checkers_agents.hardware import choose_hardware, torch_threads
from checkers_agents.networks.inputs import Layout, slot_count
from checkers_agents.networks.model import Network, NetworkConfig
from checkers_agents.search.batched import Search, SearchConfig
from checkers_agents.search.gumbel import halving_schedule
from checkers_agents.search.tree import EDGE, NODE, worth
from checkers_agents.tablebases import Tablebase, random_endgames
from checkers_env import VARIANTS, BatchEnv, Board, Games
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.hops import landing_of
from checkers_env.engine.rng import new_rngs
from checkers_env.engine.stepping import play_hop
from checkers_env.pieces import squares_by_bit

BOTH_RULES = pytest.mark.parametrize("rule", ["gumbel", "puct"])


def search(games, value=0.0, noisy=False, calls=None, **settings):
    def evaluate(features):
        if calls is not None:
            calls.append(len(features))
        return torch.zeros(len(features), slot_count(games.rules)), torch.full(
            (len(features),), value
        )

    evaluate.layout = Layout(games.rules)
    rngs = new_rngs(0, len(games)) if noisy else None
    config = SearchConfig(**settings)
    return Search(evaluate, games.records, config, choose_hardware(), rngs).run()


def landing(board, decisions):
    return squares_by_bit(board.rules.geometry, board.turn)[landing_of(int(decisions.hops[0]))]


def played(fen, *moves):
    board = Board.from_fen(fen)
    for move in moves:
        board.push(move)
    return board


@BOTH_RULES
def test_a_value_keeps_its_sign_within_a_turn(rule):
    board = played("W:W18:B6,14")
    games = Games.from_boards([board])
    assert search(games, simulations=4, rule=rule).values[0] == 1
    games.step(board.actions("18x9x2")[:1])
    assert search(games, simulations=4, rule=rule).values[0] == 1


@BOTH_RULES
def test_a_value_changes_sign_with_the_mover(rule):
    found = search(Games.from_boards([Board()]), value=0.5, simulations=1, rule=rule)
    assert found.values[0] == -0.5


@BOTH_RULES
def test_a_forced_loss_is_seen_through_the_forced_moves(rule):
    board = played("W:WK29:B18", "29-25")  # 18-22 is captured at once; 18-23 is not
    found = search(Games.from_boards([board]), simulations=16, rule=rule)
    assert landing(board, found) == 23


@BOTH_RULES
def test_it_finds_the_moves_that_keep_a_quick_win(rule):
    tables = Tablebase.open("american", 3)
    boards = [
        board
        for board in random_endgames("american", 1500, pieces=3)
        if (probe := tables.probe(board)).result == "win" and probe.plies <= 5
    ]
    found = search(Games.from_boards(boards), simulations=400, rule=rule)
    assert len(boards) > 30
    assert (found.values > 0.5).mean() > 0.9
    games = Games.from_boards(boards)
    Cpu().run(play_hop, len(games), games.rules, games.records, found.hops)
    assert (tables.probe_batch(games).values == -1).all()


def test_leaning_keeps_a_tried_blunder_from_dragging_its_node_down():
    nodes, edges = np.zeros(1, NODE).view(np.recarray), np.zeros(2, EDGE).view(np.recarray)
    nodes.value, nodes.visits, edges.visits, edges.value = 0.2, 3, [2, 1], [0.5, -1]
    assert worth(nodes[0], edges, 0) == pytest.approx((0.2 + 0.5 + 0.5 - 1) / 4)
    assert worth(nodes[0], edges, 25) == pytest.approx((0.2 + 0.5 + 0.5) / 3)


def test_threads_do_not_change_the_result():
    env = BatchEnv(400, seed=0, random_plies=(0, 40))
    env.reset()
    with torch_threads(1):
        alone = search(env.games(), value=0.1, noisy=True, simulations=8)
    with torch_threads(3):
        shared = search(env.games(), value=0.1, noisy=True, simulations=8)
        assert torch.get_num_threads() == 3
    np.testing.assert_equal(shared, alone)


@BOTH_RULES
@pytest.mark.parametrize("variant", ["american", "american:ply_limit=none,repetition_limit=none"])
def test_it_ends_although_positions_repeat(rule, variant):
    board = Board.from_fen("B:WK29:BK4", variant)
    found = search(Games.from_boards([board]), simulations=2000, rule=rule)
    assert landing(board, found) == 8


@pytest.mark.parametrize(("outlook", "repeats"), [(0.9, True), (-0.9, False)])
def test_only_a_side_with_no_better_prospect_takes_a_third_repetition(outlook, repeats):
    cycle = ["1-5", "32-28", "5-1", "28-32"]
    board = played("B:WK32,K30:BK1", *cycle, *cycle[:3])
    options = len(board.legal_moves())
    found = search(Games.from_boards([board]), value=outlook, simulations=options)
    assert (landing(board, found) == 32) == repeats


def test_the_ply_limit_is_a_draw_in_the_tree():
    board = Board.from_fen("B:WK32:BK1,K2", "american:ply_limit=1")
    assert search(Games.from_boards([board]), value=0.7, simulations=8).values[0] == 0


@BOTH_RULES
@pytest.mark.parametrize("variant", VARIANTS)
def test_policies_cover_exactly_the_legal_hops(rule, variant):
    env = BatchEnv(64, variant, seed=1, random_plies=(0, 60))
    choices = env.reset().action_mask.sum(axis=1)
    calls = []
    found = search(env.games(), noisy=True, calls=calls, simulations=12, rule=rule)
    assert calls == [64] * 13
    np.testing.assert_allclose(found.policies.sum(axis=1), 1, atol=1e-5)
    assert ((found.policies > 0).sum(axis=1) <= choices).all()
    legal = env.games().records["hops"][np.arange(64), found.hops >> 6]
    assert (legal >> (found.hops & 63) & 1).all()


@BOTH_RULES
def test_noise_spreads_the_choice_evenly_over_equal_moves(rule):
    found = search(Games.from_boards([Board()] * 2100), noisy=True, simulations=7, rule=rule)
    counts = np.unique(found.hops, return_counts=True)[1]
    assert len(counts) == 7
    assert (abs(counts - 300) < 70).all()


@pytest.mark.parametrize("alpha", [0.3, 2.0])
def test_dirichlet_noise_has_its_variance(alpha):
    games = Games.from_boards([Board()] * 4000)
    settings = {"rule": "puct", "dirichlet_alpha": alpha, "dirichlet_share": 1.0}
    priors = search(games, noisy=True, simulations=0, **settings).policies
    priors = priors[:, priors.any(axis=0)]
    assert priors.var() == pytest.approx((1 / 7) * (6 / 7) / (7 * alpha + 1), rel=0.06)


def test_sequential_halving_gives_each_phase_an_equal_share():
    assert halving_schedule(4, 16)[4].tolist() == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]


def test_a_search_that_ran_once_is_freed_without_the_garbage_collector():
    board = Board()
    network = Network(board.rules, NetworkConfig(width=8))
    gc.disable()
    try:
        for _ in range(2):  # a compile leaves garbage of its own
            records = Games.from_boards([board]).records
            used = Search(network, records, SearchConfig(), choose_hardware())
            hops = weakref.ref(used.run().hops)
            del used
        assert hops() is None
    finally:
        gc.enable()


def test_a_search_that_cannot_fit_is_refused():
    with pytest.raises(ValueError, match="would take"):
        search(Games.from_boards([Board()] * 10_000), simulations=1_000_000)
