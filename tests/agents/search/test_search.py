"""The search on positions of known value, guided by an evaluator that knows nothing."""

import gc
import json
import time
import weakref

import numpy as np
import pytest
import torch

from checkers_agents import TreeSearch
from checkers_agents.networks.network import BuiltInNetwork, NetworkConfig
from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_agents.search.config import SearchConfig
from checkers_agents.search.mcts import BatchSearch
from checkers_agents.search.selection import halving_schedule
from checkers_agents.search.tree import EDGE, NODE, node_value
from checkers_agents.tablebases import Tablebase, random_endgames
from checkers_env import VARIANTS, BatchEnv, Board, Games, IllegalMoveError
from tests.agents.search import with_mctx

BOTH_RULES = pytest.mark.parametrize("rule", ["gumbel", "puct"])
AS_MCTX = {"noise": False, "rescale_values": True}


def search(games, value=0.0, noisy=False, calls=None, **settings):
    def evaluate(observations, masks):
        assert masks.any(axis=1).all()
        if calls is not None:
            calls.append(len(observations))
        return np.zeros(masks.shape), np.full(len(masks), value)

    return TreeSearch(evaluate, noise=noisy, **settings).run(games)


def landing(board, found):
    (move,) = [move for move in board.legal_moves() if board.actions(move)[0] == found.action[0]]
    return move.path[1]


@pytest.mark.parametrize("searches", ["rules", "model"])
@pytest.mark.parametrize("case", with_mctx.CASES, ids=str)
def test_it_matches_mctx(case, searches):
    def evaluate(observations, _masks):
        return *with_mctx.evaluate(observations), {"embedding": np.arange(len(observations))}

    rule, simulations, candidates = case
    own = {"exploration": 1.25, "exploration_base": 19652, "fpu_reduction": 2}
    if rule == "gumbel":
        own = {"value_scale": 0.1, "candidates": candidates}
    if searches == "model":
        own["recurrent_fn"] = with_mctx.perfect_model()
    else:
        own |= {"skip_forced": False, "cycles_draw": False}
    games, expected = with_mctx.positions(), json.loads(with_mctx.RECORD.read_text())[str(case)]
    found = TreeSearch(evaluate, simulations, rule, **AS_MCTX | own).run(games)
    legal = games.observe()[1].astype(bool)
    assert found.visits[legal].tolist() == expected["visits"]
    np.testing.assert_allclose(found.policy[legal], expected["policy"], atol=2e-4)
    np.testing.assert_allclose(found.q[legal], expected["q"], atol=2e-5)


def played(fen, *moves):
    board = Board.from_fen(fen)
    for move in moves:
        board.push(move)
    return board


@BOTH_RULES
def test_a_value_keeps_its_sign_within_a_turn(rule):
    board = played("W:W18:B6,14")
    games = Games.from_boards([board])
    assert search(games, simulations=4, rule=rule).value[0] == 1
    games.step(board.actions("18x9x2")[:1])
    assert search(games, simulations=4, rule=rule).value[0] == 1


@BOTH_RULES
def test_a_value_changes_sign_with_the_mover(rule):
    found = search(Games.from_boards([Board()]), value=0.5, simulations=1, rule=rule)
    assert found.value[0] == -0.5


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
    assert (found.value > 0.5).mean() > 0.9
    games = Games.from_boards(boards)
    games.step(found.action)
    assert (tables.probe_batch(games).values == -1).all()


def test_leaning_keeps_a_tried_blunder_from_dragging_its_node_down():
    nodes, edges = np.zeros(1, NODE).view(np.recarray), np.zeros(2, EDGE).view(np.recarray)
    nodes.value, nodes.visits, edges.visits, edges.q = 0.2, 3, [2, 1], [0.5, -1]
    assert node_value(nodes[0], edges, 0) == pytest.approx((0.2 + 0.5 + 0.5 - 1) / 4)
    assert node_value(nodes[0], edges, 25) == pytest.approx((0.2 + 0.5 + 0.5) / 3)


class Forgetful(torch.nn.Module):
    """It keeps its work in an attribute, which another thread's call would overwrite."""

    def forward(self, observations):
        self.planes = observations.flatten(1)
        time.sleep(0.001)
        return self.planes[:, ::4], self.planes[:, 2::8].sum(dim=1) / 16


def test_threads_do_not_change_the_result():
    env = BatchEnv(400, seed=0, random_plies=(0, 40))
    env.reset()
    with torch_threads(1):
        alone = TreeSearch(Forgetful(), 8).run(env.games())
    with torch_threads(3):
        shared = TreeSearch(Forgetful(), 8).run(env.games())
        assert torch.get_num_threads() == 3
    np.testing.assert_equal(shared, alone)


@BOTH_RULES
@pytest.mark.parametrize("variant", ["american", "american:ply_limit=none,repetition_limit=none"])
def test_it_ends_although_positions_repeat(rule, variant):
    board = Board.from_fen("B:WK29:BK4", variant)
    found = search(Games.from_boards([board]), simulations=2000, rule=rule)
    assert landing(board, found) == 8


