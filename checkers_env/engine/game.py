"""A game in progress: a position with its clocks and history, and how it ends."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np

from checkers_env.engine.bits import widened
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
from checkers_env.engine.history import HISTORY, pieces_of, step_between, times_seen
from checkers_env.engine.hops import Hops, any_hops, landing_of, origin_of
from checkers_env.engine.lanes import by_lane, by_lane_if, where
from checkers_env.engine.moves import after_hop, legal_hops
from checkers_env.engine.position import (
    Position,
    StoredPosition,
    hand_over,
    load_position,
    store_position,
)
from checkers_env.engine.records import Array, Int8, Int32, dtype_of
from checkers_env.engine.rule_masks import RuleMasks

# With NO_MOVES the player to move gets the rules' `no_move_result`. The next three are draws.
ONGOING, NO_MOVES, REPETITION, PLY_LIMIT, ENDING = range(5)
# Only the game loop gives these. With the last two, the player to move has lost.
STOPPED, RESIGNED, FORFEITED = range(5, 8)


class View(StoredPosition):
    """All that an observation shows, and whose it is."""

    plies_left: Int32
    repeats: Int8  # earlier occurrences of this position
    player: Int8  # 0 has the colour that moves first


class Game(StoredClocks, View):
    verdict: Int8
    steps: Int32  # hops played
    hops: Annotated[Array, (np.int64, 4)]  # the legal ones
    history: Annotated[Array, (np.int16, HISTORY)]  # a ring of steps, indexed by `reversible`
    padding: Annotated[Array, (np.int64, 2)]  # to whole cache lines, of which a step reads two


VIEW = dtype_of(View)
GAME = dtype_of(Game)


def refuse_other_layouts(pickled: Iterable[object], is_other: bool = False) -> None:
    """Kernels would misread the games in a pickle from another release."""
    for value in pickled:
        kind = value.dtype if isinstance(value, np.ndarray) else GAME
        if is_other or ("history" in (kind.names or ()) and kind != GAME):
            raise ValueError(
                "this pickle holds games from another release of checkers-env. Keep games as PDN, "
                "and a batch as its state_dict()"
            )


@inlined
def hops_of(game: Game) -> Hops:
    return game.hops[0], game.hops[1], game.hops[2], game.hops[3]


@inlined
def reward_of(rules: RuleMasks, game: Game, player: int) -> int:
    """1 if the player has won, -1 if it has lost, and otherwise 0."""
    movers = rules.no_move_result if game.verdict == NO_MOVES else -int(game.verdict >= RESIGNED)
    return movers if player == game.player else -movers


@inlined
def copy_view(source: View, target: View) -> None:
    store_position(target, load_position(source))
    target.plies_left, target.repeats = source.plies_left, source.repeats
    target.player = source.player


@outlined
def times_in_game(rules: RuleMasks, game: Game, view: View, plies_ahead: int) -> int:
    """How often a position that so many reversible plies would lead to has stood in the game."""
    now = pieces_of(rules, load_position(game), game.player)
    last, other, kings = pieces_of(rules, load_position(view), view.player)
    last, other = where(plies_ahead & 1, (other, last), (last, other))
    change = now[0] ^ last, now[1] ^ other, now[2] ^ kings
    return times_seen(game.history, widened(game.reversible), change, plies_ahead)


@outlined
def begin(rules: RuleMasks, game: Game, position: Position, player: int) -> None:
    """Start `game` afresh from a position between turns."""
    game.player, game.steps = player, 0
    _arrive(rules, game, position, stopped_clocks(), 0)


@outlined
def play(rules: RuleMasks, game: Game, hop: int) -> None:
    """Play one legal hop, in one game or in lanes of them."""
    before = by_lane(load_position, game)
    after = after_hop(rules, before, hop)
    clocks = clocks_after(rules, by_lane(load_clocks, game), before, hop, after)
    ends = origin_of(rules, before, hop), landing_of(hop)
    mover = by_lane(_player_of, game)
    step = step_between(rules, ends[0], ends[1], before.kings != after.kings, mover)
    by_lane(_count_hop, game, mover ^ (after.jumper == 0), clocks.reversible, step)
    repeats = by_lane_if(clocks.reversible >= 4, 0, _earlier_occurrences, game, clocks.reversible)
    _arrive(rules, game, where(after.jumper, after, hand_over(rules, after)), clocks, repeats)


@inlined
def _player_of(game: Game) -> int:
    return widened(game.player)


@inlined
def _earlier_occurrences(game: Game, reversible: int) -> int:
    return times_seen(game.history, reversible, (0, 0, 0), 0)


@inlined
def _count_hop(game: Game, next_player: int, reversible: int, step: int) -> None:
    """A hop that cannot be taken back lands in the history's first entry, where nothing looks."""
    game.player, game.steps = next_player, game.steps + 1
    game.history[reversible & HISTORY - 1] = step


@outlined
def _arrive(rules: RuleMasks, game: Game, position: Position, clocks: Clocks, repeats: int) -> None:
    hops, left = legal_hops(rules, position), plies_left(rules, position, clocks)
    verdict = where(left > 0, ONGOING, where(clocks.quiet >= rules.ply_limit, PLY_LIMIT, ENDING))
    verdict = where(repeats + 1 >= rules.repetition_limit, REPETITION, verdict)
    verdict = where(any_hops(hops), verdict, NO_MOVES)
    by_lane(_store, game, position, clocks, hops, (repeats, left, verdict))


@inlined
def _store(
    game: Game, position: Position, clocks: Clocks, hops: Hops, standing: tuple[int, int, int]
) -> None:
    store_position(game, position)
    store_clocks(game, clocks)
    game.hops[0], game.hops[1], game.hops[2], game.hops[3] = hops
    game.repeats, game.plies_left, game.verdict = standing
