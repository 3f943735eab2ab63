"""`Player`, which adapts every supported kind of agent to the one interface that we call.

No other module inspects an agent's methods and attributes.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from checkers_env.board import Board
from checkers_env.engine.compiling import kernel
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import hops_of
from checkers_env.engine.hops import NO_HOP, count_hops, next_hop
from checkers_env.engine.position import load_position
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.games import Games
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.playing.decision import (
    RESIGN,
    Decision,
    Illegal,
    Limits,
    checked_actions,
    checked_decision,
    checked_illegal,
    checked_move,
    checked_policy,
    checked_values,
    one_hot,
)
from checkers_env.rules import Rules

Boards = Callable[[int], Board]  # from a game's index to its board, which is not to be changed

NO_ACTION = -1


class Profile(NamedTuple):
    """What an agent declares of itself."""

    description: str  # what reports call it
    aids: tuple[str, ...]  # the help that it has, such as a search or endgame tables
    rule_sets: tuple[Rules, ...]  # those that it was made for, or none if it plays any
    transfer: bool | None  # whether it may play others on the same board; None with no such option
    checkpoint: Any  # how far its weights were trained, or None


@dataclass(slots=True)
class Reply:
    """A player's next hop in each game. An action may be `RESIGN`, or illegal."""

    actions: Array
    seconds: Array  # (games, 2): wall time and CPU time, or NaN where the agent was not asked
    searches: dict[int, dict[str, float]] = field(default_factory=dict)  # what an engine reported
    retries: dict[int, int] = field(default_factory=dict)  # of a language model, before its answer


