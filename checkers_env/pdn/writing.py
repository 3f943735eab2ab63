"""Games to a file."""

import io
import os
from collections.abc import Iterable
from typing import IO, Any

from checkers_env.pdn.game import PdnGame, each_game
from checkers_env.saving import append_whole, replacing
from checkers_env.text_files import Source


def write_pdn(
    target: Source, games: Iterable[PdnGame] | PdnGame, *, long_captures: bool = False
) -> int:
    """Write games as PDN in UTF-8, and return the number written.

    A path is replaced only after every game has been written, so `games` may be read lazily from
    the same path. If a write to an unbuffered file fails, no partial game is left in it.

    Args:
        target: A path or an open file.
        games: One game, or an iterable of games.
        long_captures: List every landing square of each capture. By default they are listed only
            where the short form is ambiguous.
    """
    games = each_game(games)
    if not isinstance(target, str | os.PathLike):
        return _write(target, games, long_captures)
    with replacing(target) as file:
        return _write(file, games, long_captures)


def _write(file: IO[Any], games: Iterable[PdnGame], long_captures: bool) -> int:
    binary = isinstance(file, io.RawIOBase | io.BufferedIOBase) or "b" in getattr(file, "mode", "")
    count = 0
    for game in games:
        text = game.text(long_captures=long_captures) + "\n"
        if isinstance(file, io.FileIO):  # whose `write` may take only a part, with no error
            append_whole(file, text.encode())
        else:
            file.write(text.encode() if binary else text)
        count += 1
    return count
