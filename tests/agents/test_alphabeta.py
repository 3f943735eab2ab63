from threading import Event

import numpy as np
import pytest

from checkers_agents import AlphaBeta, Perfect
from checkers_agents.alphabeta.state import DECIDED, WIN
from checkers_env import VARIANTS, Board, Games
from checkers_env.playing.decision import Limits


def search(bot, board):
    return bot.search(Games.from_boards([board]))[0]


def forced_result(board, depth):
    """1 or -1 if the mover must win or lose within `depth` turns and the captures after them."""
    if outcome := board.outcome():
        return 0 if not outcome.winner else 1 if outcome.winner == board.turn else -1
    moves = board.legal_moves()
    if depth <= 0 and not moves[0].captures:
        return 0
    best = -1
    for move in moves:
        board.push(move)
        best = max(best, -forced_result(board, depth - 1))
        board.pop()
        if best == 1:
            break
    return best


def late_positions(variant, games):
    chance = np.random.default_rng(1)
    for _ in range(games):
        board = Board(variant)
        while not board.outcome():
            moves = board.legal_moves()
            board.push(moves[chance.integers(len(moves))])
        for _ in range(5):
            board.pop()
            yield Board.from_fen(board.fen(), variant)


@pytest.mark.parametrize("variant", [*VARIANTS, "american:giveaway=true"])
def test_finds_exactly_the_forced_results_that_minimax_finds(variant):
    results = set()
    for board in late_positions(variant, 6):
        value = search(AlphaBeta(2), board)["value"]
        expected = forced_result(board, 2)
        assert (np.sign(value) if abs(value) >= DECIDED else 0) == expected, board
        results.add(expected)
    assert results == {-1, 0, 1}


def test_a_value_keeps_its_sign_inside_a_capture():
    games = Games.from_boards([Board.from_fen("B:W6,14,15,23:B1")])
    bot = AlphaBeta(1)
    before = bot.search(games)[0]
    games.step([before["action"]])
    assert games.mid_capture[0]
    assert bot.search(games)[0]["value"] == before["value"]


def test_prefers_the_quickest_win():
    board = Board.from_fen("B:W29:BK26,K1,21")
    assert search(AlphaBeta(8), board)["value"] == search(AlphaBeta(2), board)["value"] > DECIDED


@pytest.mark.parametrize(
    "fen", ["B:WK32:BK1,K2", "B:WK1,K32:BK3,K4,K12", "W:WK29,K30,K31,K21:BK1,K5,K28"]
)
def test_wins_with_one_more_king(fen):
    board, bot = Board.from_fen(fen), AlphaBeta()
    stronger = board.turn
    while not board.outcome():
        board.push(bot.choose(board))
    assert board.outcome().winner == stronger


def test_repeats_when_behind_and_not_when_ahead():
    board, bot = Board.from_fen("B:WK32:BK1,K2,K3"), AlphaBeta(2)
    favourite = bot.choose(board)
    back = "-".join(map(str, favourite.path[::-1]))
    for move in [favourite, "32-28", back]:
        board.push(move)
    assert search(bot, Board.from_fen(board.fen()))["value"] < -200
    assert (str(bot.choose(board)), search(bot, board)["value"]) == ("28-32", 0)
    board.push("28-32")
    assert bot.choose(board) != favourite


def test_moves_a_man_before_the_ply_limit_draws():
    board = Board.from_fen("B:WK32:BK1,K10,4", "american:ply_limit=3")
    for move in ["1-5", "32-28"]:
        board.push(move)
    assert str(AlphaBeta(1).choose(board)) == "4-8"


def test_budgets_are_kept():
    assert search(AlphaBeta(nodes=5000), Board())["nodes"] == 5000
    assert search(AlphaBeta(7), Board())["depth"] == 7
    assert search(AlphaBeta(3, nodes=10**6), Board())["depth"] == 3
    assert search(AlphaBeta(nodes=3000, seconds=600), Board())["nodes"] == 3000
    assert AlphaBeta(nodes=1).choose(Board()) in Board().legal_moves()


def test_limits_replace_the_budget_of_a_copy_only():
    bot = AlphaBeta(3)
    limited = bot.with_limits(Limits(nodes=5000))
    assert search(limited, Board()) == search(AlphaBeta(nodes=5000), Board())
    assert bot.description == bot.with_limits(Limits()).description == AlphaBeta(3).description
    most, least = (bot.with_limits(Limits(n, n, n)) for n in (10**12, 0))
    assert (most.depth, most.nodes, most.seconds) == (24, 10**9, 600)
    assert search(least, Board())["nodes"] == 1


def test_stop_ends_a_search_and_changes_nothing_until_it_is_set():
    stop, games = Event(), Games.from_boards(list(late_positions("russian", 2)))
    found = AlphaBeta().with_limits(Limits(stop=stop)).search(games)
    assert found.tolist() == AlphaBeta().search(games).tolist()
    stop.set()
    assert search(AlphaBeta().with_limits(Limits(depth=24, stop=stop)), Board())["nodes"] < 2000


def test_last_search_tells_of_the_first_game_unless_its_hop_needed_no_search():
    start, forced, covered = Board(), Board.from_fen("B:W14,32:B9,1"), Board.from_fen("B:WK32:BK1")
    bot = Perfect(4, tables=2)
    found = search(bot, start)
    told = {"depth": 4, "score": found["value"] / 100, "nodes": found["nodes"]}
    for first, expected in [(forced, {}), (start, told), (covered, {})]:
        for ask in (bot.choose_actions, bot.decide):
            ask(Games.from_boards([first, start]))
            assert bot.last_search == expected


@pytest.mark.parametrize("variant", ["american", "international", "turkish"])
def test_a_principal_variation_leads_to_the_position_that_gave_its_value(variant):
    boards, bot, lengths = list(late_positions(variant, 4)), AlphaBeta(4), []
    found, lines = bot.search_lines(Games.from_boards(boards))
    for board, result, line in zip(boards, found, lines, strict=True):
        games, later = Games.from_boards([board]), board.copy()
        assert line[0] == result["action"] and later.replay(line) == len(line)
        for action in line:
            games.step([action])  # which refuses an illegal one
        if abs(result["value"]) >= DECIDED:
            assert len(line) == WIN - abs(result["value"])
            assert (later.outcome().winner == board.turn) == (result["value"] > 0)
            lengths.append(len(line))
        else:
            assert len(later.moves) >= 4 or later.outcome() or result["value"] == 0
    assert max(lengths) > 2


def test_the_clock_is_read_for_each_game(monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr("checkers_agents.bots.alphabeta.perf_counter", lambda: next(ticks))
    findings = AlphaBeta(seconds=3, threads=1).search(Games.from_boards([Board()] * 3))
    assert findings["nodes"].tolist() == [3000] * 3


def test_a_pause_changes_nothing(monkeypatch):
    games = Games.from_boards(list(late_positions("russian", 2)))
    whole = AlphaBeta().search(games)
    monkeypatch.setattr("checkers_agents.bots.alphabeta._NODES_PER_CALL", 97)
    assert AlphaBeta().search(games).tolist() == whole.tolist()
