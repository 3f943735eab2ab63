"""A game as the page sends it, and all that the page needs to draw it.

The server keeps no games. Each request holds a whole one, which the engine replays.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from checkers_agents.runtime.settings import Settings
from checkers_env import Board, IllegalMoveError, Move, Rules, get_rules, variant_name
from checkers_env.moves import move_engine
from checkers_env.notation.move_text import read_path
from checkers_env.pdn.customs import custom_of, write_result
from checkers_env.pdn.layout import custom_fen
from checkers_experiments.analysis.positions import move_name

MAX_PLIES = 2000
MAX_ROUTES = 4096  # a flying king among scattered men may have far more

Json = dict[str, Any]
Name = Annotated[str, Field(max_length=400)]

_SQUARE_NUMBER = re.compile(r"\b\d+\b(?! others)|(?<=x)\d+|\d+(?=x)")


class Game(Settings):
    variant: Name = "american"
    fen: str | None = None
    moves: list[str] = Field(default_factory=list, max_length=MAX_PLIES)
    ending: Literal["black_resigns", "white_resigns", "draw_agreed"] | None = None

    def boards(self) -> Iterator[Board]:
        """One board, at each position in turn. The last has the ending, if there is one."""
        rules = get_rules(self.variant)
        board = Board(rules) if self.fen is None else Board.from_fen(self.fen, rules)
        for text in self.moves:
            yield _within_limits(board)
            _push(board, text)
        _within_limits(board)
        if self.ending == "draw_agreed":
            board.agree_draw()
        elif self.ending:
            board.resign("black" if self.ending == "black_resigns" else "white")
        yield board

    def end(self) -> Board:
        *_, board = self.boards()
        return board


def unfinished(board: Board) -> Board:
    if outcome := board.outcome():
        raise ValueError(f"the game is over ({outcome})")
    return board


def whole_move(rules: Rules, hand: Sequence[int], text: str) -> str:
    """`text`, after the jumps in `hand` if it starts from the square that they have reached."""
    path = list(read_path(rules.geometry, text))
    if len(hand) < 2 or path[0] != hand[-1] or path[: len(hand)] == list(hand):
        return text
    return "x".join([*map(str, hand[:-1]), text])


def game_json(game: Game) -> Json:
    positions = []
    for board in game.boards():
        positions.append(_position_json(board))
    return {
        "rules": rules_json(board.rules),
        "positions": positions,
        "moves": [move_json(board.rules, move) for move in board.moves],
        "outcome": _outcome_json(board),
    }


def rules_json(rules: Rules) -> Json:
    """`cells` runs row by row from the top, with a null `square` where nobody plays."""
    geometry, algebraic = rules.geometry, custom_of(rules).algebraic
    cells = []
    for row, column in np.ndindex(rules.size, rules.size):
        square = geometry.square_at(row, column)
        lettered = f"{chr(ord('a') + column)}{rules.size - row}"
        name = lettered if algebraic or not square else str(square)
        cells.append({"square": square, "name": name, "dark": geometry.is_dark(row, column)})
    return {
        "variant": variant_name(rules),
        "size": rules.size,
        "first": rules.first,
        "diagonal": geometry.diagonal,
        "algebraic": algebraic,
        "captured_stay": rules.captured_leave == "after_turn",
        "crowning_in_passing": {
            color: [square for square in geometry.squares if rules.crowns(color, square)]
            for color in rules.colors
            if rules.crowning == "continues_as_king"
        },
        "cells": cells,
    }


def move_json(rules: Rules, move: Move) -> Json:
    return {"text": move_name(rules, move), "path": move.path, "captures": move.captures}


def _position_json(board: Board) -> Json:
    return {
        "fen": custom_fen(board),
        "turn": board.turn,
        "pieces": [(square, *piece) for square, piece in board.pieces().items()],
        "legal": [move_json(board.rules, move) for move in board.legal_moves()],
    }


def _outcome_json(board: Board) -> Json | None:
    if (outcome := board.outcome()) is None:
        return None
    headline, _, reason = str(outcome).partition(": ")
    score = write_result(board.rules, outcome.winner or "draw")
    return {"winner": outcome.winner, "headline": headline, "reason": reason, "score": score}


def _within_limits(board: Board) -> Board:
    if move_engine(board.rules).has_more_moves(board.record, MAX_ROUTES):
        raise ValueError(f"{custom_fen(board)} has more than {MAX_ROUTES:,} ways to capture")
    return board


def _push(board: Board, text: str) -> None:
    """A refusal gives the engine's reason alone, with the squares named as on the page."""
    geometry = board.rules.geometry
    read_path(geometry, text)
    try:
        board.push(text)
    except IllegalMoveError as error:
        verdict, reason = re.split(r"(?<=') is (illegal|ambiguous): ", str(error))[-2:]
        if custom_of(board.rules).algebraic and geometry.diagonal:
            reason = _SQUARE_NUMBER.sub(lambda found: geometry.algebraic(int(found[0])), reason)
        raise IllegalMoveError(reason if verdict == "illegal" else f"ambiguous: {reason}") from None
