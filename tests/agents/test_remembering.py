"""What `champion` carries from one move of a game to the next."""

import pickle

import numpy as np
import pytest

from checkers_agents import Champion
from checkers_agents.alphabeta import memory
from checkers_env import Board, Games, choose_moves
from checkers_env.playing.decision import Limits
from checkers_experiments.evaluation import play_match, standard_openings
from checkers_experiments.exploit.exact import exact_best_response

NODES = 2000


def searches_of_a_game(bot, turns=40):
    board, searches = Board("international"), []
    while len(board.moves) < turns:
        bot.last_search = {}
        board.push(bot.choose(board))
        searches += [bot.last_search] * bool(bot.last_search)
    return board, searches


def played(bot, games, hops=12):
    games, actions = games.copy(), []
    for _ in range(hops):
        actions.append(bot.choose_actions(games))
        games.step(actions[-1])
    return np.array(actions)


@pytest.fixture(scope="module")
def openings():
    return standard_openings("international", 8, seed=3)


def test_a_kept_table_reaches_further_with_the_same_nodes(openings):
    bot, games = Champion().with_limits(Limits(nodes=NODES)), Games.from_boards(openings[:1])
    depths = []
    for _ in range(40):
        action = bot.choose_actions(games)
        if kept := bot.last_search:
            assert kept["nodes"] == NODES  # a limit is exact, unless it is an average
            depths.append((kept["depth"], bot.search(games)["depth"][0]))
        games.step(action)
    kept, afresh = np.mean(depths, axis=0)
    assert kept > afresh + 0.3


def test_it_spends_only_what_it_has_saved():
    nodes = np.array([search["nodes"] for search in searches_of_a_game(Champion(nodes=NODES))[1]])
    assert nodes[0] == NODES and nodes.min() < NODES < nodes.max() <= 3 * NODES
    assert (nodes.cumsum() <= NODES * np.arange(1, len(nodes) + 1) + len(nodes)).all()
    assert nodes.mean() > 0.75 * NODES


def test_it_manages_seconds_as_it_does_nodes(monkeypatch):
    bot, ticks = Champion(seconds=3, nodes=4000), iter(range(10**6))  # 1,000 nodes take a second
    monkeypatch.setattr("checkers_agents.bots.alphabeta.perf_counter", lambda: next(ticks))
    assert searches_of_a_game(bot)[1] == searches_of_a_game(Champion(nodes=3000))[1]


def test_a_loop_over_choose_plays_the_game_of_a_match(openings):
    match = play_match(Champion(nodes=300), "alphabeta:depth=3", "international", openings=openings)
    bot = Champion(nodes=300)
    for game in match.played[:4]:
        board = game.opening.copy()
        for move in game.moves:
            if board.turn == game.color and len(board.legal_moves()) > 1:
                assert bot.choose(board) == move
            board.push(move)


def test_a_game_depends_on_neither_threads_nor_company_nor_earlier_games(openings):
    games, bot = Games.from_boards(openings), Champion(nodes=NODES, threads=3)
    together = played(bot, games)
    bot.end_games(games.ids[:4])  # whose slots the next games take
    for row, opening in enumerate(openings[:3]):
        assert (played(bot, Games.from_boards([opening]))[:, 0] == together[:, row]).all()
    assert (played(Champion(nodes=NODES, threads=1), games) == together).all()


def test_a_single_position_gets_the_move_of_a_fresh_search(openings):
    bot, fresh = Champion(nodes=NODES), Champion(nodes=NODES)
    board, _ = searches_of_a_game(bot, turns=10)
    assert [bot.choose(opening) for opening in openings] == choose_moves(fresh, openings)
    games = Games.from_boards([board, *openings])
    assert (bot.choose_actions(games) == fresh.search(games)["action"]).all()


def test_a_copy_goes_on_alike_and_a_reseeded_bot_forgets(openings):
    games, bot = Games.from_boards(openings), Champion(nodes=NODES)
    first = played(bot, games)
    copied = pickle.loads(pickle.dumps(bot))
    again = played(bot, games)
    assert (played(copied, games) == again).all() and (again != first).any()
    bot.reseed(0)
    assert (played(bot, games) == first).all()


def test_copies_of_a_game_in_one_batch_do_not_share_a_table():
    kept = memory.GameMemories()
    for _ in range(2):
        slots, _ = kept.lend(np.array([7, 7, 9]), 64)
    assert sorted(slots[[0, 2]]) == [0, 1] and slots[1] == memory.NO_SLOT


def test_its_memory_is_bounded_and_freed(monkeypatch):
    monkeypatch.setattr(memory, "MAX_BYTES", 2**22)
    kept = memory.GameMemories()
    for first in range(0, 5000, 100):  # games that nobody ends
        for _ in range(2):
            slots, held = kept.lend(np.arange(first, first + 100), 2**12)
        assert len(set(slots)) == 100 and held.tables.nbytes <= 2**22
    assert held.tables.shape == (1024, 256)
    kept.end_games(np.arange(5000))
    assert kept.lend(np.arange(3), 2**12)[1].tables.nbytes == 0


def test_a_loop_that_ends_no_game_keeps_few_tables():
    kept = memory.GameMemories()
    for game in range(200):
        for _ in range(40):
            held = kept.lend(np.array([game]), 64)[1]
    assert len(held.tables) == 32


def test_the_table_is_emptied_when_its_numbers_run_out():
    games = Games.from_boards([Board(), Board.from_fen("B:W18,21,22:B1,9,10")])
    found = Champion(nodes=20, threads=1).search(games.select(np.arange(70_000) % 2))
    assert len(set(found.tolist())) == 2


def test_an_exact_best_response_meets_it_without_its_memory():
    start = [Board.from_fen("B:W14,17:B2,5", "american6")]
    assert exact_best_response("champion:nodes=50", start) == exact_best_response(Afresh(), start)


class Afresh:
    def choose_actions(self, games):
        return Champion(nodes=50).search(games)["action"]
