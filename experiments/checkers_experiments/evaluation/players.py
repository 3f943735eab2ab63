"""The agents that are measured: loading them, finding their rules, and asking them for moves."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from checkers_agents import AgentError, describe, load_agent
from checkers_agents.agent_files import blamed
from checkers_agents.time_limits import AgentTimeoutError, time_limit
from checkers_env import Agent, Board, Move, Rules, choose_moves, get_rules, variant_name
from checkers_env.variants import Variant

Player = Agent | str | Path

_DEFAULT_SECONDS_A_MOVE, _DEFAULT_LEAST_SECONDS = 30, 300
_MOVES_TO_LOAD, _LEAST_SECONDS_TO_LOAD = 10, 30  # importing a library takes a while
_BUDGET = re.compile(r"[:,]seconds=(\d+\.?\d*)(?:,|$)")

_move_timeout: ContextVar[float | None] = ContextVar("move_timeout", default=None)


@contextmanager
def limiting_moves(move_timeout: float | None) -> Iterator[None]:
    """The seconds for each move that the block asks of an agent. None changes nothing."""
    if move_timeout is not None and not move_timeout > 0:
        raise ValueError(f"the move timeout must be more than 0 seconds, not {move_timeout!r}")
    token = _move_timeout.set(move_timeout or _move_timeout.get())
    try:
        yield
    finally:
        _move_timeout.reset(token)


def loading(name: str | Path) -> AbstractContextManager[None]:
    """A block that loads the agent, within the time limit."""
    limit = _move_timeout.get()
    seconds = max(_LEAST_SECONDS_TO_LOAD, _MOVES_TO_LOAD * (limit or _DEFAULT_SECONDS_A_MOVE))
    return time_limit(seconds, _too_late(str(name), "was not loaded", seconds))


@contextmanager
def asking(agent: Agent, where: str | Board, moves: int = 1) -> Iterator[None]:
    """A block that asks for so many moves. A failure or a hang becomes an AgentError."""
    name, limit = describe(agent), _move_timeout.get()
    budget = 2 * float(found[1]) if (found := _BUDGET.search(name)) else 0  # it is for each hop
    seconds = moves * (budget + (limit or _DEFAULT_SECONDS_A_MOVE))
    seconds = seconds if limit else max(seconds, _DEFAULT_LEAST_SECONDS)
    place = where if isinstance(where, str) else where.fen()
    with (
        time_limit(seconds, _too_late(name, f"gave no move in {place}", seconds)),
        blamed(name, place),
    ):
        yield


def as_agent(player: Player, seed: int) -> Agent:
    if isinstance(player, str | Path):
        with loading(player):
            return load_agent(player, seed)
    if not callable(getattr(player, "choose", None)):
        raise TypeError(f"a player is a name or an object with choose(board), not {player!r}")
    return player


def aids_of(agent: Agent) -> tuple[str, ...]:
    """The help that an agent has, such as a search or endgame tables, in its own short phrases."""
    aids = getattr(agent, "aids", None) or ()
    return (aids,) if isinstance(aids, str) else tuple(map(str, aids))


def rules_for(agents: Sequence[Any], variant: Variant | None) -> Rules:
    """The variant's rules, or else those that an agent is bound to, or else American."""
    declared = [(agent, getattr(agent, "rules", None)) for agent in agents]
    bound = [(agent, own) for agent, own in declared if isinstance(own, Rules)]
    if variant is None:
        variant = bound[0][1] if bound else "american"
    rules = get_rules(variant)
    for agent, own in bound:
        if own != rules:
            raise ValueError(
                f"{describe(agent)} was made for {variant_name(own)}, "
                f"and cannot play {variant_name(rules)}"
            )
    return rules


def ask(agent: Agent, boards: list[Board]) -> Iterator[Move]:
    """The agent's move on each board. A failure becomes an AgentError that names the position."""
    if not hasattr(agent, "choose_actions") or len(boards) < 2:
        return (_ask_one(agent, board) for board in boards)
    try:
        batch = f"a batch of {len(boards)} games, the first of them {boards[0].fen()}"
        with asking(agent, batch, len(boards)):
            return iter(choose_moves(agent, boards))
    except AgentTimeoutError:
        raise
    except AgentError:
        for board in boards:  # find the position to blame
            _ask_one(agent, board)
        raise


def _ask_one(agent: Agent, board: Board) -> Move:
    with asking(agent, board):
        return choose_moves(agent, [board])[0]


def _too_late(name: str, what: str, seconds: float) -> str:
    return f"{name} timed out: it {what} within {seconds:g} s; --move-timeout sets the limit"
