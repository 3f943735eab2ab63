"""From records to games: which rules, which start, and whether the moves and the result hold."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from checkers_env.board import Board
from checkers_env.pdn.customs import custom_of, read_result
from checkers_env.pdn.game import PdnGame
from checkers_env.pdn.guessing import (
    could_record,
    fen_of,
    guesses,
    is_algebraic,
    likely_rules,
    rivals,
    usual_view,
)
from checkers_env.pdn.replay import Replay
from checkers_env.pdn.scanning import Record, scan
from checkers_env.pdn.tags import declared_rules, names_rules, viewpoints
from checkers_env.pdn.viewpoints import USUAL, Viewpoint
from checkers_env.rules import Rules, opposite
from checkers_env.text_files import Source, stream_text
from checkers_env.variants import VARIANTS, Variant, get_rules, variant_name

MAX_WAITING = 200  # games that are read ahead to settle the rules of a file's untagged games

_DOUBT = " (no GameType; of the rule sets we play, {} fits best; if that is wrong, pass variant)"


class _Guess(NamedTuple):
    """The rule sets that a file's untagged games may have, the likeliest first."""

    likely: list[Rules]
    disputed: bool = False  # every candidate fails on a game that another one fits


def read_pdn(source: Source, variant: Variant | None = None) -> Iterator[PdnGame]:
    """Iterate over the games in a PDN file.

    A faulty game does not raise an exception. It is yielded with its `error` set, and the games
    after it are read as usual.

    Args:
        source: A path or an open file.
        variant: The rules of all the games. By default they come from each game's tags, or are
            inferred from the moves if the tags name none.
    """
    rules = None if variant is None else get_rules(variant)
    return read_records(scan(stream_text(source)), rules)


def read_records(records: Iterable[Record], rules: Rules | None = None) -> Iterator[PdnGame]:
    """The games of one file. All that name no rules are read under the same ones."""
    numbered = enumerate(map(_with_ending, records), 1)
    named: list[Rules] = []  # by the latest tagged games
    guess = _Guess([])
    for first in numbered:
        waiting = [first]
        if not rules and not guess.likely and _is_untagged(first[1]):
            sample = _Sample(named)
            sample.add(first[1])
            for later in islice(numbered, MAX_WAITING):
                sample.add(later[1])
                waiting.append(later)
            guess = sample.guess()
        for number, record in waiting:
            if rules or not _is_untagged(record):
                game = read_record(record, number, rules)
                named = [*named[-MAX_WAITING:], *filter(None, [game.rules])]
                yield game
            else:
                yield _read_untagged(record, number, guess, named)


def read_record(record: Record, number: int, rules: Rules | None) -> PdnGame:
    """A game under `rules`, or else under those that its tags name."""
    game = _unplayed(_with_ending(record), number)
    try:
        game.rules = rules = rules or declared_rules(record.tags)
    except ValueError as error:
        by_variant = "GameType" not in record.tags or names_rules(record.tags.get("Variant", ""))
        place = record.tag_places["Variant" if by_variant else "GameType"]
        return _faulted(game, record, (place, str(error)))
    assert rules
    views = viewpoints(record.tags, rules, is_algebraic(record))
    try:
        replay = _best_replay(record, [(rules, view) for view in views])
    except ValueError as error:
        return _with_bad_fen(game, record, error)
    return _filled_in(game, record, replay, guessed=False)


class _Sample:
    """The games from which a file's rules are guessed."""

    def __init__(self, named: Sequence[Rules]) -> None:
        self._named = list(named)
        self._candidates: list[Rules] = []
        self._untagged: list[tuple[Record, list[Rules]]] = []  # each with some that it fits

    def add(self, record: Record) -> None:
        if not _is_untagged(record):
            with suppress(ValueError):
                self._named += filter(None, [declared_rules(record.tags)])
        elif record.moves or fen_of(record):
            fitting = _own_rules(record, self._named[-1:])
            self._candidates += [rules for rules in fitting if rules not in self._candidates]
            self._untagged.append((record, fitting))

    def guess(self) -> _Guess:
        guessed = [(record, own[0]) for record, own in self._untagged if own]
        named = (rules for rules in VARIANTS.values() if rules in self._named)
        alike = [rules for rules in named if any(could_record(rules, *game) for game in guessed)]
        candidates = list(dict.fromkeys([*self._candidates, *alike]))
        fits = [
            {rules for rules in candidates if rules in known or _fits_under(record, rules)}
            for record, known in self._untagged
        ]
        likely = likely_rules(candidates, fits, self._named)
        telling = [fit for fit in fits if not fit.isdisjoint(likely)]
        return _Guess(likely, bool(likely) and not set(likely).intersection(*telling))


def _is_untagged(record: Record) -> bool:
    with suppress(ValueError):
        return declared_rules(record.tags) is None
    return False


def _own_rules(record: Record, named: Sequence[Rules]) -> list[Rules]:
    """The first guess that a record fits, and those of its rivals that it fits too."""
    first = next((rules for rules in guesses(record, named) if _fits_under(record, rules)), None)
    return [first, *(r for r in rivals(record, first) if _fits_under(record, r))] if first else []


