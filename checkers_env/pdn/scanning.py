"""From a stream of text to one unchecked record a game. No rules are known here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from checkers_env.pdn.escapes import unescape_comment, unescape_tag
from checkers_env.pdn.notes import Annotation, Comment, Note, Variation
from checkers_env.pdn.tokens import GAP, TAG_START, TOKEN, joined_hops, match_tag
from checkers_env.pdn.window import LOOKAHEAD, Window

MAX_GAME_LENGTH = 1_000_000  # characters
MAX_TOKENS = 100_000  # tags, numbers, moves, comments and other marks
MAX_PLIES = 20_000
MAX_NESTING = 64

_STANDARD_NAMES = {name.lower(): name for name in ("FEN", "GameType", "Result", "Variant")}
_BRACE_OR_TAG = re.compile(rf"[{{}}]|\n(?={GAP}*+{TAG_START})")
_BRACE = re.compile(r"[{}]")


@dataclass
class Record:
    """One game as it is written. Places are offsets into `text`."""

    tags: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    notes: dict[int, list[Note]] = field(default_factory=dict)
    ending: str | None = None  # the result or asterisk after the moves
    fault: tuple[int, str] | None = None  # the place and the cause; `moves` stop there
    move_places: list[int] = field(default_factory=list)
    tag_places: dict[str, int] = field(default_factory=dict)
    text: str = ""  # empty if the game is past a limit
    line: int = 1

    def line_at(self, place: int) -> int:
        return self.line + self.text.count("\n", 0, place)


class _PastLimitError(Exception):
    pass


def scan(pieces: Iterator[str]) -> Iterator[Record]:
    """The records in a text. Only a window of it is held at a time."""
    window, any_game, first_prose = Window(pieces), False, 0
    while window.skip_space():
        line, scanner = window.line, _scan_game(window)
        if scanner.is_game:
            any_game, scanner.record.line = True, line
            yield scanner.record
        elif scanner.has_prose:
            first_prose = first_prose or line
    if first_prose and not any_game:
        yield Record(fault=(0, "this is not PDN: it has no tags and no moves"), line=first_prose)


def _scan_game(window: Window) -> "_Scanner":
    """Scan the game at the start of the window, and move the window past it."""
    while True:
        scanner = _Scanner(window.text, window.start)
        if scanner.run() or window.complete or len(window) > MAX_GAME_LENGTH + LOOKAHEAD:
            break
        window.extend()
    if scanner.end - scanner.start > MAX_GAME_LENGTH:
        scanner.give_up(f"the game is longer than {MAX_GAME_LENGTH:,} characters")
    if scanner.gave_up:
        window.skip_game(min(scanner.end, scanner.start + MAX_GAME_LENGTH))
    else:
        scanner.record.text = window.take(scanner.end)
    return scanner


class _Scanner:
    """Reads the tokens of the one game that begins at `start`."""

    def __init__(self, text: str, start: int) -> None:
        self.text, self.start, self.end = text, start, start
        self.record = Record()
        self.gave_up = self._saw_words = False
        self._looked_at = start
        self._in_moves = False
        self._variations: list[tuple[int, list[str | Note]]] = []  # open ones, with their places

    @property
    def is_game(self) -> bool:
        """Whether this is a game, and not a title or a signature between two games."""
        record = self.record
        return bool(
            self._in_moves or record.tags or self.gave_up or (record.ending and record.moves)
        )

    @property
    def has_prose(self) -> bool:
        return bool(self._saw_words or self.record.moves or self.record.fault)

    def run(self) -> bool:
        """Scan the game. False if more text might change the outcome."""
        try:
            self._read_tokens()
        except _PastLimitError as error:
            self.give_up(str(error))
            return True
        if self._variations:
            self._fault(self._variations[0][0], "a variation is never closed")
        return max(self.end, self._looked_at) + LOOKAHEAD < len(self.text)

    def give_up(self, cause: str) -> None:
        self.record.moves, self.record.notes, self.record.fault = [], {}, (0, cause)
        self.gave_up = True

    def _read_tokens(self) -> None:
        variations = self._variations
        for _ in range(MAX_TOKENS + 1):  # and one to see what follows
            token = TOKEN.match(self.text, self.end)
            assert token and token.lastgroup
            kind, word = token.lastgroup, token[token.lastgroup]
            place = token.start(kind)
            if kind == "end":
                self._looked_at = place
                self.end = self.end if self.record.ending else place
                return
            if self._starts_next_game(kind, word, place):
                return
            self.end = token.end()
            if variations and kind in ("move", "number", "result", "stop", "setup", "junk"):
                variations[-1][1].append(word)
            elif kind == "move":
                self._in_moves = True
                self._add_move(word, place)
            elif kind == "number":  # which, in a title, may be part of a date
                self._in_moves |= word == "1." or bool(self.record.tags)
            elif kind in ("result", "stop"):
                self.record.ending = self.record.ending or word
            else:
                self._read_rare_token(kind, word, place)
        raise _PastLimitError(f"the game has more than {MAX_TOKENS:,} tokens")

    def _starts_next_game(self, kind: str, word: str, place: int) -> bool:
        record = self.record
        if record.ending:  # remarks up to the next blank line are still about this game
            remark = kind in ("comment", "brace", "remark", "words", "result", "stop")
            return not remark or self._after_blank_line(place)
        if kind == "tag":
            return self._in_moves or self._repeats_a_tag(place)
        return word == "1." and len(record.moves) > 1 and not (record.tags or self._variations)

    def _repeats_a_tag(self, place: int) -> bool:
        """Only a repeated tag separates two games that have neither moves nor a result."""
        name, tags = self._tag_name(match_tag(self.text, place)), self.record.tags
        return name in tags and (name in ("FEN", next(iter(tags))) or self._after_blank_line(place))

    def _after_blank_line(self, place: int) -> bool:
        return self.text.count("\n", self.end, place) > 1

    def _read_rare_token(self, kind: str, word: str, place: int) -> None:
        match kind:
            case "tag":
                self._read_tag(place)
            case "comment":
                self._add_note(Comment(unescape_comment(word[1:-1] if word[0] == "{" else word)))
            case "brace":
                self._read_braces(place)
            case "remark" | "words":
                self._saw_words |= kind == "words"
                self._add_note(Comment(word.removeprefix(";").strip()))
            case "annotation" | "forced":
                self._add_note(Annotation("$7" if kind == "forced" else word))
            case "open":
                if len(self._variations) == MAX_NESTING:
                    raise _PastLimitError(f"variations are nested more than {MAX_NESTING} deep")
                self._variations.append((place, []))
            case "close" if self._variations:
                self._add_note(Variation(tuple(self._variations.pop()[1])))
            case "close":
                self._fault(place, "')' closes no variation")
            case "setup" if not self.record.moves:
                self._set_tag("FEN", word.split('"')[1], place)
            case "setup":
                self._fault(place, "a new position is set up in the middle of the game")
            case "junk" if word != str(len(self.record.moves) // 2 + 1):  # a number with no dot
                self._add_move(word, place)  # replaying it says what is wrong

    def _read_tag(self, place: int) -> None:
        tag = match_tag(self.text, place)
        if not self.record.tags and self.has_prose:  # a title
            title = Comment(self.text[self.start : place].strip())
            self.record = Record(notes={0: [title]})
            self._variations.clear()
        self._set_tag(self._tag_name(tag), unescape_tag(tag[2]), place)
        self.end = tag.end()

    def _read_braces(self, place: int) -> None:
        """A comment that holds another, or holds a lone `{`, or is never closed."""
        depth, close, stop = 0, 0, len(self.text)
        for mark in _BRACE_OR_TAG.finditer(self.text, place):
            depth += {"{": 1, "}": -1}.get(mark[0], 0)
            if mark[0] == "}" and (depth == 0 or not close):  # its match, or else the first
                close = mark.end()
            if mark[0] == "\n" or not 0 < depth <= MAX_NESTING:
                stop = mark.start()
                break
        next_brace = _BRACE.search(self.text, stop)  # text past the window may yet close it
        self._looked_at = max(self._looked_at, next_brace.end() if next_brace else len(self.text))
        if depth > MAX_NESTING:
            raise _PastLimitError(f"comments are nested more than {MAX_NESTING} deep")
        if close:
            self._add_note(Comment(unescape_comment(self.text[place + 1 : close - 1])))
        else:
            self._in_moves = True
            self._fault(place, "a comment is never closed")
        self.end = close or stop

    @staticmethod
    def _tag_name(tag: re.Match[str]) -> str:
        return _STANDARD_NAMES.get(tag[1].lower(), tag[1])

    def _set_tag(self, name: str, value: str, place: int) -> None:
        self.record.tags[name], self.record.tag_places[name] = value, place - self.start

    def _add_move(self, word: str, place: int) -> None:
        record = self.record
        if record.fault:
            return
        if record.moves and (route := joined_hops(record.moves[-1], word)):
            record.moves[-1] = route  # PlayStrategy writes each hop as a move
        elif len(record.moves) == MAX_PLIES:
            raise _PastLimitError(f"the game has more than {MAX_PLIES:,} plies")
        else:
            record.moves.append(word)
            record.move_places.append(place - self.start)

    def _add_note(self, note: Note) -> None:
        if self._variations:
            self._variations[-1][1].append(note)
        else:
            self.record.notes.setdefault(len(self.record.moves), []).append(note)

    def _fault(self, place: int, cause: str) -> None:
        self.record.fault = self.record.fault or (place - self.start, cause)
