"""`checkers analyze`: a position's best moves, or the mistakes of a game."""

import io
import json
import re
import sys
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Annotated

import tyro
from rich.console import Console

from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import files_named
from checkers_agents.runtime.paths import user_path
from checkers_agents.runtime.progress import progress_bar
from checkers_agents.tablebases.tablebase import table_pieces
from checkers_env import Board, PdnGame, read_pdn
from checkers_env.options import whole_number
from checkers_env.playing.player import Player
from checkers_env.saving import file_kind
from checkers_env.text_files import read_text
from checkers_experiments.analysis import Analyst, GameReview, position_table, review_table
from checkers_experiments.analysis.marking import with_games_replaced
from checkers_experiments.analysis.positions import board_after
from checkers_experiments.cli.arguments import command_options, read_options
from checkers_experiments.outputs import Output, refuse_input
from checkers_experiments.user_text import printable

MAX_INPUT = 100_000_000  # characters

_INCOMPLETE = 1
_PICTURES = ("svg", "png", "gif")
_FEN = re.compile(r'\s*"?[BW]\s*:(?![\\/])', re.IGNORECASE)  # but not a Windows drive
_PDN = re.compile(r'\s*(\[\w+ *"|1\.+ *[a-j]?\d+[-x:])')


@command_options
class Options:
    """Find the best moves in a position, or annotate the mistakes in recorded games.

    For example: checkers analyze start, or checkers analyze games.pdn --out annotated.pdn
    """

    source: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="FEN-or-PDN")]
    """What to analyze: a FEN, the word start, moves such as "1. 11-15 22-18", a file with a FEN or
    with PDN games, or - for standard input."""
    agent: str | None = None
    """The agent that analyzes: a run folder, a checkpoint, pretrained or alphabeta. By default it
    is champion."""
    variant: str | None = None
    """The rule set. By default it is the game's own, or the checkpoint's, or else american."""
    sims: int | None = None
    """The number of search simulations per position, for a network. Without --agent, this selects
    pretrained."""
    seconds: float | None = None
    """The search time per position."""
    tables: int | None = None
    """Use endgame tables for up to this many pieces, and build them if they are missing. 0 uses
    none. By default, the tables that are already built are used."""
    game: int | None = None
    """Analyze only this game of the file, counting from 1. The others are copied unchanged."""
    ply: int | None = None
    """Show the best moves after this many plies of the game, instead of annotating it."""
    out: Path | None = None
    """Write the annotated PDN to this file, instead of standard output."""
    in_place: bool = False
    """Write the annotated PDN over the input file."""
    picture: Path | None = None
    """Draw the position to this .svg or .png file. A .gif file animates the game, or the expected
    line of play."""
    overwrite: bool = False
    """Allow --out or --picture to replace an existing file."""
    flip: bool = False
    """Draw the board with Black at the bottom."""
    json: bool = False
    """Print the results as one JSON object."""


def main(arguments: list[str]) -> int | None:
    options = read_options(Options, "analyze", arguments)
    text, source = _read(options.source)
    is_position = _is_position(text)
    target = _checked_target(options, source, is_position)
    analyst = Analyst(
        options.agent, sims=options.sims, seconds=options.seconds, tables=options.tables
    )
    for path in filter(None, (options.out, options.picture)):
        refuse_input(path, [source or "/dev/stdin"], ". Use --in-place to write over it")
    inputs = files_named(options.agent or "")
    out = Output(target, options.overwrite or options.in_place, inputs) if target else None
    picture = Output(options.picture, options.overwrite, inputs) if options.picture else None
    if is_position:
        rules = rules_for([Player(analyst.agent).profile] if analyst.agent else [], options.variant)
        board = Board(rules) if text.lower() == "start" else Board.from_fen(text.strip(), rules)
        _position(options, analyst, board, picture)
        return None
    games = list(read_pdn(io.StringIO(text), options.variant))
    for game in games:
        game.error = game.error and printable(game.error)
    chosen = _chosen_games(options, games)
    if options.ply is None:
        return _games(options, analyst, text, games, chosen, out, picture)
    _position(options, analyst, _board_at(chosen[0], options.ply), picture)
    return None


def _read(argument: str) -> tuple[str, Path | None]:
    """The text that the argument is or names, and its file."""
    if argument == "-":
        return read_text(sys.stdin.buffer, MAX_INPUT), None
    if _is_position(argument) or _PDN.match(argument):
        return read_text(io.StringIO(argument), MAX_INPUT), None
    if not (path := user_path(argument)).exists():
        raise FileNotFoundError(
            f"{argument!r} is neither a file nor a FEN, such as B:W21-32:B1-12, "
            'nor numbered moves, such as "1. 11-15 22-18"'
        )
    return read_text(path, MAX_INPUT), path


def _is_position(text: str) -> bool:
    return text.lower() == "start" or bool(_FEN.match(text) and "\n" not in text.strip())


