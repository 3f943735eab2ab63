"""From records to games: which rules, which start, and whether the moves and the result hold."""

import re
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from checkers_env.board import Board
from checkers_env.notation.fen import has_numbers
from checkers_env.pdn.customs import is_out_of_two, read_result
from checkers_env.pdn.game import PdnGame
from checkers_env.pdn.replay import Replay
from checkers_env.pdn.scanning import Record, scan
from checkers_env.pdn.tags import declared_rules, names_rules, viewpoints
from checkers_env.pdn.viewpoints import USUAL, Viewpoint
from checkers_env.rules import Rules, opposite
from checkers_env.text_files import Source, stream_text
from checkers_env.variants import VARIANTS, Variant, get_rules

MAX_WAITING = 100  # games that are read ahead to settle the rules of one

# A slip in a short game is too easily a legal move of some other rule set.
_PLIES_TO_PROVE_A_RARE_GUESS = 8
_SQUARE_PAST_32 = re.compile(r"3[3-9]|4\d|50|[WwBbe]{51}")


class _Reading(NamedTuple):
    """A record under one rule set."""

    game: PdnGame
    effect: Hashable = None  # equal for readings that give the same positions and result


def read_pdn(source: Source, variant: Variant | None = None) -> Iterator[PdnGame]:
    """The games in a path or an open file, one at a time. `variant` overrides the file's own.

    A bad game has an `error`, and the games after it are read as usual.
    """
    rules = None if variant is None else get_rules(variant)
    return _read_games(source, rules)


def read_record(record: Record, number: int, rules: Rules) -> PdnGame:
    return _readings(record, number, rules, None)[0].game


def _read_games(source: Source, rules: Rules | None) -> Iterator[PdnGame]:
    previous = None
    proven: Counter[Rules | None] = Counter()  # by the games that only one rule set fits
    waiting: deque[list[_Reading]] = deque()

    def is_open(readings: list[_Reading]) -> bool:
        return len(readings) > 1 and not any(proven[game.rules] for game, _ in readings)

    for number, record in enumerate(scan(stream_text(source)), 1):
        waiting.append(_readings(record, number, rules, previous))
        game = waiting[-1][0].game
        previous = game.rules or previous
        if len(waiting[-1]) == 1 and game.moves and not game.error:
            proven[game.rules] += 1
        while waiting and (len(waiting) > MAX_WAITING or not is_open(waiting[0])):
            yield _settled(waiting.popleft(), proven)
    for readings in waiting:
        yield _settled(readings, proven)


def _settled(readings: list[_Reading], proven: Counter[Rules | None]) -> PdnGame:
    likely = [reading for reading in readings if proven[reading.game.rules]] or readings
    game = max((game for game, _ in likely), key=lambda game: proven[game.rules])
    if game.error or len({effect for _, effect in likely}) == 1:
        others = tuple(other.rules for other, _ in likely if other.rules and other is not game)
        return replace(game, other_rules=others)
    names = " or ".join(game.rules.name for game, _ in likely if game.rules)
    error = (
        f"game {game.number}, line {game.line}: there is no GameType, and the positions or the "
        f"result depend on whether the rules are {names}; pass variant"
    )
    return replace(game, rules=None, fen=None, moves=[], result=None, error=error)


def _readings(
    record: Record, number: int, rules: Rules | None, previous: Rules | None
) -> list[_Reading]:
    """One for each rule set that fits the record, or else one that has an error."""
    if not record.ending and record.moves[-1:] == [record.tags.get("Result")]:
        _take_last_move_as_ending(record)
    source = record.text and record.text.rstrip() + ("\n" if record.ending else "\n*\n")
    game = PdnGame(
        rules=None,
        tags=record.tags,
        notes=record.notes,
        number=number,
        line=record.line,
        source=source,
    )
    try:
        rules = rules or declared_rules(record.tags)
    except ValueError as error:
        by_variant = "GameType" not in record.tags or names_rules(record.tags.get("Variant", ""))
        place = record.tag_places["Variant" if by_variant else "GameType"]
        return [_Reading(_faulted(game, record, (place, str(error))))]
    if rules:
        options = [(rules, view) for view in viewpoints(record.tags, rules, _is_algebraic(record))]
    else:
        options = [(guess, USUAL) for guess in _likely_rules(record, previous)]
    try:
        replays = [_best_replay(record, options)]
    except ValueError as error:
        game.rules, game.fen = rules, _fen(record)
        return [_Reading(_faulted(game, record, (record.tag_places["FEN"], str(error))))]
    if not rules and _fits(replays[0]):
        for rival in _rivals(record, replays[0].start.rules, previous):
            with suppress(ValueError):
                replays += filter(_fits, [_best_replay(record, [(rival, USUAL)])])
    games = [_filled_in(game, record, replay, guessed=not rules) for replay in replays]
    if len(games) == 1:
        return [_Reading(games[0])]
    return [
        _Reading(game, (game.result, game.error, *replay.positions()))
        for game, replay in zip(games, replays, strict=True)
    ]


