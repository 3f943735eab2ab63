"""A transposition table and a `Memory` for each game that a bot is playing."""

from typing import NamedTuple

import numpy as np

from checkers_agents.alphabeta.state import MEMORY
from checkers_agents.alphabeta.transposition import ENTRY
from checkers_env.devices.locking import Lockable, locked
from checkers_env.engine.records import Array

MAX_BYTES = 2**30  # of all the tables together. With more games than fit, each table is smaller.
NO_SLOT = -1

# If `end_games` is never called, the least recently seen games are dropped. That happens when there
# are more than this many games (or twice the batch size), or after this many calls.
_LEAST_GAMES = _MOST_UNSEEN_CALLS = 1024


class Memories(NamedTuple):
    """Each row of these arrays is a slot."""

    records: Array
    tables: Array


def new_memories(slots: int, entries: int) -> Memories:
    return Memories(np.zeros(slots, MEMORY), np.zeros((slots, entries), ENTRY))


class GameMemories(Lockable):
    """A game gets a slot the second time it is seen, so one-off positions take no memory."""

    def __init__(self) -> None:
        super().__init__()
        self.clear()

    @locked
    def clear(self) -> None:
        self._slots: dict[int, int] = {}  # by id
        self._last_calls: dict[int, int] = {}  # by id, the longest unseen first
        self._free: list[int] = []
        self._memories = new_memories(0, 0)
        self._most_games, self._calls = _LEAST_GAMES, 0

    @locked
    def lend(self, ids: Array, entries: int) -> tuple[Array, Memories]:
        """Each game's slot, or NO_SLOT. Of several games with one id, only the first has it."""
        slots, rows = np.full(len(ids), NO_SLOT), np.unique(ids, return_index=True)[1]
        games = ids[rows].tolist()
        self._note_seen(games)
        returning = [game for game in games if self._slots.get(game) == NO_SLOT]
        self._make_room(len(returning), entries)
        for game in returning:
            self._slots[game] = slot = self._free.pop()
            self._memories.records["first_search"][slot] = 0
        slots[rows] = [self._slots.setdefault(game, NO_SLOT) for game in games]
        return slots, self._memories

    @locked
    def end_games(self, ids: Array) -> None:
        self._release(ids.tolist())
        if not self._slots:
            self.clear()

    def _note_seen(self, games: list[int]) -> None:
        self._calls, self._most_games = self._calls + 1, max(self._most_games, 2 * len(games))
        for game in games:
            self._last_calls.pop(game, None)
            self._last_calls[game] = self._calls
        while self._last_calls:
            game, call = next(iter(self._last_calls.items()))
            is_recent = self._calls - call <= _MOST_UNSEEN_CALLS
            if is_recent and len(self._last_calls) <= self._most_games:
                return
            self._release([game])

    def _release(self, games: list[int]) -> None:
        for game in games:
            self._last_calls.pop(game, None)
            if (slot := self._slots.pop(game, NO_SLOT)) != NO_SLOT:
                self._free.append(slot)

    def _make_room(self, games: int, entries: int) -> None:
        records, tables = self._memories
        needed = len(records) - len(self._free) + games
        slots = max(len(records), needed and 1 << (needed - 1).bit_length())
        entries = min(max(entries, tables.shape[1]), MAX_BYTES // ENTRY.itemsize // max(slots, 1))
        if (slots, entries) != tables.shape:
            self._memories, kept = new_memories(slots, entries), tables[:, :entries]
            self._memories.records[: len(records)] = records
            self._memories.tables[: len(records), : kept.shape[1]].view(np.uint8)[:] = kept.view(
                np.uint8
            )
            self._free += range(len(records), slots)
