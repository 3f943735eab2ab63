"""Who may play: the built-in agents at fixed budgets, and those named on the command line.

A request gives an entry's id and a level. Nothing that it says reaches `load_agent`.
"""

import hashlib
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, Literal, NamedTuple

from checkers_agents.nnue.champion import NnueSearch
from checkers_agents.players.spec import CODE_OPTIONS, AgentSpec
from checkers_agents.weights.shipped import CHAMPION, PRETRAINED
from checkers_agents.weights.transfer import listed_rules, why_unfit
from checkers_env import Board, IllegalMoveError, Move, Rules, variant_name
from checkers_env.options import Option, unknown_name
from checkers_env.playing.arena import moves_of
from checkers_env.playing.player import Player
from checkers_env.playing.timed import TimedPlayer
from checkers_experiments.cluster.snapshots import AgentSnapshot, snapshot_agents
from checkers_experiments.play.endgames import Endgames
from checkers_experiments.play.titles import short_titles


class Level(NamedTuple):
    label: str
    options: dict[str, Option]


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    name: str  # for `load_agent`
    levels: tuple[Level, ...] = (Level("", {}),)
    rule_sets: tuple[Rules, ...] = ()  # none if it plays them all
    analysis: Literal["mcts", "nnue"] | None = None  # the search with which it analyses
    snapshot: AgentSnapshot | None = None  # so that all levels have the same weights
    transfer: bool = False

    def plays(self, rules: Rules) -> bool:
        return not why_unfit(self.rule_sets, self.transfer, rules)

    @property
    def usual_level(self) -> int:
        return len(self.levels) // 2


class Seat(NamedTuple):
    """An agent at one of its levels."""

    entry: Entry
    level: int

    def __str__(self) -> str:
        return str(self.spec)

    @property
    def spec(self) -> AgentSpec:
        return AgentSpec.parse(self.entry.name).with_options(
            **self.entry.levels[self.level].options
        )


def _simulations(*counts: int) -> tuple[Level, ...]:
    return tuple(Level(f"{count:,} simulations", {"sims": count}) for count in counts)


_NETWORK_LEVELS = (
    Level("raw policy", {"sims": 0}),
    *_simulations(16, 64, 512),
    Level("2 seconds", {"seconds": 2}),
)
_SEARCH_LEVELS = (
    Level("depth 1", {"depth": 1}),
    Level("depth 3", {"depth": 3}),
    Level("8,000 nodes", {"nodes": 8000}),
    Level("200,000 nodes", {"nodes": 200_000}),
    Level("2 seconds", {"seconds": 2}),
)
_NOISY_LEVELS = tuple(
    Level(f"{epsilon:.0%} random", {"epsilon": epsilon}) for epsilon in (0.7, 0.5, 0.3, 0.15, 0.05)
)
_NO_BUDGETS = {"device", "seed", "tables", "threads", "transfer", "version", "weights"}
_BUILT_IN = (
    Entry("champion", "Champion", "champion", _SEARCH_LEVELS, CHAMPION.rule_sets, "nnue"),
    Entry("pretrained", "Pretrained", "pretrained", _NETWORK_LEVELS, PRETRAINED.rule_sets, "mcts"),
    Entry("alphabeta", "Alpha-beta", "alphabeta", _SEARCH_LEVELS),
    Entry("perfect", "Alpha-beta with tables", "perfect", _SEARCH_LEVELS),
    Entry("mcts", "Monte Carlo", "mcts", _simulations(30, 200, 1000, 5000, 20_000)),
    Entry("noisy", "Noisy", "noisy", _NOISY_LEVELS),
    Entry("greedy", "Greedy", "greedy"),
    Entry("random", "Random", "random"),
)


@dataclass
class _Slot:
    """An agent, loaded on first use, and the lock under which one thread at a time uses it."""

    agent: Any = None
    lock: Lock = field(default_factory=Lock)


