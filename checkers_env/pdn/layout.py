"""Tags, moves and notes as the text of a record."""

import re
from collections.abc import Iterable, Mapping, Sequence

from checkers_env.board import Board
from checkers_env.moves import Move
from checkers_env.notation.move_text import standard_path
from checkers_env.pdn.customs import custom_of
from checkers_env.pdn.escapes import escape_comment, escape_tag
from checkers_env.pdn.notes import Annotation, Comment, Note, Variation
from checkers_env.pdn.replay import replay_moves
from checkers_env.pdn.tokens import TAG_NAME

_LINE_LENGTH = 79


def lay_out(tags: Mapping[str, str], words: Iterable[str]) -> str:
    lines = [*(_tag_line(name, value) for name, value in tags.items()), "", ""]
    for word in words:
        if lines[-1] and len(lines[-1]) + 1 + len(word) > _LINE_LENGTH:
            lines.append("")
        lines[-1] += f" {word}" if lines[-1] else word
    return "\n".join(lines) + "\n"


def custom_fen(board: Board) -> str:
    """The position, with its squares named as the game's moves name them."""
    fen, geometry = board.fen(), board.rules.geometry
    if custom_of(board.rules).algebraic and geometry.diagonal:
        return re.sub(r"\d+", lambda square: geometry.algebraic(int(square[0])), fen)
    return fen


def move_words(
    start: Board, moves: Sequence[Move], notes: Mapping[int, Sequence[Note]], long_captures: bool
) -> list[str]:
    """Numbered moves among their notes. A line may break between any two of these words."""
    _check_notes(notes, len(moves))
    geometry = start.rules.geometry
    name = geometry.algebraic if custom_of(start.rules).algebraic else geometry.name
    # Where Black moves first, a problem's solution is numbered from whoever is to move.
    skipped = start.rules.first == "white" and start.turn == "black"
    words = _words(notes.get(0, ()))
    for ply, by_ends in enumerate(replay_moves(start, moves).named_by_ends()):
        move, (number, second) = moves[ply], divmod(ply + skipped, 2)
        short = by_ends and not long_captures
        path = (move.path[0], move.path[-1]) if short else standard_path(move)
        text = ("x" if move.captures else "-").join(map(name, path))
        if ply == 0 or not second:
            text = f"{number + 1}{'...' if second else '.'} {text}"
        words += _words([text, *notes.get(ply + 1, ())])
    return words


def _check_notes(notes: Mapping[int, Sequence[Note]], plies: int) -> None:
    for ply, listed in notes.items():
        if ply not in range(plies + 1):
            raise ValueError(f"there is a note after ply {ply}, but only {plies} plies")
        for note in listed:
            if not isinstance(note, Note):
                raise TypeError(f"a note is a Comment, an Annotation or a Variation, not {note!r}")


def _tag_line(name: str, value: object) -> str:
    if not re.fullmatch(TAG_NAME, name):
        raise ValueError(f"a tag's name is letters, digits and underscores, not {name!r}")
    return f'[{name} "{escape_tag(str(value))}"]'


def _words(items: Iterable[str | Note]) -> list[str]:
    words: list[str] = []
    after_move = False
    for item in items:
        match item:
            case str():
                words.append(item)
            case Annotation(text) if after_move and not text.startswith("$"):
                words[-1] += text
            case Annotation(text):
                words.append(text)
            case Comment(text):
                words.append(f"{{{escape_comment(text)}}}")
            case Variation(inner):
                words += ["(", *_words(inner), ")"]
        after_move = isinstance(item, str) and item[-1:].isdigit()
    return words
