import io
import random

from checkers_env import Board, read_pdn

GOOD_GAME = '[Event "Good"]\n[Result "0-1"]\n\n1. 11-15 22-18 2. 15x22 25x18 0-1\n\n'
GOOD_MOVES = ["11-15", "22-18", "15x22", "25x18"]


def read_all(text, variant=None):
    return list(read_pdn(io.BytesIO(text.encode()), variant))


def read_one(text, variant=None):
    (game,) = read_all(text, variant)
    return game


def move_texts(game):
    return [str(move) for move in game.moves]


def random_game(variant, seed, plies=1000):
    board, chance = Board(variant), random.Random(seed)
    while not board.outcome() and len(board.moves) < plies:
        board.push(chance.choice(board.legal_moves()))
    return board


def effects(game):
    """What a record keeps of its moves: of routes that lead to one position, it may give any."""
    return [(move.path[0], move.path[-1], set(move.captures)) for move in game.moves]
