"""Positions from games between bots of many strengths."""

import numpy as np

from checkers_agents import AlphaBeta, Champion, Greedy, Noisy
from checkers_agents.tablebases.tablebase import piece_counts
from checkers_env import VARIANTS, BatchEnv, Games, Rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import widened
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import GAME, begin
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.playing.arena import Arena
from checkers_env.playing.player import Player, reseed_players

GAMES_AT_ONCE = 256

_RANDOM_PLIES = (2, 8)
_MOST_IDLE_PLIES = 20  # without a capture or a man's move. More would only repeat the position.


def strongest_bot(rules: Rules) -> type[AlphaBeta]:
    """`champion` has no network for derived rules."""
    return Champion if rules in VARIANTS.values() else AlphaBeta


def played_positions(rules: Rules, pieces: range, rng: np.random.Generator) -> Games:
    """The distinct positions with so many pieces in a batch of new games, shuffled.

    Each starts afresh, as it would from its FEN, and has the id of the game that it came from.
    """
    bot = strongest_bot(rules)
    weak = [Greedy(), Noisy(0.1, depth=2), AlphaBeta(2), AlphaBeta(4)]
    players = [Player(agent) for agent in (*weak, bot(nodes=30), bot(nodes=300))]
    reseed_players(players, rng)
    # Neighbours in strength meet, since a one-sided game is soon decided.
    weaker = rng.integers(len(players) - 1, size=(GAMES_AT_ONCE, 1))
    seats = weaker + rng.integers(2, size=(GAMES_AT_ONCE, 2))
    env = BatchEnv(GAMES_AT_ONCE, rules, int(rng.integers(2**32)), random_plies=_RANDOM_PLIES)
    env.reset()
    arena, found = Arena(rules, env.games().records), [Games(rules, np.empty(0, GAME))]
    for rows in arena.turns(players, seats):
        games = arena.select(rows := rows[~arena.over(rows)])
        count = piece_counts(games)
        found.append(games.select((pieces.start <= count) & (count < pieces.stop)))
        is_idle = games.records["reversible"] >= _MOST_IDLE_PLIES
        arena.stop(rows[(count < pieces.start) | is_idle])
    games = Games.concatenate(found)
    distinct = np.unique(games.keys, return_index=True)[1]
    games = games.select(rng.permutation(np.sort(distinct)))
    Cpu().run(_start_afresh, len(games), rules, games.records)
    return games


@inlined
def _start_afresh(index: int, rules: RuleMasks, games: Array) -> None:
    game = games[index]
    begin(rules, game, load_position(game), widened(game.player))
