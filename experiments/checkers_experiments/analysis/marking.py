"""Marks go into a record's own text, so that all else stays as its author wrote it."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from checkers_env import Annotation, PdnGame, read_pdn
from checkers_env.pdn.escapes import escape_tag
from checkers_env.pdn.replay import Replay
from checkers_env.pdn.scanning import Record, scan
from checkers_env.pdn.tokens import TOKEN, match_tag

_SIGNATURE = "checkers-env"
_VERDICT = r"(?:[-+]\d\.\d\d|draw|(?:win|loss)(?: in \d+ pl(?:y|ies))?)"
# All of a comment must match, so one to which someone has added their own words stays.
_OUR_COMMENT = re.compile(
    (
        rf"\x20?\{{\s*{_SIGNATURE} (?P<withheld>would mark |)(?P<mark>\?[?!]?): {_VERDICT}\. "
        rf"Better is [-a-jx\d]+: {_VERDICT}\.\s*\}}"
    ).replace(" ", r"\s+")  # another program may have wrapped its lines
)
_STRENGTH = re.compile(r"\(?[!?]+\)?|\$[1-6]")


class _Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def marked_text(game: PdnGame, marks: Mapping[int, tuple[str, str]], agent: str) -> str:
    """`marks` has a mark and its reason for each ply, from 1. They replace any earlier ones."""
    text = _own_text(game)
    text = _edited(text, _removals(text, _scanned(text)))
    record = _scanned(text)
    insertions = (edit for ply in marks for edit in _insertions(text, record, ply, *marks[ply]))
    return _edited(text, [*_signing(text, record, agent), *insertions])


def with_games_replaced(text: str, games: Iterable[PdnGame], texts: Mapping[int, str]) -> str:
    """The file that `games` were read from, with new texts for some of them, by number."""
    edits, end = [], 0
    for game in games:
        assert game.source and game.number
        stem = game.source.removesuffix("\n*\n").rstrip()  # the reader closes an open game
        start, whole = text.index(stem, end), game.source.rstrip()
        end = start + len(whole if text.startswith(whole, start) else stem)
        if game.number in texts:
            edits.append(_Edit(start, end, texts[game.number].rstrip()))
    return _edited(text, edits).removesuffix("\n") + "\n"


def _own_text(game: PdnGame) -> str:
    """Its source, unless that is missing or outdated, or names the squares in another way."""
    source = game.source or ""
    unchanged = list(read_pdn(io.StringIO(source), game.rules)) == [game]
    if unchanged and (game.error or Replay(game.start(), _scanned(source).moves).whole):
        return source
    return game.text()


def _scanned(text: str) -> Record:
    return next(scan(iter([text])))


def _edited(text: str, edits: Iterable[_Edit]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit.start):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _move_and_signs(text: str, place: int) -> list[re.Match[str]]:
    """The token of the move at `place`, and those of the annotations that follow it."""
    tokens: list[re.Match[str]] = []
    while (token := TOKEN.match(text, place)) and (
        not tokens or token.lastgroup in ("annotation", "forced")
    ):
        tokens.append(token)
        place = token.end()
    return tokens


def _removals(text: str, record: Record) -> Iterator[_Edit]:
    places = [*record.move_places, len(text)]
    for place, next_place in zip(record.move_places, places[1:], strict=True):
        if ours := _OUR_COMMENT.search(text, place, next_place):
            yield _Edit(*ours.span(), " " * text[ours.end() : ours.end() + 1].isalnum())
            signs = [s for s in _move_and_signs(text, place) if s["annotation"] == ours["mark"]]
            if signs and not ours["withheld"]:
                yield _Edit(*signs[0].span("annotation"))


def _insertions(text: str, record: Record, ply: int, mark: str, reason: str) -> Iterator[_Edit]:
    """If the author already marked the move, keep that mark. Our comment says "would mark"."""
    notes = record.notes.get(ply, [])
    judged = any(isinstance(note, Annotation) and _STRENGTH.fullmatch(note.text) for note in notes)
    move, *signs = tokens = _move_and_signs(text, record.move_places[ply - 1])
    if not judged:
        # A star marks a forced move only if it directly follows a digit.
        place = (signs[0] if signs and signs[0]["forced"] else move).end()
        yield _Edit(place, place, mark)
    place = tokens[-1].end()
    yield _Edit(place, place, f" {{{_SIGNATURE} {'would mark ' * judged}{mark}: {reason}}}")


def _signing(text: str, record: Record, agent: str) -> Iterator[_Edit]:
    if record.tags.get("Annotator", "").partition(" with ")[0] not in ("", "?", _SIGNATURE):
        return
    annotator = escape_tag(f"{_SIGNATURE} with {agent}")
    line = f'[Annotator "{annotator}"]'
    # A FEN may also come from a set-up among the moves, which is no tag.
    tags = {name: match_tag(text, at) for name, at in record.tag_places.items() if text[at] == "["}
    if "Annotator" in tags:
        yield _Edit(*tags["Annotator"].span(), line)
    elif tags:
        end = max(tag.end() for tag in tags.values())
        yield _Edit(end, end, f"\n{line}")
    else:
        yield _Edit(0, 0, f"{line}\n")
