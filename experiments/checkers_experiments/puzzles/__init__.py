"""Positions with a value for every legal move, to score agents and to train language models."""

from checkers_experiments.puzzles.files import load_puzzles, read_puzzles, write_puzzles
from checkers_experiments.puzzles.generating import generate_puzzles
from checkers_experiments.puzzles.puzzle import Puzzle
from checkers_experiments.puzzles.scoring import PuzzleResult, puzzle_table, solve_puzzles

__all__ = [
    "Puzzle",
    "PuzzleResult",
    "generate_puzzles",
    "load_puzzles",
    "puzzle_table",
    "read_puzzles",
    "solve_puzzles",
    "write_puzzles",
]
