"""The records in which a search keeps all that it knows, so that it can pause at any node."""

from typing import Annotated

import numpy as np

from checkers_env.engine.draws import StoredClocks
from checkers_env.engine.game import HISTORY
from checkers_env.engine.position import StoredPosition
from checkers_env.engine.records import Array, Int8, Int16, Int32, dtype_of

MAX_HEIGHT = 160  # hops from the root

WIN = 30_000  # less the hops that it takes
LONGEST_TABLE_WIN = 1000  # plies; a longer one would count as this long
DECIDED = WIN - MAX_HEIGHT - LONGEST_TABLE_WIN  # no evaluation comes near
UNKNOWN = WIN + 1  # in place of a value: there is more to search


class Frame(StoredClocks, StoredPosition):
    """One node on the path from the root. Values are for its mover."""

    side: int  # 0 where the root's player moves
    depth: int  # turns left; at 0 and below only captures go on
    alpha: int
    beta: int
    first_alpha: int
    table_key: int
    choices: int  # legal hops
    capturing: int
    tried: int
    untried: Annotated[Array, (np.int64, 4)]
    hop: int  # now being searched
    attempt: int  # how thoroughly
    best: int
    best_hop: int


class Search:
    """The state of one thread, which searches its games one after another."""

    max_depth: int
    max_nodes: int
    selective: int  # whether unpromising lines are cut short
    skips_forced: int  # whether a game's only hop is played without a search
    game: int
    running: int
    height: int  # of the frame to enter next
    nodes: int
    depth: int  # the last one completed
    value: int
    hop: int
    keys: Annotated[Array, (np.int64, HISTORY + MAX_HEIGHT)]  # the game's past, then the path
    merit: Annotated[Array, (np.int16, (2, 256))]  # by side and hop: how often it was best


class Entry:
    """What the transposition table knows of one position."""

    key: int
    game: Int32  # counts from 1; another game's entry is as good as empty
    value: Int16
    hop: Annotated[int, np.uint8]
    depth: Int8
    bound: Int8


class Finding:
    """The result for one game."""

    action: int
    value: int  # for the mover: hundredths of a man, or about 30,000 for a forced win
    depth: int
    nodes: int


FRAME, SEARCH, ENTRY, FINDING = map(dtype_of, (Frame, Search, Entry, Finding))
