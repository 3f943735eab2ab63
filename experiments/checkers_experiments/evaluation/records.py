"""A match's games as PDN, written as each one ends so that a failure loses none."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from checkers_env.pdn import PdnGame, write_pdn
from checkers_experiments.evaluation.playing import PlayedGame
from checkers_experiments.files import check_output, files_opened, holds_data


@contextmanager
def recording(
    path: Path, overwrite: bool, inputs: Iterable[str]
) -> Iterator[Callable[[PlayedGame], None]]:
    """A function that writes a game. An older file stays until the block has ended well."""
    check_output(path, overwrite, inputs)
    if not holds_data(path):
        with _appending(path) as write:
            yield write
        return
    older = path.resolve()
    partial = older.with_name(f"{older.stem[:48]}.partial-{secrets.token_hex(4)}.pdn")
    try:
        with files_opened() as opened, _appending(partial) as write:
            yield write
        check_output(path, overwrite, opened)  # an agent may open a file only once it plays
        shutil.copymode(older, partial)
        partial.replace(older)
    finally:
        if partial.exists():
            print(f"checkers-env: {path} is kept; the new games are in {partial}", file=sys.stderr)


@contextmanager
def _appending(path: Path) -> Iterator[Callable[[PlayedGame], None]]:
    """The file is made with the first game."""
    if is_new := not os.path.lexists(path):  # find a bad path before any game is played
        path.touch()
        path.unlink()
    with ExitStack() as stack:

        @cache
        def file() -> IO[bytes]:
            return stack.enter_context(path.open("xb" if is_new else "ab"))

        def write(game: PlayedGame) -> None:
            write_pdn(file(), _record(game))
            file().flush()

        yield write
        if path.is_file():
            os.fsync(file().fileno())


def _record(game: PlayedGame) -> PdnGame:
    tags = {
        "Event": "checkers match",
        "Round": f"{game.number // 2 + 1}.{game.number % 2 + 1}",
        "White": game.white,
        "Black": game.black,
    }
    if game.adjudicated:
        tags["Termination"] = "adjudicated by endgame tables"
    elif game.outcome is None:
        tags["Termination"] = f"stopped {len(game.moves)} plies after the opening"
    return PdnGame.from_board(game.board(), tags, result=None if game.outcome else "draw")
