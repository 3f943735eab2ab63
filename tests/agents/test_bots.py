"""The contract that every bot keeps, and what sets the simple ones apart."""

import pickle
from collections import Counter
from hashlib import sha256
from itertools import product

import numpy as np
import pytest
from scipy.stats import chisquare

from checkers_agents import load_agent
from checkers_agents.bots.rng import COUNTED_POSITIONS
from checkers_env import VARIANTS, Board, Games, IllegalMoveError, choose_moves

BOTS = ["random", "greedy", "noisy", "mcts:sims=30", "alphabeta:depth=3", "alphabeta:nodes=400"]
DERIVED = ["american:size=4,rows=1", "turkish:kings=step,ply_limit=none,repetition_limit=none"]

# If one of these changes, so must the bot's version, and with it the ladder's.
PINNED = {
    "random:version=1": "44b4d6bcb8a7",
    "greedy:version=1": "47503e2cf628",
    "noisy:epsilon=0.3,depth=2,version=1": "27289491aa45",
    "mcts:sims=30,version=1": "415e697422d5",
    "alphabeta:depth=4,version=1": "ef45b83adc61",
    "alphabeta:nodes=1500,version=1": "477bb138a145",
}
CHAMPION = "champion:nodes=500,version=2", "c221730211bd"
# Those cover the first seven rule sets. Each other has a digest of its own, over all those bots.
PINNED_RULE_SETS = {
    "italian": "90ccaddb0484",
    "spanish": "a3aaec75adef",
    "czech": "d823e91f36a1",
    "pool": "f1ed0d0841f7",
    "thai": "d9f18e1ef46f",
}


def positions(variant, count=24):
    """Distinct positions from all stages of one random game after another."""
    rng, found, board = np.random.default_rng(0), {}, Board(variant)
    while len(found) < count:
        for _ in range(5):
            moves = board.legal_moves()
            board.push(moves[rng.integers(len(moves))])
            board = Board(variant) if board.outcome() else board
        found[board.fen()] = board.copy()
    return list(found.values())


@pytest.mark.parametrize("variant", [*VARIANTS, *DERIVED])
@pytest.mark.parametrize("name", BOTS)
def test_play_depends_on_neither_threads_nor_company(name, variant):
    boards = positions(variant, 12)
    threads = ("," if ":" in name else ":") + "threads="
    together = choose_moves(load_agent(f"{name}{threads}1"), boards)
    assert choose_moves(load_agent(f"{name}{threads}3"), boards[::-1]) == together[::-1]
    alone = load_agent(name)
    assert [alone.choose(board) for board in boards] == together


def digest_of_games(names, variants):
    record = sha256()
    for name, variant in product(names, variants):
        bot, board = load_agent(name, seed=7), Board(variant)
        while not board.outcome():
            record.update(f"{board.push(bot.choose(board))} ".encode())
    return record.hexdigest()[:12]


@pytest.mark.parametrize("name", PINNED)
def test_each_version_keeps_its_play(name):
    assert digest_of_games([name], list(VARIANTS)[:7]) == PINNED[name]


@pytest.mark.parametrize("variant", PINNED_RULE_SETS)
def test_the_bots_keep_their_play_in_each_further_rule_set(variant):
    assert digest_of_games(PINNED, [variant]) == PINNED_RULE_SETS[variant]


def test_the_champion_keeps_its_play():
    assert digest_of_games(CHAMPION[:1], VARIANTS) == CHAMPION[1]


@pytest.mark.parametrize("name", BOTS[:4])
def test_the_seed_decides_the_random_choices(name):
    def openings(bot):
        return [bot.choose(Board()) for _ in range(12)]

    bot = load_agent(name, seed=1)
    first = openings(bot)
    assert len(set(first)) > 1
    assert first == choose_moves(load_agent(name, seed=1), [Board()] * 12)
    assert first != openings(load_agent(name, seed=2))
    assert openings(pickle.loads(pickle.dumps(bot))) == openings(bot) != first
    bot.reseed(1)
    assert openings(bot) == first


