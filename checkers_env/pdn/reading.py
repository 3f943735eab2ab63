"""From records to games: which rules, which start, and whether the moves replay."""

import re
from collections.abc import Iterator

from checkers_env.board import Board
from checkers_env.pdn.customs import declared_rules, names_rules, read_result
from checkers_env.pdn.game import PdnGame
from checkers_env.pdn.replay import Replay
from checkers_env.pdn.scanning import Record, scan
from checkers_env.rules import Rules
from checkers_env.text_files import Source, stream_text
from checkers_env.variants import VARIANTS, Variant, get_rules

# A slip in a short game is too easily a legal move of some other rule set.
_PLIES_TO_PROVE_A_RARE_GUESS = 8
_SQUARE_PAST_32 = re.compile(r"3[3-9]|4\d|50")
_ALGEBRAIC_SQUARE = re.compile(r"[a-j]\d")


def read_pdn(source: Source, variant: Variant | None = None) -> Iterator[PdnGame]:
    """The games in a path or an open file, one at a time. `variant` overrides the file's own.

    A bad game has an `error`, and the games after it are read as usual.
    """
    rules = None if variant is None else get_rules(variant)
    return _read_games(source, rules)


def _read_games(source: Source, rules: Rules | None) -> Iterator[PdnGame]:
    previous = None
    for number, record in enumerate(scan(stream_text(source)), 1):
        game = _read_game(record, number, rules, previous)
        previous = game.rules or previous
        yield game


def _read_game(record: Record, number: int, rules: Rules | None, previous: Rules | None) -> PdnGame:
    game = PdnGame(
        rules=None, tags=record.tags, notes=record.notes, number=number, line=record.line
    )
    if not record.ending and record.moves[-1:] == [record.tags.get("Result")]:
        _take_last_move_as_ending(record)
    fault = _fill_in(game, record, rules, previous) or record.fault
    if fault:
        place, cause = fault
        game.error = f"game {number}, line {record.line_at(place)}: {cause}"
    game.source = record.text and record.text.rstrip() + ("\n" if record.ending else "\n*\n")
    return game


def _take_last_move_as_ending(record: Record) -> None:
    """Some events score a game out of ten points, as in 4-6."""
    if late_notes := record.notes.pop(len(record.moves), None):
        record.notes.setdefault(len(record.moves) - 1, []).extend(late_notes)
    record.ending = record.moves.pop()


def _fill_in(
    game: PdnGame, record: Record, rules: Rules | None, previous: Rules | None
) -> tuple[int, str] | None:
    """Give `game` its rules, start, moves and result. Returns the place and cause of any fault."""
    try:
        rules = rules or declared_rules(record.tags)
    except ValueError as error:
        tag = "Variant" if names_rules(record.tags.get("Variant", "")) else "GameType"
        return record.tag_places[tag], str(error)
    candidates = [rules] if rules else _likely_rules(record, previous)
    fen = record.tags.get("FEN", "").strip() or None
    try:
        replay = _best_replay(candidates, fen, record.moves)
    except ValueError as error:
        game.rules, game.fen = rules, fen
        return record.tag_places["FEN"], str(error)
    game.rules, game.moves = rules or replay.start.rules, replay.moves()
    game.fen = fen and replay.start.fen()
    stated = read_result(game.rules, record.tags.get("Result", ""))
    game.result = stated or read_result(game.rules, record.ending or "")
    if replay.whole:
        return None
    doubt = (
        "" if rules else f" (no GameType; of the rule sets we play, {game.rules.name} fits best)"
    )
    return record.move_places[replay.plies], replay.fault() + doubt


def _likely_rules(record: Record, previous: Rules | None) -> list[Rules]:
    """The rule sets to try on a game that names none, likeliest first."""
    fen, moves = record.tags.get("FEN", ""), record.moves
    if moves[0][0].isalpha() if moves else _ALGEBRAIC_SQUARE.search(fen):
        names = ["russian", "brazilian", "turkish"]
    elif record.tags.get("Result", record.ending) in ("2-0", "1-1", "0-2"):
        names = ["international", "american"]
    elif (moves and not fen) or _SQUARE_PAST_32.search(" ".join([fen, *moves])):
        names = ["american", "international"]
    else:
        names = ["american"]
    likely = [VARIANTS[name] for name in names]
    if len(moves) >= _PLIES_TO_PROVE_A_RARE_GUESS:
        return likely + [rules for name, rules in VARIANTS.items() if name not in names]
    # With little to tell by, as in a forfeit or a problem, a game is like the one before it.
    if previous is None:
        return likely
    return [*likely, previous] if moves else [previous, *likely]


def _best_replay(candidates: list[Rules], fen: str | None, written: list[str]) -> Replay:
    """The first replay in which every move is legal, or else the longest."""
    replays: list[Replay] = []
    refusals: dict[int, ValueError] = {}  # by the size of the board
    for rules in candidates:
        # The standard allows "?" for the side to move.
        unknown_mover = fen and fen.startswith("?") and fen[1:]
        fens = [color[0] + unknown_mover for color in rules.colors] if unknown_mover else [fen]
        for position in fens:
            try:
                start = Board.from_fen(position, rules) if position else Board(rules)
            except ValueError as error:
                refusals.setdefault(rules.size, error)
                continue
            replays.append(Replay(start, written))
            if replays[-1].whole or replays[-1].ambiguous:
                return replays[-1]
    if not replays:
        raise refusals[max(refusals)]  # a smaller board may only find the squares too high
    return max(replays, key=lambda replay: replay.plies)
