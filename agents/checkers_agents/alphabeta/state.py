"""A search's stack and state, held in records so that it can pause at any node."""

from typing import Annotated

import numpy as np

from checkers_env.engine.draws import StoredClocks
from checkers_env.engine.history import HISTORY
from checkers_env.engine.position import StoredPosition
from checkers_env.engine.records import Array, dtype_of

MAX_HEIGHT = 160  # hops from the root
MAX_LINE = 32  # hops that are kept of a principal variation
END_OF_LINE = -1
REDUCTION_TABLE = 16  # greater depths and counts of hops share its last entries

WIN = 30_000  # minus the number of hops to the win
LONGEST_TABLE_WIN = 1000  # plies; a longer one would count as this long
DECIDED = WIN - MAX_HEIGHT - LONGEST_TABLE_WIN  # no evaluation comes near
NO_WINDOW = 2 * WIN  # an aspiration margin that takes in every value
UNKNOWN = WIN + 1  # in place of a value: there is more to search

_Float64 = Annotated[float, np.float64]


class Selectivity:
    """Margins are scores. A pruning margin of `WIN` switches its rule off."""

    is_selective: int  # whether to prune at all, and to extend threats and forced captures
    # Futility margins, per turn of depth. A node that is further above beta is cut off. In one
    # that is further below alpha, only sacrifices and crownings are searched.
    futility_margin: int
    quiet_margin: int
    sacrifice_reduction: int  # added for a late hop after which the other side can capture
    principal_relief: int  # taken off the reductions on the principal variation
    aspiration_margin: int  # an iteration first looks this far either side of the last value
    killer_bonus: int  # in the history's units, for the hop that last cut off at this height
    reductions: Annotated[Array, (np.int8, (REDUCTION_TABLE, REDUCTION_TABLE))]  # depth, hops tried


SELECTIVITY = dtype_of(Selectivity)


class Frame(StoredClocks, StoredPosition):
    """One node on the path from the root. Values are for its mover."""

    height: int
    side: int  # the player to move
    depth: int  # turns left; at 0 and below is the quiescence search, of captures only
    alpha: int
    beta: int
    original_alpha: int
    table_key: int
    hop_count: int
    capturing: int
    static_value: int  # the evaluation's, or UNKNOWN where it was not asked
    tried: int
    untried: Annotated[Array, (np.int64, 4)]
    hop: int  # now being searched
    stage: int  # of that hop: reduced, with a null window, or with the full one
    reduction: int
    best: int
    best_hop: int


class Memory:
    """The state that persists between searches of one game, besides the transposition table."""

    searches: int  # so far. An entry of the table bears the number of the last one that used it.
    first_search: int  # of this game, or 0 before it. Earlier entries count as empty.
    saved: _Float64  # budgets that earlier searches left unspent
    history: Annotated[Array, (np.int16, (2, 256))]  # the history heuristic, by side and hop


class Search:
    """The state of one thread, which searches its games one after another."""

    max_depth: int
    budget: _Float64  # in nodes
    budget_is_average: int
    first_iteration_nodes: int  # that it may take to finish depth 1, whatever the budget is
    selectivity: Annotated[Selectivity, SELECTIVITY]
    skips_forced: int  # whether a game's only hop is played without a search
    game: int
    running: int
    height: int  # of the frame to enter next
    nodes: int
    manages_time: int
    most_budgets: _Float64  # that this search may spend
    changes: _Float64  # of the best hop. Those of each earlier iteration count half as much.
    evaluations: int  # in all its games
    depth: int  # the last one completed
    margin: int  # of the aspiration window
    value: int
    hop: int
    keys: Annotated[Array, (np.int64, HISTORY + MAX_HEIGHT)]  # the game's past, then the path
    killers: Annotated[Array, (np.int16, MAX_HEIGHT)]
    lines: Annotated[Array, (np.int16, (MAX_LINE + 1, MAX_LINE + 1))]  # actions, by height


class Result:
    """What the search found in one game."""

    action: int
    value: int  # for the mover: hundredths of a man, or about 30,000 for a forced win
    depth: int
    nodes: int


FRAME, MEMORY, SEARCH, RESULT = map(dtype_of, (Frame, Memory, Search, Result))