class Player:
    """An agent as the game loop sees it.

    Args:
        illegal: Whether an illegal move raises an error, or forfeits that game. A language model
            always forfeits, once its retries have run out.
        name: What errors call it. By default its file with its options, or else its description.

    Attributes:
        needs_boards: It has only `choose`, and so chooses whole turns.
        wants_forced_moves: It is asked even where only one move is legal.
        keeps_state: It has `end_games`.
        gives_decisions: Its `decide` gives a policy and a value with each action.
        tells_chances: It samples its actions from the probabilities that its `policy` gives.
        budget_seconds: The time that it means to spend on a decision, or 0.
    """

    _elapsed = 0.0, 0.0  # for each game of the latest call, if a subclass measures that

    def __init__(self, agent: Any, illegal: Illegal = "raise", name: str | None = None) -> None:
        self.agent = self._latest = agent
        self.needs_boards = not self._has("choose_actions")
        if isinstance(agent, type) or (self.needs_boards and not self._has("choose")):
            raise TypeError(
                f"an agent is an object with choose(board), not {agent!r}; "
                "checkers_agents.load_agent makes one from a name"
            )
        self._plays_text = self._has("play_text_turns")
        self.forfeits = checked_illegal(illegal) == "forfeit" or self._plays_text
        self.wants_forced_moves = bool(getattr(agent, "wants_forced_moves", False))
        self.keeps_state = self._has("end_games")
        self.one_game_at_a_time = self._has("start_game") or self._has("end_game")
        self.gives_values, self.analyzes = self._has("values"), self._has("analyze")
        self.gives_decisions = self._matches_its_play("decide")
        samples = getattr(agent, "samples", None) or getattr(agent, "temperature", None)
        self.tells_chances = self._matches_its_play("policy") and bool(samples)
        seconds = getattr(agent, "seconds", None)
        self.budget_seconds = float(seconds) if isinstance(seconds, Real) else 0.0
        self.open_games: set[int] = set()  # the ids not yet passed to the agent's `end_games`
        self._name, self._has_cpu_time = name, self._has("cpu_time")
        self._turns: dict[int, list[int]] = {}  # the actions that are left of each game's turn

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an agent file is loaded afresh, and so knows of no game."""
        is_reloaded = hasattr(self.agent, "loaded_as")
        return vars(self) | ({"open_games": set()} if is_reloaded else {})

    @property
    def profile(self) -> Profile:
        """As it is now. An engine's aids are known only once it has started."""
        aids, rules = getattr(self.agent, "aids", None) or (), getattr(self.agent, "rules", None)
        own = (rules,) if isinstance(rules, Rules) else ()
        return Profile(
            describe(self.agent),
            (aids,) if isinstance(aids, str) else tuple(map(str, aids)),
            getattr(self.agent, "rule_sets", None) or own,
            getattr(self.agent, "transfer", None),
            getattr(self.agent, "checkpoint_info", None),
        )

    def profile_in(self, rules: Rules) -> Profile:
        """For a report. An agent's aids may differ from one rule set to another."""
        aids_for = self.hook("aids_for")
        return self.profile._replace(aids=tuple(aids_for(rules))) if aids_for else self.profile

    @cached_property
    def name(self) -> str:
        return self._name or str(getattr(self.agent, "loaded_as", describe(self.agent)))

    @property
    def last_search(self) -> dict[str, float]:
        """The `depth`, `score` and `nodes` of its latest decision, as far as it reports them."""
        return dict(getattr(self._latest, "last_search", None) or {})

    @property
    def last_line(self) -> list[int]:
        """The actions of that decision's principal variation, if it reports them."""
        return list(getattr(self._latest, "last_line", None) or ())

    def decide(
        self,
        games: Games,
        limits: Limits | None = None,
        rows: Array | None = None,
        boards: Boards | None = None,
    ) -> Reply:
        """The next hop in each game, or in those at `rows`. `boards` replaces `games.board`.

        A player that `needs_boards` must get every hop of its turns, forced or not.
        """
        takes_limits = limits is not None and self._has("with_limits")
        self._latest = self.agent.with_limits(limits) if takes_limits else self.agent
        rows = np.arange(len(games)) if rows is None else rows
        reply = Reply(np.empty(len(rows), np.int64), np.empty((len(rows), 2), np.float32))
        if self.needs_boards:
            self._decide_on_boards(games, rows, boards or games.board, reply)
            return reply
        asked, rule_masks = np.arange(len(rows)), rule_masks_array(games.rules)
        if not self.wants_forced_moves:
            columns = reply.actions, reply.seconds, asked
            asked = asked[: _fill_forced(rule_masks, games.records, rows, *columns)]
        for part, actions in self._in_batches(self._choose_actions, games, rows[asked]):
            where = part if len(asked) == len(rows) else asked[part]  # a slice is far quicker
            reply.actions[where], reply.seconds[where] = actions, self._elapsed
        return reply

    def explain(self, games: Games) -> tuple[Reply, Array, Array]:
        """As `decide`, and each game's policy and value. A value that it does not give is NaN."""
        if not self.gives_decisions:
            reply = self.decide(games)
            return reply, *self.explain_actions(games, reply.actions)
        # In one batch, since the last digits of a network's outputs depend on the batch's size.
        actions, policy, values = self._ask(self._decide, games, np.arange(len(games)))
        seconds = np.full((len(games), 2), np.nan, np.float32)
        return Reply(actions.astype(np.int64), seconds), policy, values

    def explain_actions(self, games: Games, actions: Array) -> tuple[Array, Array]:
        """The policy and value behind these actions, for a player without `gives_decisions`."""
        policy = self.policy(games) if self.tells_chances else one_hot(games.rules, actions)
        return policy, np.full(len(games), np.nan, np.float32)

    def policy(self, games: Games) -> Array:
        """(games, actions) probabilities, from a player that `tells_chances`."""
        policy = np.empty((len(games), games.rules.num_actions), np.float32)
        for part, answer in self._in_batches(self._policy, games):
            policy[part] = answer  # at once, since the agent may fill the same buffer again
        return policy

    def values(self, games: Games) -> Array:
        """Each mover's value from -1 to 1, from a player that `gives_values`."""
        values = np.empty(len(games))
        for part, answer in self._in_batches(self._values, games):
            values[part] = answer
        return values

    def end_games(self, ids: Iterable[int] | None = None) -> None:
        """Tell the agent that these games have ended, or by default all its open games."""
        ended = self.open_games.copy() if ids is None else self.open_games.intersection(ids)
        if ended:
            self.open_games -= ended
            self._tell("end_games", np.array(sorted(ended), np.int64))

    def join_games(self, ids: Array, boards: Iterable[Board]) -> None:
        """Give the agent the history of games that it is about to join partway through."""
        if self._has("join_games"):
            self.open_games.update(ids.tolist() if self.keeps_state else ())
            self._tell("join_games", ids.copy(), [board.copy() for board in boards])

    def start_game(self, board: Board) -> None:
        self._tell("start_game", board.copy(), at=board)

    def end_game(self, board: Board) -> None:
        self._tell("end_game", board.copy(), at=board)

    def reseed(self, seed: int) -> None:
        self._tell("reseed", seed)

    def close(self) -> None:
        self._tell("close")

    def hook(self, name: str) -> Callable[..., Any] | None:
        """The agent's optional method of this name."""
        method = getattr(self.agent, name, None)
        return method if callable(method) else None

    def cpu_seconds_elsewhere(self) -> float:
        """The CPU time that it has spent so far in processes of its own."""
        return self.agent.cpu_time() if self._has_cpu_time else 0.0

    def refuse(self, error: IllegalMoveError, fen: str) -> None:
        """Called for an illegal move. If it returns, the game is forfeited."""
        if not self.forfeits:
            raise IllegalMoveError(f"{self.name}'s move in {fen}: {error}") from None

    def _call(self, call: Callable[[], Any], games: int, place: Callable[[], str]) -> Any:
        """Every call of the agent's code passes through here, so that a subclass can time it."""
        return call()

    def _batch_size(self, count: int) -> int:
        return count

    def _in_batches(
        self, method: Callable[[Games], Any], games: Games, rows: Array | None = None
    ) -> Iterator[tuple[slice, Any]]:
        """The answers for consecutive parts of the rows."""
        rows, start = np.arange(len(games)) if rows is None else rows, 0
        while start < len(rows):
            part = slice(start, start := start + self._batch_size(len(rows) - start))
            yield part, self._ask(method, games, rows[part])

    def _ask(self, method: Callable[[Games], Any], games: Games, rows: Array) -> Any:
        """The agent gets a copy of the games, which it may change."""
        if self.keeps_state:
            self.open_games.update(games.ids[rows].tolist())
        call = partial(method, Games(games.rules, games.records.take(rows), games.ids[rows]))
        return self._call(call, len(rows), partial(_place, method, games, rows))

    def _choose_actions(self, games: Games) -> Array:
        return checked_actions(self._latest.choose_actions(games), len(games))

    def _decide(self, games: Games) -> Decision:
        masks = games.observe()[1]
        return checked_decision(self.agent.decide(games), masks)

    def _policy(self, games: Games) -> Array:
        return checked_policy(self.agent.policy(games), (len(games), games.rules.num_actions))

    def _values(self, games: Games) -> Array:
        return checked_values(self.agent.values(games), len(games))

    def _decide_on_boards(self, games: Games, rows: Array, boards: Boards, reply: Reply) -> None:
        reply.seconds.fill(np.nan)
        to_prompt = []
        for index, row in enumerate(rows.tolist()):
            turn = self._turns.pop(game := int(games.ids[row]), [])
            if not (turn and games.records["jumper"][row]):
                board = boards(row)
                if len(legal := board.legal_moves()) == 1 and not self.wants_forced_moves:
                    turn = board.actions(legal[0])
                else:
                    if self.keeps_state:
                        self.open_games.add(game)
                    if self._plays_text:
                        to_prompt.append((index, game, board))
                        continue
                    turn = self._choose(board)
                    reply.seconds[index], reply.searches[index] = self._elapsed, self.last_search
            reply.actions[index] = self._next_hop(game, turn)
        while to_prompt:
            size = self._batch_size(len(to_prompt))
            self._prompt(to_prompt[:size], reply)
            del to_prompt[:size]

    def _prompt(self, batch: list[tuple[int, int, Board]], reply: Reply) -> None:
        """Ask a language model about boards, each with its index in the reply and its game's id."""
        boards = [board for _, _, board in batch]
        turns = self._call(partial(self._latest.play_text_turns, boards), len(batch), boards[0].fen)
        for (index, game, board), turn in zip(batch, turns, strict=True):
            actions = board.actions(turn.move) if turn.move else [NO_ACTION]
            reply.actions[index] = self._next_hop(game, actions)
            reply.seconds[index] = self._elapsed
            reply.retries[index] = len(turn.refusals) - (turn.move is None)

    def _next_hop(self, game: int, turn: list[int]) -> int:
        """The rest of the turn is kept for the next calls."""
        if turn[1:]:
            self._turns[game] = turn[1:]
        return turn[0]

    def _choose(self, board: Board) -> list[int]:
        """The actions of its whole turn."""
        try:
            answer = self._call(partial(self._latest.choose, board.copy()), 1, board.fen)
        except ValueError as error:  # an agent may parse its own move, as an engine's client does
            if self.forfeits and IllegalMoveError in (type(error), type(error.__cause__)):
                return [NO_ACTION]
            raise
        try:
            move = checked_move(board, answer)
            return [RESIGN] if move is None else board.actions(move)
        except IllegalMoveError as error:
            self.refuse(error, board.fen())
            return [NO_ACTION]

    def _tell(self, hook: str, *arguments: Any, at: Board | None = None) -> None:
        if method := self.hook(hook):
            place = f"{hook}() at {at.fen()}" if at else f"{hook}()"
            self._call(partial(method, *arguments), 0, lambda: place)

    def _has(self, method: str) -> bool:
        return self.hook(method) is not None

    def _matches_its_play(self, method: str) -> bool:
        """False if the method is inherited from a class whose `choose_actions` is overridden."""
        kinds = map(vars, type(getattr(self.agent, "made_by_file", self.agent)).__mro__)
        defines = (method in own for own in kinds if method in own or "choose_actions" in own)
        return next(defines, False) and not self.needs_boards


