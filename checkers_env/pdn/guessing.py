"""Inferring the rules of games whose tags name none, from their notation and their moves."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from checkers_env.notation.fen import has_numbers
from checkers_env.pdn.customs import custom_of, is_out_of_two
from checkers_env.pdn.scanning import Record
from checkers_env.pdn.viewpoints import TURNED, USUAL, Viewpoint
from checkers_env.rules import Rules
from checkers_env.variants import VARIANTS

# In a short game, a typing error is too likely to be a legal move under some other rules.
_PLIES_TO_PROVE_A_RARE_GUESS = 8
_SQUARE_PAST_32 = re.compile(r"3[3-9]|4\d|50|[WwBbe]{51}")
_LETTERED = ("russian", "brazilian", "czech")
# Ties go to these, because most records without a GameType use one of them.
_COMMON = ("american", "international", "russian", "brazilian")
# Most Russian games and all short American ones also fit Pool, so it needs positive evidence.
_POOL, _GAMES_TO_PROVE_POOL = VARIANTS["pool"], 2
_ODDS = 5  # this many games for a rule set outweigh one against it
_GAMES_PER_SLIP = 20  # a rarer game may be an error that other rules happen to allow


def likely_rules(
    candidates: Sequence[Rules], fits: Sequence[Collection[Rules]], named: Sequence[Rules]
) -> list[Rules]:
    """The candidates that a file's games do not rule out, the likeliest first.

    Args:
        candidates: In order of preference.
        fits: For each untagged game, the candidates that it fits.
        named: The rules of each tagged game.
    """
    # A file that names Pool for some games would name it for all.
    named = [rules for rules in named if rules in candidates and rules != _POOL]
    votes = Counter(frozenset(fit) for fit in (*fits, *([rules] for rules in named)) if fit)

    def games_for(rules: Rules, rival: Rules | None = None) -> int:
        return sum(count for fit, count in votes.items() if rules in fit and rival not in fit)

    def outranks(rules: Rules, rival: Rules) -> bool:
        least, games = _GAMES_TO_PROVE_POOL if rules == _POOL else 1, games_for(rules, rival)
        # Errors in records tend to miss a required capture, so stricter rules seldom excuse one.
        stricter = rules.must_take_most and not rival.must_take_most
        beyond_slips = stricter or games * _GAMES_PER_SLIP > votes.total()
        return beyond_slips and games >= least + _ODDS * games_for(rival, rules)

    unbeaten = [r for r in candidates if not any(outranks(other, r) for other in candidates)]
    kept = [rules for rules in unbeaten if rules != _POOL] or unbeaten
    return sorted(kept, key=lambda rules: (rules.name not in _COMMON, -games_for(rules)))


def could_record(rules: Rules, record: Record, guess: Rules) -> bool:
    """Whether a game of `rules` would look like this one, which `guess` fits."""
    return rules.geometry is guess.geometry and custom_of(rules).algebraic == is_algebraic(record)


def guesses(record: Record, named: Sequence[Rules]) -> list[Rules]:
    """The rule sets to try on an untagged game, likeliest first.

    `named` are the rule sets that other games in its file declare.
    """
    fen, moves = fen_of(record) or "", record.moves
    if is_algebraic(record):
        names = [*_LETTERED, "turkish"]
    elif _scores_out_of_two(record):
        names = ["international", "american"]
    elif (moves and not fen) or _SQUARE_PAST_32.search(" ".join([fen, *moves])):
        names = ["american", "international"]
    else:
        names = ["american"]
    likely = [VARIANTS[name] for name in names]
    if len(moves) >= _PLIES_TO_PROVE_A_RARE_GUESS:
        likely += VARIANTS.values()
    return list(dict.fromkeys([*likely, *named]))


def rivals(record: Record, guess: Rules) -> list[Rules]:
    """The rule sets whose records look just like one that `guess` fits."""
    names: list[str] = []
    if guess.name in _LETTERED:
        names = list(_LETTERED)
    elif guess.name == "american" and not _scores_out_of_two(record):
        if record.moves and fen_of(record):
            names = ["international"]
        elif not (record.moves or fen_of(record)):
            names = ["international", "russian", "brazilian", "turkish"]
    if record.moves and guess.name in ("american", "german", *_LETTERED):
        names.append("pool")
    return [VARIANTS[name] for name in names if name != guess.name]


def fen_of(record: Record) -> str | None:
    fen = record.tags.get("FEN", "").strip()
    return None if fen in ("", "?") else fen  # lidraughts writes "?" for the usual start


def is_algebraic(record: Record) -> bool:
    if record.moves:
        return record.moves[0][0].isalpha()
    return not has_numbers(fen) if (fen := fen_of(record)) else False


def usual_view(record: Record, rules: Rules) -> Viewpoint:
    """Pool players who write squares as in chess call the first mover White."""
    return TURNED if rules == _POOL and is_algebraic(record) else USUAL


def _scores_out_of_two(record: Record) -> bool:
    return any(map(is_out_of_two, (record.tags.get("Result", ""), record.ending or "")))