def _take_last_move_as_ending(record: Record) -> None:
    """Some events score a game out of ten points, as in 4-6."""
    if late_notes := record.notes.pop(len(record.moves), None):
        record.notes.setdefault(len(record.moves) - 1, []).extend(late_notes)
    record.ending = record.moves.pop()


def _faulted(game: PdnGame, record: Record, fault: tuple[int, str] | None) -> PdnGame:
    if fault:
        place, cause = fault
        game.error = f"game {game.number}, line {record.line_at(place)}: {cause}"
    return game


def _filled_in(game: PdnGame, record: Record, replay: Replay, guessed: bool) -> PdnGame:
    rules, view = replay.start.rules, replay.view
    tagged = read_result(rules, record.tags.get("Result", ""))
    closing = read_result(rules, record.ending or "")
    game = replace(
        game,
        rules=rules,
        tags=view.tags(record.tags),
        fen=_fen(record) and replay.start.fen(),
        moves=replay.moves(),
        notes={
            ply: [view.note(rules.geometry, note) for note in notes]
            for ply, notes in record.notes.items()
        },
        result=tagged or closing,
    )
    doubt = f" (no GameType; of the rule sets we play, {rules.name} fits best)" if guessed else ""
    if not replay.whole:
        return _faulted(game, record, (record.move_places[replay.plies], replay.fault() + doubt))
    # A game that names its rules and states one result twice may be a forfeit, as we write them.
    if replay.finished and game.result and (guessed or tagged != closing):
        winner = replay.start.turn if replay.plies % 2 else opposite(replay.start.turn)
        if game.result != winner:
            score = record.tags["Result"] if tagged else record.ending
            cause = f"the result is {score!r}, but {winner.title()} has won on the board{doubt}"
            game.result = None
            return _faulted(game, record, (record.tag_places["Result"] if tagged else 0, cause))
    return _faulted(game, record, record.fault)


def _fen(record: Record) -> str | None:
    fen = record.tags.get("FEN", "").strip()
    return None if fen in ("", "?") else fen  # lidraughts writes "?" for the usual start


def _is_algebraic(record: Record) -> bool:
    if record.moves:
        return record.moves[0][0].isalpha()
    return not has_numbers(fen) if (fen := _fen(record)) else False


def _scores_out_of_two(record: Record) -> bool:
    return any(map(is_out_of_two, (record.tags.get("Result", ""), record.ending or "")))


def _likely_rules(record: Record, previous: Rules | None) -> list[Rules]:
    """The rule sets to try on a game that names none, likeliest first."""
    fen, moves = _fen(record) or "", record.moves
    if _is_algebraic(record):
        names = ["russian", "brazilian", "turkish"]
    elif _scores_out_of_two(record):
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


def _rivals(record: Record, guess: Rules, previous: Rules | None) -> list[Rules]:
    """The rule sets whose records look just like one that `guess` fits."""
    names: Iterable[str] = ()
    if guess.name in ("russian", "brazilian"):
        names = "russian", "brazilian"
    elif guess.name == "american" and not _scores_out_of_two(record):
        if record.moves and _fen(record):
            names = ("international",)
        elif not (record.moves or _fen(record) or previous):
            names = "international", "russian", "brazilian", "turkish"
    return [VARIANTS[name] for name in names if name != guess.name]


def _fits(replay: Replay) -> bool:
    return replay.whole or replay.ambiguous


def _best_replay(record: Record, options: list[tuple[Rules, Viewpoint]]) -> Replay:
    """The first replay in which every move is legal, or else the longest."""
    fen = _fen(record)
    replays: list[Replay] = []
    refusals: dict[int, ValueError] = {}  # by the size of the board
    for rules, view in options:
        # The standard allows "?" for the side to move.
        unknown_mover = fen and fen.startswith("?") and fen[1:]
        fens = [color[0] + unknown_mover for color in rules.colors] if unknown_mover else [fen]
        for position in fens:
            try:
                start = view.board(rules, position) if position else Board(rules)
            except ValueError as error:
                refusals.setdefault(rules.size, error)
                continue
            replays.append(Replay(start, record.moves, view))
            if _fits(replays[-1]):
                return replays[-1]
    if not replays:
        raise refusals[max(refusals)]  # a smaller board may only find the squares too high
    return max(replays, key=lambda replay: replay.plies)
