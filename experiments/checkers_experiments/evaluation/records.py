"""A match's games as PDN, written as each one ends so that a failure loses none."""

import os
from pathlib import Path
from typing import IO

from checkers_env.pdn import PdnGame, write_pdn
from checkers_experiments.evaluation.playing import PlayedGame


class PdnRecorder:
    """Writes to a file that is replaced only once there is a first game to put in it."""

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)
        self._file: IO[bytes] | None = None
        # Find a bad path before any game is played.
        if self._path.is_file() or self._path.is_dir():
            self._path.open("ab").close()
        elif not os.path.lexists(self._path):
            self._path.touch()
            self._path.unlink()

    def write(self, game: PlayedGame) -> None:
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
        self._file = self._file or self._path.open("wb")
        record = PdnGame.from_board(game.board(), tags, result=None if game.outcome else "draw")
        write_pdn(self._file, record)
        self._file.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()
