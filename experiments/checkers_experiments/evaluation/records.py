"""A match's games as PDN, written as each one ends so that a failure loses none."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from checkers_env.pdn import Comment, PdnGame, write_pdn
from checkers_env.playing.player import Profile
from checkers_env.rules import opposite
from checkers_env.saving import move_over, naming_failures
from checkers_experiments.evaluation.playing import PlayedGame
from checkers_experiments.outputs import Output, holds_data, refuse_input


@contextmanager
def recording(
    path: Path, overwrite: bool, inputs: Callable[[], Iterable[str]]
) -> Iterator[Callable[[PdnGame], None]]:
    """Yield a function that writes a game. An old file is replaced only on success."""
    output = Output(path, overwrite, inputs())
    if not (overwrite and holds_data(path)):
        with _appending(output.destination()) as write:
            yield write
        return
    partial = output.spare
    try:
        with _appending(nullcontext(partial)) as write:
            yield write
        refuse_input(path, inputs())  # an agent may import a module only once it plays
        shutil.copymode(path, partial)
    except BaseException:
        if holds_data(partial):
            print(f"checkers-env: {path} is kept; the new games are in {partial}", file=sys.stderr)
        else:
            partial.unlink(missing_ok=True)
        raise
    with output.destination() as final:
        move_over(partial, final.resolve())


@contextmanager
def _appending(destination: AbstractContextManager[Path]) -> Iterator[Callable[[PdnGame], None]]:
    """The first game makes the file, which other commands then see to be taken."""
    file: IO[bytes] | None = None
    with ExitStack() as stack:

        def write(game: PdnGame) -> None:
            nonlocal file
            if file:
                write_pdn(file, game)
                return
            with destination as path:
                # Unbuffered, so that a game is written whole or not at all.
                file = stack.enter_context(path.open("ab", buffering=0))
                write_pdn(file, game)

        yield write
        if file and (path := Path(file.name)).is_file():
            with naming_failures(path):
                os.fsync(file.fileno())
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise FileExistsError(f"another process replaced {path} during the match")


def pdn_record(game: PlayedGame, a: Profile, b: Profile) -> PdnGame:
    tags = {
        "Event": "checkers match",
        "Round": f"{game.number // 2 + 1}.{game.number % 2 + 1}",
        "White": game.white,
        "Black": game.black,
    }
    for color, agent in ((game.color, a), (opposite(game.color), b)):
        if agent.checkpoint:
            tags[f"{color.title()}Checkpoint"] = str(agent.checkpoint)
    if game.adjudicated:
        tags["Termination"] = "adjudicated by endgame tables"
    elif game.outcome is None:
        tags["Termination"] = f"stopped {len(game.moves)} plies after the opening"
    elif game.ending in ("resignation", "forfeit"):
        tags["Termination"] = "resignation" if game.ending == "resignation" else "illegal move"
    record = PdnGame.from_board(game.board(), tags, result=None if game.outcome else "draw")
    hops = 0
    for played, move in enumerate(game.moves if game.searches else (), len(game.opening.moves) + 1):
        if search := game.searches.get(hops):
            record.notes[played] = [Comment(", ".join(f"{k} {v}" for k, v in search.items()))]
        hops += len(move.path) - 1
    return record
