"""The game that the command line asks for: its rules, its start, and who plays each colour."""

from dataclasses import dataclass

from checkers_env import Board, get_rules
from checkers_env.rules import Color, opposite
from checkers_experiments.play.roster import Roster, Seat


@dataclass(frozen=True)
class Lineup:
    start: Board
    seats: dict[Color, Seat]  # a person plays any colour that is missing


def line_up(
    roster: Roster,
    variant: str | None = None,
    fen: str | None = None,
    color: Color | None = None,
    watch: bool = False,
) -> Lineup:
    """A person has `color`, by default the side to move. With `watch`, two agents play."""
    if watch and color:
        raise ValueError("--color sets your own colour, so it cannot be used with --watch")
    playing = roster.named[: 2 if watch else 1]
    own_rules = next((e.rule_sets[0] for e in playing if len(e.rule_sets) == 1), "american")
    rules = get_rules(variant or own_rules)
    start = Board(rules) if fen is None else Board.from_fen(fen, rules)
    default = next(entry for entry in roster.entries.values() if entry.plays(rules))
    seats = [roster.seat(entry.id, None, rules) for entry in playing or [default]]
    for seat in seats:
        with roster.player(seat, rules):  # so that a failure to load shows before the game
            pass
    if watch:
        return Lineup(start, {start.turn: seats[0], opposite(start.turn): seats[-1]})
    return Lineup(start, {opposite(color or start.turn): seats[0]})
