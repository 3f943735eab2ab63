"""The positions that self-play games start from."""

import math
from itertools import cycle, islice

from checkers_agents.tablebases import Tablebase, random_endgames
from checkers_env import Board, Rules, read_openings
from checkers_experiments.training.config import StartsConfig

_FEWEST_STARTS, _MOST_ENDGAMES = 8192, 100_000


def start_boards(rules: Rules, config: StartsConfig, seed: int) -> list[Board]:
    """Each game draws one of these with equal chance, so repeats make up the shares."""
    openings = read_openings(config.file, rules) if config.file else [Board(rules)]
    share = config.endgame_share
    if share == 0:
        return openings
    if share == 1:
        return _endgames(rules, config, _FEWEST_STARTS, seed)
    rounds = math.ceil((1 - share) * _FEWEST_STARTS / len(openings))
    count = min(round(rounds * len(openings) * share / (1 - share)), _MOST_ENDGAMES)
    return rounds * openings + _endgames(rules, config, max(count, 1), seed)


def _endgames(rules: Rules, config: StartsConfig, count: int, seed: int) -> list[Board]:
    boards = random_endgames(rules, count, config.endgame_pieces, seed)
    if not config.decisive_endgames:
        return boards
    try:
        tables = Tablebase.open(rules, config.endgame_pieces)
    except ValueError as error:
        raise ValueError(
            f"decisive_endgames needs a lower starts.endgame_pieces: {error}"
        ) from None
    decisive = [board for board in boards if tables.probe(board).result != "draw"]
    return list(islice(cycle(decisive), count))