@pytest.mark.parametrize("name", BOTS)
def test_a_game_without_a_move_is_refused(name):
    games = Games.from_boards([Board(), Board.from_fen("W:B1")])
    with pytest.raises(IllegalMoveError, match="no move to choose in game 1"):
        load_agent(name).choose_actions(games)


@pytest.mark.parametrize("name", ["mcts:sims=300", "alphabeta"])
def test_searches_go_on_past_an_unclaimed_draw(name):
    board = Board.from_fen("B:WK29:BK1,K18", "american:ply_limit=4")
    for move in ["1-5", "29-25", "5-1", "25-29"]:
        board.push(move)
    assert board.outcome().reason == "ply_limit"
    assert str(load_agent(name).choose(board)) == "18-22"  # traps the king


def test_random_is_uniform():
    counts = Counter(choose_moves(load_agent("random"), [Board()] * 1400))
    assert len(counts) == 7
    assert sum((count - 200) ** 2 / 200 for count in counts.values()) < 22.5  # p = 0.001


def test_noisy_leaves_the_searchs_move_at_its_rate():
    shot = [Board.from_fen("W:W27,31,32,28:B11,19,20")] * 2000
    counts = Counter(map(str, choose_moves(load_agent("noisy:epsilon=0.4,depth=2"), shot)))
    moves = list(map(str, shot[0].legal_moves()))
    expected = [2000 * (0.4 / len(moves) + 0.6 * (move == "27-24")) for move in moves]
    assert chisquare([counts[move] for move in moves], expected).pvalue > 0.001
    for epsilon in ("1.5", "nan", "true", "some"):
        with pytest.raises(ValueError, match="epsilon must be from 0 to 1"):
            load_agent(f"noisy:epsilon={epsilon}")


def test_games_in_one_position_are_independent_of_each_other():
    """As a match's intervals assume. The pairs are neighbours in a batch, then in two calls."""
    bot, games = load_agent("random"), Games.from_boards([Board()] * 980)
    first, second = bot.choose_actions(games), bot.choose_actions(games)
    for left, right in (first[::2], first[1::2]), (first, second):
        counts = Counter(zip(left, right, strict=True))
        assert len(counts) == 49 and chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("name", BOTS)
def test_a_whole_game_does_not_depend_on_games_in_other_positions(name):
    def first_game(boards):
        bot = load_agent(name)
        while not boards[0].outcome():
            boards = [board for board in boards if not board.outcome()]
            for board, move in zip(boards, choose_moves(bot, boards), strict=True):
                board.push(move)
        return boards[0].moves

    others = [Board.from_fen(fen) for fen in ("B:WK32:BK1", "W:WK29:BK4")]
    assert first_game([Board(), *others]) == first_game([Board()])


def test_choices_stay_random_once_the_counts_are_cleared():
    bot, start = load_agent("random"), Games.from_boards([Board("international")])
    games, seen = start.select([0] * 4096), 0
    for _ in range(30):
        seen += len(np.unique(games.records["own"]))
        games.step(bot.choose_actions(games))
        games = games.select(~games.finished)
    assert seen > COUNTED_POSITIONS
    assert len(set(bot.choose_actions(start.select([0] * 200)).tolist())) == 9


@pytest.mark.parametrize("variant", VARIANTS)
def test_greedy_gains_the_most_material(variant):
    def lead_after(board, move):
        after = board.copy()
        after.push(move)
        pieces = after.pieces().values()
        return sum((2 + p.king) * (1 if p.color == board.turn else -1) for p in pieces)

    boards = positions(variant, 80)
    for board, move in zip(boards, choose_moves(load_agent("greedy"), boards), strict=True):
        assert lead_after(board, move) == max(lead_after(board, m) for m in board.legal_moves())


@pytest.mark.parametrize("name", ["mcts:sims=2000", "alphabeta:depth=2", "alphabeta"])
def test_searches_give_one_man_for_two(name):
    board = Board.from_fen("W:W27,31,32,28:B11,19,20")
    assert str(load_agent(name).choose(board)) == "27-24"
