"""Finding the move that a reply settles on.

The words around each move say how firmly the reply means it. Legality never decides between two
moves, so an illegal final answer is refused even if the reasoning named a legal one.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, partial

from checkers_env.board import Board, require_board
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError

_CONTEXT = 160  # characters on each side of a move that can bear on it
_MOVES_NAMED = 3


def _pattern(text: str) -> re.Pattern[str]:
    """It ignores case, and may be written over several indented lines."""
    return re.compile(re.sub(r"\n *", "", text), re.IGNORECASE)


_THOUGHT_TAG = r"(?:think|thinking|thought|reasoning|scratchpad)"
_THOUGHTS = _pattern(rf"(?s)\A.*[<\[]/{_THOUGHT_TAG}[>\]]|[<\[]{_THOUGHT_TAG}[>\]].*")

# In order. Afterwards a move's squares are joined by "-" or "x", and emphasis is "*".
_SPELLINGS = [
    (_pattern(r"\\times\b|\N{MULTIPLICATION SIGN}"), "x"),
    (_pattern(r"\\(?:to|rightarrow)\b|[-=]{1,2}>|[\u2010-\u2015\u2192\u2212\u27f6]"), "-"),
    (_pattern(r"(?<=\w)--(?=\w)"), "-"),
    (_pattern(r"\\(?:boxed|fbox)\b|<(?:answer|move|final.?\w*)>"), "\nFinal answer: "),
    (_pattern(r"</\w+>"), "\n"),
    (_pattern(r"\\(?:text|math)\w*|\\[][(),;!]|[\\{}$\"\u201c\u201d\r]"), ""),
    (re.compile("[\u2018\u2019]"), "'"),
    (re.compile(r"(?<=[a-z])_(?=[a-z])|[^\S\n]+", re.IGNORECASE), " "),
    (re.compile(r"[*_`\[\]]+"), "*"),
    (_pattern(r"\*([a-j]?\d\d?)\*"), r"\1"),
]

_WORDY_LINK = r"""
    ,? (?:(?:and|then|moves?|jumps?|goes|forward|diagonally|over \w+) ){0,4}to:? (?:square )?
