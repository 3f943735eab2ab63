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
from checkers_env.rules import opposite

_CONTEXT = 160  # characters on each side of a move that can bear on it
_MOVES_NAMED = 3


def _pattern(text: str) -> re.Pattern[str]:
    """It ignores case, and may be written over several indented lines."""
    return re.compile(re.sub(r"\n *", "", text), re.IGNORECASE)


_THOUGHT_TAG = r"(?:think|thinking|thought|reasoning|scratchpad)"

# Up to the end of the last thought, and from the start of one that was cut off.
_THOUGHTS = _pattern(
    rf"""(?s)\A.*(?:[<\[]/{_THOUGHT_TAG}[>\]]|assistantfinal|<\|channel\|>final)
      |[<\[]{_THOUGHT_TAG}[>\]].*"""
)

# In order. Afterwards a move's squares are joined by "-" or "x", and emphasis is "*".
_SPELLINGS = [
    (_pattern(r"\\times\b|\N{MULTIPLICATION SIGN}"), "x"),
    (_pattern(r"\\(?:to|rightarrow)\b|[-=]{1,2}>|[\u2010-\u2015\u2192\u2212\u27f6]"), "-"),
    (_pattern(r"(?<=\w)--(?=\w)"), "-"),
    (_pattern(r"\\(?:boxed|fbox)\b|<(?:answer|move|final.?\w*)>"), "\nFinal answer: "),
    (_pattern(r"(?<=\d)\([bw]\)"), ""),  # as the prompt draws a piece
    (_pattern(r"</\w+>"), "\n"),
    (_pattern(r"\\(?:text|math)\w*|\\[][(),;!]|[\\{}$\"\u201c\u201d\r]"), ""),
    (re.compile("[\u2018\u2019]"), "'"),
    (re.compile(r"(?<=[a-z])_(?=[a-z])|[^\S\n]+", re.IGNORECASE), " "),
    (re.compile(r"[*_`\[\]]+"), "*"),
    (_pattern(r"\*([a-j]?\d\d?)\*"), r"\1"),
]


# A move, written tightly or else with spaces or words, and numbers that only look like one.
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
_NO_MOVE_BEFORE = _pattern(r"\b(?:squares|rows?|ranks?|between|score|occup\w+|are on)[ :(*]*\Z")
_NO_MOVE_AFTER = _pattern(
    r"""[* ]*(?:board|grid|checkers|draughts|pieces|lead|advantage|trade|exchange|plies|turns
      |moves(?! (?:a|the|my|to)\b))\b"""
)

