"""The alpha-beta bot: budgets, buffers and threads around the compiled search."""

import math
from collections.abc import Iterator
from copy import copy
from functools import partial
from threading import Event
from time import perf_counter
from typing import Any, Self

import numpy as np

from checkers_agents.alphabeta.evaluation import MAN, SCORE_SCALE, handcrafted_evaluation
from checkers_agents.alphabeta.memory import NO_SLOT, GameMemories, new_memories
from checkers_agents.alphabeta.search import Evaluation, Workspace, search_kernel
from checkers_agents.alphabeta.selectivity import FULL_WIDTH
from checkers_agents.alphabeta.state import END_OF_LINE, FRAME, MAX_HEIGHT, MAX_LINE, RESULT, SEARCH
from checkers_agents.bots.base import Bot, forwards_options
from checkers_agents.runtime.checks import checked_seconds, require_moves
from checkers_agents.runtime.interrupts import spread_interruptibly
from checkers_agents.tablebases.blocks import NO_TABLES
from checkers_agents.tablebases.index import MAX_PIECES
from checkers_agents.tablebases.tablebase import Tablebase, piece_counts
from checkers_env import Games, Rules
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_of
from checkers_env.options import Option
from checkers_env.playing.decision import Decision, Limits, one_hot

DEFAULT_NODES = 8000
MAX_DEPTH, MAX_NODES, MAX_SECONDS = 24, 10**9, 600

_SELECTIVE_DEPTH = 64
_UNLIMITED = 2**62
_NODES_PER_SECOND = 5_000_000  # a rough figure, only to size the table
_NODES_PER_CALL = 1_000_000  # between checks for Ctrl-C
_NODES_PER_CLOCK_READING = 1000, 20_000  # the least and the most
_CLOCK_READINGS = 6  # in a budget. Each costs as much as a few hundred nodes.
_NODES_PER_THREAD = 2000  # fewer take less time than waking a thread does