def _fits_under(record: Record, rules: Rules) -> bool:
    replay = _replay_under(record, rules)
    return replay is not None and _fits(replay)


def _replay_under(record: Record, rules: Rules) -> Replay | None:
    """None if the record's FEN is no position of these rules."""
    with suppress(ValueError):
        return _best_replay(record, [(rules, usual_view(record, rules))])
    return None


def _read_untagged(record: Record, number: int, guess: _Guess, named: Sequence[Rules]) -> PdnGame:
    game, likely = _unplayed(record, number), guess.likely or list(named[-1:])
    if not likely and not (record.moves or fen_of(record)):  # a forfeit, with nothing to go by
        likely = _own_rules(record, ())
    replays = [replay for rules in likely if (replay := _replay_under(record, rules))]
    fitting = list(filter(_fits, replays))
    if not fitting:
        return _read_misfit(game, record, replays, likely)
    names = " or ".join(map(variant_name, likely))
    if guess.disputed:
        return _in_doubt(game, f"the file's games disagree on whether the rules are {names}")
    games = [_filled_in(game, record, replay, guessed=True) for replay in replays]
    if games[0].rules == likely[0] and (games[0].error or len(likely) == 1):
        return games[0]
    effects = {(g.result, g.error, *r.positions()) for g, r in zip(games, replays, strict=True)}
    if len(fitting) < len(likely) or len(effects) > 1:
        cause = f"the positions or the result depend on whether the rules are {names}"
        return _in_doubt(game, cause)
    return replace(games[0], other_rules=tuple(likely[1:]))


def _read_misfit(
    game: PdnGame, record: Record, replays: list[Replay], likely: list[Rules]
) -> PdnGame:
    """Read a game that fits none of its file's rule sets, through an error or other rules."""
    best = max(replays, key=lambda replay: replay.plies, default=None)
    if not (best and (best.plies or fen_of(record)) and best.start.rules in guesses(record, ())):
        tried = dict.fromkeys([*likely, *guesses(record, ())])
        options = [(rules, usual_view(record, rules)) for rules in tried]
        try:
            best = _best_replay(record, options)
        except ValueError as error:
            return _with_bad_fen(game, record, error)
    if _fits(best):
        its, theirs = variant_name(best.start.rules), " or ".join(map(variant_name, likely))
        return _in_doubt(game, f"this game fits {its}, but the file's others fit {theirs}")
    return _filled_in(game, record, best, guessed=True)


def _in_doubt(game: PdnGame, cause: str) -> PdnGame:
    error = f"game {game.number}, line {game.line}: there is no GameType, and {cause}; pass variant"
    return replace(game, error=error)


def _unplayed(record: Record, number: int) -> PdnGame:
    source = record.text and record.text.rstrip() + ("\n" if record.ending else "\n*\n")
    return PdnGame(
        rules=None,
        tags=record.tags,
        notes=record.notes,
        number=number,
        line=record.line,
        source=source,
    )


def _with_bad_fen(game: PdnGame, record: Record, error: ValueError) -> PdnGame:
    game.fen = fen_of(record)
    return _faulted(game, record, (record.tag_places["FEN"], str(error)))


def _with_ending(record: Record) -> Record:
    """Some events score a game out of ten points, as in 4-6, which was scanned as a move."""
    if not record.ending and record.moves[-1:] == [record.tags.get("Result")]:
        if late_notes := record.notes.pop(len(record.moves), None):
            record.notes.setdefault(len(record.moves) - 1, []).extend(late_notes)
        record.ending = record.moves.pop()
    return record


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
        fen=fen_of(record) and replay.start.fen(),
        moves=replay.moves(),
        notes={
            ply: [view.note(rules.geometry, note) for note in notes]
            for ply, notes in record.notes.items()
        },
        result=tagged or closing,
        squares_renamed=view != USUAL or is_algebraic(record) != custom_of(rules).algebraic,
    )
    doubt = _DOUBT.format(rules.name) if guessed else ""
    if not replay.whole:
        return _faulted(game, record, (record.move_places[replay.plies], replay.fault() + doubt))
    # If a game names its rules and its Result tag matches its closing result, a mismatch with the
    # board may be a forfeit. We write forfeits that way.
    if replay.finished and game.result and (guessed or tagged != closing):
        starter_wins = replay.plies % 2 != rules.giveaway
        winner = replay.start.turn if starter_wins else opposite(replay.start.turn)
        if game.result != winner:
            score = record.tags["Result"] if tagged else record.ending
            cause = f"the result is {score!r}, but {winner.title()} has won on the board{doubt}"
            game.result = None
            return _faulted(game, record, (record.tag_places["Result"] if tagged else 0, cause))
    return _faulted(game, record, record.fault)


def _fits(replay: Replay) -> bool:
    return replay.whole or replay.ambiguous


def _best_replay(record: Record, options: list[tuple[Rules, Viewpoint]]) -> Replay:
    """The first replay in which every move is legal, or else the longest."""
    fen = fen_of(record)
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
        # On a smaller board, the error may only be that a square is off it.
        raise refusals[max(refusals)]
    return max(replays, key=lambda replay: replay.plies)
