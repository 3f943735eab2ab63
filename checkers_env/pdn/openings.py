"""Start positions for matches and self-play, from a user's file."""

import io
import re
from collections.abc import Iterator

from checkers_env.board import Board
from checkers_env.pdn.reading import read_pdn
from checkers_env.pdn.tokens import GAP, MOVE, TAG_START
from checkers_env.rules import Rules
from checkers_env.text_files import Source, read_text, source_name
from checkers_env.variants import Variant, get_rules

MAX_OPENINGS_LENGTH = 10_000_000  # characters

_COMMENT = re.compile(r"(?:[#%;{]|//).*")
_PDN_LINE = re.compile(
    rf"^{GAP}*+(?: {TAG_START} | (?:[0-9]+(?:\.|{GAP})++)? {MOVE} )", re.X | re.M
)
_FEN_LINE = re.compile(rf'^(?:{GAP}|")*+[WB]{GAP}*+:', re.IGNORECASE | re.MULTILINE)


def read_openings(path: Source, variant: Variant = "american") -> list[Board]:
    """The end of each game in a PDN file, or each position in a list of FENs, one a line.

    ValueError names the line of an opening that is not legal or is already over.
    """
    rules, text = get_rules(variant), read_text(path, MAX_OPENINGS_LENGTH)
    pdn, fen = _PDN_LINE.search(text), _FEN_LINE.search(text)
    is_pdn = pdn and not (fen and fen.start() <= pdn.start())
    boards = []
    try:
        for where, board in (_game_ends if is_pdn else _positions)(text, rules):
            if outcome := board.outcome():
                raise ValueError(f"{where}: the game is over, so it is no opening ({outcome})")
            boards.append(board)
    except ValueError as error:
        raise ValueError(f"{source_name(path)}, {error}") from None
    if not boards:
        raise ValueError(f"{source_name(path)} holds no openings")
    return boards


def _game_ends(text: str, rules: Rules) -> Iterator[tuple[str, Board]]:
    for game in read_pdn(io.StringIO(text), rules):
        if game.error:
            raise ValueError(game.error)
        yield f"game {game.number}, line {game.line}", game.end()


def _positions(text: str, rules: Rules) -> Iterator[tuple[str, Board]]:
    for number, line in enumerate(text.split("\n"), 1):
        if fen := _COMMENT.sub("", line).strip():
            try:
                yield f"line {number}", Board.from_fen(fen, rules)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