class AlphaBeta(Bot):
    """An alpha-beta search with iterative deepening and a handcrafted evaluation.

    The budget applies to each decision, and each jump of a capture that offers a choice is a
    decision. If you give several budgets, the first to run out ends the search. If you give none,
    the budget is 8,000 nodes. The bot is deterministic unless it has a budget in seconds.

    Args:
        depth: Search every line to this many plies, and then any captures that follow. Without a
            depth, the search is selective: it searches promising lines more deeply.
        nodes: The maximum number of nodes per decision.
        seconds: The maximum time per decision.
        tables: Use endgame tables for positions with at most this many pieces. True means the rule
            set's default number. The tables are opened at the first move, and built if necessary.
        seed: Accepted for consistency with the other bots. It has no effect.
        threads: The number of CPU threads over which a batch of games is spread. The default is one
            per core.
        version: Raise ValueError unless the bot has this version.

    Attributes:
        last_search: The `depth`, `score` (for the side to move, in men) and `nodes` of the latest
            search. In a batch it describes the first game. It is empty after a forced move.
        last_line: The actions of that search's principal variation.
    """

    name, version = "alphabeta", 1
    _memories: GameMemories | None = None  # a subclass may keep what it finds in a game

    @forwards_options(Bot)
    def __init__(
        self,
        depth: int | None = None,
        *,
        nodes: int | None = None,
        seconds: float | None = None,
        tables: int | bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if depth is None and nodes is None and seconds is None:
            nodes = DEFAULT_NODES
        if seconds is not None:
            seconds = checked_seconds(f"{self.name}: seconds", seconds, MAX_SECONDS)
        self.depth = None if depth is None else self._whole("depth", depth, 1, MAX_DEPTH)
        self.nodes = None if nodes is None else self._whole("nodes", nodes, 1, MAX_NODES)
        self.seconds = seconds
        if tables is not None and not isinstance(tables, bool):
            tables = self._whole("tables", tables, 2, MAX_PIECES)
        self.tables = tables or None
        self._tablebases: dict[Rules, Tablebase] = {}
        self.evaluations = 0  # positions evaluated in all its searches
        self.last_search: dict[str, float] = {}
        self.last_line: list[int] = []
        self._stop: Event | None = None
        self._budget_is_average = True

    def with_limits(self, limits: Limits) -> Self:
        """Return a shallow copy of the bot that uses these limits instead of its own budget."""
        bot = copy(self)
        bot._stop = limits.stop
        depth, nodes, seconds = budget = limits.depth, limits.nodes, limits.seconds
        if budget != (None, None, None):
            bot.depth = None if depth is None else min(max(depth, 1), MAX_DEPTH)
            bot.nodes = None if nodes is None else min(max(nodes, 1), MAX_NODES)
            bot.seconds = None if seconds is None else min(seconds, MAX_SECONDS)
            bot._budget_is_average = limits.is_average
        return bot

    @property
    def aids(self) -> tuple[str, ...]:
        """The extra help that reports list for this agent, such as endgame tables."""
        return ("endgame tables",) if self.tables else ()

    def _budget(self) -> dict[str, Option]:
        budget = {"depth": self.depth, "nodes": self.nodes, "seconds": self.seconds}
        options = budget | {"tables": self.tables}
        return {option: value for option, value in options.items() if value is not None}

    def _evaluation(self, rules: Rules) -> Evaluation:
        return handcrafted_evaluation(rules)

    def _tablebase(self, rules: Rules) -> Tablebase:
        if rules not in self._tablebases:
            pieces = None if self.tables is True else self.tables
            self._tablebases[rules] = Tablebase.open(rules, pieces, threads=self._cpu.threads)
        return self._tablebases[rules]

    def choose_actions(self, games: Games) -> Array:
        """Search each game, and return the best action in each."""
        return self._search(games, self._memories, skips_forced=True)[0]["action"].copy()

    def decide(self, games: Games) -> Decision:
        """Return each game's best action, a one-hot policy, and a value from -1 to 1.

        The value is `tanh(score / 125)`, with the score in hundredths of a man.
        """
        found = self._search(games, self._memories)[0]
        actions, values = found["action"].copy(), np.tanh(found["value"] / SCORE_SCALE)
        return Decision(actions, one_hot(games.rules, actions), values.astype(np.float32))

    def search(self, games: Games) -> Array:
        """Search each game, and return a structured array with one record per game.

        The fields are `action`, `value`, `depth` and `nodes`. The value is for the side to move, in
        hundredths of a man. A forced win is 30,000 minus the number of hops that it takes.
        """
        return self._search(games)[0]

    def search_lines(self, games: Games) -> tuple[Array, list[list[int]]]:
        """Return the records of `search`, and each game's principal variation as actions."""
        results, lines = self._search(games)
        return results, list(map(_actions_in, lines))

    def _search(
        self, games: Games, kept: GameMemories | None = None, skips_forced: bool = False
    ) -> tuple[Array, Array]:
        require_moves(games)
        rules, records, count = games.rules, games.records, len(games)
        results, lines = np.empty(count, RESULT), np.empty((count, MAX_LINE + 1), np.int16)
        evaluation, evaluations = self._evaluation(rules), []
        tables = self._tablebase(rules) if self.tables else None
        reader = tables.reader if tables else NO_TABLES
        run_search = partial(search_kernel(evaluation.evaluate), rule_masks_of(rules))
        expected_nodes = self._expected_nodes()
        entries = 2 ** min(max(expected_nodes.bit_length() - 1, 6), 20)
        lent = kept.lend(games.ids, entries) if kept and not self.depth else None

        def work(start: int, stop: int) -> Iterator[None]:
            search, frames = np.zeros(1, SEARCH), np.empty(MAX_HEIGHT, FRAME)
            search["game"], search["skips_forced"] = start, skips_forced
            search["selectivity"] = FULL_WIDTH if self.depth else evaluation.selectivity
            search["max_depth"] = self.depth or _SELECTIVE_DEPTH
            search["first_iteration_nodes"] = evaluation.first_iteration_nodes
            search["budget_is_average"] = self._budget_is_average
            weights, spare = evaluation.weights_for_thread(), new_memories(1, entries)
            slots, memories = lent or (np.full(count, NO_SLOT), spare)
            space = Workspace(
                records, results, lines, weights, reader.lookup, search, frames,
                slots, *memories, *spare,
            )  # fmt: skip
            while (game := int(search["game"][0])) < stop:
                search["budget"] = self.nodes or _UNLIMITED
                is_timed = self.seconds is not None or self._stop is not None
                for nodes in self._by_the_clock(search) if is_timed else [_NODES_PER_CALL]:
                    reader.fetch()
                    yield run_search(space, game + 1 if is_timed else stop, nodes)
            evaluations.append(int(search["evaluations"][0]))

        spread_interruptibly(self._cpu, work, count, _NODES_PER_THREAD // expected_nodes + 1)
        if tables and tables.distances < tables.pieces:
            # Wins without a distance all score the same, so the search would make no progress.
            pieces = piece_counts(games)
            rows = (tables.distances < pieces) & (pieces <= tables.pieces)
            results["action"][rows] = lines[rows, 0] = tables.best_actions(games.select(rows))
            lines[rows, 1] = END_OF_LINE
        self.evaluations += sum(evaluations)
        self.last_search, self.last_line = {}, []
        if int.from_bytes(records["hops"][:1].tobytes()).bit_count() > 1:  # a bit is a legal hop
            _, value, depth, nodes = results.item(0)
            self.last_search = {"depth": depth, "score": value / MAN, "nodes": nodes}
            self.last_line = _actions_in(lines[0])
        return results, lines

    def _by_the_clock(self, search: Array) -> Iterator[int]:
        """Yield the node count for each kernel call, converting the time budget to nodes."""
        least, most = _NODES_PER_CLOCK_READING
        game, began, nodes = search["game"][0], perf_counter(), least
        while search["game"][0] == game:
            yield nodes
            pace = int(search["nodes"][0]) / (perf_counter() - began)
            in_time = math.inf if self.seconds is None else max(pace * self.seconds, least)
            budget = 0 if self._stop and self._stop.is_set() else in_time
            search["budget"] = budget = max(min(budget, self.nodes or _UNLIMITED), 1)
            nodes = min(max(int(budget / _CLOCK_READINGS), least), most)

    def _expected_nodes(self) -> int:
        """Estimate the nodes per game from the budget alone, to size the transposition table."""
        seconds = MAX_SECONDS if self.seconds is None else self.seconds
        in_time = max(int(seconds * _NODES_PER_SECOND), 1)
        return min(3 ** (self.depth or MAX_DEPTH) * 10, self.nodes or MAX_NODES, in_time)


def _actions_in(line: Array) -> list[int]:
    actions: list[int] = line.tolist()
    return actions[: actions.index(END_OF_LINE)]
