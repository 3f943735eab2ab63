"""From a stream of text to one unchecked record a game. No rules are known here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from checkers_env.pdn.escapes import unescape_comment, unescape_tag
from checkers_env.pdn.notes import Annotation, Comment, Note, Variation
from checkers_env.pdn.tokens import TAG_START, TOKEN, match_tag

MAX_GAME_LENGTH = 1_000_000  # characters
MAX_PLIES = 20_000
MAX_NESTING = 64

_LOOKAHEAD = 4096  # characters past a game that show that it has ended
_STANDARD_NAMES = {name.lower(): name for name in ("FEN", "GameType", "Result", "Variant")}
_BRACE_OR_TAG = re.compile(rf"[{{}}]|\n(?=[ \t]*+{TAG_START})")
_BRACE = re.compile(r"[{}]")
_NEXT_GAME = re.compile(
    rf"""\n (?: (?<!\]\n) (?<!\][ ]\n) (?=[ \t]*+{TAG_START})
              | (?: (?<=\s\*\n) | (?<=\s[012]-[012]\n) | (?<=1/2\n) ) \n )""",
    re.VERBOSE,
)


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
    window, games = _Window(pieces), 0
    while window.skip_space():
        scanner = _Scanner(window.text, window.start)
        while not scanner.run() and not window.complete and len(window) <= MAX_GAME_LENGTH:
            window.extend()
            scanner = _Scanner(window.text, window.start)
        record, record.line = scanner.record, window.line
        if scanner.end - scanner.start > MAX_GAME_LENGTH:
            scanner.give_up(f"the game is longer than {MAX_GAME_LENGTH:,} characters")
        if scanner.gave_up:
            window.skip_game(min(scanner.end, scanner.start + MAX_GAME_LENGTH))
        else:
            record.text = window.take(scanner.end)
        if not scanner.is_game:
            if games or not (record.moves or scanner.saw_words):
                continue  # a signature below the last game, or comments alone
            record.moves, record.fault = [], (0, "this is not PDN: it has no tags and no moves")
        games += 1
        yield record


class _Window:
    """The part of the stream that is in memory, of which `text[start:]` is still to be read."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self.text, self.start, self.line, self.complete = "", 0, 1, False

    def __len__(self) -> int:
        return len(self.text) - self.start

    def extend(self) -> None:
        """At least double the text, so that scanning a game anew stays cheap."""
        pieces, wanted = [self.text[self.start :]], len(self) + _LOOKAHEAD
        while wanted > 0 and not self.complete:
            piece = next(self._pieces, None)
            self.complete = piece is None
            pieces.append(piece or "")
            wanted -= len(pieces[-1])
        self.text, self.start = "".join(pieces), 0

    def take(self, end: int) -> str:
        taken, self.start = self.text[self.start : end], end
        self.line += taken.count("\n")
        return taken

    def skip_space(self) -> bool:
        """Move to the next character that shows. False if there is none."""
        while not (found := re.compile(r"\S").search(self.text, self.start)):
            if self.complete:
                return False
            self.take(len(self.text))
            self.extend()
        self.take(found.start())
        return True

    def skip_game(self, after: int) -> None:
        """Move to the next game by the look of the lines alone, which is quick."""
        self.take(after)
        while not (found := _NEXT_GAME.search(self.text, self.start)) and not self.complete:
            self.take(max(self.start, len(self.text) - _LOOKAHEAD))
            self.extend()
        self.take(found.end() if found else len(self.text))


