"""PDN files into the page and out of it. They travel as contents, and never as names."""

import io
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from itertools import islice, takewhile
from time import thread_time

from checkers_env import Annotation, Board, Comment, PdnGame, Variation, read_pdn, variant_name
from checkers_env.pdn.customs import write_result
from checkers_env.pdn.notes import Note
from checkers_env.rules import Color
from checkers_experiments.play.games import MAX_PLIES, Json, move_text

MAX_GAMES, MAX_READING_SECONDS = 2000, 10


def list_games(data: bytes) -> Json:
    """A heading for each game in a file, and whether there are `more` than those."""
    games = _first_games(data, MAX_GAMES + 1)
    if not any(game.moves or game.tags for game in games):
        cause = f": {games[0].error}" if games and games[0].error else ""
        raise ValueError(f"there is no game in this file{cause}")
    return {"games": list(map(_heading, games[:MAX_GAMES])), "more": len(games) > MAX_GAMES}


def open_game(data: bytes, number: int) -> Json:
    """One game of a file, as far as it replays. `source` is for `game_text` to keep its notes."""
    games = _first_games(data, number) if 1 <= number <= MAX_GAMES else []
    if not 0 < number <= len(games):
        raise ValueError(f"there is no game {number} in this file")
    game = games[-1]
    try:
        rules = game.start().rules
    except ValueError as error:
        raise ValueError(game.error or str(error)) from None
    if len(game.moves) > MAX_PLIES:
        raise ValueError(f"game {number} has more than {MAX_PLIES:,} plies")
    notes = _notes_up_to(game, len(game.moves))
    return _heading(game) | {
        "variant": variant_name(rules),
        "fen": game.fen,
        "moves": [move_text(rules, move) for move in game.moves],
        "tags": list(game.tags.items()),
        "result": game.result,
        "notes": {ply: list(map(_note_json, listed)) for ply, listed in notes.items()},
        "source": replace(game, error=None, notes=notes).text(),
    }


def played_game(board: Board, players: Mapping[Color, str]) -> PdnGame:
    """A colour that `players` lacks was played by a person."""
    tags = {"Event": "checkers play", "Date": f"{date.today():%Y.%m.%d}"}
    names = {color.title(): players.get(color, "Human") for color in board.rules.colors}
    return PdnGame.from_board(board, tags | names)


def game_text(board: Board, players: Mapping[Color, str], source: str | None) -> str:
    """The PDN of a board. It keeps the tags of `source`, and its notes until the moves differ."""
    if source is None:
        return played_game(board, players).text()
    loaded = _first_games(source.encode(), 1)
    if not loaded:
        raise ValueError("source holds no game")
    pairs = zip(loaded[0].moves, board.moves, strict=False)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    unchanged = shared == len(loaded[0].moves) == len(board.moves)
    tags = loaded[0].tags if unchanged else loaded[0].tags | {"Result": "*"}
    game = PdnGame.from_board(board, tags, result=loaded[0].result if unchanged else None)
    game.notes = _notes_up_to(loaded[0], shared)
    return game.text()


def _first_games(data: bytes, count: int) -> list[PdnGame]:
    """Size alone does not bound the work: a set-up with flying kings can take a second."""
    reading = islice(read_pdn(io.BytesIO(data)), count)
    games = list(islice(reading, 1))  # which may compile kernels
    deadline = thread_time() + MAX_READING_SECONDS
    for game in reading:
        if thread_time() > deadline:
            raise ValueError(f"this file takes more than {MAX_READING_SECONDS} seconds to read")
        games.append(game)
    return games


def _heading(game: PdnGame) -> Json:
    named = {name.lower(): game.tags.get(name, "") for name in ("Black", "White", "Event", "Date")}
    score = write_result(game.rules, game.result) if game.rules else "*"
    first = game.rules.first if game.rules else "white"
    return named | {"number": game.number, "first": first, "score": score, "error": game.error}


def _notes_up_to(game: PdnGame, plies: int) -> dict[int, list[Note]]:
    return {ply: notes for ply, notes in game.notes.items() if ply <= plies}


def _note_json(note: Note) -> Json:
    return {"kind": type(note).__name__.lower(), "text": _note_text(note)}


def _note_text(note: Note | str) -> str:
    match note:
        case Comment(text) | Annotation(text):
            return text
        case Variation(items):
            return f"({' '.join(map(_note_text, items))})"
    return note