def _checked_target(options: Options, source: Path | None, is_position: bool) -> Path | None:
    """Where the annotated PDN goes. Refuses before the searches what would fail after them."""
    out = options.out
    if is_position and (options.game, options.ply) != (None, None):
        raise ValueError("--game and --ply apply only to PDN games, and the input is a position")
    if (out or options.in_place) and (is_position or options.ply is not None):
        raise ValueError(
            "--out and --in-place write annotated games. For a position, use --picture or --json"
        )
    if options.in_place and (out or not (source and source.is_file())):
        raise ValueError("--in-place needs a PDN file as input, and cannot be combined with --out")
    if out and out.suffix[1:].lower() in _PICTURES:
        raise ValueError(f"--out is for the annotated PDN. To draw {out}, use --picture")
    if options.picture:
        file_kind(options.picture, *_PICTURES)
    return source if options.in_place else out


def _chosen_games(options: Options, games: list[PdnGame]) -> list[PdnGame]:
    if not games:
        raise ValueError(f"there is no game in {options.source}")
    if options.game is not None:
        return [games[whole_number("--game", options.game, 1, len(games)) - 1]]
    if len(games) > 1 and (options.picture or options.ply is not None):
        raise ValueError(f"the input has {len(games):,} games. Choose one with --game")
    return games


def _board_at(game: PdnGame, ply: int) -> Board:
    if game.error and (not game.moves or ply > len(game.moves)):
        raise ValueError(game.error)
    return board_after(game.start(), *game.moves[: whole_number("--ply", ply, 0, len(game.moves))])


def _position(options: Options, analyst: Analyst, board: Board, picture: Output | None) -> None:
    report = analyst.position(board)
    if options.json:
        print(json.dumps(report.to_dict(), allow_nan=False))
    else:
        Console().print(position_table(report))
        pieces = table_pieces(board.rules, None)
        exact = not report.moves or report.moves[0].tables
        if not exact and options.tables is None and len(board.pieces()) <= pieces:
            print(f"--tables {pieces} would build endgame tables, and give the exact result.")
    if picture:
        with picture.destination() as path:
            if file_kind(path, *_PICTURES) == "gif":
                line = board_after(Board.from_record(board.rules, board.record), *report.line)
                line.animation(flipped=options.flip).save(path)
            else:
                board.picture(flipped=options.flip, arrows=report.arrows()).save(path)


def _games(
    options: Options,
    analyst: Analyst,
    text: str,
    games: list[PdnGame],
    chosen: list[PdnGame],
    out: Output | None,
    picture: Output | None,
) -> int | None:
    for game in games:
        if game.error and not game.source:  # past a limit of the reader's, or no PDN at all
            raise ValueError(game.error)
    obstacles = {game.number: _obstacle(analyst, game) for game in chosen}
    failures = [why for why in obstacles.values() if why]
    if len(failures) == len(chosen):
        raise ValueError(failures[0])

    target = out.path if out else None
    with out.replacing() if out else nullcontext() as file:
        reviews = _review(analyst, [game for game in chosen if not obstacles[game.number]])
        texts = {review.game.number or 0: review.text() for review in reviews}
        pdn = with_games_replaced(text, games, texts)
        if options.in_place and target and read_text(target, MAX_INPUT) != text:
            raise ValueError(f"{target} was changed during the analysis, so it was not overwritten")
        if file:
            file.write(pdn.encode())

    if options.json:
        record = {"games": [review.to_dict() for review in reviews], "failures": failures}
        print(json.dumps(record, allow_nan=False))
    else:
        if not target:
            shown = printable(pdn, keep="\n\t") if sys.stdout.isatty() else pdn
            sys.stdout.buffer.write(shown.encode())  # UTF-8 like a file, whatever the locale
            sys.stdout.flush()
        console = Console(stderr=not target)
        for review in reviews:
            console.print(review_table(review), "")
        if target:
            print(printable(f"Wrote {target}"))
    for failure in failures:
        print(f"error: {failure}; the game is left as it was", file=sys.stderr)
    if picture:
        end, animated = chosen[0].end(), file_kind(picture.path, *_PICTURES) == "gif"
        with picture.destination() as path:
            (end.animation if animated else end.picture)(flipped=options.flip).save(path)
    return _INCOMPLETE if failures else None


def _obstacle(analyst: Analyst, game: PdnGame) -> str | None:
    """Why a game cannot be judged."""
    if game.error:
        return game.error
    try:
        analyst.agent_for(game.start().rules)
    except ValueError as error:
        return f"game {game.number}: {error}"
    return None


def _review(analyst: Analyst, games: list[PdnGame]) -> list[GameReview]:
    plies, done = sum(len(game.moves) for game in games), count(1)
    with progress_bar("Moves") as show:
        return [analyst.game(game, lambda: show(next(done), plies)) for game in games]
