"""The tables under the real draw rules: `in_time`, `perfect`, and `alphabeta` with tables."""

import pickle

import numpy as np
import pytest

from checkers_agents import AlphaBeta, Tablebase, describe, load_agent, random_endgames
from checkers_agents.alphabeta.state import WIN
from checkers_agents.tablebases import choice, proofs, tablebase
from checkers_agents.tablebases.sampling import random_endgame_games
from checkers_env import VARIANTS, Board, Games, IllegalMoveError, choose_moves, get_rules


@pytest.fixture
def few_distances(monkeypatch):
    """Tables of five pieces on the 6x6 board then hold only results, as the largest do on 8x8."""
    monkeypatch.setattr(tablebase, "_MAX_DISTANCES", 1_000_000)
    assert Tablebase.open("american6", 5).distances == 4


def decisive_games(tables, count):
    """Won or lost positions that have no distance, and the winner of each."""
    games = random_endgame_games(tables.rules, count, tables.pieces, seed=0)
    games = games.select(tables.probe_batch(games).plies == -1)
    return games, games.to_play ^ (tables.probe_batch(games).values < 0)


def play_out(games, winners, attack, defend):
    """Which games the winner does win, under all the draw rules."""
    games = games.copy()
    while not games.finished.all():
        actions = np.zeros(len(games), np.int64)
        for choose, attacks in ((attack, True), (defend, False)):
            if (rows := ~games.finished & ((games.to_play == winners) == attacks)).any():
                actions[rows] = choose(games.select(rows))
        games.step(actions)
    return games.rewards[np.arange(len(games)), winners] == 1


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", ["perfect:tables=3", "alphabeta:depth=1,tables=3"])
def test_the_move_is_a_best_one(name, variant):
    tables, boards = Tablebase.open(variant, 3), random_endgames(variant, 25, pieces=3)
    for board, move in zip(boards, choose_moves(load_agent(name), boards), strict=True):
        assert tables.probe_moves(board)[move] == tables.probe(board), board


@pytest.mark.parametrize(
    ("fen", "best"), [("W:W32:B27,K18,19", "32x23x14"), ("B:W6,14,K15:B1", "1x10x19")]
)
def test_perfect_chooses_in_mid_capture(fen, best):
    assert str(load_agent("perfect").choose(Board.from_fen(fen))) == best


def test_perfect_wins_first_position_in_the_tables_time():
    board, perfect = Board.from_fen("W:WK19,K23:B12,K28"), load_agent("perfect")
    while not board.outcome():
        board.push(perfect.choose(board))
    assert (board.outcome().winner, len(board.moves)) == ("white", 61)
    with pytest.raises(IllegalMoveError):
        perfect.choose_actions(Games.from_boards([board]))


@pytest.mark.parametrize("name", ["perfect:tables=5", "alphabeta:depth=1,tables=5"])
def test_wins_without_a_distance_are_converted(few_distances, name):
    tables = Tablebase.open("american6", 5)
    games, winners = decisive_games(tables, 600)
    assert len(games) > 100
    assert play_out(games, winners, load_agent(name).choose_actions, tables.best_actions).all()


@pytest.mark.parametrize(
    ("variant", "pieces"), [("american", 4), ("russian", 3), ("turkish", 3), ("thai", 3)]
)
def test_a_win_in_time_beats_the_defences_that_last_longest(variant, pieces):
    """One defender delays the end of the game, and the other the next conversion."""
    tables, full = Tablebase.open(variant, pieces, distances=2), Tablebase.open(variant, pieces)
    games, winners = decisive_games(tables, 60)
    in_time = tables.in_time_batch(games)
    assert in_time.mean() > 0.5
    for defender in (tables, full):
        assert play_out(games, winners, tables.best_actions, defender.best_actions)[in_time].all()


def test_the_plies_to_a_conversion_are_the_fewest():
    """Two kings need 33 plies at most against one, and the only conversion ends the game."""
    full = Tablebase.open("american", 3)
    board = Board.from_fen("B:WK32:BK4,K29")
    plies = full.probe(board).plies
    for limit, expected in ((plies, True), (plies - 1, False)):
        tables = Tablebase.open(f"american:ply_limit={limit}", 3, distances=2)
        assert tables.in_time(Board.from_fen(board.fen(), tables.rules)) == expected


def test_a_proof_gives_up_before_it_solves_too_much(monkeypatch):
    board = Board.from_fen("B:WK32:BK4,K29")
    board.push(board.legal_moves()[0])  # with a history, the length alone proves nothing
    assert Tablebase.open("american", 3, distances=2).in_time(board)
    monkeypatch.setattr(proofs, "_MAX_SOLVED", 10_000)  # two kings against one are 14,880
    monkeypatch.setattr(choice, "solve_group", lambda *_: pytest.fail("a group was solved"))
    assert not Tablebase.open("american", 3, distances=2).in_time(board)