# What may stand between two moves, and the bounds of lines, sentences and clauses.
_NEXT_JUMP = _pattern(r"[*, ]*(?:and )?(?:then |followed by )?\*?")
_ALTERNATIVE = _pattern(r"[*,;/|() ]*(?:(?:or|and|vs\.?|maybe|perhaps|possibly|\d+\.)[*, ]+){0,3}")
_VERB = _pattern(r"\*? (?:is|was|looks|seems|would)\b")  # a new clause, and not the end of a list
_OR = _pattern(r"(?:\bor\b[\w\s'*:]{0,30}|\A[\s,]*Final answer:\s*)\Z")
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
    is|be|would|will|to|the|a|my|moves?|plays?|jump|capture|double|piece|man|king|from|on|at|square
    |I|ll|choose|here|now|with|for|black|white|following|clearly|probably|therefore|instead
)\b)*\Z"""

# Words that choose a move. Those that come before it are matched at the end of the text so far.
_FINAL = _pattern(rf"\bfinal (?:answer|move|choice|decision)\b{_LEAD_IN}")
_ANNOUNCED = _pattern(r"\bfinal answer[* ]*:")
_VERBS = "play|choose|chose|pick|select|mov|make|take|go|decide|settl|stick|mean"
_CHOSEN = _pattern(
    rf"""(?:\b(?:answer|move|choice|decision|action)[* ]*[:=]|\b(?:my (?:move|choice)|answer is)\b
      |\b(?:I|we|let|black|white)(?:'ll|'m|'s| will| shall| am| should| must| have)?
        (?: (?:now|just|therefore|instead|going|want|to))* (?:{_VERBS})\w*
      |(?:\A|\b(?:so|therefore)\b)[\s*,]*(?:play|choose)\b
    ){_LEAD_IN}"""
)
_FAVOURED_BEFORE = _pattern(
    rf"""\b(?:(?:best|better|strongest|correct|right|next)(?: move| choice| option| is)
      |(?:I|we)(?:'d| would) (?:{_VERBS})|prefer|recommend|suggest
    )\b{_LEAD_IN}"""
)
_FAVOURED_AFTER = _pattern(
    r"""[*) ]*(?:it is\b|(?:is|looks|seems) (?:clearly |much )?(?:the |my )?(?:final )?
        (?:best|strongest|choice|answer|better|stronger|safer))"""
)
_BETTER = _pattern(r"[*) ]*(?:is|looks|seems) (?:clearly |much )?(?:better|stronger|safer)")
_ASIDE = _pattern(
    r"\b(?:another|alternative\w*|second.best|worst|other|candidate|your|also|then)\b[^,;]*\Z"
)

# Words that pass over a move.
_REJECTED_BEFORE = _pattern(
    r"""(?:(?:(?<!why )\bnot|n't|\bcannot|\bnever)(?: \w+){0,4}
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
_LATER = _pattern(r"\b(?:next turn|later|afterwards?|follow(?:ed by|.up)|preparing|planning)\b")
_SUPPOSING = _pattern(r"\b(?:if|should|when|once|after)\b")
_OPPONENT = _pattern(
    r"\b(?:black|white|opponent|you|they|if|after|repl|respon|expect|answer(?:s|ed))"
)
_OFFERED = _pattern(r"\b(?:legal|available|possible|options|candidates?|choices)\b")

# Words that take back what came before.
_CORRECTION = r"""\b(?:
    wait|actually|no(?=[,.:!])|sorry|oops|correction|on second thoughts?|on reflection|scratch that
    |changed? my mind
)\b"""
_SECOND_THOUGHTS = _pattern(rf"(?:[.,!?\n(-]|\bbut|\bI)[* ]*{_CORRECTION}")
_CORRECTED_TO = _pattern(rf"{_CORRECTION}[.!]?{_LEAD_IN}")


class _Firmness(IntEnum):
    PASSED_OVER = 0  # rejected, supposed, or one of the legal moves listed again
    NAMED = 1
    STRESSED = 2  # in bold, or on a line of its own
    FAVOURED = 3  # "the best move is"
    CHOSEN = 4  # "I play"
    FINAL = 5  # "Final answer:"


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
    """Set each one's firmness. The opponent's moves, and the replies to them, are passed over."""
    geometry, legal = board.rules.geometry, set(map(str, board.legal_moves()))
    own = [square for square, piece in board.pieces().items() if piece.color == board.turn]
    origins = {*map(str, own), *map(geometry.algebraic, own)}
    alone = []  # the moves that have a line to themselves
    named_one, supposed_at = False, -1  # where the latest move that the opponent might play stands
    for mention in mentions:
        before, after = _before(text, mention.start), text[mention.end : mention.end + _CONTEXT]
        sentence = _SENTENCE_END.split(before)[-1]
        mention.firmness = _firmness(sentence, after)
        is_own = _SQUARE.findall(mention.moves[0])[0] in origins
        is_list, is_declared = len(mention.moves) > 1, mention.firmness >= _Firmness.CHOSEN
        names_opponent = named_one and opposite(board.turn) in sentence.lower()
        is_theirs = not is_own and (
            names_opponent or (_OPPONENT.search(sentence) and not is_declared)
        )
        is_echo = is_list and (_OFFERED.search(sentence) or set(mention.moves) == legal)
        answers_theirs = supposed_at >= mention.start - len(sentence)
        if mention.firmness == _Firmness.FINAL:
            named_one = True
            continue
        if is_theirs or answers_theirs or (is_echo and not is_declared):
            mention.firmness = _Firmness.PASSED_OVER
        elif _CORRECTED_TO.search(before) and _LINE_END.match(after):
            mention.firmness = _Firmness.CHOSEN
        elif mention.firmness == _Firmness.NAMED and not is_list and _is_alone(before, after):
            mention.firmness = _Firmness.STRESSED
            alone.append(mention)
        if named_one and not is_own and _SUPPOSING.search(sentence):  # a line of play goes on
            supposed_at = mention.start
        named_one = named_one or bool(mention.firmness)
    if len(_moves_in(alone)) == 1 and not text[alone[-1].end :].strip("*.! \n"):
        alone[-1].firmness = _Firmness.CHOSEN


def _firmness(sentence: str, after: str) -> _Firmness:
    """By the words alone: those of its sentence up to the move, and those that follow it."""
    if _REJECTED_BEFORE.search(_CLAUSE_END.split(sentence)[-1]):
        return _Firmness.PASSED_OVER
    if _FINAL.search(sentence):
        return _Firmness.FINAL
    if _LATER.search(sentence):
        return _Firmness.PASSED_OVER
    if not (after.startswith("?") or _ASIDE.search(sentence)):
        if _CHOSEN.search(sentence):
            return _Firmness.CHOSEN
        if _FAVOURED_BEFORE.search(sentence) or _FAVOURED_AFTER.match(after):
            return _Firmness.FAVOURED
    return _Firmness.PASSED_OVER if _REJECTED_AFTER.match(after) else _Firmness.NAMED


def _is_alone(before: str, after: str) -> bool:
    return bool(_LINE_START.search(before) and _LINE_END.match(after))


def _stress_the_last(text: str, live: list[_Mention]) -> None:
    """Emphasis marks a conclusion only if no other move has it, as each one of a list may."""
    marked = [m for m in live if text[m.start - 1 : m.start] == "*" == text[m.end : m.end + 1]]
    if marked and marked[-1] is live[-1] and len(_moves_in(marked)) == 1:
        live[-1].firmness = max(live[-1].firmness, _Firmness.STRESSED)


def _settled_on(text: str, live: list[_Mention]) -> list[str]:
    """The moves among which the reply has left the choice."""
    if not live or _ANNOUNCED.search(text, live[-1].end):  # what it announced is no move
        return []
    _stress_the_last(text, live)
    doubts = [found.start() for found in _SECOND_THOUGHTS.finditer(text, 0, live[-1].start)]
    # A choice is open again once a later move is called better.
    outbid_at = max((m.start for m in live if _BETTER.match(text, m.end)), default=-1)
    for mention in live:
        if doubts and mention.start < doubts[-1]:
            mention.firmness = _Firmness.NAMED
        elif mention.firmness == _Firmness.CHOSEN and mention.start < outbid_at:
            mention.firmness = _Firmness.FAVOURED
    firmest = max(mention.firmness for mention in live)
    rivals = [mention for mention in live if mention.firmness == firmest]
    if firmest < _Firmness.CHOSEN:
        return _moves_in(rivals)
    last = rivals[-1]  # the last word counts, unless an "or" joins it to another
    return _moves_in([m for m in live if m is last or _are_alternatives(text, m, last)])


def _are_alternatives(text: str, one: _Mention, other: _Mention) -> bool:
    start, end = min(one.end, other.end), max(one.start, other.start)
    if end - start > _CONTEXT or not _OR.search(gap := text[start:end]):
        return False
    return one.firmness == other.firmness or not _SENTENCE_END.search(gap)


def _moves_in(mentions: list[_Mention]) -> list[str]:
    return list(dict.fromkeys(move for mention in mentions for move in mention.moves))