@pytest.mark.parametrize(("value", "repeats"), [(0.9, True), (-0.9, False)])
def test_only_a_side_with_no_better_prospect_takes_a_third_repetition(value, repeats):
    cycle = ["1-5", "32-28", "5-1", "28-32"]
    board = played("B:WK32,K30:BK1", *cycle, *cycle[:3])
    options = len(board.legal_moves())
    found = search(Games.from_boards([board]), value=value, simulations=options)
    assert (landing(board, found) == 32) == repeats


def test_the_ply_limit_is_a_draw_in_the_tree():
    board = Board.from_fen("B:WK32:BK1,K2", "american:ply_limit=1")
    assert search(Games.from_boards([board]), value=0.7, simulations=8).value[0] == 0


@BOTH_RULES
@pytest.mark.parametrize("variant", VARIANTS)
def test_policies_cover_exactly_the_legal_hops(rule, variant):
    env = BatchEnv(64, variant, seed=1, random_plies=(0, 60))
    masks = env.reset().action_mask
    calls = []
    found = search(env.games(), noisy=True, calls=calls, simulations=12, rule=rule)
    assert calls == [64] * 13
    np.testing.assert_allclose(found.policy.sum(axis=1), 1, atol=1e-5)
    assert (found.visits.sum(axis=1) == 12).all()
    assert not any(table[masks == 0].any() for table in (found.policy, found.visits, found.q))
    assert (found.visits[np.arange(64), found.action] > 0).all()


@BOTH_RULES
def test_noise_spreads_the_choice_evenly_over_equal_moves(rule):
    found = search(Games.from_boards([Board()] * 2100), noisy=True, simulations=7, rule=rule)
    counts = np.unique(found.action, return_counts=True)[1]
    assert len(counts) == 7
    assert (abs(counts - 300) < 70).all()


@pytest.mark.parametrize("alpha", [0.3, 2.0])
def test_dirichlet_noise_has_its_variance(alpha):
    games = Games.from_boards([Board()] * 4000)
    settings = {"rule": "puct", "dirichlet_alpha": alpha, "dirichlet_share": 1.0}
    priors = search(games, noisy=True, simulations=0, **settings).policy
    priors = priors[:, priors.any(axis=0)]
    assert priors.var() == pytest.approx((1 / 7) * (6 / 7) / (7 * alpha + 1), rel=0.06)


def test_sequential_halving_gives_each_phase_an_equal_share():
    assert halving_schedule(4, 16)[4].tolist() == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]


def test_a_search_that_ran_once_is_freed_without_the_garbage_collector():
    board = Board()
    network = BuiltInNetwork(board.rules, NetworkConfig(width=8))
    gc.disable()
    try:
        for _ in range(2):  # a compile leaves garbage of its own
            records = Games.from_boards([board]).records
            used = BatchSearch(network, board.rules, records, SearchConfig(), choose_hardware())
            used.run()
            share = weakref.ref(used._shares[0])
            del used
        assert share() is None
    finally:
        gc.enable()


def test_a_seed_decides_the_noise_and_each_run_draws_anew():
    games = Games.from_boards([Board()] * 50)
    one, same, other = (TreeSearch(with_mctx.evaluate, 0, seed=seed) for seed in (1, 1, 2))
    first = one.run(games).action.tolist()
    assert first == same.run(games).action.tolist()
    assert one.run(games).action.tolist() != first != other.run(games).action.tolist()


@BOTH_RULES
def test_an_evaluator_may_rule_actions_out(rule):
    def evaluate(_observations, masks):
        logits = np.full(masks.shape, -np.inf)
        logits[np.arange(len(masks)), masks.argmax(axis=1)] = 0
        return torch.from_numpy(logits), torch.zeros(len(masks))

    games = Games.from_boards([Board()])
    found = TreeSearch(evaluate, 16, rule, noise=False).run(games)
    assert found.policy[0, games.observe()[1].argmax()] == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda masks: masks, "must return .logits, values."),
        (lambda masks: (masks[:, :64], masks[:, 0]), r"logits must have the shape \(1, 128\)"),
        (lambda masks: (masks, masks[:, :1]), r"values must have the shape \(1,\), not \(1, 1\)"),
        (lambda masks: (masks, masks.sum(axis=1)), "from -1 to 1"),
        (lambda masks: (masks, np.full(1, np.nan)), "not finite"),
        (lambda masks: (masks * np.nan, masks[:, 0]), "not finite"),
    ],
)
def test_a_broken_contract_is_named(answer, cause):
    with pytest.raises(ValueError, match=cause):
        TreeSearch(lambda _, masks: answer(masks), 4).run(Games.from_boards([Board()]))


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="did you mean 'candidates'"):
        TreeSearch(with_mctx.evaluate, candidate=4)
    with pytest.raises(TypeError, match="an evaluator is"):
        TreeSearch("pretrained")
    with pytest.raises(IllegalMoveError, match="no move to choose in game 1"):
        search(Games.from_boards([Board(), played("W:W18:B14", "18x9")]))
