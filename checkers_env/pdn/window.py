"""The part of a PDN stream that is in memory."""

import re
from collections.abc import Iterator

from checkers_env.pdn.tokens import GAP, TAG_START

LOOKAHEAD = 4096  # characters past a game that show that it has ended

_VISIBLE = re.compile(r"\S")
# A tag line below one that is not, or a blank line or a first move below a result.
_NEXT_GAME = re.compile(
    rf"""\n (?: (?<!\]\n) (?<!\]{GAP}\n) (?={GAP}*+{TAG_START})
              | (?: (?<=\s\*\n) | (?<=\s[012]-[012]\n) | (?<=1/2\n) ) (?=\n|1\.) )""",
    re.VERBOSE,
)


class Window:
    """`text[start:]` is still to be read, and begins on `line`."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self.text, self.start, self.line, self.complete = "", 0, 1, False

    def __len__(self) -> int:
        return len(self.text) - self.start

    def extend(self) -> None:
        """At least double the text, so that scanning a game anew stays cheap."""
        pieces, wanted = [self.text[self.start :]], len(self) + LOOKAHEAD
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
        while not (found := _VISIBLE.search(self.text, self.start)):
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
            self.take(max(self.start, len(self.text) - LOOKAHEAD))
            self.extend()
        self.take(found.end() if found else len(self.text))