def describe(agent: object) -> str:
    """Return an agent's name in reports: its `description` attribute, or else its class name."""
    return declared_description(agent) or type(agent).__name__


def declared_description(agent: object) -> str:
    return str(getattr(agent, "description", None) or "")


def reseed_players(players: Iterable[Player], rng: np.random.Generator) -> None:
    """Hand a seed to each that takes one, so that the rng decides their play too."""
    for player in players:
        if player.hook("reseed"):
            player.reseed(int(rng.integers(2**32)))


def _place(method: Callable[[Games], Any], games: Games, rows: Array) -> str:
    batch = f"a batch of {len(rows)} games, the first of them " if len(rows) > 1 else ""
    name = method.__name__.lstrip("_")
    return f"{name}() at " * (name != "choose_actions") + batch + games.fen(rows[0])


@kernel
def _fill_forced(
    rule_masks: Array, games: Array, rows: Array, actions: Array, seconds: Array, choosing: Array
) -> int:
    """Reply for each game that has only one action. List the others, and return their number."""
    count = 0
    for index in range(len(rows)):
        game = games[rows[index]]
        if count_hops(hops_of(game)) == 1:
            hop = next_hop(hops_of(game), NO_HOP)
            actions[index] = action_of(rule_masks[0], load_position(game), hop)
            seconds[index, 0] = seconds[index, 1] = np.nan
        else:
            choosing[count] = index
            count += 1
    return count
