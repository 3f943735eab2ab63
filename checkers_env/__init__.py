"""Checkers for reinforcement learning: rules, boards, notation and environments."""

from typing import TYPE_CHECKING

from checkers_env.envs.registry import ENV_IDS, register_environments
from checkers_env.lazy_imports import lazy_attributes
from checkers_env.rules import Rules
from checkers_env.variants import VARIANTS, get_rules, variant_name

if TYPE_CHECKING:
    from checkers_env.agent import Agent, BatchAgent, choose_moves
    from checkers_env.board import Board
    from checkers_env.counting import perft, perft_by_move
    from checkers_env.envs.aec import CheckersEnv
    from checkers_env.envs.aec import CheckersEnv as env  # noqa: N813 (PettingZoo's name for it)
    from checkers_env.envs.batch import BatchEnv, Step
    from checkers_env.envs.parallel import ParallelCheckersEnv
    from checkers_env.envs.parallel import ParallelCheckersEnv as parallel_env  # noqa: N813
    from checkers_env.envs.text import TextEnv
    from checkers_env.games import Games
    from checkers_env.language.prompt import move_prompt
    from checkers_env.language.replies import read_move
    from checkers_env.moves import Move
    from checkers_env.notation.refusals import IllegalMoveError
    from checkers_env.outcome import Outcome
    from checkers_env.pdn import (
        Annotation,
        Comment,
        GameArrays,
        PdnGame,
        Variation,
        games_to_arrays,
        read_openings,
        read_pdn,
        write_pdn,
    )
    from checkers_env.pieces import Piece
    from checkers_env.playing.decision import RESIGN
else:
    __getattr__, __dir__ = lazy_attributes(__name__)

register_environments()

__all__ = [
    "ENV_IDS",
    "RESIGN",
    "VARIANTS",
    "Agent",
    "Annotation",
    "BatchAgent",
    "BatchEnv",
    "Board",
    "CheckersEnv",
    "Comment",
    "GameArrays",
    "Games",
    "IllegalMoveError",
    "Move",
    "Outcome",
    "ParallelCheckersEnv",
    "PdnGame",
    "Piece",
    "Rules",
    "Step",
    "TextEnv",
    "Variation",
    "choose_moves",
    "env",
    "games_to_arrays",
    "get_rules",
    "move_prompt",
    "parallel_env",
    "perft",
    "perft_by_move",
    "read_move",
    "read_openings",
    "read_pdn",
    "variant_name",
    "write_pdn",
]