def test_a_search_into_results_does_not_depend_on_what_is_cached(few_distances):
    games = random_endgame_games(get_rules("american6"), 60, pieces=7, seed=0)
    bot = AlphaBeta(nodes=300, tables=5)
    cold, warm = bot.search(games), bot.search(games)
    assert cold.tolist() == warm.tolist()
    truth = Tablebase.open("american6", 5).probe_batch(games)
    signs = np.sign(cold["value"])[truth.covered]
    assert signs.any() and (signs == truth.values[truth.covered]).all()


def forces_win(board, winner, plies):
    """By plain minimax on the board, with all its draw rules."""
    if (outcome := board.outcome()) or not plies:
        return bool(outcome) and outcome.winner == winner

    def after(move):
        board.push(move)
        won = forces_win(board, winner, plies - 1)
        board.pop()
        return won

    return (any if board.turn == winner else all)(map(after, board.legal_moves()))


def test_a_result_in_time_can_be_forced_under_the_real_rules():
    tables, kinds = Tablebase.open("american6:ply_limit=4", 3), set()
    for board in random_endgames(tables.rules, 150, pieces=3):
        probe = tables.probe(board)
        if probe.plies and probe.plies <= 7:
            mover, other = sorted(board.rules.colors, key=lambda color: color != board.turn)
            forced = forces_win(board, mover if probe.result == "win" else other, probe.plies)
            in_time = tables.in_time(board)
            assert forced or not in_time, board.fen()
            kinds.add((probe.plies <= 4, in_time))
    assert kinds == {(True, True), (False, True), (False, False)}


def test_so_can_one_without_a_distance():
    tables = Tablebase.open("american6:ply_limit=3", 3, distances=2)
    full, kinds = Tablebase.open(tables.rules, 3), set()
    boards = random_endgames(tables.rules, 150, pieces=3)
    for board, in_time in zip(boards, tables.in_time_batch(boards), strict=True):
        probe = full.probe(board)
        if probe.result == "win" and probe.plies <= 7:
            assert not in_time or forces_win(board, board.turn, 40), board.fen()
            kinds.add(bool(in_time))
    assert kinds == {True, False}


def test_a_lost_perfect_takes_a_draw_by_repetition():
    board = Board.from_fen("W:WK18,K19:BK1", "american:repetition_limit=2")
    tables, perfect = Tablebase.open(board.rules, 3), load_agent("perfect:tables=3")
    for move in ("19-16", "1-6", "16-19"):
        board.push(move)
    assert tables.probe(board).result == "loss" and not tables.in_time(board)
    assert tables.in_time(Board.from_fen(board.fen(), board.rules))
    board.push(perfect.choose(board))
    assert board.outcome().reason == "repetition"


def test_beyond_the_tables_perfect_searches():
    boards = [Board(), *random_endgames("american", 30, pieces=7)]
    searched = choose_moves(load_agent("alphabeta:depth=3,tables=4"), boards)
    played = choose_moves(load_agent("perfect:depth=3"), boards)
    beyond = [index for index, board in enumerate(boards) if len(board.pieces()) > 4]
    assert 0 < len(beyond) < len(boards)
    assert [played[index] for index in beyond] == [searched[index] for index in beyond]


def test_a_search_into_small_tables_proves_what_larger_ones_hold():
    games = Games.from_boards(random_endgames("american", 300))
    truth = Tablebase.open("american", 4).probe_batch(games)
    found, blind = (AlphaBeta(4, tables=n).search(games)["value"] for n in (3, None))
    proven = abs(found) > WIN - 200
    assert (np.sign(found[proven]) == truth.values[proven]).all()
    assert (WIN - abs(found[proven]) >= truth.plies[proven]).all()
    four = np.array([len(games.board(index).pieces()) == 4 for index in range(len(games))])
    assert proven[four].sum() > (abs(blind[four]) > WIN - 200).sum() + 10


@pytest.mark.parametrize("name", ["perfect", "perfect:depth=2,tables=3", "alphabeta:tables=3"])
def test_names_and_copies_give_the_same_player(name):
    agent, boards = load_agent(name), random_endgames("american6", 20, pieces=5)
    moves = choose_moves(agent, boards)
    assert "tables=" in describe(agent)
    for copy in (load_agent(describe(agent)), pickle.loads(pickle.dumps(agent))):
        assert choose_moves(copy, boards) == moves


@pytest.mark.parametrize(
    "name", ["perfect:tables=false", "perfect:tables=1", "alphabeta:tables=9", "alphabeta:tables=x"]
)
def test_bad_tables_are_refused(name):
    with pytest.raises(ValueError, match="tables"):
        load_agent(name)
