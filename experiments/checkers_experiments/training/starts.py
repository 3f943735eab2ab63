"""The positions that self-play games start from."""

from checkers_env import Board, Rules, read_openings
from checkers_experiments.training.config import StartsConfig


def start_boards(rules: Rules, config: StartsConfig, seed: int) -> list[Board]:
    """Each game draws one of these with equal chance."""
    return read_openings(config.file, rules) if config.file else [Board(rules)]
