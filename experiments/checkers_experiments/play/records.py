"""PDN files into the page and out of it. They travel as contents, and never as names."""

import io
import re
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import islice
from time import thread_time
from typing import TypeVar

from checkers_env import Board, PdnGame, read_pdn, variant_name
from checkers_env.pdn.customs import rule_tags, write_result
from checkers_env.pdn.reading import read_records
from checkers_env.pdn.scanning import scan
from checkers_env.rules import Color
from checkers_env.text_files import stream_text
from checkers_experiments.analysis.positions import move_name
from checkers_experiments.play.games import MAX_PLIES, Json
from checkers_experiments.play.notes import notes_along, notes_json

Step = TypeVar("Step")

MAX_GAMES, MAX_READING_SECONDS = 2000, 10

_REFUSED_MOVE, _MOVES_NAMED = re.compile(r".*?' is (illegal|ambiguous)"), 6
# Tags that no longer hold once the moves have changed.
_OF_THE_END = {"termination", "whitetime", "blacktime", "whiteclock", "blackclock"}


def list_games(data: bytes) -> Json:
    """A heading for each game in a file, and whether there are `more` than those."""
    games = _first_games(data, MAX_GAMES + 1)
    if not any(game.moves or game.tags for game in games):
        cause = f": {games[0].error}" if games and games[0].error else ""
        raise ValueError(f"there is no game in this file{cause}")
    return {"games": list(map(_heading, games[:MAX_GAMES])), "more": len(games) > MAX_GAMES}


def open_game(data: bytes, number: int) -> Json:
    """One game of a file, as far as it replays. `source` is for `game_text`."""
    games = _first_games(data, number) if 1 <= number <= MAX_GAMES else []
    if not 0 < number <= len(games):
        raise ValueError(f"there is no game {number} in this file")
    game = games[-1]
    if game.error and not game.source:  # past a limit of the reader's
        raise ValueError(game.error)
    try:
        rules = game.start().rules
    except ValueError as error:
        raise ValueError(game.error or str(error)) from None
    if len(game.moves) > MAX_PLIES:
        raise ValueError(f"game {number} has more than {MAX_PLIES:,} plies")
    return _heading(game) | {
        "variant": variant_name(rules),
        "fen": game.fen,
        "moves": [move_name(rules, move) for move in game.moves],
        "tags": list(game.tags.items()),
        "result": None if game.error else game.result,  # which is not that of the moves shown
        "notes": notes_json(game),
        "source": game.source,
        "error": _error_for_the_board(game),
    }


def _error_for_the_board(game: PdnGame) -> str | None:
    """A record that names squares in its own way has its faults explained in that way too."""
    refusal = _REFUSED_MOVE.match(game.error or "")
    if not (refusal and game.squares_renamed):
        return game.error
    board = game.end()
    legal = " or ".join(move_name(board.rules, move) for move in board.legal_moves()[:_MOVES_NAMED])
    advice = f"Here you can play {legal}." if legal else "The game is over."
    return f"{refusal[0]} (the file names the squares differently from this board). {advice}"


def played_game(board: Board, players: Mapping[Color, str], day: date | None = None) -> PdnGame:
    """A colour that `players` lacks was played by a person."""
    tags = {"Event": "checkers play", "Date": f"{day or date.today():%Y.%m.%d}"}
    names = {color.title(): players.get(color, "Human") for color in board.rules.colors}
    return PdnGame.from_board(board, tags | names)


def game_text(
    board: Board, players: Mapping[Color, str], source: str | None, day: date | None
) -> str:
    """The PDN of a board. It keeps the tags of `source`, and its notes on the board's moves.

    If those are its main line, it is `source` itself, with any moves that did not replay.
    """
    if source is None:
        return played_game(board, players, day).text()
    loaded = next(read_pdn(io.StringIO(source), board.rules), None)
    if loaded is None:
        raise ValueError("source holds no game")
    if loaded.moves == list(board.moves):
        # Its rules may have been guessed from its file's other games, and must be written out.
        if next(read_pdn(io.StringIO(source))).rules == board.rules:
            return source
        tags = rule_tags(board.rules) if loaded.error else {}  # such a game is written as it was
        return "".join(f'[{name} "{value}"]\n' for name, value in tags.items()) + loaded.text()
    tags = {name: text for name, text in loaded.tags.items() if name.lower() not in _OF_THE_END}
    game = PdnGame.from_board(board, tags | {"Result": "*"})
    game.notes = notes_along(loaded, board.moves)
    return game.text()


def _first_games(data: bytes, count: int) -> list[PdnGame]:
    """Size alone does not bound the work: a set-up with flying kings can take a second."""
    next(read_pdn(io.StringIO("1. 11-15 *")))  # which may compile kernels
    deadline = thread_time() + MAX_READING_SECONDS

    def in_time(steps: Iterator[Step]) -> Iterator[Step]:
        for step in steps:
            if thread_time() > deadline:
                raise ValueError(f"this file takes more than {MAX_READING_SECONDS} seconds to read")
            yield step

    records = in_time(scan(stream_text(io.BytesIO(data))))  # the reader looks ahead
    return list(islice(in_time(read_records(records)), count))


def _heading(game: PdnGame) -> Json:
    named = {name.lower(): game.tags.get(name, "") for name in ("Black", "White", "Event", "Date")}
    score = write_result(game.rules, game.result) if game.rules else "*"
    first = game.rules.first if game.rules else "white"
    return named | {"number": game.number, "first": first, "score": score, "error": game.error}
