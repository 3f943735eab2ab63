"""The questions that the page may ask, and their answers."""

from datetime import date
from typing import Annotated
from uuid import uuid4

from pydantic import Field

from checkers_agents.runtime.settings import Settings
from checkers_env import VARIANTS, Board, Rules, get_rules, variant_name
from checkers_env.rules import Color
from checkers_experiments.analysis.positions import move_name
from checkers_experiments.play import analysis, records
from checkers_experiments.play.draws import answer_offer
from checkers_experiments.play.games import Game, Json, Name, game_json, unfinished, whole_move
from checkers_experiments.play.lineup import Lineup
from checkers_experiments.play.roster import Entry, Roster, Seat

MAX_PDN_BYTES = 2_000_000

_KINGS = {
    "step": "kings move one square",
    "fly": "kings fly",
    "fly_land_behind": "kings fly, and land right behind a capture",
}


class Player(Settings):
    agent: Name
    level: int | None = None


class AboutGame(Settings):
    game: Game


class Attempt(AboutGame):
    text: str
    hand: list[int] = Field(default_factory=list, max_length=100)
    """The squares of a move that was begun on the board, which `text` may continue."""


class Turn(AboutGame):
    player: Player


class Offer(Turn):
    color: Color
    """That of the agent to whom a draw is offered."""


class Curve(AboutGame):
    network: Name


class Search(Curve):
    level: int


class Download(AboutGame):
    players: dict[Color, str] = Field(default_factory=dict)
    """The agents' names, as text for the tags. This server need not offer them."""
    day: date | None = None
    source: Annotated[str, Field(max_length=MAX_PDN_BYTES)] | None = None


class Api:
    def __init__(self, roster: Roster, lineup: Lineup) -> None:
        self._roster, self._lineup = roster, lineup

    def setup(self) -> Json:
        """What there is to choose from, and the game with which a new tab begins."""
        start, entries = self._lineup.start, self._roster.entries.values()
        offered = [*VARIANTS.values(), start.rules, *(r for e in entries for r in e.rule_sets)]
        seats = self._lineup.seats.items()
        offered = list(dict.fromkeys(offered))
        return {
            "instance": uuid4().hex,  # by which an open page notices a restart
            "variants": list(map(_variant_json, offered)),
            "agents": [_entry_json(entry, offered) for entry in entries],
            "max_pdn_bytes": MAX_PDN_BYTES,
            "start": {
                "variant": variant_name(start.rules),
                "fen": None if start.fen() == Board(start.rules).fen() else start.fen(),
                "players": {"black": None, "white": None}
                | {color: {"agent": seat.entry.id, "level": seat.level} for color, seat in seats},
            },
        }

    def game(self, asked: AboutGame) -> Json:
        return game_json(asked.game)

    def play(self, asked: Attempt) -> Json:
        game = asked.game
        move = whole_move(get_rules(game.variant), asked.hand, asked.text)
        return game_json(Game(variant=game.variant, fen=game.fen, moves=[*game.moves, move]))

    def move(self, asked: Turn) -> Json:
        board = unfinished(asked.game.end())
        if move := self._roster.choose(self._seat(asked.player, asked.game), board):
            return {"move": move_name(board.rules, move)}
        return {"ending": f"{board.turn}_resigns"}

    def draw(self, asked: Offer) -> Json:
        seat = self._seat(asked.player, asked.game)
        return answer_offer(self._roster, seat, unfinished(asked.game.end()), asked.color)._asdict()

    def search(self, asked: Search) -> Json:
        network = self._network(asked)
        return analysis.search_json(self._roster, network, asked.game.end(), asked.level)

    def curve(self, asked: Curve) -> Json:
        return {"values": analysis.curve(self._roster, self._network(asked), asked.game)}

    def tablebase(self, asked: AboutGame) -> Json:
        return analysis.tablebase_json(self._roster, asked.game.end())

    def download(self, asked: Download) -> Json:
        return {"text": records.game_text(asked.game.end(), asked.players, asked.source, asked.day)}

    def _seat(self, player: Player, game: Game) -> Seat:
        return self._roster.seat(player.agent, player.level, get_rules(game.variant))

    def _network(self, asked: Curve) -> Entry:
        entry = self._seat(Player(agent=asked.network), asked.game).entry
        if not entry.analysis:
            raise ValueError(f"{entry.name} is not a network, so it cannot analyse a position")
        return entry


def _variant_json(rules: Rules) -> Json:
    name, duties = variant_name(rules), ", then ".join(rules.capture_priorities)
    traits = [
        f"{rules.first.title()} moves first",
        "" if rules.geometry.diagonal else "play is along ranks and files",
        "men also capture backward" if rules.men_capture_backward else "",
        "" if rules.men_capture_kings else "men cannot capture kings",
        _KINGS[rules.kings],
        "a king may turn straight back" if rules.kings_turn_back else "",
        "capture is compulsory" + (f", and must {duties}" if duties else ""),
        "the player with no move wins" if rules.giveaway else "",
    ]
    title = name.rstrip("6").title() if name in VARIANTS else name
    return {
        "name": name,
        "title": f"{title} {rules.size}\N{MULTIPLICATION SIGN}{rules.size}",
        "summary": "; ".join(filter(None, traits)) + ".",
        "first": rules.first,
    }


def _entry_json(entry: Entry, offered: list[Rules]) -> Json:
    playable = [variant_name(rules) for rules in offered if entry.plays(rules)]
    return {
        "id": entry.id,
        "title": entry.title,
        "name": entry.name,
        "variants": playable if entry.rule_sets else None,
        "levels": [level.label for level in entry.levels],
        "level_names": [str(Seat(entry, level)) for level in range(len(entry.levels))],
        "usual_level": entry.usual_level,
        "analysis_levels": analysis.level_labels(entry),
    }
