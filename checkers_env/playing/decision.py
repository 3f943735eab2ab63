"""What an agent is given beside the games, and what it may answer."""

from threading import Event
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from checkers_env.board import Board
from checkers_env.engine.records import Array
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError
from checkers_env.options import unknown_name
from checkers_env.rules import Rules

Illegal = Literal["raise", "forfeit"]  # what an illegal move does

RESIGN = -1000  # replaces an action or a move. Not -1, which a faulty agent could return.


class Limits(NamedTuple):
    """A budget for one decision, in place of the agent's own."""

    depth: int | None = None
    nodes: int | None = None
    seconds: float | None = None
    stop: Event | None = None  # ends the search early, once another thread sets it
    is_average: bool = False  # whether a decision may also spend what earlier ones have saved


class Decision(NamedTuple):
    """What an agent's `decide(games)` returns."""

    action: Array  # (games,) int64
    policy: Array  # (games, actions) float32
    value: Array  # (games,) float32, from -1 to 1 for the mover


def checked_illegal(illegal: Illegal) -> Illegal:
    if illegal not in get_args(Illegal):
        raise ValueError(unknown_name("value of illegal", str(illegal), get_args(Illegal)))
    return illegal


def checked_move(board: Board, answer: object) -> Move | None:
    """The legal move that `choose` has returned, or None if the agent resigns."""
    if isinstance(answer, int | np.integer) and answer == RESIGN:
        return None
    if not isinstance(answer, Move | str):
        raise IllegalMoveError(f"a move is a Move or its text, not {answer!r}")
    resigns = isinstance(answer, str) and answer.strip().lower() == "resign"
    return None if resigns else board.parse_move(answer)


def one_hot(rules: Rules, actions: Array) -> Array:
    """The policy of an agent that only names its actions."""
    policy = np.zeros((len(actions), rules.num_actions), np.float32)
    rows = np.flatnonzero((actions >= 0) & (actions < rules.num_actions))
    policy[rows, actions[rows]] = 1
    return policy


def checked_actions(given: Any, count: int) -> Array:
    actions = np.asarray(given)
    if actions.shape != (count,) or actions.dtype.kind not in "iu":
        raise ValueError(
            f"an agent's choose_actions must give {count} integers, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    return actions


def checked_decision(given: Any, masks: Array) -> Decision:
    """ValueError unless it is what `decide` must give for games with these action masks."""
    action, policy, value = map(np.asarray, given)
    if (action.shape, policy.shape, value.shape) != (masks.shape[:1], masks.shape, masks.shape[:1]):
        raise ValueError(
            f"decide(games) must give actions ({len(masks)},), policies {masks.shape} and values "
            f"({len(masks)},), not {action.shape}, {policy.shape} and {value.shape}"
        )
    if (policy < 0).any() or not np.allclose((policy * masks).sum(axis=1), 1, atol=1e-2):
        raise ValueError("each policy of decide(games) must sum to 1 over the legal actions")
    if (np.abs(value) > 1.01).any():
        raise ValueError("each value of decide(games) must be NaN, or from -1 to 1")
    return Decision(action, policy.astype(np.float32), value.astype(np.float32))


def checked_policy(given: Any, shape: tuple[int, int]) -> Array:
    policy = np.asarray(given, np.float32)
    if policy.shape != shape:
        raise ValueError(f"policy(games) must give an array of shape {shape}, not {policy.shape}")
    return policy


def checked_values(given: Any, count: int) -> Array:
    values = np.asarray(given, np.float64)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise ValueError(
            f"values() must give one finite number for each game, and for {count} gave an array "
            f"of shape {values.shape} with {(~np.isfinite(values)).sum()} that are not finite"
        )
    return values
