"""Start positions for matches and self-play, from a user's file."""

import re
from contextlib import suppress

from checkers_env.board import Board
from checkers_env.pdn.game import PdnGame
from checkers_env.pdn.reading import read_record
from checkers_env.pdn.scanning import Record, scan
from checkers_env.pdn.tags import declared_rules
from checkers_env.pdn.tokens import GAP, MOVE, TAG_START
from checkers_env.rules import Rules
from checkers_env.text_files import Source, read_text, source_name
from checkers_env.variants import Variant, get_rules

MAX_OPENINGS_LENGTH = 10_000_000  # characters

Lines = list[tuple[int, str]]  # texts, each with the number of its first line

_HUB = r"\b[WB][wbWBe]{18}"
_NEXT_FEN = rf'(?:{GAP}|")*+(?:[WBwb]{GAP}*+:|{_HUB})'
_COMMENT = re.compile(
    rf"""(?P<tag> {TAG_START} [^\]\n]*+ ) | \{{ [^{{}}]*+ \}}
       | (?: [\#%] | // | ^{GAP}*+; | (?<!\S);(?!{_NEXT_FEN}) ) .*""",
    re.VERBOSE | re.MULTILINE,
)
# No move has a W in it, while a5:b6 looks like a list of Black's pieces.
_FEN = re.compile(rf"(?i:\bw{GAP}*+:{GAP}*+[wb]|:{GAP}*+w{GAP}*+(?::|k?[a-j]?\d))|{_HUB}")
_PIECES = re.compile(r":\s*+[WB]K?[a-j]?\d")
# A spreadsheet may have turned a FEN's commas into semicolons, and what follows is then no comment.
_AFTER_FENS = re.compile(rf"(?:\{{|;(?!{_NEXT_FEN}|K?[a-j]?\d++\s*+(?:[;,:]|$))).*")
_BETWEEN_FENS = re.compile(rf'(?<![:\s,;|"])[\s,;|"]++(?={_NEXT_FEN})')
_MOVE = re.compile(rf"(?<![\w:-]) {MOVE}", re.VERBOSE)
_CELL_BORDER = re.compile(r'"|(?<=[^\W\d]{2})[,;:]')
_WORD = re.compile(r"[^\W\d]{3}")
_LIST_MARK = re.compile(
    rf"^(?:[-*•]?{GAP})*+(?:\d++(?:[.)]++|:?(?=[\s,;|])(?!{GAP}*+[-x:])))?[\s,;|]*+"
)
_FIRST_MOVE = re.compile(r"\D*+0*1\.(?!\.)")
_FIRST_NUMBER = re.compile(r"\D*+0*1[.\s]")
_MOVE_NUMBER = re.compile(r"(?<!\S)\d++\.")
_ENDING = re.compile(r"(?:\*|(?<![\w-])(?:[012][-:][012]|1/2-1/2|½-½))\s*+$")


def read_openings(path: Source, variant: Variant = "american") -> list[Board]:
    """Read a file of openings, and return a board for each one.

    The file can be PDN, in which case each game's final position is an opening. It can also be a
    list with a FEN or a sequence of moves on each line.

    Raises:
        ValueError: An opening is illegal, or its game is already over. The message names the line.
            A file with no openings is an error too.
    """
    openings, text = _Openings(get_rules(variant)), read_text(path, MAX_OPENINGS_LENGTH)
    try:
        openings.read(_COMMENT.sub(_blank, text))
    except ValueError as error:
        raise ValueError(f"{source_name(path)}, {error}") from None
    if not openings.boards:
        raise ValueError(f"{source_name(path)} holds no openings")
    return openings.boards


def _blank(comment: re.Match[str]) -> str:
    return comment["tag"] or " " + "\n" * comment[0].count("\n")