class Roster:
    """Safe to share among threads. `named` has an entry for each of `names`, in their order."""

    def __init__(self, names: Sequence[str] = (), seed: int = 0) -> None:
        self.endgames = Endgames()
        self._seed = seed
        self._slots: dict[tuple[str, str, str], _Slot] = {}
        copies = ExitStack()
        weakref.finalize(self, copies.close)
        named = list(map(self._entry_for, copies.enter_context(snapshot_agents(names))))
        titles = short_titles([entry.title for entry in named])
        self.named = [replace(entry, title=titles[entry.title]) for entry in named]
        self.entries = {entry.id: entry for entry in (*self.named, *_BUILT_IN)}

    def seat(self, agent_id: str, level: int | None, rules: Rules) -> Seat:
        if agent_id not in self.entries:
            raise ValueError(unknown_name("agent", agent_id, self.entries))
        entry = self.entries[agent_id]
        if not entry.plays(rules):
            raise ValueError(
                f"{entry.name} was made for {listed_rules(entry.rule_sets)}, "
                f"and cannot play {variant_name(rules)}"
            )
        if level is not None and level not in range(len(entry.levels)):
            raise ValueError(f"{entry.name} has levels 0 to {len(entry.levels) - 1}, not {level}")
        return Seat(entry, entry.usual_level if level is None else level)

    def choose(self, seat: Seat, board: Board) -> Move | None:
        """None if the agent resigns. An illegal move is an error, and the game stays as it is."""
        with self.player(seat, board.rules) as agent:
            (move,) = moves_of(player := TimedPlayer(agent), [board])
        if move is None and player.forfeits:
            raise IllegalMoveError(f"{player.name} gave no legal move in {board.fen()}")
        return move

    def player(self, seat: Seat, rules: Rules) -> AbstractContextManager[Any]:
        spec = seat.spec
        if seat.entry.id == "perfect":  # left to itself, it would build large tables
            if not (pieces := self.endgames.for_perfect(rules)):
                raise ValueError(f"there are no endgame tables for {variant_name(rules)}")
            spec = spec.with_options(tables=pieces)
        return self._borrowed("play", seat.entry, spec)

    def analyst(self, entry: Entry) -> AbstractContextManager[Any]:
        """An agent apart from the players, so that it need not wait for their searches."""
        return self._borrowed("analysis", entry, AgentSpec.parse(entry.name))

    @contextmanager
    def _borrowed(self, purpose: str, entry: Entry, spec: AgentSpec) -> Iterator[Any]:
        slot = self._slots.setdefault((purpose, entry.id, str(spec)), _Slot())
        with slot.lock:
            if slot.agent is None:
                snapshot = replace(entry.snapshot or AgentSnapshot(spec), spec=spec)
                slot.agent = snapshot.load(self._seed)
            yield slot.agent

    def _entry_for(self, snapshot: AgentSnapshot) -> Entry:
        spec, name = snapshot.spec, str(snapshot.spec)
        for entry in _BUILT_IN:
            if name == entry.name:
                return entry
        snapshot, agent = snapshot.first_load(self._seed)
        agent_id = "named-" + hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
        self._slots["play", agent_id, name] = _Slot(agent)
        player = Player(agent)
        is_network = player.analyzes and spec.kind != "file" and not player.keeps_state
        is_nnue = isinstance(agent, NnueSearch)
        levels = _NETWORK_LEVELS if is_network else _SEARCH_LEVELS if is_nnue else Entry.levels
        has_budget = not spec.options.keys() <= _NO_BUDGETS.union(CODE_OPTIONS)
        return Entry(
            id=agent_id,
            title=name,
            name=name,
            levels=Entry.levels if has_budget else levels,
            rule_sets=player.profile.rule_sets,
            analysis="mcts" if is_network else "nnue" if is_nnue else None,
            snapshot=snapshot,
            transfer=bool(player.profile.transfer),
        )
