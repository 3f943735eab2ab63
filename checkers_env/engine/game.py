"""A game in progress: a position with its clocks and history, and how it ends."""

from typing import Annotated

import numpy as np

from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.draws import (
    Clocks,
    StoredClocks,
    clocks_after,
    load_clocks,
    plies_left,
    stopped_clocks,
    store_clocks,
)
from checkers_env.engine.hops import Hops, any_hops
from checkers_env.engine.moves import after_hop, legal_hops
from checkers_env.engine.position import (
    Position,
    StoredPosition,
    hand_over,
    load_position,
    position_key,
    store_position,
)
from checkers_env.engine.records import Array, Int8, Int32, dtype_of
from checkers_env.engine.rule_masks import RuleMasks

HISTORY = 256  # plies within which a repetition is noticed; a power of two

# With NO_MOVES the player to move has lost. The later verdicts are draws.
ONGOING, NO_MOVES, REPETITION, PLY_LIMIT, ENDING = range(5)


class View(StoredPosition):
    """All that an observation shows, and whose it is."""

    plies_left: Int32
    repeats: Int8  # earlier occurrences of this position
    player: Int8  # 0 has the colour that moves first


class Game(StoredClocks, View):
    verdict: Int8
    steps: Int32  # hops played
    hops: Annotated[Array, (np.int64, 4)]  # the legal ones
    history: Annotated[Array, (np.int64, HISTORY)]  # a ring of keys, indexed by `reversible`


VIEW = dtype_of(View)
GAME = dtype_of(Game)


@inlined
def hops_of(game: Game) -> Hops:
    return game.hops[0], game.hops[1], game.hops[2], game.hops[3]


@inlined
def copy_view(source: View, target: View) -> None:
    store_position(target, load_position(source))
    target.plies_left, target.repeats = source.plies_left, source.repeats
    target.player = source.player


@inlined
def times_seen(history: Array, reversible: int, newest: int, key: int) -> int:
    """How often the position at index `reversible` stands in `history`, up to index `newest`."""
    latest = min(reversible - 4, newest - (reversible - newest & 1))  # same mover, a cycle ago
    seen = 0
    for index in range(latest, max(reversible - HISTORY, -1), -2):
        seen += history[index & HISTORY - 1] == key
    return seen


@outlined
def begin(rules: RuleMasks, game: Game, position: Position, player: int) -> None:
    """Start `game` afresh from a position between turns."""
    game.player, game.steps = player, 0
    _arrive(rules, game, position, stopped_clocks())


@outlined
def play(rules: RuleMasks, game: Game, hop: int) -> None:
    """Play one legal hop."""
    before = load_position(game)
    position = after_hop(rules, before, hop)
    clocks = clocks_after(rules, load_clocks(game), before, hop, position)
    if not position.jumper:
        position = hand_over(rules, position)
        game.player ^= 1
    game.steps += 1
    _arrive(rules, game, position, clocks)


@outlined
def _arrive(rules: RuleMasks, game: Game, position: Position, clocks: Clocks) -> None:
    key, hops = position_key(position), legal_hops(rules, position)
    repeats = times_seen(game.history, clocks.reversible, clocks.reversible, key)
    left = plies_left(rules, position, clocks)
    store_position(game, position)
    store_clocks(game, clocks)
    game.hops[0], game.hops[1], game.hops[2], game.hops[3] = hops
    game.history[clocks.reversible & HISTORY - 1] = key
    game.repeats, game.plies_left = repeats, left
    if not any_hops(hops):
        game.verdict = NO_MOVES
    elif repeats + 1 >= rules.repetition_limit:
        game.verdict = REPETITION
    elif left > 0:
        game.verdict = ONGOING
    else:
        game.verdict = PLY_LIMIT if clocks.quiet >= rules.ply_limit else ENDING
