"""Checkers for reinforcement learning: rules, boards, notation and environments."""

from checkers_env.agent import Agent, BatchAgent, choose_moves
from checkers_env.board import Board, Outcome
from checkers_env.counting import perft
from checkers_env.envs.batch import BatchEnv, Step
from checkers_env.games import Games
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.pieces import Move, Piece
from checkers_env.rules import Rules
from checkers_env.variants import VARIANTS, get_rules, variant_name

__all__ = [
    "VARIANTS",
    "Agent",
    "BatchAgent",
    "BatchEnv",
    "Board",
    "Games",
    "IllegalMoveError",
    "Move",
    "Outcome",
    "Piece",
    "Rules",
    "Step",
    "choose_moves",
    "get_rules",
    "perft",
    "variant_name",
]