class _Scanner:
    """Reads the tokens of the one game that begins at `start`."""

    def __init__(self, text: str, start: int) -> None:
        self.text, self.start, self.end = text, start, start
        self.record = Record()
        self.gave_up = self.saw_words = False
        self._looked_at = start
        self._in_moves = False
        self._variations: list[tuple[int, list[str | Note]]] = []  # open ones, with their places

    @property
    def is_game(self) -> bool:
        record = self.record
        return bool(
            self._in_moves or record.tags or record.fault or (record.ending and record.moves)
        )

    def run(self) -> bool:
        """Scan the game. False if more text might change the outcome."""
        try:
            self._read_tokens()
        except _PastLimitError as error:
            self.give_up(str(error))
            return True
        if self._variations:
            self._fault(self._variations[0][0], "a variation is never closed")
        return max(self.end, self._looked_at) + _LOOKAHEAD < len(self.text)

    def give_up(self, cause: str) -> None:
        self.record.moves, self.record.notes, self.record.fault = [], {}, (0, cause)
        self.gave_up = True

    def _read_tokens(self) -> None:
        record, variations = self.record, self._variations
        while self.end - self.start <= MAX_GAME_LENGTH:
            token = TOKEN.match(self.text, self.end)
            assert token and token.lastgroup
            kind, word = token.lastgroup, token[token.lastgroup]
            place = token.start(kind)
            if kind == "end":
                self.end = place
                return
            if self._starts_next_game(kind, word, place):
                return
            self.end = token.end()
            if variations and kind in ("move", "number", "result", "stop", "setup", "junk"):
                variations[-1][1].append(word)
            elif kind == "move":
                self._in_moves = True
                self._add_move(word, place)
            elif kind == "number":
                self._in_moves = True
            elif kind in ("result", "stop"):
                record.ending = word
            else:
                self._read_rare_token(kind, word, place)

    def _starts_next_game(self, kind: str, word: str, place: int) -> bool:
        record = self.record
        if record.ending:  # what follows on the result's own line is still about this game
            remark = kind in ("comment", "brace", "remark", "words", "result", "stop")
            return not remark or self.text.find("\n", self.end, place) >= 0
        if kind == "tag":
            return self._in_moves or self._repeats_a_tag(place)
        return word == "1." and len(record.moves) > 1 and not (record.tags or self._variations)

    def _repeats_a_tag(self, place: int) -> bool:
        """This is all that parts two games that have neither moves nor a result."""
        name, tags = self._tag_name(match_tag(self.text, place)), self.record.tags
        return name in tags and (
            name in ("FEN", next(iter(tags))) or self.text.count("\n", self.end, place) > 1
        )

    def _read_rare_token(self, kind: str, word: str, place: int) -> None:
        match kind:
            case "tag":
                self._read_tag(place)
            case "comment":
                self._add_note(Comment(unescape_comment(word[1:-1] if word[0] == "{" else word)))
            case "brace":
                self._read_braces(place)
            case "remark" | "words":
                self.saw_words |= kind == "words"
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
        record, tag = self.record, match_tag(self.text, place)
        if not record.tags and (self.saw_words or record.moves or record.fault):  # a title
            title = Comment(self.text[self.start : place].strip())
            self.record = Record(notes={0: [title]})
            self._variations.clear()
        self._set_tag(self._tag_name(tag), unescape_tag(tag[2]), place)
        self.end = tag.end()

    def _read_braces(self, place: int) -> None:
        """A comment that holds another, or holds a lone `{`, or is never closed."""
        depth, first_close, close, stop = 0, 0, 0, len(self.text)
        for mark in _BRACE_OR_TAG.finditer(self.text, place):
            depth += 1 if mark[0] == "{" else -1
            if mark[0] == "\n" or depth > MAX_NESTING:
                stop = mark.start()
                break
            if mark[0] == "}":
                first_close, stop = first_close or mark.end(), mark.start()
                if depth == 0:
                    close = mark.end()
                    break
        else:
            stop = len(self.text)
        later_brace = _BRACE.search(self.text, stop)  # it may yet turn out to close this comment
        self._looked_at = max(self._looked_at, later_brace.end() if later_brace else len(self.text))
        if close := close or first_close:
            self._add_note(Comment(unescape_comment(self.text[place + 1 : close - 1])))
        elif depth > MAX_NESTING:
            raise _PastLimitError(f"comments are nested more than {MAX_NESTING} deep")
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
        if len(record.moves) == MAX_PLIES:
            raise _PastLimitError(f"the game has more than {MAX_PLIES:,} plies")
        if not record.fault:
            record.moves.append(word)
            record.move_places.append(place - self.start)

    def _add_note(self, note: Note) -> None:
        if self._variations:
            self._variations[-1][1].append(note)
        else:
            self.record.notes.setdefault(len(self.record.moves), []).append(note)

    def _fault(self, place: int, cause: str) -> None:
        self.record.fault = self.record.fault or (place - self.start, cause)