"""
_SQUARE = _pattern(r"[a-j]?\d+")
_ROUTE = _pattern(
    rf"""(?<!\w)(?:
        (?:\d\d?(?:[-x]\d\d?)+|\d\d?(?::\d\d?)+|[a-j]\d\d?(?:[-x:]?[a-j]\d\d?)+)(?!\w)
      |[a-j]?\d\d?(?:(?: ?[-x] | [-x]|{_WORDY_LINK})[a-j]?\d\d?(?![\w%]|[-x]\d))+
    )"""
)
_NO_MOVE_BEFORE = _pattern(r"\b(?:squares|rows?|ranks?|between|score|numbered|option)[ :(*]*\Z")
_NO_MOVE_AFTER = _pattern(
    r"[* ]*(?:board|grid|checkers|draughts|moves|plies|turns"
    r"|pieces|lead|advantage|trade|exchange)\b"
)
_NEXT_JUMP = _pattern(r"[*, ]*(?:and )?(?:then |followed by )?\*?")
_ALTERNATIVE = _pattern(r"[*,;/|() ]*(?:(?:or|and|vs\.?|maybe|perhaps|possibly|\d+\.)[*, ]+){0,3}")
_VERB = _pattern(r"\*? (?:is|was|looks|seems|would)\b")  # a new clause, and not the end of a list
_OR = _pattern(r"(?:\b(?:or|alternatively)\b[\w\s,'*:]{0,30}|\A[\s,]*Final answer:\s*)\Z")
_BULLET = r"[*\#> ]*(?:[-+\u2022]|\d+[.)]+)?[* ]*"
_LINE_START = _pattern(rf"(?:\A|\n){_BULLET}\Z")
_LINE_END = _pattern(r"[*.! ]*(?:\n|\Z)")
_NEXT_ITEM = _pattern(rf"[*, ]*\n{_BULLET}|[*, ]*\n\n(?:[-+\u2022]|\d+[.)])[* ]+")
_SENTENCE_END = _pattern(  # not the full stop of a move's number, nor a line that ends in a colon
    r"(?<!\s\d)(?<!\s\d\d)[.!?]\*?\s|[.!?]\*?\s(?=[*\s]*[a-z]+\b)|(?<=[^:*\s])[* ]*\n"
)
_CLAUSE_END = _pattern(r"[,;]| - |\b(?:but|so|therefore|because|and)\b")

# What may stand between the words that announce a move and the move.
_LEAD_IN = r"""(?:[\s*:=,('>-]|\b\d+\.+|\b(?:
    is|be|would|will|to|the|a|my|move|play|jump|capture|double|piece|man|king|from|on|at|square
    |here|now|with|for|black|white|clearly|probably|therefore|instead
)\b)*\Z"""
_FINAL = _pattern(rf"\bfinal (?:answer|move|choice|decision)\b{_LEAD_IN}")
_ANNOUNCED = _pattern(r"\bfinal answer[* ]*:")
_CHOSEN_BEFORE = _pattern(
    rf"""(?:\b(?:answer|move|choice|decision|action)[* ]*[:=]
      |\b(?:my|best|strongest|correct|chosen|right) (?:move|choice|option)\b|\banswer is\b
      |\b(?:I|we|let)(?:'ll|'d|'m|'s| will| shall| would| am| should| must| have)?
        (?: (?:now|just|therefore|instead|going|want|decided?|to))*
        [ ](?:play|choose|chose|pick|select|mov|go|prefer|recommend|settl|stick|mean)\w*
      |(?:\A|\b(?:so|therefore)\b)[\s*,]*(?:play|choose)\b
    ){_LEAD_IN}"""
)
_CHOSEN_AFTER = _pattern(
    r"[*) ]*(?:it is\b|is (?:clearly )?(?:the |my )?(?:final )?(?:best|strongest|choice|answer))"
)
_REJECTED_BEFORE = _pattern(
    r"""(?:(?:\bnot|n't|\bcannot|\bnever)(?: \w+){0,4}
      |\b(?:avoid\w*|reject\w*|rule out|instead of|than|over|unlike|except|against)(?: \w+){0,2}
      |\b(?:if|suppose)\b.*|\b(?:last|previous|earlier) (?:move|reply|answer)\b.*
    )[*( ]*\Z"""
)
_REJECTED_AFTER = _pattern(
    r"""[*)' ]*(?:\?\*? no\b|[,:( -]*(?:(?:which|that|this|it) )?(?:
        but\b|(?:would |just )?(?:lose|hang|blunder|fail)s?\b
      |(?:is|was|does|would)(?:n't| not)\b(?! (?:bad|lose))
      |(?:is|was|looks|seems|would be)(?: an?| too| very)?
        [ ](?:bad|worse|weak|risky|illegal|wrong|mistake|blunder|losing|rejected|blocked)
    ))"""
)
_LATER = _pattern(
    r"\b(?:next turn|next move after|later|afterwards?|follow\w*|preparing|planning)\b"
)
_OPPONENT = _pattern(
    r"\b(?:black|white|opponent|you|they|if|after|repl|respon|expect|answer(?:s|ed))"
)
_OFFERED = _pattern(r"\b(?:legal|available|possible|options|candidates?|choices)\b")
_CORRECTION = r"""\b(?:
    wait|actually|no(?=[,.:!])|sorry|oops|correction|on second thoughts?|on reflection|scratch that
    |changed? my mind
)\b"""
_SECOND_THOUGHTS = _pattern(rf"(?:[.,!?\n(-]|\bbut|\bI)[* ]*{_CORRECTION}")
_CORRECTED_TO = _pattern(rf"{_CORRECTION}[.!]?{_LEAD_IN}")


class _Firmness(IntEnum):
    PASSED_OVER = 0  # rejected, supposed, or one of the legal moves listed again
    NAMED = 1
    STRESSED = 2
    CHOSEN = 3
    FINAL = 4


@dataclass
class _Mention:
    """One move, or a list of them, and where it stands in the text."""

    moves: list[str]
    start: int
    end: int
    firmness: _Firmness = _Firmness.NAMED


def read_move(board: Board, reply: str) -> Move:
    """The legal move that a reply settles on, amid any reasoning, Markdown or punctuation.

    IllegalMoveError says why there is none: the reply names no move, leaves the choice between
    several open, or chooses one that the rules do not allow. Its message suits a second prompt.
    """
    require_board(board)
    if not isinstance(reply, str):
        raise TypeError(f"a reply is text, not {reply!r}")
    text = _THOUGHTS.sub("", unicodedata.normalize("NFKC", reply))
    for spelling, plain in _SPELLINGS:
        text = spelling.sub(plain, text)
    mentions = list(_mentions(board, text))
    _weigh(board, text, mentions)
    moves = _settled_on(text, [mention for mention in mentions if mention.firmness])
    if not moves:
        raise IllegalMoveError("the reply chooses no move")
    if len(moves) > 1:
        named = ", ".join(moves[:_MOVES_NAMED]) + ", ..." * (len(moves) > _MOVES_NAMED)
        raise IllegalMoveError(f"the reply does not choose between several moves: {named}")
    return board.parse_move(moves[0])


def _legal_name(board: Board, move: str) -> str | None:
    try:
        return str(board.parse_move(move))
    except IllegalMoveError:
        return None


def _mentions(board: Board, text: str) -> Iterator[_Mention]:
    """A legal move goes by its full name, so that two spellings of it count as one move."""
    legal_name: Callable[[str], str | None] = cache(partial(_legal_name, board))
    latest, listed_by_line = None, False
    for found in _ROUTE.finditer(text):
        start, end = found.span()
        squares = _SQUARE.findall(re.sub(r"over \w+", "", found[0].lower()))
        move = ("x" if re.search("[xX]|\\d:", found[0]) else "-").join(squares)
        if not legal_name(move) and _is_no_move(text, start, end, squares):
            continue
        gap = text[latest.end : start] if latest else ""
        if latest and _NEXT_JUMP.fullmatch(gap):
            so_far = _SQUARE.findall(latest.moves[-1])
            if so_far[-1] == squares[0] and (whole := legal_name("x".join(so_far + squares[1:]))):
                latest.moves[-1], latest.end = whole, end
                continue
        move = legal_name(move) or move
        listed = _ALTERNATIVE.fullmatch(gap) or (listed_by_line and _NEXT_ITEM.fullmatch(gap))
        if latest and listed and not (gap.strip("* ") == "," and _VERB.match(text, end)):
            latest.moves.append(move)
            latest.end = end
        else:
            if latest:
                yield latest
            latest = _Mention([move], start, end)
        listed_by_line = bool(_LINE_START.search(_before(text, start)))
    if latest:
        yield latest


def _is_no_move(text: str, start: int, end: int, squares: list[str]) -> bool:
    """As in "an 8x8 board", "squares 1-12" or "a 2-1 trade"."""
    before = _before(text, start)
    return bool(
        len(set(squares)) == 1
        or "0" in squares
        or _NO_MOVE_BEFORE.search(before)
        or _NO_MOVE_AFTER.match(text, end)
    )


def _before(text: str, start: int) -> str:
    return text[max(start - _CONTEXT, 0) : start]


def _weigh(board: Board, text: str, mentions: list[_Mention]) -> None:
    geometry, legal = board.rules.geometry, set(map(str, board.legal_moves()))
    own = [square for square, piece in board.pieces().items() if piece.color == board.turn]
    origins = {*map(str, own), *map(geometry.algebraic, own)}
    alone, answered = [], -1  # the mentions with a line to themselves; the latest foe's move
    for mention in mentions:
        before, after = _before(text, mention.start), text[mention.end : mention.end + _CONTEXT]
        sentence = _SENTENCE_END.split(before)[-1]
        clause = _CLAUSE_END.split(sentence)[-1]
        is_list, is_foes = (
            len(mention.moves) > 1,
            _SQUARE.findall(mention.moves[0])[0] not in origins,
        )
        follows_foe = answered >= mention.start - len(sentence)
        if _FINAL.search(sentence) and not _REJECTED_BEFORE.search(clause):
            mention.firmness = _Firmness.FINAL
        elif _REJECTED_BEFORE.search(clause) or _LATER.search(sentence) or follows_foe:
            mention.firmness = _Firmness.PASSED_OVER
        elif (
            _CHOSEN_BEFORE.search(sentence)
            or _CHOSEN_AFTER.match(after)
            or (_CORRECTED_TO.search(before) and _LINE_END.match(after))
        ) and not after.startswith("?"):
            mention.firmness = _Firmness.CHOSEN
        elif (
            _REJECTED_AFTER.match(after)
            or (is_foes and _OPPONENT.search(sentence))
            or (is_list and (_OFFERED.search(sentence) or set(mention.moves) == legal))
        ):
            mention.firmness = _Firmness.PASSED_OVER
        elif not is_list and _LINE_START.search(before) and _LINE_END.match(after):
            mention.firmness = _Firmness.STRESSED
            alone.append(mention)
        if is_foes and re.search(r"\b(?:if|should|when|once)\b", sentence, re.IGNORECASE):
            answered = mention.start
    if len(_moves_in(alone)) == 1 and not text[alone[-1].end :].strip("*.! \n"):
        alone[-1].firmness = _Firmness.CHOSEN
    if live := [mention for mention in mentions if mention.firmness]:
        _stress_the_last(text, live)


def _stress_the_last(text: str, live: list[_Mention]) -> None:
    """Emphasis marks a conclusion only if no other move has it, as each one of a list may."""
    marked = [m for m in live if text[m.start - 1 : m.start] == "*" == text[m.end : m.end + 1]]
    if marked and marked[-1] is live[-1] and len(_moves_in(marked)) == 1:
        live[-1].firmness = max(live[-1].firmness, _Firmness.STRESSED)


def _settled_on(text: str, live: list[_Mention]) -> list[str]:
    """The moves among which the reply has left the choice."""
    if not live or _ANNOUNCED.search(text, live[-1].end):  # what it announced is no move
        return []
    doubts = [found.start() for found in _SECOND_THOUGHTS.finditer(text, 0, live[-1].start)]
    for mention in live:
        if doubts and mention.start < doubts[-1]:
            mention.firmness = _Firmness.NAMED
    firmest = max(mention.firmness for mention in live)
    rivals = [mention for mention in live if mention.firmness == firmest]
    if firmest >= _Firmness.CHOSEN:  # the last word counts, unless it comes after an "or"
        last = rivals[-1]
        rivals = [m for m in live if m is last or _is_alternative(text, m, last)]
    return _moves_in(rivals)


def _is_alternative(text: str, one: _Mention, other: _Mention) -> bool:
    """Whether an "or" leads from the earlier of two mentions to the later."""
    gap = text[min(one.end, other.end) : max(one.start, other.start)]
    return len(gap) < _CONTEXT and bool(_OR.search(gap))


def _moves_in(mentions: list[_Mention]) -> list[str]:
    return list(dict.fromkeys(move for mention in mentions for move in mention.moves))
