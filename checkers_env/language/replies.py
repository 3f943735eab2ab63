"""Finding the move that a reply settles on, by the rules in docs/guides/language_models.md."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from checkers_env.board import Board, require_board
from checkers_env.moves import Move
from checkers_env.notation.refusals import IllegalMoveError

_TAG = r"(?:think|thinking|thought|reasoning|scratchpad)"
# Applied in order to the reply in lower case. Afterwards all emphasis is "*".
_CLEANING = [
    (rf"(?s)\A.*(?:[<\[]/{_TAG}[>\]]|assistantfinal|<\|channel\|>final)|[<\[]{_TAG}[>\]].*", ""),
    (r'~~[^~\n]*~~|"final answer:"', ""),  # the second quotes the prompt
    (r"\\times\b|\u00d7", "x"),
    (r"\\(?:to|rightarrow)\b|[-=]{1,2}>|--|[\u2010-\u2015\u2192\u2212\u27f6]", "-"),
    (r"\\boxed\b|<(?:final.)?(?:answer|move)>", " final answer: "),
    (r"</\w+>|<\|\w+\|>", "\n"),
    (r"(?<=\d)\([bw]\)|\bk(?=\d)|\\(?:text|math)\w*|\\[][(),;!]|[\\{}$\"\u201c\u201d#>]", ""),
    (r"\u2019", "'"),
    (r"(?<=[a-z])_(?=[a-z])|[^\S\n]+", " "),
    (r"[*_`\[\]]+", "*"),
    (r"\*(\w\d?)\*", r"\1"),
    (r"x(\w\w?),? (?:and )?(?:then )?\1x", r"x\1x"),  # a capture that is written jump by jump
]
_LISTED = r"(?:[^\w.]|\b\d+\.|and\b)++"  # between two moves of a list
_SQUARE = r"[a-j]?\d\d?"
_MOVE = re.compile(
    r"\b(?!(\d\d?)x\1\b)(?:"  # but not a board's size
    r"(?:\d\d?(?:[-x]\d\d?)+|\d\d?(?::\d\d?)+|[a-j]\d\d?(?:[-x:]?[a-j]\d\d?)+)\b|"
    rf"{_SQUARE}(?:(?: ?[-x] |,? (?:and )?(?:then )?to (?:square )?){_SQUARE}\b(?![-x]\d))+)"
)
# A clause goes on after the number of a list's item, and after a line that ends in a colon.
_CLAUSE_END = re.compile(r"(?<!\n\d)[.!?]\*?\s|[^:*\s][* ]*+\n|[,;] (?:but|so)\b| but(?= i\b)")
_FINISHED = re.compile(r"(?<!\n\d)[.!][*)]*+\Z")
_LINE_START, _LINE_END = re.compile(r"(?m)^[* ]*"), re.compile(r"(?m)[*.! ]*+$")

_FINAL = re.compile(r"\bfinal (?:answer|move|choice)[* ]*+(?:[:\n-]|is\b|(?=\d))[\s*:]*")
_STATEMENT = (
    r"(?m)(?:\b(?:i|let's|let me|SIDE)(?:'ll|'d|'m| will| would| should| must| am| have)?"
    r"(?: going| decided)?(?: to)?(?: with| on| (?:play|choose|chose|pick|select|move|make|take"
    r"|jump|go|reply|recommend|prefer|meant))"
    r"|(?:^ ?|[^\w\s] ?|\b(?:my|the|SIDE's) )(?:best |strongest )?(?:move|answer|choice)"
    r"(?: for SIDE| here)?[* ]*+(?::|$|is\b|would be\b))"
    r"(?:[\s*:('-]|\b(?:a|the|my|SIDE|piece|man|king|move|play|to|with|for|from|on|square)\b)*+"
)
_CALLED_BEST = re.compile(r"\*? is (?:the )?(?:best|strongest|better)\b(?! than| avoided)")
_RETRACTION = re.compile(
    r"(?:[.,!?\n(-]|\bbut)[* ]{0,3}(?:wait\b|hmm|actually|sorry|oops|on second thought|no[,.!]"
    r"|(?:that|this|it)(?: loses|(?:'s| is) (?:bad|wrong|illegal|a mistake)))"
)
_SUPPOSING = re.compile(
    r"\b(?:if|when|whether|suppose|let's say|i thought|don't|doubt|could|might|or i|then"
    r"|next turn|another|alternative(?:ly)?|example|option \d|moves are)\b"
)
_DOUBT = re.compile(
    r"\?|n't\b|\b(?:not|cannot|never|but|however|instead|than|avoid\w*|consider\w*|bad|worse"
    r"|worst|weak\w*|risky|loses?|blunder|mistake|wrong|illegal)\b"
)
_DISMISSAL = re.compile(r"\b(?:not|than|over|instead of|because|since|considered)\b[^,.!?\n]*")
_JOINED = re.compile(r"[*,/() ]*+(?:(?:or|and)(?: maybe)?\b)?[* ]*+(?:final answer:[* ]*)?")
_REPEATED = re.compile(r"\W*+final answer\W*+")


class _Mention(NamedTuple):
    move: str
    start: int
    end: int
    clause: int  # where its clause starts
    is_supposed: bool
    is_stated: bool
    is_alone: bool  # on its line
    is_theirs: bool  # it starts on a piece of the opponent's
    is_playable: bool  # a legal move starts and ends as it does


def read_move(board: Board, reply: str) -> Move:
    """Extract the chosen move from a language model's reply, and return it as a `Move`.

    The reply may contain reasoning, Markdown and punctuation around the move.

    Raises:
        IllegalMoveError: The reply chooses no move, does not decide between several, or chooses an
            illegal one. The message is written so that it can be shown to the model in a second
            prompt.
    """
    require_board(board)
    if not isinstance(reply, str):
        raise TypeError(f"a reply is text, not {reply!r}")
    text, advice = _cleaned(board, reply), 'End with "Final answer:" and one move'
    mentions = list(_mentions(board, text))
    if not (choices := _choices(text, mentions)):
        raise IllegalMoveError(f"the reply chooses no move. {advice}")
    rivals = _rivals(text, mentions, choices[-1])
    move, *others = dict.fromkeys(mention.move for mention in [*choices, *rivals])
    for other in others:
        if not _are_one_move(board, move, other):
            both = f"{move:.40} and {other:.40}"
            raise IllegalMoveError(f"the reply does not choose between {both}. {advice}")
    return board.parse_move(move)


def _cleaned(board: Board, reply: str) -> str:
    text = unicodedata.normalize("NFKC", reply).lower()
    for pattern, plain in _CLEANING:
        text = re.sub(pattern, plain, text)
    if len(legal := board.legal_moves()) > 1:
        text = re.sub(rf"\b{_LISTED.join(map(str, legal))}\b", "all of them.", text)
    return text.strip()


def _mentions(board: Board, text: str) -> Iterator[_Mention]:
    geometry = board.rules.geometry
    squares = {name: s for s in geometry.squares for name in (str(s), geometry.algebraic(s))}
    theirs = {square for square, piece in board.pieces().items() if piece.color != board.turn}
    playable = {(move.path[0], move.path[-1]) for move in board.legal_moves()}
    stated = set(_ends(re.compile(_STATEMENT.replace("SIDE", board.turn)), text))
    lines, clauses = set(_ends(_LINE_START, text)), [0, *_ends(_CLAUSE_END, text)]
    read_to, supposing = 0, False
    for found in _MOVE.finditer(text):
        (start, end), names = found.span(), re.findall(_SQUARE, found[0])
        clause, origin = clauses[bisect(clauses, start) - 1], squares.get(names[0])
        supposing &= clause < read_to
        supposing |= bool(_SUPPOSING.search(text, max(clause, read_to), start))
        is_meant = not (supposing or text.startswith(("?", "*?"), end))
        yield _Mention(
            ("x" if re.search(r"x|\d:", found[0]) else "-").join(names),
            start,
            end,
            clause,
            is_supposed=not is_meant,
            is_stated=is_meant and bool(start in stated or _CALLED_BEST.match(text, end)),
            is_alone=is_meant and start in lines and bool(_LINE_END.match(text, end)),
            is_theirs=origin in theirs,
            is_playable=(origin, squares.get(names[-1])) in playable,
        )
        read_to, supposing = end, supposing or origin in theirs


def _choices(text: str, mentions: list[_Mention]) -> list[_Mention]:
    """The moves that the reply states most firmly. A final answer beats all other mentions."""
    retracted = max(_ends(_RETRACTION, text), default=0)
    live = [m for m in mentions if m.start >= retracted]
    if marks := [end for end in _ends(_FINAL, text) if end > retracted]:
        final = next((m for m in live if m.clause <= marks[-1] <= m.start), None)
        if not final or _DOUBT.search(text, marks[-1], final.start):
            return []
        earlier = [m for m in live if m.start < final.start][-1:]
        earlier = [m for m in earlier if _REPEATED.fullmatch(text, m.end, final.start)]
        return [*(m for m in earlier if m.start in marks), final]
    if chosen := [m for m in live if m.is_stated] or [m for m in live if m.is_alone]:
        return chosen
    ours = [m for m in mentions if not m.is_theirs]
    if not ours or (last := ours[-1]) not in live or last.is_supposed:
        return []
    breaks_off = _CLAUSE_END.search(text, last.end - 1) and not _FINISHED.search(text)
    if breaks_off or _DOUBT.search(text, last.clause):
        return []
    bold = [m for m in ours if text[m.start - 1 : m.start] == "*" == text[m.end : m.end + 1]]
    return bold if last in bold else ours


def _rivals(text: str, mentions: list[_Mention], choice: _Mention) -> Iterator[_Mention]:
    """The moves that are offered together with the choice, or after it."""
    at = mentions.index(choice)
    earlier, later = mentions[:at], mentions[at + 1 :]
    yield from (m for m in earlier[-1:] if _JOINED.fullmatch(text, m.end, choice.start))
    yield from (m for m in later[:1] if _JOINED.fullmatch(text, choice.end, m.start))
    dismissed = {i for found in _DISMISSAL.finditer(text, choice.end) for i in range(*found.span())}
    for m in later:
        if m.is_stated or m.is_alone or (m.is_playable and m.start not in dismissed):
            yield m


def _are_one_move(board: Board, one: str, other: str) -> bool:
    try:
        return board.parse_move(one) == board.parse_move(other)
    except IllegalMoveError:
        return False


def _ends(pattern: re.Pattern[str], text: str) -> Iterator[int]:
    return (found.end() for found in pattern.finditer(text))