class _Openings:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.boards: list[Board] = []

    def read(self, text: str) -> None:
        """A game with tags is PDN. All around such games is a list, which may be empty."""
        done, line = 0, 1
        for record in scan(iter([text])) if "[" in text or "FEN" in text else ():
            if record.tags:
                start = text.index(record.text, done)
                self._read_list(text[done : start + min(record.tag_places.values())], line)
                self._check_board(record)
                self._add_game(read_record(record, len(self.boards) + 1, self.rules))
                done, line = start + len(record.text), record.line_at(len(record.text))
        self._read_list(text[done:], line)

    def _check_board(self, record: Record) -> None:
        """The same numbers are other squares on another board."""
        named = None
        with suppress(ValueError):
            named = declared_rules(record.tags)
        if named and named.geometry != self.rules.geometry:
            raise ValueError(
                f"line {record.line}: this game is {named.name}, which is played on a different "
                f"board from {self.rules.name}"
            )

    def _read_list(self, text: str, first_line: int) -> None:
        moves: Lines = []  # those that might be one game
        after_fen = False
        for number, line in enumerate(text.split("\n"), first_line):
            if _FEN.search(line):
                self._read_moves(moves)
                self._read_fens(number, line)
                moves, after_fen = [], True
            elif not _is_heading(line):
                if after_fen:
                    raise ValueError(
                        f"line {number}: {line.strip()[:80]!r} is not a FEN; "
                        'for moves from a position, write it as [FEN "..."]'
                    )
                if _FIRST_MOVE.match(line) or (moves and _ENDING.search(moves[-1][1])):
                    self._read_moves(moves)
                    moves = []
                moves.append((number, _CELL_BORDER.sub(" ", line)))
        self._read_moves(moves)

    def _read_fens(self, number: int, line: str) -> None:
        fens = _BETWEEN_FENS.split(_AFTER_FENS.sub("", line))
        if len(fens) > 1 and not any(kind.search(fens[0]) for kind in (_FEN, _PIECES, _MOVE)):
            del fens[0]  # a name, or a number in the list
        for fen in fens:
            try:
                board = Board.from_fen(fen.strip(), self.rules)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
            self._add(f"line {number}", board)

    def _read_moves(self, lines: Lines) -> None:
        """Each line is an opening, unless move numbers or a result make one game of them."""
        if not lines:
            return
        apart = [(number, _LIST_MARK.sub("", line, count=1)) for number, line in lines]
        by_number = dict(lines)
        span = range(lines[0][0], lines[-1][0] + 1)
        together = [(span[0], "\n".join(by_number.get(number, "") for number in span))]
        numbered, ended = _FIRST_NUMBER.match(lines[0][1]), _ENDING.search(lines[-1][1])
        wrapped = any(
            _MOVE_NUMBER.search(text) and not _FIRST_MOVE.match(text) for _, text in apart
        )
        is_game = len(lines) > 1 and (wrapped or (numbered and ended))
        games = self._games(together if is_game else apart)
        if games and games[-1].error and (numbered or ended):
            games = max(games, self._games(together), key=_progress)
        for game in games:
            self._add_game(game)

    def _games(self, texts: Lines) -> list[PdnGame]:
        """Up to the first that has an error."""
        games: list[PdnGame] = []
        for line, text in texts:
            for record in scan(iter([text])):
                record.line += line - 1
                games.append(read_record(record, len(self.boards) + len(games) + 1, self.rules))
                if games[-1].error:
                    return games
        return games

    def _add_game(self, game: PdnGame) -> None:
        if game.error:
            raise ValueError(game.error)
        self._add(f"game {game.number}, line {game.line}", game.end())

    def _add(self, where: str, board: Board) -> None:
        if outcome := board.outcome():
            raise ValueError(f"{where}: the game is over, so it cannot be an opening ({outcome})")
        self.boards.append(board)


def _is_heading(line: str) -> bool:
    """Whether a line is a heading, a blank line or a horizontal rule."""
    if _MOVE.search(line) or _PIECES.search(line) or _ENDING.fullmatch(line.strip()):
        return False
    return bool(_WORD.search(line)) or not re.search(r"\d", line)


def _progress(games: list[PdnGame]) -> tuple[bool, int]:
    return not any(game.error for game in games), sum(len(game.moves) for game in games)
