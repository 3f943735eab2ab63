"""What a record holds beside its moves."""

import re
from dataclasses import dataclass

_ANNOTATION = re.compile(r"[!?]+|\([!?]+\)|\$[0-9]+")


@dataclass(frozen=True, slots=True)
class Comment:
    """A PDN comment, which is written in braces between moves."""

    text: str


@dataclass(frozen=True, slots=True)
class Annotation:
    """A PDN annotation: a move's strength, such as `!?` or `(?)`, or a glyph, such as `$7`."""

    text: str

    def __post_init__(self) -> None:
        if not _ANNOTATION.fullmatch(self.text):
            raise ValueError(f"an annotation looks like !, ?!, (?) or $7, not {self.text!r}")


@dataclass(frozen=True, slots=True)
class Variation:
    """An alternative line of play in a PDN game.

    It is kept but not replayed, so `items` holds its moves and move numbers as text, together with
    any nested notes.
    """

    items: tuple["str | Note", ...]


Note = Comment | Annotation | Variation
